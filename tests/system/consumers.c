/* Queue locks, replies and SQL92 subscriptions. */
#include "common/record/properties.h"
#include "tests/harness/wire.h"

static bool lock(struct client *client, int32_t code, const char *group, const char *id)
{
    const char *body = scratch_path("{\"consumerGroup\":\"%s\",\"clientId\":\"%s\",\"mqSet\":[{"
                                    "\"brokerName\":\"broker-a\",\"queueId\":1,\"topic\":\"T\"}]}",
                                    group, id);
    ASSERT_CODE(ask(client, code, body, " "), RESPONSE_SUCCESS);
    return strstr(text_of(client->frame.body), "\"queueId\":1");
}

Test(locks, go_to_one_client_of_a_group_until_released_or_lapsed)
{
    struct client *client = &rig_started("")->client;
    cr_assert(lock(client, REQUEST_LOCK_BATCH_MQ, "g", "one"));
    cr_assert(lock(client, REQUEST_LOCK_BATCH_MQ, "g", "one"));
    cr_assert(lock(client, REQUEST_LOCK_BATCH_MQ, "other", "two"));
    lock(client, REQUEST_UNLOCK_BATCH_MQ, "g", "two");
    cr_assert_not(lock(client, REQUEST_LOCK_BATCH_MQ, "g", "two"));
    lock(client, REQUEST_UNLOCK_BATCH_MQ, "g", "one");
    cr_assert(lock(client, REQUEST_LOCK_BATCH_MQ, "g", "two"));
    ASSERT_CODE(ask(client, REQUEST_UPDATE_BROKER_CONFIG, "lockMaxLiveTime=20", " "),
                RESPONSE_SUCCESS);
    AWAIT(lock(client, REQUEST_LOCK_BATCH_MQ, "g", "one"));
    ASSERT_CODE(ask(client, REQUEST_LOCK_BATCH_MQ, "{}", " "), RESPONSE_SYSTEM_ERROR);
}

#define REPLY "a=p b=DefaultCluster_REPLY_TOPIC e=0 f=0 g=1 h=0 i=REPLY_TO_CLIENT\001%s"

Test(replies, reach_the_requester_even_on_the_connection_they_came_by)
{
    struct client *client = &rig_started("")->client;
    ASSERT_CODE(ask(client, REQUEST_HEART_BEAT,
                    "{\"clientID\":\"me\",\"producerDataSet\":[{\"groupName\":\"p\"}]}", " "),
                RESPONSE_SUCCESS);
    tell(client, REQUEST_SEND_REPLY_MESSAGE_V2, "pong", REPLY, "me");
    const struct frame *push = receive(client);
    cr_assert(push->head.code == REQUEST_PUSH_REPLY_MESSAGE_TO_CLIENT &&
              slice_is(push->body, "pong"));
    cr_assert_gt(properties_find(frame_text(push, "properties"), SLICE("PUSH_REPLY_TIME")).size, 0);
    struct frame_writer w =
        frame_begin(&client->out,
                    &(struct frame_head){.opaque = push->head.opaque, .flag = FRAME_FLAG_RESPONSE});
    frame_end(&w);
    MUST(client_flush(client, err));
    ASSERT_CODE(receive(client), RESPONSE_SUCCESS);

    ASSERT_CODE(ask(client, REQUEST_SEND_REPLY_MESSAGE_V2, "astray", REPLY, "nobody"),
                RESPONSE_SYSTEM_ERROR);
    cr_assert_str_eq(bodies_of(client, "DefaultCluster_REPLY_TOPIC", 0), "pong astray ");
}

Test(replies, fail_when_the_requester_goes_and_do_not_hold_up_a_stop)
{
    struct rig *rig = rig_started("networkThreads=2");
    for (int stops = 0; stops < 2; stops++) {
        struct client *requester = rig_client(rig, NULL);
        ASSERT_CODE(ask(requester, REQUEST_HEART_BEAT,
                        "{\"clientID\":\"r\",\"producerDataSet\":[{\"groupName\":\"p\"}]}", " "),
                    RESPONSE_SUCCESS);
        tell(&rig->client, REQUEST_SEND_REPLY_MESSAGE_V2, "pong", REPLY, "r");
        receive(requester);
        if (stops) {
            rig_stop(rig);
        } else {
            client_close(requester);
            ASSERT_CODE(receive(&rig->client), RESPONSE_SYSTEM_ERROR);
        }
    }
}

static struct frame_writer sql_pull(struct client *client, const char *expression, int64_t offset,
                                    int64_t hold_ms)
{
    struct frame_writer w = request_pull(
        client,
        &(struct wanted){.topic = "T", .offset = offset, .tags = expression, .hold_ms = hold_ms});
    frame_add_text(&w, "expressionType", "SQL92");
    return w;
}

Test(sql, selects_messages_and_holds_a_pull_until_one_matches)
{
    struct rig *rig = rig_started("enablePropertyFilter=true");
    struct client *client = &rig->client;
    for (int i = 0; i < 6; i++)
        ASSERT_CODE(try_send(client, "T", 0, scratch_path("%d", i), scratch_path("n=%d", i)),
                    RESPONSE_SUCCESS);
    const struct records *records =
        records_in(call(client, sql_pull(client, "n BETWEEN 2 AND 3", 0, 0)));
    cr_assert(records->count == 2 && slice_is(records->all[0].body, "2"));
    cr_assert_eq(number_in(&client->frame, "nextBeginOffset"), 6);
    ASSERT_CODE(call(client, sql_pull(client, "n > 9", 0, 0)), RESPONSE_PULL_RETRY_IMMEDIATELY);
    ASSERT_CODE(call(client, sql_pull(client, "n >", 0, 0)), RESPONSE_SUBSCRIPTION_PARSE_FAILED);

    struct client *waiter = rig_client(rig, NULL);
    struct frame_writer held = sql_pull(waiter, "n > 9", 6, PATIENCE_MS);
    frame_end(&held);
    max_offset(waiter, "T", 0);
    ASSERT_CODE(try_send(client, "T", 0, "no", "n=1"), RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "T", 0, "yes", "n=10"), RESPONSE_SUCCESS);
    cr_assert(slice_is(records_in(receive(waiter))->all[0].body, "yes"));
}
