package gantry;

import static gantry.Expect.expect;
import static gantry.Expect.expectContains;

import gantry.Runner.Test;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;

/** mqadmin's subcommands for accounts, which need a broker with ACL on. */
final class AclAdminTests {
    @Test
    static void aclIsManagedWithMqadmin(Site site) throws Exception {
        Path file = Files.writeString(site.folder.resolve("plain_acl.yml"), """
                accounts:
                - accessKey: operator
                  secretKey: operator-secret
                  admin: true
                """);
        site.set("aclEnable=true", "aclFile=" + file);
        site.startGantry();
        RPCHook shop = signedBy("the-shop");
        expectContains(send(site, shop), "access key is unknown");

        administer(site, "updateAclConfig -a the-shop -s the-shop-secret -i PUB");
        expectContains(send(site, shop), "SEND_OK");
        expectContains(administer(site, "clusterAclConfigVersion"), site.broker);
        administer(site, "deleteAclConfig -a the-shop");
        expectContains(send(site, shop), "access key is unknown");
        expect(!Files.readString(file).contains("the-shop"), "the account has left the file");

        administer(site, "updateGlobalWhiteAddr -g 127.0.0.1");
        expectContains(send(site, null), "SEND_OK");
    }

    private static String administer(Site site, String line) throws Exception {
        String output = Mqadmin.run(site, signedBy("operator"), line + " -c " + Stage.CLUSTER);
        expectContains(output, "success");
        return output;
    }

    /** Returns the status, or the reason for a refusal. */
    private static String send(Site site, RPCHook signer) throws Exception {
        String topic = Site.BROKER_NAME;
        MessageQueue queue = new MessageQueue(topic, Site.BROKER_NAME, 0);
        Clients clients = new Clients(site.nameServer, signer);
        try {
            return clients.producer().send(Messages.message(topic, "hello"), queue).toString();
        } catch (MQBrokerException refusal) {
            return refusal.getErrorMessage();
        } finally {
            clients.close();
        }
    }

    private static RPCHook signedBy(String account) {
        return new AclClientRPCHook(new SessionCredentials(account, account + "-secret"));
    }
}
