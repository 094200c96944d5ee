package gantry;

import static gantry.Expect.expectEqual;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;

/** Shows what a broker holds. Only the deprecated pull consumer leaves every offset to its user. */
@SuppressWarnings("deprecation")
final class Reader {
    private final DefaultMQPullConsumer consumer;

    Reader(String group, RPCHook hook, Consumer<ClientConfig> configure) throws MQClientException {
        consumer = new DefaultMQPullConsumer(group, hook);
        configure.accept(consumer);
        consumer.start();
    }

    /** Every message of a topic, queue by queue. Fails on a gap in a queue. */
    List<MessageExt> readAll(String topic) throws Exception {
        List<MessageExt> all = new ArrayList<>();
        for (MessageQueue queue : consumer.fetchSubscribeMessageQueues(topic)) {
            for (long next = 0, end = consumer.maxOffset(queue); next < end; ) {
                PullResult result = consumer.pull(queue, "*", next, 32);
                expectEqual(PullStatus.FOUND, result.getPullStatus(), queue + " at " + next);
                for (MessageExt message : result.getMsgFoundList()) {
                    expectEqual(next++, message.getQueueOffset(), "offset in " + queue);
                    all.add(message);
                }
            }
        }
        return all;
    }

    List<MessageExt> readTagged(String topic, String tag) throws Exception {
        List<MessageExt> tagged = new ArrayList<>();
        for (MessageQueue queue : consumer.fetchSubscribeMessageQueues(topic)) {
            for (long next = 0, end = consumer.maxOffset(queue); next < end; ) {
                PullResult result = consumer.pull(queue, tag, next, 32);
                Expect.expect(result.getNextBeginOffset() > next, "a pull moves on");
                next = result.getNextBeginOffset();
                if (result.getPullStatus() == PullStatus.FOUND) {
                    tagged.addAll(result.getMsgFoundList());
                }
            }
        }
        return tagged;
    }

    PullResult pull(MessageQueue queue, MessageSelector selector, long offset) throws Exception {
        return consumer.pull(queue, selector, offset, 32);
    }

    List<MessageExt> awaitAll(String topic, int count) throws Exception {
        Expect.await(topic + " has " + count + " messages", () -> readAll(topic).size() >= count);
        return readAll(topic);
    }

    List<MessageExt> awaitKey(String topic, String key, int count) throws Exception {
        Expect.await(key + " is found " + count + " times", () -> find(topic, key).size() >= count);
        return find(topic, key);
    }

    MessageExt view(String topic, String offsetId) throws Exception {
        return consumer.viewMessage(topic, offsetId);
    }

    /** Not through viewMessage, which first takes any id for an address and connects to it. */
    MessageExt viewByUniqueKey(String topic, String id) throws Exception {
        return consumer.getDefaultMQPullConsumerImpl().queryMessageByUniqKey(topic, id);
    }

    void sendBack(MessageExt message, int delayLevel) throws Exception {
        consumer.sendMessageBack(message, delayLevel, Site.BROKER_NAME);
    }

    void commit(MessageQueue queue, long offset) throws Exception {
        consumer.getOffsetStore().updateConsumeOffsetToBroker(queue, offset, false);
    }

    long committed(MessageQueue queue) throws MQClientException {
        long offset = consumer.fetchConsumeOffset(queue, true);
        // Left in the client's cache, it would be written back to the broker.
        consumer.getOffsetStore().removeOffset(queue);
        return offset;
    }

    void shutdown() {
        consumer.shutdown();
    }

    private List<MessageExt> find(String topic, String key) throws Exception {
        return consumer.queryMessage(topic, key, 32, 0, Long.MAX_VALUE).getMessageList();
    }
}
