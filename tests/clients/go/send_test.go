package clients

import (
	"context"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

func TestSyncSendKeepsEveryField(t *testing.T) {
	s := newSite(t)
	sent := message("héllo").WithTag("paid").WithKeys([]string{"order-1"})
	sent.WithProperty("city", `杭州 "west" <&>`)
	result := s.send(sent)

	read := s.pushConsumer("audit", "*").await("héllo")[0]
	expectEqual(t, "paid", read.GetTags(), "tag")
	expectEqual(t, sent.GetKeys(), read.GetKeys(), "keys")
	expectEqual(t, sent.GetProperty("city"), read.GetProperty("city"), "property")
	expectEqual(t, result.MsgID, read.MsgId, "id")
	expectEqual(t, result.OffsetMsgID, read.OffsetMsgId, "offset id")
	expectEqual(t, result.MessageQueue.QueueId, read.Queue.QueueId, "queue")
	expectEqual(t, result.QueueOffset, read.QueueOffset, "queue offset")
}

func TestAsyncSendsAreEachAcknowledged(t *testing.T) {
	s := newSite(t)
	bodies := numbered("async", 100)
	type reply struct {
		result *primitive.SendResult
		err    error
	}
	replies := make(chan reply, len(bodies))
	for _, body := range bodies {
		must(t, s.producer.SendAsync(context.Background(),
			func(_ context.Context, result *primitive.SendResult, err error) {
				replies <- reply{result, err}
			}, message(body)))
	}
	await(t, "every send is answered", func() bool { return len(replies) == len(bodies) })
	for range bodies {
		answer := <-replies
		must(t, answer.err)
		expectEqual(t, primitive.SendOK, answer.result.Status, "send status")
	}
	s.pushConsumer("audit", "*").await(bodies...)
}

func TestOneWaySendsAreStored(t *testing.T) {
	s := newSite(t)
	bodies := numbered("one-way", 50)
	for _, body := range bodies {
		must(t, s.producer.SendOneWay(context.Background(), message(body)))
	}
	s.pushConsumer("audit", "*").await(bodies...)
}

func TestBatchIsStoredInOrderInOneQueue(t *testing.T) {
	s := newSite(t)
	bodies := numbered("batch", 10)
	var batch []*primitive.Message
	for _, body := range bodies {
		batch = append(batch, message(body))
	}
	result := s.send(batch...)

	for i, read := range s.pushConsumer("audit", "*").await(bodies...) {
		expectEqual(t, result.MessageQueue.QueueId, read.Queue.QueueId, "queue")
		expectEqual(t, result.QueueOffset+int64(i), read.QueueOffset, "queue offset")
	}
}
