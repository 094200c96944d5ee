#include "tests/system/security/keys.h"

#define ADMIN       ACCOUNT("the-admin") "    admin: true\n"
#define SENDER(key) ACCOUNT(key) "    defaultTopicPerm: PUB\n"

static bool may_send(struct client *client, const char *topic)
{
    return try_send(client, topic, 0, "x", "")->head.code == RESPONSE_SUCCESS;
}

static void assert_remark(const struct frame *answer, int32_t code, const char *part)
{
    ASSERT_CONTAINS(text_of(answer->head.remark), part);
    ASSERT_CODE(answer, code);
}

Test(acl_files, a_missing_or_broken_file_stops_the_start_and_an_empty_one_admits_nobody)
{
    struct rig *rig = rig_new("aclEnable=true\n");
    ASSERT_CONTAINS(refusal_of(rig), "plain_acl.yml: No such file");
    put_file(rig, "plain_acl.yml",
             "accounts:\n  - accessKey: the-admin\n    secretKey: \"" SECRET "\n");
    ASSERT_CONTAINS(refusal_of(rig), "plain_acl.yml:4: not YAML");
    cr_assert_null(strstr(rig_log(rig), SECRET));

    put_file(rig, "plain_acl.yml", "");
    rig_start(rig);
    ASSERT_REFUSED(try_send(&rig->client, "orders", 0, "x", ""), "is not signed");
}

Test(acl_files, changes_reach_open_connections_and_bad_ones_keep_the_old_accounts)
{
    struct rig *rig = rig_with_acl("accounts:\n" SENDER("the-first"), "");
    struct client *first = client_as(rig, "the-first");
    struct client *second = client_as(rig, "the-second");
    cr_assert(may_send(first, "orders") && !may_send(second, "orders"));

    put_file(rig, "plain_acl.yml", "accounts:\n" SENDER("the-second") "  broken");
    AWAIT(strstr(rig_log(rig), "keeping what was loaded before"));
    cr_assert(may_send(first, "orders") && !may_send(second, "orders"));
    ASSERT_CONTAINS(text_of(ask(first, REQUEST_GANTRY_STATUS, NULL, " ")->body),
                    "ACL files cannot be loaded");
    rig_do(rig, "rm plain_acl.yml");
    AWAIT(strstr(rig_log(rig), "No such file"));
    cr_assert(may_send(first, "orders") && !may_send(&rig->client, "orders"));

    rig_do(rig, "mkdir -p acl/team");
    put_file(rig, "acl/team/more.yaml", "accounts:\n" SENDER("the-second"));
    AWAIT(may_send(second, "orders"));
    cr_assert_not(may_send(first, "orders"));
    rig_stop(rig);
    cr_assert_null(strstr(rig_log(rig), SECRET));
}

Test(acl_files, an_admins_edits_are_in_force_at_once_and_outlast_a_crash)
{
    struct rig *rig = rig_with_acl("accounts:\n" ADMIN, "");
    rig_do(rig,
           "chmod 640 plain_acl.yml && mv plain_acl.yml real.yml && ln -s real.yml plain_acl.yml");
    struct client *admin = client_as(rig, "the-admin");
    struct client *user = client_as(rig, "new-user");
    ASSERT_CODE(
        ask(admin, 50, NULL, "accessKey=new-user secretKey=" SECRET " topicPerms=a=PUB,b=PUB"), 0);
    cr_assert(may_send(user, "a") && may_send(user, "b") && !may_send(user, "c"));
    ASSERT_CODE(ask(admin, 50, NULL, "accessKey=new-user topicPerms=c=PUB|SUB admin=false"), 0);
    cr_assert(may_send(user, "c") && !may_send(user, "a"));
    ASSERT_REFUSED(ask(user, 50, NULL, "accessKey=new-user admin=true"), "needs an admin");
    cr_assert_str_eq(rig_do(rig, "readlink plain_acl.yml; stat -c %%a real.yml"),
                     "real.yml\n640\n");

    rig_crash(rig);
    rig_start(rig);
    rig_connect(rig, admin);
    rig_connect(rig, user);
    cr_assert(may_send(user, "c"));
    ASSERT_CODE(ask(admin, 51, NULL, "accessKey=new-user"), 0);
    cr_assert_not(may_send(user, "c"));
    ASSERT_CODE(ask(admin, 53, NULL, "globalWhiteAddrs=10.0.0.*,127.0.0.{1,2}"), 0);
    cr_assert(may_send(&rig->client, "c"));
    ASSERT_CODE(ask(admin, 53, NULL, "globalWhiteAddrs="), 0);
    cr_assert_not(may_send(&rig->client, "c"));

    const struct frame *versions = ask(admin, 52, NULL, " ");
    cr_assert_eq(json_find_i64(frame_text(versions, "version"), "counter", -1), 5);
    ASSERT_CONTAINS(text_of(frame_text(versions, "allAclFileVersion")),
                    "plain_acl.yml\":{\"counter\":5");
    cr_assert_null(strstr(rig_log(rig), SECRET));
}

