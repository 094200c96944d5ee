/* gRPC on several brokers: routes for all from any, and calls that reach the wrong one. */
#include <signal.h>

#include "brokerd/ops/send.h"
#include "tests/harness/listed_routes.h"
#include "tests/harness/rpcs.h"
#include "tests/harness/stalls.h"
#include "tests/system/security/keys.h"

enum {
    UNAVAILABLE = 14
};

struct cluster {
    struct listed_routes routes;
    struct rig *a;
    struct rig *b;
};

static const char *settings_of(struct cluster cluster, const char *name, const char *more)
{
    return scratch_path("brokerName=%s\nnamesrvAddr=%s\n%s", name, cluster.routes.address, more);
}

static struct cluster cluster_new(const char *settings)
{
    struct cluster cluster = {.routes = listed_routes_start(NULL)};
    cluster.a = rig_new(settings_of(cluster, "a", settings));
    cluster.b = rig_new(settings_of(cluster, "b", settings));
    return cluster;
}

static void create_topic(struct rig *rig, const char *arguments)
{
    rig_do(rig, "gantry topic create -b 127.0.0.1:%u %s", rig->launch.broker.port, arguments);
}

/* T is on b alone. */
static struct cluster cluster_started(const char *settings)
{
    struct cluster cluster = cluster_new(settings);
    rig_start(cluster.a);
    rig_start(cluster.b);
    create_topic(cluster.b, "T -q 1");
    LIST_ROUTE(cluster.routes, "T", {"b", cluster.b, NULL, 1});
    return cluster;
}

static struct rig *slave_of_b(struct cluster cluster)
{
    return rig_started(
        settings_of(cluster, "b",
                    scratch_path("brokerRole=SLAVE\nbrokerId=1\nslaveSyncInterval=50\n"
                                 "haMasterAddress=127.0.0.1:%u",
                                 cluster.b->launch.broker.port + 1)));
}

static const char *entry_of(const char *name, const struct rig *rig)
{
    return scratch_path("%s@127.0.0.1:%u ", name, rig->launch.grpc.port);
}

/* An entry for each broker. */
static const char *route_of(struct channel *channel, const char *topic)
{
    const Mq__QueryRouteResponse *route = grpc_route(channel, topic);
    const char *text = "";
    for (size_t i = 0; i < route->n_message_queues; i++) {
        const Mq__Broker *broker = route->message_queues[i]->broker;
        const Mq__Address *address = broker->endpoints->addresses[0];
        if (route->message_queues[i]->id == 0)
            text = scratch_path("%s%s@%s:%d ", text, mq_text(broker->name), mq_text(address->host),
                                address->port);
    }
    return text;
}

#define AWAIT_ROUTE(channel, topic, expected) AWAIT(strcmp(route_of(channel, topic), expected) == 0)

/* Once that broker has found b. */
static struct channel *channel_to(struct rig *rig, struct cluster cluster)
{
    struct channel *channel = channel_open(&rig->launch.grpc);
    AWAIT_ROUTE(channel, "T", entry_of("b", cluster.b));
    return channel;
}

static Mq__ReceiveMessageRequest *receive_from_b(const char *topic, int64_t hold_ms)
{
    Mq__ReceiveMessageRequest *request = mq_receive("g", topic, hold_ms);
    request->message_queue->broker = MQ_NEW(mq__broker);
    request->message_queue->broker->name = mq_bytes("b");
    return request;
}

static Mq__Message *in_group(const char *topic, const char *group)
{
    Mq__Message *message = mq_message(topic, group);
    message->system_properties->message_type = MQ__MESSAGE_TYPE__FIFO;
    message->system_properties->message_group = mq_bytes(group);
    return message;
}

static struct rpc *start_send(struct channel *channel, Mq__Message *message)
{
    return grpc_start_send(channel, &message, 1);
}

static bool has_topic(struct rig *rig, const char *topic)
{
    return ask(&rig->client, REQUEST_GET_TOPIC_CONFIG, NULL, "topic=%s", topic)->head.code ==
           RESPONSE_SUCCESS;
}

