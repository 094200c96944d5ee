/* A topic that is deleted and made again has nothing of the old one. */
#include <inttypes.h>

#include "tests/harness/admin.h"
#include "tests/harness/held_traffic.h"
#include "tests/harness/pops.h"

static void make_anew(struct client *client, const char *topic)
{
    BODY_OF(client, DELETE_TOPIC_IN_BROKER, "topic=%s", topic);
    make_topic(client, topic, 4);
}

static void restart(struct rig *rig, const char *settings)
{
    rig_crash(rig);
    rig_configure(rig, settings);
    rig_start(rig);
}

static void send_delayed(struct client *client, const char *topic, const char *body)
{
    ASSERT_CODE(try_send(client, topic, 0, body, "DELAY=1"), RESPONSE_SUCCESS);
}

static void send_back(struct client *client, uint64_t offset, int level)
{
    BODY_OF(client, CONSUMER_SEND_MSG_BACK, "group=g offset=%" PRIu64 " delayLevel=%d", offset,
            level);
}

static const struct frame *view(struct client *client, uint64_t offset)
{
    return ask(client, REQUEST_VIEW_MESSAGE_BY_ID, NULL, "offset=%" PRIu64, offset);
}

Test(deleted_topic, delivers_none_of_its_delayed_messages)
{
    struct rig *rig = rig_started("messageDelayLevel=1h");
    struct client *client = &rig->client;
    send_delayed(client, "T", "old");
    send_delayed(client, "U", "other");
    send_delayed(client, "T", "older");
    make_anew(client, "T");
    send_delayed(client, "T", "new");
    send_delayed(client, "V", "last");
    make_anew(client, "V");
    cr_assert_str_eq(bodies_of(client, "SCHEDULE_TOPIC_XXXX", 0), "other new ");

    restart(rig, "messageDelayLevel=0s");
    AWAIT(rig_store_number(rig, "delayedWaiting") == 0);
    AWAIT(max_offset(client, "T", 0) > 0);
    cr_assert_str_eq(bodies_of(client, "T", 0), "new ");
    cr_assert_str_eq(bodies_of(client, "U", 0), "other ");
    cr_assert_str_eq(bodies_of(client, "V", 0), "");
}

Test(deleted_topic, is_found_neither_by_key_nor_by_id)
{
    struct rig *rig = rig_started("");
    struct client *client = &rig->client;
    uint64_t old = log_offset_in(try_send(client, "T", 0, "old", "KEYS=k"));
    uint64_t other = log_offset_in(try_send(client, "U", 0, "other", "KEYS=k;REAL_TOPIC=T"));
    make_anew(client, "T");
    uint64_t new = log_offset_in(try_send(client, "T", 0, "new", "KEYS=k"));
    for (int start = 0; start < 2; start++) {
        cr_assert_eq(count_by_key(client, "T", "k"), 1);
        cr_assert_eq(count_by_key(client, "U", "k"), 1);
        ASSERT_REFUSED(view(client, old), SYSTEM_ERROR, "there is no message");
        ASSERT_CODE(view(client, other), RESPONSE_SUCCESS);
        ASSERT_CODE(view(client, new), RESPONSE_SUCCESS);
        restart(rig, "");
    }
}

Test(deleted_topic, has_its_transactions_rolled_back)
{
    struct rig *rig = rig_started("");
    struct client *client = &rig->client;
    struct half_id old = send_half(client, "T", "old");
    struct half_id other = send_half(client, "U", "other");
    make_anew(client, "T");
    struct half_id new = send_half(client, "T", "new");
    ASSERT_REFUSED(decide(client, old, COMMIT), SYSTEM_ERROR, "topic has been deleted");
    AWAIT(rig_store_number(rig, "transactionsRolledBack") == 1);
    ASSERT_CODE(decide(client, other, COMMIT), RESPONSE_SUCCESS);
    ASSERT_CODE(decide(client, new, COMMIT), RESPONSE_SUCCESS);
    cr_assert_eq(rig_store_number(rig, "transactionsUndecided"), 0);
    cr_assert_str_eq(bodies_of(client, "T", 0), "new ");
    cr_assert_eq(max_offset(client, "TRANS_CHECK_MAX_TIME_TOPIC", 0), 0);
}

Test(deleted_topic, has_no_abandoned_transaction_to_resume)
{
    static const char abandoned[] = "TRANS_CHECK_MAX_TIME_TOPIC";
    struct rig *rig =
        rig_started("transactionTimeOut=0\ntransactionCheckInterval=20\ntransactionCheckMax=1");
    struct client *client = &rig->client;
    struct client *producer = producer_online(rig, "p");
    send_half(client, "T", "old");
    ASSERT_CODE(decide(client, half_in(next_check(producer)), UNDECIDED), RESPONSE_SUCCESS);
    AWAIT(pull(client, (struct wanted){.topic = abandoned})->head.code == RESPONSE_SUCCESS);
    uint64_t offset = records_in(&client->frame)->all[0].stamp.commitlog_offset;
    make_anew(client, "T");
    ASSERT_REFUSED(
        ask(client, REQUEST_RESUME_CHECK_HALF_MESSAGE, NULL, "msgId=%016X%016" PRIX64, 0, offset),
        SYSTEM_ERROR, "topic has been deleted");
    cr_assert_str_eq(bodies_of(client, abandoned, 0), "");
}