Test(acl_files, an_edit_that_is_refused_changes_no_file)
{
    struct rig *rig = rig_with_acl("accounts:\n" ADMIN, "");
    struct client *admin = client_as(rig, "the-admin");
    const char *before = rig_do(rig, "cat broker.conf plain_acl.yml");
    assert_remark(ask(admin, 50, NULL, "accessKey=new-user"), 209,
                  "needs an accessKey and a secretKey");
    assert_remark(ask(admin, 50, NULL, "accessKey=new-user secretKey=short"), 209,
                  "secretKey: expected 7");
    assert_remark(ask(admin, 50, NULL, "accessKey=the-admin secretKey=not-utf-\377"), 209, "UTF-8");
    assert_remark(ask(admin, 50, NULL, "accessKey=the-admin topicPerms=a=ALL"), 209,
                  "topicPerms: a permission is");
    assert_remark(ask(admin, 51, NULL, "accessKey=nobody-here"), 210, "no account has");
    assert_remark(ask(admin, 53, NULL, "globalWhiteAddrs=10.0.0.300"), 211,
                  "expected IP addresses");
    assert_remark(
        ask(admin, 53, NULL, "globalWhiteAddrs=* aclFileFullPath=%s/broker.conf", rig->folder), 211,
        "not one of this broker's ACL files");
    rig_do(rig, "mkdir plain_acl.yml.saving");
    assert_remark(ask(admin, 51, NULL, "accessKey=the-admin"), 210,
                  "a folder that brokerd may write");
    cr_assert_str_eq(rig_do(rig, "cat broker.conf plain_acl.yml"), before);
    cr_assert(may_send(admin, "orders"));
}

Test(acl_files, an_account_is_edited_in_its_own_file_and_deleted_from_all)
{
    struct rig *rig = rig_new("aclEnable=true\n");
    rig_do(rig, "mkdir acl");
    put_file(rig, "plain_acl.yml", "accounts:\n" ADMIN SENDER("the-twin"));
    put_file(rig, "acl/team.yml", "accounts:\n" ACCOUNT("the-twin"));
    rig_start(rig);
    struct client *admin = client_as(rig, "the-admin");
    struct client *twin = client_as(rig, "the-twin");
    ASSERT_CONTAINS(rig_log(rig), "the account the-twin has been defined before");
    cr_assert_not(may_send(twin, "orders"));

    ASSERT_CODE(ask(admin, 50, NULL, "accessKey=the-twin topicPerms=orders=PUB"), 0);
    ASSERT_CONTAINS(rig_do(rig, "cat acl/team.yml"), "orders=PUB");
    ASSERT_CODE(ask(admin, 51, NULL, "accessKey=the-twin"), 0);
    ASSERT_REFUSED(try_send(twin, "orders", 0, "x", ""), "key is unknown");
}

Test(acl_files, with_acl_off_they_cannot_be_edited)
{
    struct rig *rig = rig_started("");
    assert_remark(ask(&rig->client, 50, NULL, "accessKey=new-user secretKey=" SECRET), 209,
                  "ACL is off");
    assert_remark(ask(&rig->client, 52, NULL, " "), 1, "ACL is off");
    cr_assert_null(strstr(rig_log(rig), "with ACL off"));
}

Test(acl_files, the_brokers_own_requests_are_signed_with_its_current_secret)
{
    struct rig *name_server = rig_with_acl("accounts:\n" ADMIN, "");
    struct rig *rig =
        rig_new(scratch_path("aclClientAccessKey=the-admin\nnamesrvAddr=127.0.0.1:%d\n",
                             name_server->launch.name_server.port));
    put_file(rig, "plain_acl.yml", "accounts: [{accessKey: the-admin, secretKey: out-of-date}]");
    rig_start(rig);
    AWAIT(strstr(text_of(rig_status(rig)), "secret key is wrong"));
    put_file(rig, "plain_acl.yml", "accounts:\n" ADMIN);
    AWAIT(!strstr(text_of(rig_status(rig)), "secret key is wrong"));
    cr_assert_null(strstr(text_of(rig_status(rig)), "ACL: "));
}