static int64_t connections_of(struct rig *rig)
{
    return json_find_i64(json_find_raw(rig_status(rig), "broker"), "connections", -1);
}

static int64_t held_pops(struct rig *rig)
{
    return number_in(
        ask(&rig->client, REQUEST_POLLING_INFO, NULL, "topic=T consumerGroup=g queueId=-1"),
        "pollingNum");
}

Test(grpc_cluster, any_broker_gives_the_routes_of_the_masters_that_serve_grpc)
{
    struct cluster cluster = cluster_started("");
    struct rig *slave = slave_of_b(cluster);
    struct rig *without = rig_started(settings_of(cluster, "c", "grpcServerPort=0"));
    struct rig *dead = rig_new("");
    create_topic(cluster.b, "F -q 2 --type fifo");
    LIST_ROUTE(cluster.routes, "F", {"b", cluster.b, slave, 2});
    LIST_ROUTE(cluster.routes, "All", {"d", dead, NULL, 1}, {"b", cluster.b, slave, 2},
               {"c", without, NULL, 1}, {"a", cluster.a, NULL, 1}, {"e", cluster.a, NULL, 1});
    const char *both = scratch_path("%s%s", entry_of("a", cluster.a), entry_of("b", cluster.b));
    struct rig *access_points[] = {slave, cluster.b, cluster.a};
    struct channel *channel = NULL;
    for (size_t i = 0; i < COUNT_OF(access_points); i++) {
        channel = channel_open(&access_points[i]->launch.grpc);
        AWAIT_ROUTE(channel, "All", both);
    }
    ASSERT_CONTAINS(rig_log(cluster.a), "gRPC routes leave out d until it answers");

    AWAIT(grpc_route(channel, "F")->message_queues[0]->n_accept_message_types == 1);
    cr_assert_eq(grpc_route(channel, "F")->message_queues[0]->accept_message_types[0],
                 MQ__MESSAGE_TYPE__FIFO);
    const Mq__TelemetryCommand *answer =
        RPC_NEXT(rpc_start(channel, "Telemetry", mq_settings("g", "F")), mq__telemetry_command);
    cr_assert(answer->settings->subscription->fifo);

    freeze(cluster.b, "brokerd");
    AWAIT_ROUTE(channel, "All", entry_of("a", cluster.a));
    rig_stop(cluster.a);
}

Test(grpc_cluster, routes_and_handles_follow_a_promoted_slave)
{
    struct cluster cluster = cluster_started("");
    struct rig *slave = slave_of_b(cluster);
    struct channel *channel = channel_to(slave, cluster);
    grpc_send(channel, mq_message("T", "through the slave"));
    Mq__Message *message = grpc_receive_one(channel, receive_from_b("T", 100));
    int64_t end = rig_await_durable(cluster.b);
    AWAIT(rig_store_number(slave, "writeOffset") >= end && has_topic(slave, "T"));

    channel = channel_to(cluster.a, cluster);
    rig_crash(cluster.b);
    struct rpc *lost = start_send(channel, mq_message("T", "lost"));
    cr_assert(rpc_await(lost) == UNAVAILABLE || rpc_status(lost)->code == MQ__CODE__FORBIDDEN);
    rig_stop(slave);
    rig_configure(slave, settings_of(cluster, "b", ""));
    rig_start(slave);
    LIST_ROUTE(cluster.routes, "T", {"b", slave, NULL, 1});
    AWAIT_ROUTE(channel, "T", entry_of("b", slave));
    ASSERT_STATUS(grpc_ack(channel, "g", message), OK);
    cr_assert_eq(rig_store_number(slave, "poppedUnacknowledged"), 0);
}

