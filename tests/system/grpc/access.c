#include "tests/harness/dead_letters.h"
#include "tests/harness/rpcs.h"
#include "tests/system/security/keys.h"

#define ADMIN ACCOUNT("the-admin") "    admin: true\n"
#define SHOP(key, topics)                                                                          \
    ACCOUNT(key) "    topicPerms: [" topics "]\n    groupPerms: [packers=SUB]\n"
#define OTHERS   "accounts:\n" ADMIN SHOP("the-rival", "orders=PUB|SUB") ACCOUNT("a-nobody")
#define ACCOUNTS OTHERS SHOP("the-shop", "orders=PUB|SUB")

#define ASSERT_DENIED(call, words)                                                                 \
    do {                                                                                           \
        const Mq__Status *denial_ = (call);                                                        \
        ASSERT_STATUS(denial_, UNAUTHORIZED);                                                      \
        ASSERT_CONTAINS(mq_text(denial_->message), words);                                         \
    } while (0)

static struct channel *channel_as(struct rig *rig, const char *access_key)
{
    struct channel *channel = channel_open(&rig->launch.grpc);
    channel->access_key = access_key;
    channel->secret_key = SECRET;
    return channel;
}

static Mq__Message *half_of(const char *topic)
{
    Mq__Message *message = mq_message(topic, "half");
    message->system_properties->message_type = MQ__MESSAGE_TYPE__TRANSACTION;
    return message;
}

static void assert_consumer_denied(struct channel *channel, const char *group, Mq__Message *message,
                                   const char *words)
{
    Mq__QueryAssignmentRequest assignment = MQ__QUERY_ASSIGNMENT_REQUEST__INIT;
    assignment.topic = message->topic;
    assignment.group = mq_resource(group);
    ASSERT_DENIED(rpc_status(rpc_start(channel, "QueryAssignment", &assignment)), words);
    ASSERT_DENIED(rpc_status(rpc_start(channel, "Telemetry", mq_settings(group, "orders"))), words);
    ASSERT_DENIED(grpc_receive(channel, mq_receive(group, "orders", 0))->status, words);
    ASSERT_DENIED(grpc_ack(channel, group, message), words);
    ASSERT_DENIED(grpc_change(channel, group, message, 0), words);
    ASSERT_DENIED(grpc_forward(channel, group, message), words);
}

