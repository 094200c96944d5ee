import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;

/**
 * Sends 1 KiB messages through RocketMQ's own client, from 4 producers with 64 in flight on each.
 *
 * <p>Arguments: NAME_SERVER TOPIC WARM_UP_SECONDS SECONDS. It prints JSON like `gantry bench`'s.
 */
final class JavaLoad implements SendCallback, Runnable {
    private static final int PRODUCERS = 4;
    private static final int IN_FLIGHT = 64;
    private static final LongAdder STORED = new LongAdder();
    private static final LongAdder REFUSED = new LongAdder();

    private final DefaultMQProducer producer = new DefaultMQProducer("bench");
    private final Semaphore window = new Semaphore(IN_FLIGHT);
    private final byte[] body = new byte[1024];
    private final String topic;

    private JavaLoad(String nameServer, String topic, int number) throws Exception {
        this.topic = topic;
        new Random(number).nextBytes(body);
        producer.setNamesrvAddr(nameServer);
        producer.setInstanceName("bench-" + number); // A connection of its own.
        producer.setRetryTimesWhenSendAsyncFailed(0);
        producer.setSendMsgTimeout(30_000);
        producer.start();
        awaitRoute();
    }

    /** A new topic takes a moment to reach the name server. */
    private void awaitRoute() throws Exception {
        for (int tries = 1; ; tries++) {
            try {
                producer.fetchPublishMessageQueues(topic);
                return;
            } catch (Exception e) {
                if (tries == 300) {
                    throw e;
                }
                TimeUnit.MILLISECONDS.sleep(100);
            }
        }
    }

    @Override
    public void run() {
        while (true) {
            window.acquireUninterruptibly();
            try {
                producer.send(new Message(topic, "TagA", body), this);
            } catch (Exception e) {
                onException(e);
            }
        }
    }

    @Override
    public void onSuccess(SendResult result) {
        (result.getSendStatus() == SendStatus.SEND_OK ? STORED : REFUSED).increment();
        window.release();
    }

    @Override
    public void onException(Throwable cause) {
        if (REFUSED.sum() == 0) {
            System.err.println("a send failed: " + cause);
        }
        REFUSED.increment();
        window.release();
    }

    private static void measure(String[] arguments) throws Exception {
        List<JavaLoad> loads = new ArrayList<>();
        for (int i = 0; i < PRODUCERS; i++) {
            loads.add(new JavaLoad(arguments[0], arguments[1], i));
        }
        loads.forEach(load -> new Thread(load).start());
        TimeUnit.SECONDS.sleep(Long.parseLong(arguments[2]));
        long before = STORED.sum();
        long refusedBefore = REFUSED.sum();
        long begun = System.nanoTime();
        TimeUnit.SECONDS.sleep(Long.parseLong(arguments[3]));
        long total = STORED.sum();
        long rate = (total - before) * 1_000_000_000 / (System.nanoTime() - begun);
        System.out.println("{\"messages\":" + (total - before) + ",\"withWarmUp\":" + total
                + ",\"refused\":" + (REFUSED.sum() - refusedBefore)
                + ",\"messagesPerSecond\":" + rate + "}");
    }

    public static void main(String[] arguments) {
        // The client's threads would keep the process alive.
        try {
            measure(arguments);
            System.exit(0);
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
    }
}
