/* Messages that become dead letters, by their tries or at a consumer's word. */
#include "tests/harness/admin.h"
#include "tests/harness/rpcs.h"

static void send_in_order(struct channel *channel, const char *body)
{
    Mq__Message *message = mq_message("T", body);
    message->system_properties->message_group = mq_bytes("customer");
    grpc_send(channel, message);
}

static struct channel *channel_to_fifo_topic(struct rig *rig, const char *group_flags)
{
    rig_do(rig, "gantry topic create T --type fifo --queues 1 -c broker.conf");
    rig_do(rig, "gantry group create g %s -c broker.conf", group_flags);
    return channel_open(&rig->launch.grpc);
}

Test(grpc_dead_letters, are_made_once_by_an_ordered_receive_that_names_its_attempt)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to_fifo_topic(rig, "--max-retries 0");
    send_in_order(channel, "failed");
    ASSERT_STATUS(
        grpc_change(channel, "g", grpc_receive_one(channel, mq_receive("g", "T", 1000)), 0), OK);
    Mq__ReceiveMessageRequest *request = mq_receive("g", "T", 50000);
    request->attempt_id = mq_bytes("second");
    struct rpc *poll = rpc_start(channel, "ReceiveMessage", request);
    AWAIT(stored_offset(&rig->client, "g", "T", 0) == 1);
    send_in_order(channel, "next");
    cr_assert_str_eq(mq_text(rpc_received(poll)->all[0]->body), "next");
    cr_assert_str_eq(bodies_of(&rig->client, "%DLQ%g", 0), "failed ");
    cr_assert_str_eq(mq_text(grpc_receive_one(channel, request)->body), "next", "a lost answer");
}

Test(grpc_dead_letters, are_made_only_with_the_current_handle_and_even_without_retry_queues)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to_fifo_topic(rig, "--retry-queues 0");
    send_in_order(channel, "bad");
    Mq__Message *first = grpc_receive_one(channel, mq_receive("g", "T", 1000));
    clock->passed_ms = 61000;
    Mq__Message *second = grpc_receive_one(channel, mq_receive("g", "T", 1000));
    ASSERT_STATUS(grpc_forward(channel, "g", first), OK);
    cr_assert_eq(rig_store_number(rig, "poppedUnacknowledged"), 1);
    Mq__ForwardMessageToDeadLetterQueueRequest request =
        MQ__FORWARD_MESSAGE_TO_DEAD_LETTER_QUEUE_REQUEST__INIT;
    request.group = mq_resource("g");
    request.topic = second->topic;
    request.receipt_handle = second->system_properties->receipt_handle;
    struct rpc *at_once[3];
    for (size_t i = 0; i < COUNT_OF(at_once); i++)
        at_once[i] = rpc_start(channel, "ForwardMessageToDeadLetterQueue", &request);
    for (size_t i = 0; i < COUNT_OF(at_once); i++)
        ASSERT_STATUS(rpc_status(at_once[i]), OK);
    cr_assert_eq(rig_store_number(rig, "poppedUnacknowledged"), 0);
    cr_assert_str_eq(bodies_of(&rig->client, "%DLQ%g", 0), "bad ");
}

Test(grpc_dead_letters, of_a_fifo_topic_are_not_replayed_to_where_nobody_reads)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to_fifo_topic(rig, "");
    send_in_order(channel, "bad");
    ASSERT_STATUS(grpc_forward(channel, "g", grpc_receive_one(channel, mq_receive("g", "T", 1000))),
                  OK);
    ASSERT_CONTAINS(rig_do(rig, "! gantry dlq replay g --via pop -c broker.conf 2>&1"),
                    "T is popped in order");
    ASSERT_CONTAINS(rig_do(rig, "gantry dlq show g -c broker.conf"), "bad");
}

Test(grpc_dead_letters, count_their_deliveries_and_are_made_on_a_broker_that_takes_no_sends)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to_fifo_topic(rig, "--max-retries 2");
    send_in_order(channel, "bad");
    send_in_order(channel, "next");
    rig_do(rig, "gantry config set brokerPermission=4 -c broker.conf");
    Mq__ReceiveMessageRequest *request = mq_receive("g", "T", 50000);
    request->batch_size = 1;
    for (int i = 0; i < 3; i++)
        ASSERT_STATUS(grpc_change(channel, "g", grpc_receive_one(channel, request), 0), OK);
    cr_assert_str_eq(mq_text(grpc_receive_one(channel, request)->body), "next");
    struct record letter;
    cr_assert_eq(
        record_parse(pull(&rig->client, (struct wanted){.topic = "%DLQ%g"})->body, &letter),
        RECORD_SOUND);
    cr_assert_eq(letter.reconsume_times, 3);
}

Test(grpc_dead_letters, that_are_replayed_are_lag_while_their_group_is_online)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_open(&rig->launch.grpc);
    grpc_send(channel, mq_message("T", "bad"));
    grpc_introduce(channel, mq_settings("g", "T"));
    ASSERT_STATUS(grpc_forward(channel, "g", grpc_receive_one(channel, mq_receive("g", "T", 1000))),
                  OK);
    rig_do(rig, "gantry dlq replay g --via pop -c broker.conf");
    ASSERT_CONTAINS(rig_do(rig, "gantry group lag g -c broker.conf"), "Total lag: 1\n");
}
