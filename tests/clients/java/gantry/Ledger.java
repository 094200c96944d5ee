package gantry;

import static gantry.Expect.expect;
import static gantry.Expect.expectEqual;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.MessageClientExt;
import org.apache.rocketmq.common.message.MessageExt;

/** What a broker has promised: the place of each acknowledged message, by its unique body. */
final class Ledger {
    private final Map<String, SendResult> promises = new ConcurrentHashMap<>();

    void add(String body, SendResult result) {
        promises.put(body, Messages.acknowledged(result));
    }

    int size() {
        return promises.size();
    }

    Set<String> bodies() {
        return Set.copyOf(promises.keySet());
    }

    /** Nothing promised is lost or moved, and nothing at all is stored twice. */
    void expectKeptIn(List<MessageExt> stored) {
        Map<String, MessageExt> byBody = new HashMap<>();
        for (MessageExt message : stored) {
            String body = Messages.body(message);
            expect(byBody.put(body, message) == null, body + " is stored once");
        }
        promises.forEach((body, promise) -> {
            MessageClientExt found = (MessageClientExt) byBody.get(body);
            expect(found != null, body + " is stored");
            expectEqual(promise.getMessageQueue().getQueueId(), found.getQueueId(), "queue");
            expectEqual(promise.getQueueOffset(), found.getQueueOffset(), "queue offset");
            expectEqual(promise.getOffsetMsgId(), found.getOffsetMsgId(), "offset id");
            expectEqual(promise.getMsgId(), found.getMsgId(), "id");
        });
    }
}
