/* What outlives a daemon or a consumer, and what waits for what. */
#include <signal.h>

#include "tests/harness/admin.h"
#include "tests/harness/rpcs.h"
#include "tests/harness/stalls.h"

Test(grpc_outages, handles_and_transaction_ids_outlive_brokerd)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_open(&rig->launch.grpc);
    make_topic(&rig->client, "T", 1);
    Mq__ReceiveMessageRequest *push = mq_receive("g", "T", 1000);
    push->auto_renew = true;
    grpc_send(channel, mq_message("T", "pushed"));
    Mq__Message *pushed = grpc_receive_one(channel, push);
    grpc_send(channel, mq_message("T", "simple"));
    Mq__Message *simple = grpc_receive_one(channel, mq_receive("g", "T", 1000));
    Mq__Message *half = mq_message("T", "half");
    half->system_properties->message_type = MQ__MESSAGE_TYPE__TRANSACTION;
    const Mq__SendResultEntry *open = grpc_send(channel, half);

    rig_signal(rig, "brokerd", SIGKILL);
    CHANNEL_AWAIT(channel, channel->is_closed);
    channel = channel_open(&rig->launch.grpc);
    ASSERT_STATUS(grpc_tell(channel, "Heartbeat", "g"), OK);
    ASSERT_STATUS(grpc_ack(channel, "g", pushed), OK);
    ASSERT_STATUS(grpc_change(channel, "g", simple, 60000), OK);
    ASSERT_STATUS(grpc_ack(channel, "g", simple), OK);
    ASSERT_STATUS(grpc_decide(channel, "T", open, true), OK);
    cr_assert_str_eq(mq_text(grpc_receive_one(channel, push)->body), "half");
}

struct pushed {
    struct clock_skew *clock;
    struct rig *rig;
    struct channel *consumer;
    struct channel *other;
    Mq__Message *message;
};

static struct pushed given_a_push_consumer_with_a_message(void)
{
    struct pushed it = {.clock = movable_clock()};
    it.rig = rig_started("");
    it.consumer = channel_open(&it.rig->launch.grpc);
    it.other = channel_open(&it.rig->launch.grpc);
    Mq__ReceiveMessageRequest *request = mq_receive("g", "T", 1000);
    request->auto_renew = true;
    grpc_send(it.other, mq_message("T", "slow"));
    it.message = grpc_receive_one(it.consumer, request);
    return it;
}

static bool is_hidden(struct pushed it)
{
    return grpc_receive(it.other, mq_receive("g", "T", 0))->count == 0;
}

/* Nothing else is appended meanwhile. */
static void pass_one_renewal(struct pushed it)
{
    int64_t end = rig_store_number(it.rig, "writeOffset");
    ASSERT_STATUS(grpc_tell(it.consumer, "Heartbeat", "g"), OK);
    it.clock->passed_ms += 12000;
    AWAIT(rig_store_number(it.rig, "writeOffset") > end);
}

Test(grpc_outages, a_push_consumers_message_stays_hidden_under_its_first_handle)
{
    struct pushed it = given_a_push_consumer_with_a_message();
    for (int i = 0; i < 3; i++)
        pass_one_renewal(it);
    cr_assert(is_hidden(it));
    ASSERT_STATUS(grpc_change(it.consumer, "g", it.message, 3600000), OK);
    it.clock->passed_ms += 120000;
    cr_assert(is_hidden(it));
    rig_stop(it.rig);
}

Test(grpc_outages, a_push_consumer_that_leaves_gives_its_messages_back)
{
    struct pushed it = given_a_push_consumer_with_a_message();
    int64_t end = rig_store_number(it.rig, "writeOffset");
    ASSERT_STATUS(grpc_tell(it.consumer, "NotifyClientTermination", "g"), OK);
    AWAIT(rig_store_number(it.rig, "writeOffset") > end);
    it.clock->passed_ms += 2000;
    cr_assert_not(is_hidden(it));
}

Test(grpc_outages, a_push_consumer_that_dies_or_falls_silent_loses_its_messages)
{
    for (int dies = 0; dies <= 1; dies++) {
        struct pushed it = given_a_push_consumer_with_a_message();
        if (dies)
            channel_close(it.consumer);
        cr_assert(is_hidden(it));
        it.clock->passed_ms += dies ? 31000 : 46000;
        cr_assert_not(is_hidden(it));
        rig_stop(it.rig);
    }
}

