/* A group that moves to gRPC from consumers that pull, and what they have left to try again. */
#include "tests/harness/admin.h"
#include "tests/harness/dead_letters.h"
#include "tests/harness/rpcs.h"

/* The group has failed on one message of each topic, which bears its name. */
static struct rig *rig_with_retries(void)
{
    struct rig *rig = rig_started("messageDelayLevel=1s\n");
    struct client *client = &rig->client;
    for (const char *const *topic = (const char *[]){"A", "B", NULL}; *topic; topic++) {
        make_topic(client, *topic, 1);
        send_back(client, "g", log_offset_in(try_send(client, *topic, 0, *topic, "TAGS=old")), 1);
        commit_offset(client, "g", *topic, 0, 1);
    }
    return rig;
}

static Mq__Message *receive_one(struct channel *channel)
{
    Mq__ReceiveMessageRequest *request = mq_receive("g", "A", 100);
    request->batch_size = 1;
    request->filter_expression = MQ_NEW(mq__filter_expression);
    request->filter_expression->type = MQ__FILTER_TYPE__TAG;
    request->filter_expression->expression = mq_bytes("new");
    return grpc_receive_one(channel, request);
}

Test(grpc_retries, of_pull_consumers_come_under_their_own_topics_until_none_is_left)
{
    struct rig *rig = rig_with_retries();
    struct channel *channel = channel_open(&rig->launch.grpc);
    for (const char *const *topic = (const char *[]){"A", "B", NULL}; *topic; topic++) {
        Mq__Message *message = receive_one(channel);
        cr_assert_str_eq(mq_text(message->body), *topic);
        cr_assert_str_eq(mq_text(message->topic->name), *topic);
        cr_assert_eq(message->system_properties->delivery_attempt, 2);
        ASSERT_STATUS(grpc_ack(channel, "g", message), OK);
    }
    ASSERT_CONTAINS(rig_do(rig, "gantry group lag g -c broker.conf"), "Total lag: 0\n");
    cr_assert_eq(grpc_receive(channel, mq_receive("g", "B", 0))->count, 0);
}

Test(grpc_retries, of_pull_consumers_come_again_and_can_become_dead_letters)
{
    struct rig *rig = rig_with_retries();
    struct channel *channel = channel_open(&rig->launch.grpc);
    ASSERT_STATUS(grpc_change(channel, "g", receive_one(channel), 0), OK);
    Mq__Message *again = receive_one(channel);
    cr_assert_str_eq(mq_text(again->body), "A");
    cr_assert_eq(again->system_properties->delivery_attempt, 3);
    ASSERT_STATUS(grpc_forward(channel, "g", again), OK);
    Mq__Message *letter = grpc_receive_one(channel, mq_receive("audit", "%DLQ%g", 1000));
    cr_assert_str_eq(mq_text(letter->system_properties->dead_letter_queue->topic), "A");
    cr_assert_str_eq(mq_text(receive_one(channel)->body), "B");
}

Test(grpc_retries, of_pull_consumers_do_not_come_as_dead_letters)
{
    struct rig *rig = rig_with_retries();
    struct channel *channel = channel_open(&rig->launch.grpc);
    send_back(&rig->client, "g", send_text(&rig->client, "B", 0, "dead"), -1);
    AWAIT(max_offset(&rig->client, "%RETRY%g", 0) == 2);
    cr_assert_str_eq(mq_text(grpc_receive_one(channel, mq_receive("g", "%DLQ%g", 1000))->body),
                     "dead");
}
