package gantry;

import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyContext;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

/** A push consumer and what it has received. */
final class Inbox implements MessageListenerConcurrently {
    final DefaultMQPushConsumer consumer;
    final Queue<MessageExt> received = new ConcurrentLinkedQueue<>();

    Inbox(DefaultMQPushConsumer consumer) {
        this.consumer = consumer;
    }

    @Override
    public ConsumeConcurrentlyStatus consumeMessage(
            List<MessageExt> messages, ConsumeConcurrentlyContext context) {
        received.addAll(messages);
        return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
    }

    Set<String> bodies() {
        return Set.copyOf(Messages.bodies(received));
    }

    void awaitBodies(Collection<String> expected) throws InterruptedException {
        Expect.await(expected.size() + " messages arrive", () -> bodies().containsAll(expected));
    }

    /** The queues of a topic that rebalancing has given to this consumer. */
    @SuppressWarnings("deprecation")
    Set<Integer> queueIds(String topic) {
        return consumer.getDefaultMQPushConsumerImpl().getRebalanceImpl().getProcessQueueTable()
                .keySet().stream()
                .filter(queue -> queue.getTopic().equals(topic))
                .map(MessageQueue::getQueueId)
                .collect(Collectors.toSet());
    }
}