Test(grpc_cluster, each_call_reaches_the_broker_that_it_names)
{
    struct cluster cluster = cluster_started("");
    struct channel *channel = channel_to(cluster.a, cluster);
    const char *large = scratch_path("%-3000000s", "large");
    grpc_send(channel, mq_message("T", large));
    cr_assert_not(has_topic(cluster.a, "T"));
    Mq__Message *message = grpc_receive_one(channel, receive_from_b("T", 100));
    cr_assert(strcmp(mq_text(message->body), large) == 0);
    ASSERT_STATUS(grpc_change(channel, "g", message, 0), OK);
    message = grpc_receive_one(channel, receive_from_b("T", 100));
    ASSERT_STATUS(grpc_forward(channel, "g", message), OK);
    cr_assert_eq(max_offset(&cluster.b->client, "%DLQ%g", 0), 1);

    Mq__Message *timer = mq_message("T", "recalled");
    timer->system_properties->message_type = MQ__MESSAGE_TYPE__DELAY;
    timer->system_properties->delivery_timestamp = mq_duration(clock_wall_ms() + 3600000);
    ASSERT_STATUS(grpc_recall(channel, "T", grpc_send(channel, timer)->recall_handle)->status, OK);

    Mq__Message *half = mq_message("T", "committed");
    half->system_properties->message_type = MQ__MESSAGE_TYPE__TRANSACTION;
    ASSERT_STATUS(grpc_decide(channel, "T", grpc_send(channel, half), true), OK);
    message = grpc_receive_one(channel, receive_from_b("T", 100));
    cr_assert_str_eq(mq_text(message->body), "committed");
    ASSERT_STATUS(grpc_ack(channel, "g", message), OK);
    cr_assert_eq(rig_store_number(cluster.b, "poppedUnacknowledged"), 0);
    cr_assert_eq(rig_store_number(cluster.a, "writeOffset"), 0);

    Mq__ReceiveMessageRequest *request = receive_from_b("T", 0);
    struct rpc *again =
        rpc_begin(channel, "ReceiveMessage", METADATA("x-gantry-forwarded-for", "127.0.0.1"));
    rpc_write(again, request);
    rpc_end(again);
    cr_assert_eq(rpc_await(again), UNAVAILABLE);
    request->message_queue->broker->name = mq_bytes("nobody");
    ASSERT_STATUS(grpc_receive(channel, request)->status, NOT_FOUND);
    rig_stop(cluster.a);
}

Test(grpc_cluster, sends_go_in_turn_to_the_masters_that_have_their_topic)
{
    struct cluster cluster = cluster_started("");
    struct rig *c = rig_started(settings_of(cluster, "c", ""));
    create_topic(c, "T -q 1");
    LIST_ROUTE(cluster.routes, "T", {"b", cluster.b, NULL, 1}, {"c", c, NULL, 1});
    struct channel *channel = channel_open(&cluster.a->launch.grpc);
    AWAIT_ROUTE(channel, "T", scratch_path("%s%s", entry_of("b", cluster.b), entry_of("c", c)));
    for (int i = 0; i < 10; i++)
        grpc_send(channel, mq_message("T", "keyless"));
    cr_assert_eq(max_offset(&cluster.b->client, "T", 0), 5);
    cr_assert_eq(max_offset(&c->client, "T", 0), 5);
}

Test(grpc_cluster, a_message_group_has_one_queue_whichever_broker_takes_it)
{
    struct cluster cluster = cluster_started("");
    struct rig *owners[] = {cluster.a, cluster.a, cluster.b, cluster.b, cluster.b};
    const int queue_ids[] = {0, 1, 0, 1, 2};
    create_topic(cluster.a, "F -q 2");
    create_topic(cluster.b, "F -q 3");
    LIST_ROUTE(cluster.routes, "F", {"b", cluster.b, NULL, 3}, {"a", cluster.a, NULL, 2});
    struct channel *to_a = channel_to(cluster.a, cluster);
    struct channel *to_b = channel_to(cluster.b, cluster);
    AWAIT(strstr(route_of(to_b, "F"), "a@"));
    const char *key_at[5] = {0};
    int64_t counts[5] = {0};
    for (int i = 0; i < 40; i++) {
        const char *key = scratch_path("order-%d", i);
        int32_t at = send_queue_of_key(slice_of_text(key), 5);
        key_at[at] = key;
        cr_assert_eq(grpc_send(to_a, in_group("F", key))->offset, counts[at]++);
        cr_assert_eq(grpc_send(to_b, in_group("F", key))->offset, counts[at]++);
    }
    for (int at = 0; at < 5; at++)
        cr_assert_eq(max_offset(&owners[at]->client, "F", queue_ids[at]), counts[at]);
    Mq__Message *apart[] = {in_group("F", key_at[0]), in_group("F", key_at[4])};
    ASSERT_STATUS(rpc_status(grpc_start_send(to_a, apart, 2)), BAD_REQUEST);

    /* A name server drops a broker at once, even for a restart. */
    rig_crash(cluster.a);
    LIST_ROUTE(cluster.routes, "F", {"b", cluster.b, NULL, 4});
    create_topic(cluster.b, "F -q 4 --update");
    AWAIT(grpc_route(to_b, "F")->n_message_queues == 4 && !strstr(route_of(to_b, "F"), "a@"));
    for (int at = 0; at < 5; at++) {
        int32_t now_at = send_queue_of_key(slice_of_text(key_at[at]), 6);
        cr_assert_eq(rpc_await(start_send(to_b, in_group("F", key_at[at]))),
                     now_at < 2 ? UNAVAILABLE : 0);
    }
}

