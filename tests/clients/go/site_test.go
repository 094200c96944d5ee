package clients

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"testing"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/admin"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

const (
	topic      = "Orders"
	queueCount = 4 // What a producer asks for when its first message creates a topic.
)

// A site is one test's broker, with a producer that never retries. Its topic starts with one
// message, whose body is "created".
type site struct {
	t          *testing.T
	nameServer string
	producer   rocketmq.Producer
	instances  int
}

func newSite(t *testing.T) *site {
	s := &site{t: t, nameServer: startGantry(t)}
	s.producer = s.newProducer()
	s.send(message("created"))
	return s
}

func (s *site) producerOptions() []producer.Option {
	return []producer.Option{
		producer.WithNsResolver(s.resolver()), producer.WithInstanceName(s.newInstance()),
		producer.WithRetry(0), producer.WithSendMsgTimeout(patience),
	}
}

func (s *site) newProducer(options ...producer.Option) rocketmq.Producer {
	sender, err := rocketmq.NewProducer(append(s.producerOptions(), options...)...)
	must(s.t, err)
	must(s.t, sender.Start())
	s.t.Cleanup(func() { must(s.t, sender.Shutdown()) })
	return sender
}

func (s *site) resolver() primitive.NsResolver {
	return primitive.NewPassthroughResolver([]string{s.nameServer})
}

// Clients with different instance names have connections of their own.
func (s *site) newInstance() string {
	s.instances++
	return fmt.Sprintf("%s-%d", s.t.Name(), s.instances)
}

func (s *site) consumerOptions(group string) []consumer.Option {
	return []consumer.Option{
		consumer.WithNsResolver(s.resolver()), consumer.WithInstance(s.newInstance()),
		consumer.WithGroupName(group), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset),
	}
}

func (s *site) send(messages ...*primitive.Message) *primitive.SendResult {
	s.t.Helper()
	result, err := s.producer.SendSync(context.Background(), messages...)
	must(s.t, err)
	expectEqual(s.t, primitive.SendOK, result.Status, "send status")
	return result
}

func (s *site) sendNumbered(prefix string, count int) []string {
	bodies := numbered(prefix, count)
	for _, body := range bodies {
		s.send(message(body))
	}
	return bodies
}

// An inbox is a push consumer and what it has received, by body.
type inbox struct {
	t        *testing.T
	consumer rocketmq.PushConsumer
	received sync.Map
}

func (s *site) pushConsumer(group, tags string, options ...consumer.Option) *inbox {
	return s.subscribe(group, topic, byTags(tags), acceptAll, options...)
}

func byTags(tags string) consumer.MessageSelector {
	return consumer.MessageSelector{Type: consumer.TAG, Expression: tags}
}

func acceptAll(*primitive.MessageExt) consumer.ConsumeResult {
	return consumer.ConsumeSuccess
}

func (s *site) subscribe(group, topic string, selector consumer.MessageSelector,
	handle func(*primitive.MessageExt) consumer.ConsumeResult, options ...consumer.Option) *inbox {
	push, err := rocketmq.NewPushConsumer(append(s.consumerOptions(group), options...)...)
	must(s.t, err)
	in := &inbox{t: s.t, consumer: push}
	must(s.t, push.Subscribe(topic, selector,
		func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			received := messages[0] // Batches are of one by default.
			result := handle(received)
			in.received.Store(string(received.Body), received)
			return result, nil
		}))
	must(s.t, push.Start())
	s.t.Cleanup(func() { must(s.t, push.Shutdown()) })
	return in
}

func (in *inbox) count(bodies ...string) int {
	count := 0
	for _, body := range bodies {
		if _, found := in.received.Load(body); found {
			count++
		}
	}
	return count
}

// await returns the messages with these bodies, in the same order.
func (in *inbox) await(bodies ...string) []*primitive.MessageExt {
	in.t.Helper()
	await(in.t, "the messages arrive", func() bool { return in.count(bodies...) == len(bodies) })
	var messages []*primitive.MessageExt
	for _, body := range bodies {
		received, _ := in.received.Load(body)
		messages = append(messages, received.(*primitive.MessageExt))
	}
	return messages
}

func message(body string) *primitive.Message {
	return primitive.NewMessage(topic, []byte(body))
}

func numbered(prefix string, count int) []string {
	bodies := make([]string, count)
	for i := range bodies {
		bodies[i] = fmt.Sprintf("%s-%03d", prefix, i)
	}
	return bodies
}

func expectEqual(t *testing.T, expected, actual interface{}, what string) {
	t.Helper()
	if !reflect.DeepEqual(expected, actual) {
		t.Fatalf("%s: expected %v, got %v", what, expected, actual)
	}
}

func (s *site) awaitTopic(name string) {
	tool, err := admin.NewAdmin(admin.WithResolver(s.resolver()))
	must(s.t, err)
	defer tool.Close()
	await(s.t, name+" has a route", func() bool {
		_, err := tool.FetchPublishMessageQueues(context.Background(), name)
		return err == nil
	})
}
