package gantry;

import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** A producer's side of transactions. A send's argument is its first answer. */
final class Verdicts implements TransactionListener {
    final Queue<MessageExt> checks = new ConcurrentLinkedQueue<>();
    private final Map<String, LocalTransactionState> answers = new ConcurrentHashMap<>();

    /** Only the next check gets it: RocketMQ would deliver the message for each commit. */
    void answer(String body, LocalTransactionState state) {
        answers.put(body, state);
    }

    long checksOf(String body) {
        return checks.stream().map(Messages::body).filter(body::equals).count();
    }

    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object state) {
        return (LocalTransactionState) state;
    }

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt message) {
        LocalTransactionState state = answers.remove(Messages.body(message));
        checks.add(message);
        return state == null ? LocalTransactionState.UNKNOW : state;
    }
}