Test(grpc_cluster, a_message_group_makes_its_topic_on_the_first_broker)
{
    struct cluster cluster = cluster_started("");
    LIST_ROUTE(cluster.routes, "TBW102", {"a", cluster.a, NULL, 8}, {"b", cluster.b, NULL, 8});
    struct channel *channel = channel_open(&cluster.b->launch.grpc);
    AWAIT(strstr(route_of(channel, "New"), "a@"));
    cr_assert_eq(grpc_send(channel, in_group("New", "k"))->offset, 0);
    LIST_ROUTE(cluster.routes, "New", {"a", cluster.a, NULL, 4});
    AWAIT_ROUTE(channel, "New", entry_of("a", cluster.a));
    cr_assert_eq(grpc_send(channel, in_group("New", "k"))->offset, 1);
    cr_assert_not(has_topic(cluster.b, "New"));
}

Test(grpc_cluster, a_topic_is_not_made_anew_while_its_master_is_away)
{
    struct cluster cluster = cluster_started("");
    LIST_ROUTE(cluster.routes, "TBW102", {"a", cluster.a, NULL, 8});
    struct channel *channel = channel_to(cluster.a, cluster);
    grpc_send(channel, in_group("T", "k"));
    rig_stop(cluster.b);
    cr_assert_eq(unlink(scratch_path("%s/T", cluster.routes.folder)), 0);
    AWAIT_ROUTE(channel, "T", entry_of("a", cluster.a));
    cr_assert_eq(rpc_await(start_send(channel, in_group("T", "k"))), UNAVAILABLE);
    cr_assert_eq(rpc_await(start_send(channel, mq_message("T", "any"))), UNAVAILABLE);
    cr_assert_not(has_topic(cluster.a, "T"));
}

Test(grpc_cluster, message_groups_wait_for_a_master_that_is_a_slave_for_now)
{
    struct cluster cluster = cluster_started("");
    create_topic(cluster.a, "F -q 1");
    struct rig *demoted = slave_of_b(cluster);
    LIST_ROUTE(cluster.routes, "F", {"a", cluster.a, NULL, 1}, {"b", demoted, NULL, 1});
    struct channel *channel = channel_to(cluster.a, cluster);
    for (int i = 0; i < 8; i++) {
        const char *key = scratch_path("order-%d", i);
        cr_assert_eq(rpc_await(start_send(channel, in_group("F", key))),
                     send_queue_of_key(slice_of_text(key), 2) == 1 ? UNAVAILABLE : 0);
    }
}

Test(grpc_cluster, a_topic_that_is_yet_to_be_registered_is_not_made_on_the_first_broker_too)
{
    struct cluster cluster = cluster_started("");
    LIST_ROUTE(cluster.routes, "TBW102", {"a", cluster.a, NULL, 8}, {"b", cluster.b, NULL, 8});
    create_topic(cluster.b, "New -q 1");
    struct channel *channel = channel_open(&cluster.b->launch.grpc);
    AWAIT(strstr(route_of(channel, "New"), "a@"));
    cr_assert_eq(rpc_await(start_send(channel, in_group("New", "k"))), UNAVAILABLE);
    LIST_ROUTE(cluster.routes, "New", {"b", cluster.b, NULL, 1});
    AWAIT(rpc_await(start_send(channel, in_group("New", "k"))) == 0);
    cr_assert_not(has_topic(cluster.a, "New"));
}

