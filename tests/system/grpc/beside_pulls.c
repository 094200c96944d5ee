/* A group that has gRPC consumers and ones that pull. */
#include "tests/harness/admin.h"
#include "tests/harness/rpcs.h"

/* A member pulls queue 0 of both T and the group's retries, and has been dealt no other. */
static struct rig *rig_with_puller(void)
{
    struct rig *rig = rig_started("");
    struct client *client = &rig->client;
    make_topic(client, "T", 2);
    make_topic(client, "%RETRY%g", 2);
    heartbeat(client, "java", "g", "T", "*", 1);
    for (const char *const *topic = (const char *[]){"T", "%RETRY%g", NULL}; *topic; topic++) {
        send_text(client, *topic, 0, "pulled");
        send_text(client, *topic, 1, "free");
        commit_offset(client, "g", *topic, 0, 0);
    }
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

Test(grpc_beside_pulls, a_receive_leaves_a_queue_to_its_puller_until_that_leaves)
{
    struct rig *rig = rig_with_puller();
    struct channel *channel = channel_open(&rig->launch.grpc);
    RPC_NEXT(rpc_start(channel, "Telemetry", mq_settings("g", "T")), mq__telemetry_command);
    cr_assert_str_eq(receive_all(channel), "free free ");

    struct rpc *held = rpc_start(channel, "ReceiveMessage", mq_receive("g", "T", 60000));
    cr_assert(channel_sync(channel));
    BODY_OF(&rig->client, UNREGISTER_CLIENT, "clientID=java consumerGroup=g");
    cr_assert_str_eq(mq_text(rpc_received(held)->all[0]->body), "pulled");
    cr_assert_str_eq(receive_all(channel), "pulled ");
}

Test(grpc_beside_pulls, a_receive_takes_up_a_queue_that_is_no_longer_pulled_or_committed)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_puller();
    struct channel *channel = channel_open(&rig->launch.grpc);
    clock->passed_ms = 21000;
    ASSERT_CODE(pull(&rig->client, (struct wanted){.topic = "%RETRY%g", .group = "g"}),
                RESPONSE_SUCCESS);
    const char *bodies = receive_all(channel);
    cr_assert(strcmp(bodies, "free free pulled ") == 0 || strcmp(bodies, "free pulled free ") == 0,
              "%s", bodies);
}
