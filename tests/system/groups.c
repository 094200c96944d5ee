/* Groups, topics and the embedded name server. */
#include "tests/harness/wire.h"

static const char *members(struct client *client)
{
    return text_of(ask(client, REQUEST_GET_CONSUMER_LIST_BY_GROUP, NULL, "consumerGroup=g")->body);
}

static void expect_notice(struct client *client)
{
    const struct frame *notice = receive(client);
    cr_assert(notice->head.code == REQUEST_NOTIFY_CONSUMER_IDS_CHANGED &&
              notice->head.flag == FRAME_FLAG_ONE_WAY);
    cr_assert(slice_is(frame_text(notice, "consumerGroup"), "g"));
}

Test(groups, tell_their_members_of_each_join_and_leave)
{
    struct rig *rig = rig_started("networkThreads=2");
    struct client *first = rig_client(rig, NULL);
    struct client *second = rig_client(rig, NULL);
    heartbeat(first, "one", "g", "T", "*", 1);
    expect_notice(first);
    heartbeat(second, "two", "g", "T", "*", 1);
    expect_notice(first);
    cr_assert_str_eq(members(&rig->client), "{\"consumerIdList\":[\"one\",\"two\"]}");
    client_close(second);
    expect_notice(first);
    cr_assert_str_eq(members(&rig->client), "{\"consumerIdList\":[\"one\"]}");
    ASSERT_CODE(ask(first, REQUEST_UNREGISTER_CLIENT, NULL, "clientID=one consumerGroup=g"),
                RESPONSE_SUCCESS);
    ASSERT_CODE(ask(first, REQUEST_GET_CONSUMER_LIST_BY_GROUP, NULL, "consumerGroup=g"),
                RESPONSE_SYSTEM_ERROR);
}

Test(groups, drop_a_silent_member_and_the_broker_an_idle_connection)
{
    struct rig *rig = rig_started("channelExpiredTimeout=100\nserverChannelMaxIdleTimeSeconds=3");
    struct client *silent = rig_client(rig, NULL);
    heartbeat(silent, "one", "g", "T", "*", 1);
    await_closed(silent);
    ASSERT_CONTAINS(rig_log(rig), "no heartbeat for group g");
    await_closed(&rig->client);
    ASSERT_CONTAINS(rig_log(rig), "silent for too long");
}

Test(groups, keep_their_settings_and_obey_them)
{
    struct rig *rig = rig_started("autoCreateSubscriptionGroup=false");
    struct client *client = &rig->client;
    struct wanted wanted = {.topic = "T", .group = "g"};
    send_text(client, "T", 0, "x");
    ASSERT_CODE(pull(client, wanted), RESPONSE_SUBSCRIPTION_GROUP_NOT_EXIST);
    const int32_t update = REQUEST_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP;
    ASSERT_CODE(
        ask(client, update, "{\"groupName\":\"g\",\"consumeEnable\":false,\"novel\":[1]}", " "),
        RESPONSE_SUCCESS);
    ASSERT_CODE(ask(client, update, "{\"groupName\":\"g\",\"retryMaxTimes\":\"many\"}", " "),
                RESPONSE_SYSTEM_ERROR);
    ASSERT_CODE(ask(client, update, "{\"groupName\":\"a/b\"}", " "), RESPONSE_SYSTEM_ERROR);
    ASSERT_CODE(ask(client, update, "{\"groupName\":\"g\"", " "), RESPONSE_SYSTEM_ERROR);
    rig_crash(rig);
    rig_start(rig);
    ASSERT_CODE(pull(client, wanted), RESPONSE_NO_PERMISSION);
    const char *all =
        text_of(ask(client, REQUEST_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, NULL, " ")->body);
    ASSERT_CONTAINS(all, "\"novel\":[1]");
    ASSERT_CONTAINS(all, "TOOLS_CONSUMER");
}

Test(topics, can_be_made_and_changed_but_not_the_brokers_own)
{
    struct client *client = &rig_started("")->client;
    const char *fields = "topic=%s readQueueNums=2 writeQueueNums=%d perm=%d";
    ASSERT_CODE(ask(client, REQUEST_UPDATE_AND_CREATE_TOPIC, NULL, fields, "T", 3, 2),
                RESPONSE_SUCCESS);
    ASSERT_CODE(pull(client, (struct wanted){.topic = "T"}), RESPONSE_NO_PERMISSION);
    ASSERT_CODE(ask(client, REQUEST_UPDATE_AND_CREATE_TOPIC, NULL, fields, "T", -1, 6),
                RESPONSE_SYSTEM_ERROR);
    ASSERT_CODE(ask(client, REQUEST_UPDATE_AND_CREATE_TOPIC, NULL, fields, "TBW102", 1, 6),
                RESPONSE_SYSTEM_ERROR);
    ASSERT_CODE(ask(client, REQUEST_UPDATE_AND_CREATE_TOPIC, NULL, fields, "..", 1, 6),
                RESPONSE_SYSTEM_ERROR);
    ASSERT_CONTAINS(text_of(ask(client, REQUEST_GET_ALL_TOPIC_CONFIG, NULL, " ")->body),
                    "\"topicName\":\"T\",\"topicSysFlag\":0,\"writeQueueNums\":3");
    ASSERT_CONTAINS(text_of(ask(client, REQUEST_GET_BROKER_CONFIG, NULL, " ")->body),
                    "\nbrokerName=broker-a\n");
    ASSERT_CODE(ask(client, 4242, NULL, " "), RESPONSE_REQUEST_CODE_NOT_SUPPORTED);
}

Test(name_server, routes_to_the_configured_address_whether_or_not_it_is_local)
{
    const char *const addresses[] = {"192.0.2.7", "localhost"};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        struct rig *rig = rig_started(scratch_path("brokerIP1=%s", addresses[i]));
        struct client *names = rig_client(rig, &rig->launch.name_server);
        ASSERT_CODE(ask(names, REQUEST_GET_ROUTEINFO_BY_TOPIC, NULL, "topic=%%RETRY%%g"),
                    RESPONSE_TOPIC_NOT_EXIST);
        heartbeat(&rig->client, "one", "g", "T", "*", 1);
        ASSERT_CONTAINS(
            text_of(ask(names, REQUEST_GET_ROUTEINFO_BY_TOPIC, NULL, "topic=%%RETRY%%g")->body),
            scratch_path("{\"0\":\"%s:%u\"}", addresses[i], rig->launch.broker.port));
        ASSERT_CONTAINS(text_of(ask(names, REQUEST_GET_BROKER_CLUSTER_INFO, NULL, " ")->body),
                        "{0:\"");
        ASSERT_CONTAINS(
            text_of(ask(names, REQUEST_GET_ALL_TOPIC_LIST_FROM_NAMESERVER, NULL, " ")->body),
            "\"TBW102\"");
        send_text(&rig->client, "T", 0, "kept");

        rig_stop(rig);
        rig_configure(rig, "brokerIP1=");
        rig_start(rig);
        ASSERT_CONTAINS(rig_log(rig), "address 127.0.0.1, from lo; set brokerIP1");
        cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "kept ");
    }
}