Test(deleted_topic, takes_its_retries_along_and_leaves_its_dead_letters)
{
    struct rig *rig = rig_started("messageDelayLevel=0s 1h");
    struct client *client = &rig->client;
    uint64_t old = send_text(client, "T", 0, "old");
    uint64_t other = send_text(client, "U", 0, "other");
    send_back(client, old, 1);
    send_back(client, old, 2);
    send_back(client, old, -1);
    send_back(client, other, 1);
    AWAIT(max_offset(client, "%RETRY%g", 0) == 2);
    make_anew(client, "T");
    send_back(client, old, 1);
    send_back(client, old, -1);
    send_back(client, send_text(client, "T", 0, "new"), 2);

    restart(rig, "messageDelayLevel=0s 0s");
    AWAIT(rig_store_number(rig, "delayedWaiting") == 0 && max_offset(client, "%RETRY%g", 0) >= 3);
    cr_assert_str_eq(bodies_of(client, "%RETRY%g", 0), "other new ");
    cr_assert_str_eq(bodies_of(client, "%DLQ%g", 0), "old ");
}

Test(deleted_topic, takes_along_its_retries_that_are_popped_and_not_acknowledged)
{
    struct rig *rig = rig_started("messageDelayLevel=0s");
    struct client *client = &rig->client;
    for (const char *const *topic = (const char *[]){"T", "U", "T", "V", NULL}; *topic; topic++)
        send_back(client, send_text(client, *topic, 0, *topic), 1);
    AWAIT(max_offset(client, "%RETRY%g", 0) == 4);
    cr_assert_str_eq(pop(client, "g", "%RETRY%g", "invisibleTime=1").bodies, "T U T V ");
    make_anew(client, "T");
    struct pops again = pop(client, "g", "%RETRY%g", "invisibleTime=1 pollTime=60000");
    cr_assert_str_eq(again.bodies, "U V ");
    cr_assert(again.all[1].offset == 3 && again.all[1].tries == 2);

    ASSERT_CODE(ack(client, again.all[0]), RESPONSE_SUCCESS);
    make_anew(client, "V");
    AWAIT(pop(client, "g", "%RETRY%g", "").count == 0 &&
          rig_store_number(rig, "poppedUnacknowledged") == 0);
}

Test(deleted_topic, of_a_groups_retries_leaves_none_to_the_next_group_of_that_name)
{
    struct rig *rig = rig_started("messageDelayLevel=1h");
    struct client *client = &rig->client;
    uint64_t first = send_text(client, "T", 0, "first");
    uint64_t second = send_text(client, "T", 0, "second");
    send_back(client, first, 1);
    send_back(client, first, -1);
    BODY_OF(client, DELETE_SUBSCRIPTIONGROUP, "groupName=g cleanOffset=true");
    BODY_OF(client, DELETE_TOPIC_IN_BROKER, "topic=%%RETRY%%g");
    BODY_OF(client, DELETE_TOPIC_IN_BROKER, "topic=%%DLQ%%g");
    send_back(client, second, 1);
    send_back(client, second, -1);

    restart(rig, "messageDelayLevel=0s");
    AWAIT(rig_store_number(rig, "delayedWaiting") == 0 && max_offset(client, "%RETRY%g", 0) > 0);
    cr_assert_str_eq(bodies_of(client, "%RETRY%g", 0), "second ");
    cr_assert_str_eq(bodies_of(client, "%DLQ%g", 0), "second ");
}

static const struct frame *pull_at(struct client *client, const char *group, int64_t offset)
{
    return pull(client, (struct wanted){.topic = "T", .group = group, .offset = offset});
}

/* Without request 14, which would itself end the distrust. */
static bool commit_counts(struct client *client, const char *group, int64_t offset)
{
    commit_offset(client, group, "T", 0, offset);
    return strstr(BODY_OF(client, GET_ALL_CONSUMER_OFFSET, " "),
                  scratch_path("\"T@%s\":{0:%" PRId64 "}", group, offset));
}