Test(grpc_cluster, what_a_forwarded_consumer_holds_ends_with_it)
{
    struct cluster cluster = cluster_started("");
    struct channel *channel = channel_to(cluster.a, cluster);
    Mq__ReceiveMessageRequest *pushed = receive_from_b("T", 50000);
    pushed->auto_renew = true;
    struct rpc *held = rpc_start(channel, "ReceiveMessage", pushed);
    CHANNEL_AWAIT(channel, held_pops(cluster.b) == 1);
    rpc_cancel(held);
    CHANNEL_AWAIT(channel, held_pops(cluster.b) == 0);

    /* Without the termination it would stay hidden for half a minute. */
    send_text(&cluster.b->client, "T", 0, "leased");
    grpc_receive_one(channel, pushed);
    ASSERT_STATUS(grpc_tell(channel, "Heartbeat", "g"), OK);
    ASSERT_STATUS(grpc_tell(channel, "NotifyClientTermination", "g"), OK);
    channel_close(channel);
    AWAIT(connections_of(cluster.b) <= 2);
    channel = channel_to(cluster.a, cluster);
    cr_assert_eq(grpc_receive(channel, receive_from_b("T", 20000))->count, 1);

    held = rpc_start(channel, "ReceiveMessage", pushed);
    CHANNEL_AWAIT(channel, held_pops(cluster.b) == 1);
    rig_signal(cluster.b, "brokerd", SIGKILL);
    cr_assert_eq(rpc_await(held), UNAVAILABLE);
    rig_connect(cluster.b, &cluster.b->client);
    AWAIT(rpc_await(rpc_start(channel, "ReceiveMessage", receive_from_b("T", 0))) == 0);
    held = rpc_start(channel, "ReceiveMessage", pushed);
    CHANNEL_AWAIT(channel, held_pops(cluster.b) == 1);
    kill(cluster.a->launch.pid, SIGTERM);
    cr_assert_eq(rpc_await(held), UNAVAILABLE);
    cr_assert(launch_reap(&cluster.a->launch, true) && cluster.a->launch.exit_status == 0);
}

Test(grpc_cluster, a_forwarded_answer_that_crosses_its_cancelling_is_not_kept_hidden)
{
    struct clock_skew *clock = movable_clock();
    struct cluster cluster = cluster_started("");
    struct channel *channel = channel_to(cluster.a, cluster);
    Mq__ReceiveMessageRequest *pushed = receive_from_b("T", 50000);
    pushed->auto_renew = true;
    send_text(&cluster.b->client, "T", 0, "kept");
    grpc_receive_one(channel, pushed);
    send_text(&cluster.b->client, "T", 0, "crossed");
    grpc_cancel_too_late(channel, pushed, "crossed");
    for (int i = 0; i < 3; i++) {
        Mq__Message *made_up = mq_message("T", "x"); /* Its ack follows the reset to b. */
        made_up->system_properties->receipt_handle = mq_bytes("0 9 0 0 0 0 b");
        ASSERT_STATUS(grpc_ack(channel, "g", made_up), INVALID_RECEIPT_HANDLE);
        int64_t end = rig_store_number(cluster.b, "writeOffset");
        clock->passed_ms += 12000;
        AWAIT(rig_store_number(cluster.b, "writeOffset") > end);
    }
    cr_assert_str_eq(mq_text(grpc_receive_one(channel, receive_from_b("T", 0))->body), "crossed");
}

