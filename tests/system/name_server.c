/* What operators ask of the embedded name server. */
#include "tests/harness/admin.h"

static struct client *name_server_of(struct rig *rig)
{
    return rig_client(rig, &rig->launch.name_server);
}

static const char *route_of_t(struct client *names)
{
    return BODY_OF(names, GET_ROUTEINFO_BY_TOPIC, "topic=T");
}

Test(name_server, keeps_values_by_namespace_across_a_crash)
{
    struct rig *rig = rig_started("");
    struct client *names = name_server_of(rig);
    BODY_OF(names, PUT_KV_CONFIG, "namespace=n key=a value=old");
    BODY_OF(names, PUT_KV_CONFIG, "namespace=n key=a value=\"é\\");
    BODY_OF(names, PUT_KV_CONFIG, "namespace=n key=b value=2");
    BODY_OF(names, PUT_KV_CONFIG, "namespace=nn key=c\"é value=3");
    BODY_OF(names, DELETE_KV_CONFIG, "namespace=n key=b");
    BODY_OF(names, DELETE_KV_CONFIG, "namespace=n key=never");
    ASSERT_REFUSED(ask(names, REQUEST_PUT_KV_CONFIG, NULL, "namespace=n key=k value=%05000d", 0),
                   SYSTEM_ERROR, "at most 4096 bytes");
    ASSERT_REFUSED(ask(names, REQUEST_PUT_KV_CONFIG, NULL, "namespace=n\ta key=k value=v"),
                   SYSTEM_ERROR, "tab");
    rig_crash(rig);
    rig_start(rig);
    names = name_server_of(rig);
    cr_assert(
        slice_is(frame_text(ask(names, REQUEST_GET_KV_CONFIG, NULL, "namespace=n key=a"), "value"),
                 "\"é\\"));
    cr_assert_str_eq(BODY_OF(names, GET_KVLIST_BY_NAMESPACE, "namespace=n"),
                     "{\"table\":{\"a\":\"\\\"é\\\\\"}}");
    cr_assert_str_eq(BODY_OF(names, GET_KVLIST_BY_NAMESPACE, "namespace=nn"),
                     "{\"table\":{\"c\\\"é\":\"3\"}}");
    ASSERT_CODE(ask(names, REQUEST_GET_KV_CONFIG, NULL, "namespace=n key=b"),
                RESPONSE_QUERY_NOT_FOUND);
    ASSERT_CODE(ask(names, REQUEST_GET_KVLIST_BY_NAMESPACE, NULL, "namespace=m"),
                RESPONSE_QUERY_NOT_FOUND);
}

Test(name_server, an_order_layout_shows_in_the_route_and_goes_with_the_topic)
{
    struct rig *rig = rig_started("");
    struct client *names = name_server_of(rig);
    const char *place = "namespace=ORDER_TOPIC_CONFIG key=T";
    make_topic(&rig->client, "T", 2);
    BODY_OF(names, PUT_KV_CONFIG, "%s value=broker-a:2", place);
    ASSERT_CONTAINS(route_of_t(names), "\"orderTopicConf\":\"broker-a:2\"");
    ASSERT_CONTAINS(BODY_OF(&rig->client, GET_TOPIC_CONFIG, "topic=T"), "\"order\":true");
    make_topic(&rig->client, "T", 3);
    ASSERT_CONTAINS(BODY_OF(&rig->client, GET_TOPIC_CONFIG, "topic=T"), "\"order\":true");
    BODY_OF(names, DELETE_KV_CONFIG, "%s", place);
    cr_assert_null(strstr(route_of_t(names), "orderTopicConf"));
    ASSERT_CONTAINS(BODY_OF(&rig->client, GET_TOPIC_CONFIG, "topic=T"), "\"order\":false");

    BODY_OF(names, PUT_KV_CONFIG, "%s value=broker-a:3", place);
    ASSERT_REFUSED(ask(names, REQUEST_DELETE_TOPIC_IN_NAMESRV, NULL, "topic=T"), SUCCESS,
                   "the route stays");
    ASSERT_CONTAINS(route_of_t(names), "orderTopicConf");
    BODY_OF(&rig->client, DELETE_TOPIC_IN_BROKER, "topic=T");
    BODY_OF(names, DELETE_TOPIC_IN_NAMESRV, "topic=T clusterName=DefaultCluster");
    ASSERT_CODE(ask(names, REQUEST_GET_ROUTEINFO_BY_TOPIC, NULL, "topic=T"),
                RESPONSE_TOPIC_NOT_EXIST);
    ASSERT_CODE(ask(names, REQUEST_GET_KV_CONFIG, NULL, "%s", place), RESPONSE_QUERY_NOT_FOUND);
}

