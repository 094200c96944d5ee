package gantry;

import static gantry.Expect.expect;
import static gantry.Expect.expectContains;

import gantry.Runner.Test;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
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
        String send = "sendMessage -p hello -t " + Site.BROKER_NAME;
        RPCHook shop = signedBy("the-shop");
        expectContains(Mqadmin.run(site, shop, send), "CODE: 1");

        administer(site, "updateAclConfig -a the-shop -s the-shop-secret -i PUB");
        expectContains(Mqadmin.run(site, shop, send), "SEND_OK");
        expectContains(administer(site, "clusterAclConfigVersion"), site.broker);
        administer(site, "deleteAclConfig -a the-shop");
        expectContains(Mqadmin.run(site, shop, send), "CODE: 1");
        expect(!Files.readString(file).contains("the-shop"), "the account has left the file");

        administer(site, "updateGlobalWhiteAddr -g 127.0.0.1");
        expectContains(Mqadmin.run(site, null, send), "SEND_OK");
    }

    private static String administer(Site site, String line) throws Exception {
        String output = Mqadmin.run(site, signedBy("operator"), line + " -c " + Stage.CLUSTER);
        expectContains(output, "success");
        return output;
    }

    private static RPCHook signedBy(String account) {
        return new AclClientRPCHook(new SessionCredentials(account, account + "-secret"));
    }
}