Test(grpc_cluster, a_client_that_does_not_read_stalls_no_other)
{
    struct cluster cluster = cluster_started("");
    struct channel *other = channel_to(cluster.a, cluster);
    struct channel *slow = channel_new();
    slow->holds_windows = true;
    cr_assert(channel_connect(slow, &cluster.a->launch.grpc));
    const char *large = scratch_path("%-3000000s", "large");
    grpc_send(other, mq_message("T", large));
    struct rpc *stalled = rpc_start(slow, "ReceiveMessage", receive_from_b("T", 1000));
    CHANNEL_AWAIT(slow, stalled->in.size > 0);
    grpc_send(other, mq_message("T", large));
    cr_assert_eq(grpc_receive_one(other, receive_from_b("T", 100))->body.len, strlen(large));
    rpc_open_window(stalled, 8 * MIB);
    cr_assert_eq(rpc_received(stalled)->all[0]->body.len, strlen(large));
}

/* a's address is on b's white list. */
Test(grpc_cluster, forwarding_gives_no_more_rights_than_the_client_has)
{
    struct cluster cluster = cluster_new("aclEnable=true\nproxyProtocolAllowList=127.0.0.1");
    const char *shop = "accounts:\n" ACCOUNT("the-shop") "    defaultTopicPerm: ";
    put_file(cluster.a, "plain_acl.yml", scratch_path("%sPUB\n", shop));
    put_file(cluster.b, "plain_acl.yml",
             scratch_path("globalWhiteRemoteAddresses: [127.0.0.1]\n%sDENY\n"
                          "    topicPerms: [T=PUB]\n",
                          shop));
    rig_start(cluster.a);
    rig_start(cluster.b);
    create_topic(cluster.b, "T -q 1");
    create_topic(cluster.b, "Private -q 1");
    LIST_ROUTE(cluster.routes, "T", {"b", cluster.b, NULL, 1});
    LIST_ROUTE(cluster.routes, "Private", {"b", cluster.b, NULL, 1});
    struct channel *channel = channel_new();
    buffer_add_text(&channel->out, "PROXY TCP4 127.0.0.9 127.0.0.1 1 2\r\n");
    cr_assert(channel_connect(channel, &cluster.a->launch.grpc));
    ASSERT_STATUS(grpc_try_send(channel, mq_message("T", "unsigned"))->status, UNAUTHORIZED);
    channel->access_key = "the-shop";
    channel->secret_key = SECRET;
    AWAIT_ROUTE(channel, "T", entry_of("b", cluster.b));
    grpc_send(channel, mq_message("T", "signed"));
    ASSERT_STATUS(grpc_try_send(channel, mq_message("Private", "x"))->status, UNAUTHORIZED);

    struct channel *trusted = channel_open(&cluster.a->launch.grpc);
    trusted->access_key = "the-shop";
    trusted->secret_key = SECRET;
    grpc_send(trusted, mq_message("Private", "from the white list"));
}

Test(grpc_cluster, forwards_over_tls_if_the_client_settings_say_so)
{
    struct rig *keys = rig_new("");
    make_certificate(keys, "authority", NULL);
    make_certificate(keys, "broker", "authority");
    const char *certificate = scratch_path("%s/broker.pem", keys->folder);
    const char *key = scratch_path("%s/broker.key", keys->folder);
    struct cluster cluster = {.routes = listed_routes_start(&(struct tls_context){
                                  .is_server = true, .cert_path = certificate, .key_path = key})};
    cluster.a = rig_started(settings_of(
        cluster, "a",
        scratch_path("useTLS=true\ntls.client.trustCertPath=%s/authority.pem", keys->folder)));
    cluster.b = rig_new(scratch_path(
        "brokerName=b\ntls.server.mode=enforcing\ntls.server.certPath=%s\ntls.server.keyPath=%s",
        certificate, key));
    rig_start(cluster.b);
    rig_do(cluster.b, "gantry topic create -c broker.conf T -q 1");
    LIST_ROUTE(cluster.routes, "T", {"b", cluster.b, NULL, 1});
    struct channel *channel = channel_to(cluster.a, cluster);
    const char *large = scratch_path("%-1000000s", "large");
    grpc_send(channel, mq_message("T", large));
    cr_assert_eq(grpc_receive_one(channel, receive_from_b("T", 100))->body.len, strlen(large));
    rig_stop(cluster.a);
}
