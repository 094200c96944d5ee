package gantry;

import static gantry.Expect.expectEqual;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;

/** Messages whose bodies are text. */
final class Messages {
    static final String TOPIC = "Orders";

    /** What a producer asks for when its first message creates a topic. */
    static final int QUEUE_COUNT = 4;

    private Messages() {}

    static Message message(String body) {
        return message(TOPIC, body);
    }

    static Message message(String topic, String body) {
        return new Message(topic, body.getBytes(UTF_8));
    }

    static MessageQueue queue(int id) {
        return new MessageQueue(TOPIC, Site.BROKER_NAME, id);
    }

    static String body(Message message) {
        return new String(message.getBody(), UTF_8);
    }

    /** Sorted, since queues have no order among themselves. */
    static List<String> bodies(Collection<? extends Message> messages) {
        return messages.stream().map(Messages::body).sorted().collect(Collectors.toList());
    }

    static List<String> numbered(String prefix, int count) {
        return IntStream.range(0, count)
                .mapToObj(number -> String.format("%s-%03d", prefix, number))
                .collect(Collectors.toList());
    }

    static SendResult acknowledged(SendResult result) {
        expectEqual(SendStatus.SEND_OK, result.getSendStatus(), "send status");
        return result;
    }

    /** Sends numbered bodies to each queue in turn, and returns them. */
    static List<String> sendNumbered(DefaultMQProducer producer, String prefix, int count)
            throws Exception {
        List<String> bodies = numbered(prefix, count);
        for (int i = 0; i < count; i++) {
            acknowledged(producer.send(message(bodies.get(i)), queue(i % QUEUE_COUNT)));
        }
        return bodies;
    }

    /** Creates the topic as applications do, by sending to it. Returns the body that it sent. */
    static String createTopic(DefaultMQProducer producer) throws Exception {
        acknowledged(producer.send(message("created")));
        Expect.await("the topic has a route",
                () -> producer.fetchPublishMessageQueues(TOPIC).size() == QUEUE_COUNT);
        return "created";
    }
}
