/* A group that has gRPC consumers and ones that pull. */
#include "tests/harness/admin.h"
#include "tests/harness/rpcs.h"

#define EACH_TOPIC(topic)                                                                          \
    for (const char *const *topic = (const char *[]){"T", "%RETRY%g", NULL}; *topic; topic++)

/* Queue 0 of both T and the group's retries is a member's, and queue 1 is nobody's. */
static struct rig *rig_with_member(void)
{
    struct rig *rig = rig_started("");
    EACH_TOPIC(topic)
    {
        make_topic(&rig->client, *topic, 2);
        send_text(&rig->client, *topic, 0, "pulled");
        send_text(&rig->client, *topic, 1, "free");
    }
    heartbeat(&rig->client, "java", "g", "T", "*", 1);
    return rig;
}

static const char *receive_all(struct channel *channel)
{
    const char *bodies = "";
    for (const struct received *got;
         (got = grpc_receive(channel, mq_receive("g", "T", 0)))->count > 0;)
        for (size_t i = 0; i < got->count; i++)
            bodies = scratch_path("%s%s ", bodies, mq_text(got->all[i]->body));
    return bodies;
}

static struct channel *join(struct rig *rig)
{
    struct channel *channel = channel_open(&rig->launch.grpc);
    RPC_NEXT(rpc_start(channel, "Telemetry", mq_settings("g", "T")), mq__telemetry_command);
    return channel;
}

/* The group has had no offsets, so at first any queue may be the member's. */
static struct channel *take_free_queues(struct rig *rig, struct clock_skew *clock)
{
    struct channel *channel = join(rig);
    cr_assert_str_eq(receive_all(channel), "");
    clock->passed_ms += 21000;
    commit_offset(&rig->client, "g", "T", 0, 0);
    ASSERT_CODE(pull(&rig->client, (struct wanted){.topic = "%RETRY%g", .group = "g"}),
                RESPONSE_SUCCESS);
    cr_assert_str_eq(receive_all(channel), "free free ");
    return channel;
}

Test(grpc_beside_pulls, a_receive_leaves_a_queue_to_its_puller_until_that_leaves)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_member();
    struct channel *channel = take_free_queues(rig, clock);
    struct rpc *held = rpc_start(channel, "ReceiveMessage", mq_receive("g", "T", 60000));
    cr_assert(channel_sync(channel));
    BODY_OF(&rig->client, UNREGISTER_CLIENT, "clientID=java consumerGroup=g");
    cr_assert_str_eq(mq_text(rpc_received(held)->all[0]->body), "pulled");
    cr_assert_str_eq(receive_all(channel), "pulled ");
}

Test(grpc_beside_pulls, a_restart_moves_no_queue_and_only_silence_does)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_member();
    take_free_queues(rig, clock);
    rig_crash(rig);
    rig_start(rig);
    struct channel *channel = join(rig);
    send_text(&rig->client, "T", 1, "next");
    cr_assert_str_eq(receive_all(channel), "next ");
    clock->passed_ms += 21000;
    cr_assert_str_eq(receive_all(channel), "pulled pulled ");
}

Test(grpc_beside_pulls, no_receive_waits_for_an_absent_grpc_member_or_one_that_broadcasts)
{
    struct rig *rig = rig_started("");
    make_topic(&rig->client, "T", 1);
    join(rig);
    rig_crash(rig);
    rig_start(rig);
    ASSERT_CODE(ask(&rig->client, REQUEST_HEART_BEAT,
                    "{\"clientID\":\"all\",\"consumerDataSet\":[{\"groupName\":\"g\","
                    "\"messageModel\":\"BROADCASTING\",\"subscriptionDataSet\":[]}]}",
                    " "),
                RESPONSE_SUCCESS);
    send_text(&rig->client, "T", 0, "for both");
    ASSERT_CODE(pull(&rig->client, (struct wanted){.topic = "T", .group = "g"}), RESPONSE_SUCCESS);
    cr_assert_str_eq(receive_all(channel_open(&rig->launch.grpc)), "for both ");
}
