package gantry;

import static gantry.Expect.await;
import static gantry.Expect.expect;
import static gantry.Expect.expectContains;
import static gantry.Expect.expectEqual;
import static gantry.Messages.TOPIC;
import static gantry.Messages.acknowledged;
import static gantry.Messages.message;

import gantry.Runner.Test;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.RPCHook;

/** RocketMQ's clients with ACL and TLS. */
final class SecurityTests {
    private static final String SECRET = "12345678";
    private static final String ACCOUNTS = """
            accounts:
              - accessKey: the-shop
                secretKey: 12345678
                topicPerms:
                  - Orders=PUB|SUB
                groupPerms:
                  - packers=SUB
              - accessKey: a-nobody
                secretKey: 12345678
            """;

    private SecurityTests() {}

    @Test
    @SuppressWarnings("deprecation")
    static void signedClientsSendConsumeSendBackAndQuery(Site site) throws Exception {
        site.set("messageDelayLevel=1s");
        startWithAccounts(site);
        Clients shop = new Clients(site.nameServer, hook("the-shop", SECRET));
        try {
            DefaultMQProducer producer = shop.producer();
            Messages.createTopic(producer);
            Message keyed = message("keyed");
            keyed.setKeys("杭州");
            SendResult sent = acknowledged(producer.send(keyed));
            acknowledged(producer.send(List.of(message("one"), message("two"))));
            producer.sendOneway(message("one-way"));
            shop.transactionProducer("payers", new Committer())
                    .sendMessageInTransaction(message("committed"), null);

            Inbox inbox = shop.pushConsumer("packers", TOPIC, "*");
            inbox.awaitBodies(List.of("keyed", "one", "two", "one-way", "committed"));
            inbox.consumer.sendMessageBack(inbox.received.peek(), 1, Site.BROKER_NAME);
            expectEqual("keyed", Messages.body(producer.viewMessage(TOPIC, sent.getOffsetMsgId())),
                    "the message viewed by its offset id");
            await("the unique key is found",
                    () -> producer.viewMessage(TOPIC, sent.getMsgId()) != null);
            expect(!Files.readString(site.folder.resolve("0-gantry")).contains("ACL: "),
                    "nothing was refused");
        } finally {
            shop.close();
        }
    }

    @Test
    static void unsignedForgedAndUnentitledSendsAreRefused(Site site) throws Exception {
        startWithAccounts(site);
        Clients forger = new Clients(site.nameServer, hook("the-shop", "87654321"));
        Clients nobody = new Clients(site.nameServer, hook("a-nobody", SECRET));
        try {
            expectRefusal("is not signed", () -> site.clients.producer().send(message("x")));
            expectRefusal("secret key is wrong", () -> forger.producer().send(message("x")));
            DefaultMQProducer producer = nobody.producer();
            expectRefusal("lacks PUB", () -> producer.send(List.of(message("x"), message("y"))));
        } finally {
            forger.close();
            nobody.close();
        }
    }

    @Test
    static void useTlsNeedsNoCertificateOnTheBroker(Site site) throws Exception {
        site.set("tls.server.mode=enforcing");
        site.startGantry();
        DefaultMQProducer producer = new DefaultMQProducer("senders");
        producer.setUseTLS(true);
        producer.setCompressMsgBodyOverHowmuch(Integer.MAX_VALUE);
        Messages.createTopic(site.clients.start(producer));
        String large = "large".repeat(100_000);
        acknowledged(producer.send(message(large)));

        DefaultMQPushConsumer consumer = site.clients.newPushConsumer("packers");
        Inbox inbox = new Inbox(consumer);
        consumer.setUseTLS(true);
        consumer.subscribe(TOPIC, "*");
        consumer.registerMessageListener(inbox);
        consumer.start();
        inbox.awaitBodies(List.of("created", large));
    }

    private static void startWithAccounts(Site site) throws Exception {
        Files.writeString(site.folder.resolve("plain_acl.yml"), ACCOUNTS);
        site.set("aclEnable=true");
        site.startGantry();
    }

    private static RPCHook hook(String accessKey, String secretKey) {
        return new AclClientRPCHook(new SessionCredentials(accessKey, secretKey));
    }

    private static void expectRefusal(String reason, Callable<?> action) {
        StringBuilder causes = new StringBuilder();
        try {
            action.call();
        } catch (Exception failure) {
            for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
                causes.append(cause);
            }
        }
        expectContains(causes.toString(), reason);
    }

    private static final class Committer implements TransactionListener {
        @Override
        public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
            return LocalTransactionState.COMMIT_MESSAGE;
        }

        @Override
        public LocalTransactionState checkLocalTransaction(MessageExt message) {
            return LocalTransactionState.UNKNOW;
        }
    }
}