Test(name_server, wipes_the_write_permission_until_it_is_added_or_the_broker_restarts)
{
    struct rig *rig = rig_started("");
    struct client *names = name_server_of(rig);
    const int32_t wipe = REQUEST_WIPE_WRITE_PERM_OF_BROKER;
    make_topic(&rig->client, "T", 1);
    BODY_OF(names, PUT_KV_CONFIG, "namespace=ORDER_TOPIC_CONFIG key=T value=broker-a:1");
    cr_assert_eq(number_in(ask(names, wipe, NULL, "brokerName=other"), "wipeTopicCount"), 0);
    ASSERT_CONTAINS(route_of_t(names), "\"perm\":6");
    int64_t count = number_in(ask(names, wipe, NULL, "brokerName=broker-a"), "wipeTopicCount");
    cr_assert_eq(count, json_find_i64(json_find_raw(rig_status(rig), "broker"), "topics", -1));
    ASSERT_CONTAINS(route_of_t(names), "\"perm\":4");
    cr_assert_null(strstr(route_of_t(names), "orderTopicConf"));
    send_text(&rig->client, "T", 0, "from a producer with the old route");
    cr_assert_eq(
        number_in(ask(names, REQUEST_ADD_WRITE_PERM_OF_BROKER, NULL, "brokerName=broker-a"),
                  "addTopicCount"),
        count);
    ASSERT_CONTAINS(route_of_t(names), "\"perm\":6");

    BODY_OF(names, WIPE_WRITE_PERM_OF_BROKER, "brokerName=broker-a");
    rig_stop(rig);
    rig_start(rig);
    ASSERT_CONTAINS(route_of_t(name_server_of(rig)), "\"perm\":6");
}

Test(name_server, lists_topics_by_their_flags)
{
    struct rig *rig = rig_started("");
    struct client *names = name_server_of(rig);
    for (int flag = 1; flag <= 3; flag++)
        BODY_OF(&rig->client, UPDATE_AND_CREATE_TOPIC,
                "topic=T%d readQueueNums=1 writeQueueNums=1 perm=6 topicSysFlag=%d", flag, flag);
    cr_assert_str_eq(BODY_OF(names, GET_UNIT_TOPIC_LIST, " "), "{\"topicList\":[\"T1\",\"T3\"]}");
    cr_assert_str_eq(BODY_OF(names, GET_HAS_UNIT_SUB_TOPIC_LIST, " "),
                     "{\"topicList\":[\"T2\",\"T3\"]}");
    cr_assert_str_eq(BODY_OF(names, GET_HAS_UNIT_SUB_UNUNIT_TOPIC_LIST, " "),
                     "{\"topicList\":[\"T2\"]}");
    ASSERT_CONTAINS(BODY_OF(names, GET_SYSTEM_TOPIC_LIST_FROM_NS, " "),
                    scratch_path(":%u\",\"topicList\":[\"DefaultCluster\",\"broker-a\"]}",
                                 rig->launch.broker.port));
}

Test(name_server, shows_its_settings_and_refuses_changes_and_other_brokers)
{
    struct rig *rig = rig_started("");
    struct client *names = name_server_of(rig);
    ASSERT_CONTAINS(BODY_OF(names, GET_NAMESRV_CONFIG, " "),
                    scratch_path("listenPort=%u\n", rig->launch.name_server.port));
    ASSERT_REFUSED(ask(names, REQUEST_UPDATE_NAMESRV_CONFIG, "listenPort=1", " "), NO_PERMISSION,
                   "broker.conf");
    const int32_t codes[] = {REQUEST_REGISTER_BROKER, REQUEST_UNREGISTER_BROKER,
                             REQUEST_QUERY_DATA_VERSION};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        ASSERT_REFUSED(ask(names, codes[i], NULL, "brokerName=b"), REQUEST_CODE_NOT_SUPPORTED,
                       "set namesrvAddr");
}