Test(grpc_outages, a_message_that_has_not_reached_its_push_consumer_is_not_renewed)
{
    struct pushed it = given_a_push_consumer_with_a_message();
    Mq__ReceiveMessageRequest *request = mq_receive("g", "T", 50000);
    request->auto_renew = true;
    Mq__Message *large = mq_message("T", scratch_path("%02000000d", 0));
    grpc_send(it.other, large);
    it.consumer->holds_windows = true;
    struct rpc *given_up = rpc_start(it.consumer, "ReceiveMessage", request);
    CHANNEL_AWAIT(it.consumer, given_up->in.size > 0);
    rpc_cancel(given_up);
    cr_assert(channel_sync(it.consumer));
    for (int i = 0; i < 3; i++)
        pass_one_renewal(it);
    const struct received *got = grpc_receive(it.other, mq_receive("g", "T", 0));
    cr_assert(got->count == 1 && got->all[0]->body.len == large->body.len);
}

Test(grpc_outages, a_push_consumer_keeps_no_message_whose_answer_crossed_the_consumers_cancelling)
{
    struct pushed it = given_a_push_consumer_with_a_message();
    Mq__ReceiveMessageRequest *request = mq_receive("g", "T", 50000);
    request->auto_renew = true;
    grpc_send(it.other, mq_message("T", "crossed"));
    grpc_cancel_too_late(it.consumer, request, "crossed");
    for (int i = 0; i < 3; i++)
        pass_one_renewal(it);
    cr_assert_str_eq(mq_text(grpc_receive_one(it.other, mq_receive("g", "T", 0))->body), "crossed");
}

Test(grpc_outages, a_held_receive_or_a_full_ring_stalls_only_its_own_stream)
{
    struct rig *rig = rig_without_watchdog(
        "sendOutageTimeout=600000\nstoreOutageTimeout=600000\nsyncFlushTimeout=600000\n");
    struct channel *channel = channel_open(&rig->launch.grpc);
    make_topic(&rig->client, "quiet", 1);
    struct rpc *held = rpc_start(channel, "ReceiveMessage", mq_receive("g", "quiet", 60000));
    grpc_send(channel, mq_message("T", "passes"));
    ASSERT_STATUS(grpc_tell(channel, "Heartbeat", NULL), OK); /* The first makes a retry topic. */

    freeze(rig, "storaged");
    Mq__Message *large = mq_message("T", "");
    large->body = (ProtobufCBinaryData){3 * MIB, arena_take(test_arena(), 3 * MIB)};
    struct rpc *sends[10]; /* More than the ring holds. */
    for (size_t i = 0; i < COUNT_OF(sends); i++) {
        sends[i] = grpc_start_send(channel, &large, 1);
        CHANNEL_AWAIT(channel, sends[i]->out_sent == sends[i]->out.size);
    }
    ASSERT_STATUS(grpc_route(channel, "T")->status, OK);
    ASSERT_STATUS(grpc_tell(channel, "Heartbeat", NULL), OK);
    rpc_cancel(sends[9]);
    cr_assert(channel_sync(channel) && !held->is_over && !sends[0]->is_over);

    rig_signal(rig, "storaged", SIGCONT);
    for (size_t i = 0; i < 9; i++)
        ASSERT_STATUS(rpc_status(sends[i]), OK);
    grpc_send(channel, mq_message("quiet", "at last"));
    cr_assert_eq(rpc_received(held)->count, 1);
    rig_stop(rig);
}

Test(grpc_outages, a_stop_ends_every_call)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_open(&rig->launch.grpc);
    make_topic(&rig->client, "T", 1);
    struct rpc *telemetry = grpc_introduce(channel, mq_settings("g", "T"));
    ASSERT_STATUS(grpc_receive(channel, mq_receive("g", "T", 0))->status, MESSAGE_NOT_FOUND);
    struct rpc *held = rpc_start(channel, "ReceiveMessage", mq_receive("g", "T", 60000));
    struct rpc *early = rpc_start(channel, "ReceiveMessage", mq_receive("g", "to-be-made", 60000));
    struct rpc *unfinished = rpc_begin(channel, "SendMessage", NULL);
    cr_assert(channel_sync(channel));
    rig_stop(rig);
    ASSERT_STATUS(rpc_status(held), MESSAGE_NOT_FOUND);
    cr_assert(rpc_await(telemetry) == 14 && rpc_await(early) == 14 && channel->has_goaway);
    cr_assert_eq(rpc_await(unfinished), NO_STATUS);
}