Test(grpc_access, every_method_refuses_strangers_and_accounts_without_rights)
{
    struct rig *rig = rig_with_acl(ACCOUNTS, "");
    struct channel *shop = channel_as(rig, "the-shop");
    grpc_introduce(shop, mq_settings("packers", "orders"));
    grpc_send(shop, mq_message("orders", "private"));
    const Mq__SendResultEntry *open = grpc_send(shop, half_of("orders"));
    Mq__Message *message = grpc_receive_one(shop, mq_receive("packers", "orders", 1000));

    const struct {
        const char *access_key;
        const char *secret_key;
        const char *date;
        const char *words;
    } rows[] = {{NULL, NULL, NULL, "is not signed"},
                {"", "", NULL, "is not signed"},
                {"the-shop", "a wrong secret", NULL, "secret key is wrong"},
                {"a-stranger", "no such account", NULL, "access key is unknown"},
                {"the-shop", SECRET, "20200101T000000Z", "set the clocks"},
                {"the-shop", SECRET, "", "set the clocks"},
                {"a-nobody", SECRET, NULL, "the account lacks"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct channel *channel = channel_as(rig, rows[i].access_key);
        const char *words = rows[i].words;
        channel->secret_key = rows[i].secret_key;
        channel->date = rows[i].date;
        assert_consumer_denied(channel, "packers", message, words);
        ASSERT_DENIED(grpc_route(channel, "orders")->status, words);
        ASSERT_DENIED(grpc_try_send(channel, mq_message("orders", "x"))->status, words);
        ASSERT_DENIED(rpc_status(rpc_start(channel, "Telemetry", mq_settings(NULL, "orders"))),
                      words);
        ASSERT_DENIED(grpc_decide(channel, "orders", open, true), words);
        ASSERT_DENIED(grpc_recall(channel, "orders", mq_bytes("x"))->status, words);
        if (i + 1 == COUNT_OF(rows))
            break;
        ASSERT_DENIED(grpc_tell(channel, "Heartbeat", "packers"), words);
        ASSERT_DENIED(grpc_tell(channel, "NotifyClientTermination", "packers"), words);
    }
    assert_consumer_denied(shop, "auditors", message, "lacks SUB on the group");

    /* A name in the metadata is not believed. */
    struct rpc *claim = rpc_begin(channel_as(rig, "a-nobody"), "Telemetry",
                                  METADATA("x-mq-authorization-ak", "the-admin"));
    rpc_write(claim, mq_settings(NULL, "orders"));
    ASSERT_DENIED(rpc_status(claim), "the account lacks");

    ASSERT_STATUS(grpc_ack(shop, "packers", message), OK);
    ASSERT_STATUS(grpc_decide(shop, "orders", open, true), OK);
    rig_stop(rig);
}

Test(grpc_access, a_made_up_handle_or_transaction_id_reaches_nothing_of_anothers)
{
    struct rig *rig = rig_with_acl(ACCOUNTS, "");
    struct channel *admin = channel_as(rig, "the-admin");
    struct channel *shop = channel_as(rig, "the-shop");
    grpc_send(shop, mq_message("orders", "own"));
    grpc_send(admin, mq_message("salaries", "secret"));
    Mq__Message *secret = grpc_receive_one(admin, mq_receive("packers", "salaries", 1000));
    secret->topic = mq_resource("orders");
    ASSERT_STATUS(grpc_forward(shop, "packers", secret), INVALID_RECEIPT_HANDLE);
    ASSERT_STATUS(grpc_decide(shop, "orders", grpc_send(admin, half_of("salaries")), true),
                  INVALID_TRANSACTION_ID);
    ASSERT_DENIED(grpc_decide(channel_as(rig, "the-rival"), "orders",
                              grpc_send(shop, half_of("orders")), true),
                  "another account's");
}

Test(grpc_access, rights_are_withdrawn_from_held_receives_and_open_streams)
{
    struct rig *rig = rig_with_acl(ACCOUNTS, "");
    struct channel *shop = channel_as(rig, "the-shop");
    grpc_send(shop, mq_message("orders", "first"));
    grpc_receive_one(shop, mq_receive("packers", "orders", 1000));
    struct rpc *telemetry = grpc_introduce(shop, mq_settings("packers", "orders"));
    struct rpc *held = rpc_start(shop, "ReceiveMessage", mq_receive("packers", "orders", 60000));
    cr_assert(channel_sync(shop));

    put_file(rig, "plain_acl.yml", OTHERS SHOP("the-shop", "orders=PUB"));
    AWAIT(grpc_tell(shop, "Heartbeat", "packers")->code == MQ__CODE__UNAUTHORIZED);
    grpc_send(shop, mq_message("orders", "second"));
    ASSERT_DENIED(rpc_status(held), "was withdrawn");
    rpc_write(telemetry, mq_settings("packers", "orders"));
    ASSERT_DENIED(rpc_status(telemetry), "lacks SUB");
    rig_stop(rig);
}

Test(grpc_access, a_retry_that_pull_consumers_have_left_needs_only_the_right_to_the_group)
{
    struct rig *rig = rig_with_acl(ACCOUNTS, "messageDelayLevel=1s\n");
    struct client *admin = client_as(rig, "the-admin");
    send_text(admin, "orders", 0, "read");
    commit_offset(admin, "packers", "orders", 0, 1);
    send_back(admin, "packers", log_offset_in(try_send(admin, "bills", 0, "failed", "")), 1);

    struct channel *shop = channel_as(rig, "the-shop");
    Mq__Message *retry = grpc_receive_one(shop, mq_receive("packers", "orders", 100));
    cr_assert_str_eq(mq_text(retry->topic->name), "bills");
    ASSERT_DENIED(grpc_ack(channel_as(rig, "a-nobody"), "packers", retry), "packers");
    ASSERT_STATUS(grpc_change(shop, "packers", retry, 60000), OK);
    ASSERT_STATUS(grpc_forward(shop, "packers", retry), OK);
    ASSERT_STATUS(grpc_ack(shop, "packers", retry), OK);
}
