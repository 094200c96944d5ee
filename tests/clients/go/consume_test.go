package clients

import (
	"context"
	"sort"
	"sync/atomic"
	"testing"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

func TestPushConsumerGetsOnlySubscribedTags(t *testing.T) {
	s := newSite(t)
	unwanted := numbered("green", queueCount)
	for _, body := range unwanted {
		s.send(message(body).WithTag("green"))
	}
	s.send(message("backlog").WithTag("red"))
	in := s.pushConsumer("painters", "red || blue")
	in.await("backlog")

	live := numbered("blue", queueCount)
	for _, body := range live {
		s.send(message(body).WithTag("blue"))
	}
	in.await(live...)
	expectEqual(t, 0, in.count(append(unwanted, "created")...), "messages with other tags")
}

func TestPullConsumerReadsEveryQueue(t *testing.T) {
	s := newSite(t)
	sent := append([]string{"created"}, s.sendNumbered("pulled", 40)...)
	pull, err := rocketmq.NewPullConsumer(s.consumerOptions("billing")...)
	must(t, err)
	must(t, pull.Subscribe(topic, consumer.MessageSelector{}))
	must(t, pull.Start())
	defer pull.Shutdown()

	var pulled []string
	for id := 0; id < queueCount; id++ {
		queue := &primitive.MessageQueue{Topic: topic, BrokerName: brokerName, QueueId: id}
		result, err := pull.PullFrom(context.Background(), queue, 0, 32)
		must(t, err)
		expectEqual(t, primitive.PullFound, result.Status, "pull status")
		expectEqual(t, result.MaxOffset, result.NextBeginOffset, "next offset")
		for offset, read := range result.GetMessageExts() {
			expectEqual(t, int64(offset), read.QueueOffset, "queue offset")
			pulled = append(pulled, string(read.Body))
		}
	}
	sort.Strings(pulled)
	expectEqual(t, sent, pulled, "bodies")
}

// A share is the number of the topic's queues that rebalancing last gave to a consumer.
type share struct{ atomic.Int32 }

func (s *share) allocate(group, id string, all []*primitive.MessageQueue, ids []string) []*primitive.MessageQueue {
	own := consumer.AllocateByAveragely(group, id, all, ids)
	if len(all) > 0 && all[0].Topic == topic {
		s.Store(int32(len(own)))
	}
	return own
}

func TestTwoConsumersShareQueuesAndOneTakesOver(t *testing.T) {
	s := newSite(t)
	var staying, leaving share
	stays := s.pushConsumer("billing", "*", consumer.WithStrategy(staying.allocate))
	await(t, "one has every queue", func() bool { return staying.Load() == queueCount })
	leaves := s.pushConsumer("billing", "*", consumer.WithStrategy(leaving.allocate))
	await(t, "each has half", func() bool {
		return staying.Load() == queueCount/2 && leaving.Load() == queueCount/2
	})

	shared := s.sendNumbered("shared", 40)
	await(t, "each gets its half, and none is missed", func() bool {
		for _, body := range shared {
			if stays.count(body)+leaves.count(body) == 0 {
				return false
			}
		}
		return stays.count(shared...) >= 20 && leaves.count(shared...) >= 20
	})

	must(t, leaves.consumer.Shutdown())
	stays.await(s.sendNumbered("alone", 40)...)
}
