package gantry;

import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.UUID;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** Makes RocketMQ's clients, each with connections of its own, and shuts them down. */
final class Clients {
    /**
     * Well within a test's patience: when a connection ends without a reset, the 4.9 client lets
     * the requests on it run into their timeouts.
     */
    private static final int SEND_TIMEOUT_MS = 20_000;

    private final String nameServer;
    private final Deque<Runnable> shutdowns = new ArrayDeque<>();

    Clients(String nameServer) {
        this.nameServer = nameServer;
    }

    /** It never retries, so a test sees every failure. */
    DefaultMQProducer producer() throws MQClientException {
        DefaultMQProducer producer = configure(new DefaultMQProducer("senders"));
        producer.setRetryTimesWhenSendFailed(0);
        producer.setRetryTimesWhenSendAsyncFailed(0);
        producer.setSendMsgTimeout(SEND_TIMEOUT_MS);
        producer.start();
        shutdowns.push(producer::shutdown);
        return producer;
    }

    Inbox pushConsumer(String group, String topic, String tags) throws MQClientException {
        return start(configure(new DefaultMQPushConsumer(group)), topic, tags);
    }

    Inbox broadcastConsumer(String group, String topic) throws Exception {
        DefaultMQPushConsumer consumer = configure(new DefaultMQPushConsumer(group));
        // By reflection, because MessageModel is in another package in 5.x.
        Class<?> model = consumer.getClass().getMethod("getMessageModel").getReturnType();
        Method setModel = consumer.getClass().getMethod("setMessageModel", model);
        setModel.invoke(consumer, model.getField("BROADCASTING").get(null));
        return start(consumer, topic, "*");
    }

    DefaultLitePullConsumer litePullConsumer(String group, String topic) throws MQClientException {
        DefaultLitePullConsumer consumer = configure(new DefaultLitePullConsumer(group));
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setAutoCommit(false);
        consumer.subscribe(topic, "*");
        consumer.start();
        shutdowns.push(consumer::shutdown);
        return consumer;
    }

    Reader reader(String group) throws MQClientException {
        Reader reader = new Reader(group, this::configure);
        shutdowns.push(reader::shutdown);
        return reader;
    }

    void close() {
        while (!shutdowns.isEmpty()) {
            shutdowns.pop().run();
        }
    }

    private Inbox start(DefaultMQPushConsumer consumer, String topic, String tags)
            throws MQClientException {
        Inbox inbox = new Inbox(consumer);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setConsumeThreadMin(1);
        consumer.setAwaitTerminationMillisWhenShutdown(Expect.PATIENCE.toMillis());
        consumer.subscribe(topic, tags);
        consumer.registerMessageListener(inbox);
        consumer.start();
        shutdowns.push(consumer::shutdown);
        return inbox;
    }

    private <T extends ClientConfig> T configure(T client) {
        client.setNamesrvAddr(nameServer);
        client.setClientIP("127.0.0.1");
        client.setInstanceName(UUID.randomUUID().toString());
        return client;
    }
}