Test(deleted_topic, makes_its_groups_begin_anew_however_long_the_new_queue_is)
{
    static const char *const groups[] = {"asks", "pulls", "commits", "reset"};
    struct rig *rig = rig_started("");
    struct client *client = &rig->client;
    send_numbered(client, "T", 0, 0, 10);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        make_group(client, groups[i]);
        commit_offset(client, groups[i], "T", 0, 10);
    }
    make_anew(client, "T");
    send_numbered(client, "T", 0, 0, 15);
    ASSERT_REFUSED(ask(client, REQUEST_INVOKE_BROKER_TO_RESET_OFFSET, NULL,
                       "topic=T group=reset timestamp=0 isForce=true"),
                   SYSTEM_ERROR, "has no offset");
    for (int start = 0; start < 2; start++) {
        for (size_t i = 0; i < COUNT_OF(groups); i++) {
            cr_assert_not(commit_counts(client, groups[i], 10));
            ASSERT_CODE(pull_at(client, groups[i], 10), RESPONSE_PULL_OFFSET_MOVED);
            cr_assert_eq(number_in(&client->frame, "nextBeginOffset"), 0);
        }
        restart(rig, "");
    }

    cr_assert_eq(stored_offset(client, "asks", "T", 0), -1);
    ASSERT_CODE(pull_at(client, "pulls", 0), RESPONSE_SUCCESS);
    cr_assert(commit_counts(client, "commits", 0));
    rig_do(rig, "gantry group reset reset T --queue 0 --offset 2 -b 127.0.0.1:%u",
           rig->launch.broker.port);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        cr_assert(commit_counts(client, groups[i], 10), "%s", groups[i]);
    restart(rig, "");
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        ASSERT_CODE(pull_at(client, groups[i], 10), RESPONSE_SUCCESS);
}

Test(deleted_topic, makes_a_group_begin_anew_that_had_pulled_and_not_committed)
{
    struct client *client = &rig_started("")->client;
    const char *fields = "consumerGroup=g topic=T queueId=0 queueOffset=%d maxMsgNums=32 sysFlag=4 "
                         "subscription=*";
    send_numbered(client, "T", 0, 0, 10);
    ASSERT_CODE(ask(client, REQUEST_PULL_MESSAGE, NULL, fields, 0), RESPONSE_SUCCESS);
    make_anew(client, "T");
    send_numbered(client, "T", 0, 0, 15);
    commit_offset(client, "g", "T", 0, 10);
    ASSERT_CODE(ask(client, REQUEST_PULL_MESSAGE, NULL, fields, 10), RESPONSE_PULL_OFFSET_MOVED);
    cr_assert_eq(number_in(&client->frame, "nextBeginOffset"), 0);
    cr_assert_eq(stored_offset(client, "g", "T", 0), -1);
}

Test(deleted_topic, is_the_only_one_to_ignore_a_commit_beyond_its_end)
{
    struct client *client = &rig_started("")->client;
    send_numbered(client, "T", 0, 0, 3);
    cr_assert(commit_counts(client, "early", 100));
    make_anew(client, "T");
    send_numbered(client, "T", 0, 0, 3);
    cr_assert_not(commit_counts(client, "late", 100));
    cr_assert(commit_counts(client, "late", 3));
}

Test(deleted_topic, answers_its_held_pulls)
{
    struct rig *rig = rig_started("");
    struct client *consumer = rig_client(rig, NULL);
    make_topic(&rig->client, "T", 1);
    struct frame_writer w =
        request_pull(consumer, &(struct wanted){.topic = "T", .hold_ms = 3600000});
    frame_end(&w);
    cr_assert_eq(max_offset(consumer, "T", 0), 0);
    BODY_OF(&rig->client, DELETE_TOPIC_IN_BROKER, "topic=T");
    ASSERT_CODE(receive(consumer), RESPONSE_PULL_NOT_FOUND);
}

Test(deleted_topic, under_traffic_keeps_nothing_that_was_stored_before)
{
    enum {
        BURST = 40
    };
    struct rig *rig = rig_started(SMALL_FILES EAGER_CHECKPOINTER "messageDelayLevel=0s");
    struct client *admin = rig_client(rig, NULL);
    struct client *consumer = rig_client(rig, NULL);
    struct client *client = &rig->client;
    for (int life = 0; life < 6; life++) {
        for (int i = 0; i < BURST; i++)
            ASSERT_CODE(try_send(client, "T", i % 4, "old", i % 3 ? "" : "DELAY=1"),
                        RESPONSE_SUCCESS);
        tell(admin, REQUEST_DELETE_TOPIC_IN_BROKER, NULL, "topic=T");
        for (int i = 0; !wait_readable(admin->fd, -1, 0); i++) {
            int32_t code = try_send(client, "T", i % 4, "new", i % 3 ? "" : "DELAY=1")->head.code;
            cr_assert(code == RESPONSE_SUCCESS || code == RESPONSE_SERVICE_NOT_AVAILABLE, "%d",
                      code);
            send_text(client, "U", 0, "other");
            pull(consumer, (struct wanted){.topic = "T", .queue_id = i % 4, .hold_ms = 1});
            ask(consumer, REQUEST_GET_TOPIC_STATS_INFO, NULL, "topic=T");
        }
        ASSERT_CODE(receive(admin), RESPONSE_SUCCESS);
        make_topic(client, "T", 4);
        AWAIT(rig_store_number(rig, "delayedWaiting") == 0);
        for (int queue_id = 0; queue_id < 4; queue_id++)
            cr_assert_null(strstr(bodies_of(client, "T", queue_id), "old"));
    }
    rig_stop(rig);
    rig_verify_store(rig);
}
