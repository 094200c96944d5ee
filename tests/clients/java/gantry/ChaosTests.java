package gantry;

import static gantry.Expect.await;
import static gantry.Expect.expectEqual;
import static gantry.Messages.TOPIC;

import gantry.Runner.Test;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.apache.rocketmq.client.producer.DefaultMQProducer;

/** Gantry's daemons are killed under a working producer and push consumer. */
final class ChaosTests {
    @Test
    static void killsLoseNothingWithAsyncFlush(Site site) throws Exception {
        killEachDaemon(site);
    }

    @Test
    static void killsLoseNothingWithSyncFlush(Site site) throws Exception {
        site.set("flushDiskType=SYNC_FLUSH", "syncFlushTimeout=15000");
        killEachDaemon(site);
    }

    private static void killEachDaemon(Site site) throws Exception {
        Program gantry = site.startGantry();
        DefaultMQProducer producer = site.clients.producer();
        Messages.createTopic(producer);
        Inbox inbox = site.clients.pushConsumer("billing", TOPIC, "*");

        Traffic traffic = new Traffic(producer);
        try {
            traffic.awaitMoreReaching(inbox);
            for (String daemon : List.of("storaged", "flushd", "storaged", "flushd")) {
                gantry.killChild(daemon);
                traffic.awaitMoreReaching(inbox);
                expectEqual(List.of(), List.copyOf(traffic.failures), "failures after " + daemon);
            }
            gantry.killChild("brokerd");
            traffic.awaitMoreReaching(inbox);
        } finally {
            traffic.stop();
        }

        inbox.awaitBodies(traffic.ledger.bodies());
        traffic.ledger.expectKeptIn(site.clients.reader("audit").readAll(TOPIC));
        site.clients.close();
        expectEqual(0, gantry.stop(), "exit status");
        site.expectSoundStore();
    }

    /** Threads that send until they are stopped. No body is sent twice. */
    private static final class Traffic {
        private static final long PAUSE_NS = 2_000_000;

        final Ledger ledger = new Ledger();
        final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
        private final List<Thread> threads = new ArrayList<>();
        private volatile boolean stopping;

        Traffic(DefaultMQProducer producer) {
            for (String sender : Messages.numbered("sender", 4)) {
                threads.add(new Thread(() -> send(producer, sender)));
            }
            threads.forEach(Thread::start);
        }

        void awaitMoreReaching(Inbox inbox) throws InterruptedException {
            int goal = ledger.size() + 200;
            await("more sends are acknowledged", () -> ledger.size() >= goal);
            inbox.awaitBodies(ledger.bodies());
        }

        void stop() throws InterruptedException {
            stopping = true;
            for (Thread thread : threads) {
                thread.join();
            }
        }

        private void send(DefaultMQProducer producer, String sender) {
            for (int number = 0; !stopping; number++) {
                String body = sender + "-" + number + ".".repeat(number % 500);
                try {
                    ledger.add(body, producer.send(Messages.message(body)));
                } catch (Exception | AssertionError failure) {
                    failures.add(failure);
                }
                LockSupport.parkNanos(PAUSE_NS);
            }
        }
    }
}
