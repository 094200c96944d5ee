/* Popped messages through retention, and through RocketMQ's files. */
#include "tests/harness/pops.h"

#include <signal.h>

#include "tests/harness/admin.h"
#include "tests/harness/long_topic.h"
#include "tests/harness/timers.h"
#include "tests/recovery/stores.h"

Test(pops, keep_their_messages_from_retention)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig =
        rig_started(SMALL_FILES EAGER_CHECKPOINTER
                    "fileReservedTime=1\ncleanResourceInterval=20\ndeleteWhen=" EVERY_HOUR);
    struct client *client = &rig->client;
    send_numbered(client, "Other", 0, 0, 200);
    send_text(client, "T", 0, "hidden");
    struct popped hidden = pop(client, "g", "T", "invisibleTime=86400000").all[0];
    send_numbered(client, "Other", 0, 200, 400);
    rig_await_filed(rig);
    clock->passed_ms = 23 * HOUR_MS;
    AWAIT(rig_store_number(rig, "minOffset") > 0);
    int64_t held_at = rig_store_number(rig, "minOffset");
    rig_crash(rig);
    rig_start(rig);
    ASSERT_CODE(hide_for(client, &hidden, 0), RESPONSE_SUCCESS);
    cr_assert_str_eq(pop_all(client, "g", "T"), "hidden ");
    ASSERT_CODE(ack(client, hidden), RESPONSE_SUCCESS);
    AWAIT(rig_store_number(rig, "minOffset") > held_at + 2 * 16384);
}

/* What a clean stop leaves for RocketMQ is what RocketMQ would leave. */
Test(pops, are_handed_back_and_taken_over)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started(SMALL_FILES);
    struct client *client = &rig->client;
    send_numbered(client, "T", 0, 0, 5);
    struct pops pops = pop(client, "g", "T", "maxMsgNums=4");
    struct pops ordered = pop(client, "o", "T", "maxMsgNums=3 order=true");
    ASSERT_CODE(ack(client, pops.all[1]), RESPONSE_SUCCESS);
    ASSERT_CODE(hide_for(client, &pops.all[2], 3 * HOUR_MS), RESPONSE_SUCCESS);
    ASSERT_CODE(ack(client, ordered.all[2]), RESPONSE_SUCCESS);
    rig_stop(rig);
    rig_start(rig);
    cr_assert_eq(stored_offset(client, "g", "T", 0), 0);
    ASSERT_CODE(ack(client, pops.all[0]), RESPONSE_SUCCESS);
    for (int i = 0; i < 2; i++) {
        rig_stop(rig);
        rig_verify_store(rig);
        ASSERT_CONTAINS(rig_do(rig, "tr -d '\\t\\n' <store/config/consumerOffset.json"),
                        "\"T@g\":{0:4");
        disown(rig);
        rig_start(rig);
        AWAIT(rig_store_number(rig, "poppedUnacknowledged") == 4);
        cr_assert_eq(rig_store_number(rig, "timersWaiting"), 0);
    }
    ASSERT_CODE(hide_for(client, &pops.all[2], 5 * HOUR_MS), RESPONSE_SUCCESS);
    struct pops rest = pop(client, "g", "T", "");
    cr_assert_str_eq(rest.bodies, "T-4 ");
    ASSERT_CODE(ack(client, rest.all[0]), RESPONSE_SUCCESS);
    cr_assert_eq(pop(client, "o", "T", "order=true").count, 0);
    ASSERT_CODE(ack(client, ordered.all[0]), RESPONSE_SUCCESS);
    rig_crash(rig);
    rig_start(rig);
    clock->passed_ms = 4 * HOUR_MS;
    cr_assert_str_eq(pop_all(client, "g", "T"), "T-3 ");
    struct pops again = pop(client, "o", "T", "order=true");
    cr_assert_str_eq(again.bodies, "T-1 ");
    ASSERT_CODE(ack(client, again.all[0]), RESPONSE_SUCCESS);
    cr_assert_str_eq(pop(client, "o", "T", "order=true").bodies, "T-3 T-4 ");
}

static struct rig *stopped_with_one_of_three_acknowledged(void)
{
    struct rig *rig = rig_started(SMALL_FILES);
    send_numbered(&rig->client, "Other", 0, 0, 2);
    send_numbered(&rig->client, "T", 0, 0, 3);
    send_text(&rig->client, "Last", 0, "before the pop");
    ASSERT_CODE(ack(&rig->client, pop(&rig->client, "g", "T", "").all[1]), RESPONSE_SUCCESS);
    rig_stop(rig);
    return rig;
}

static const char *popped_after_repair(struct rig *rig, struct clock_skew *clock)
{
    rig_do(rig, "gantry store repair store --apply | grep Repaired");
    rig_start(rig);
    clock->passed_ms = 2 * HOUR_MS;
    return pop(&rig->client, "g", "T", "pollTime=60000").bodies;
}

Test(pops, come_again_after_a_repair_that_gives_up_the_logs_end)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = stopped_with_one_of_three_acknowledged();
    uint64_t from = place_of(rig, "Last", 0).offset;
    log_zero(rig, from, LOG_FILE_SIZE - from);
    cr_assert_str_eq(popped_after_repair(rig, clock), "T-0 T-1 T-2 ");
}

Test(pops, stay_acknowledged_after_a_repair_further_back)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = stopped_with_one_of_three_acknowledged();
    log_zero(rig, place_of(rig, "Other", 1).offset, 16);
    cr_assert_str_eq(popped_after_repair(rig, clock), "T-0 T-2 ");
}

Test(pops, are_taken_over_though_the_clock_went_back_after_their_messages_were_sent)
{
    struct clock_skew *clock = movable_clock();
    clock->stepped_ms = DAY_MS;
    struct rig *rig = rig_started(SMALL_FILES);
    send_numbered(&rig->client, "T", 0, 0, 2);
    clock->stepped_ms = 0;
    cr_assert_eq(pop(&rig->client, "g", "T", "").count, 2);
    cr_assert_eq(pop(&rig->client, "o", "T", "order=true").count, 2);
    rig_stop(rig);
    disown(rig);
    rig_start(rig);
    AWAIT(rig_store_number(rig, "poppedUnacknowledged") == 4);
}

/* The checkpoints of T-1 and then of T-0 are in the log, and nothing else is handed back. */
static struct rig *killed_while_stopping(struct pops *out)
{
    setenv("GANTRY_CRASH_AT", "storaged.left", 1);
    struct rig *rig = rig_started(SMALL_FILES);
    unsetenv("GANTRY_CRASH_AT");
    send_numbered(&rig->client, "T", 0, 0, 2);
    *out = pop(&rig->client, "g", "T", "");
    ASSERT_CODE(hide_for(&rig->client, &out->all[0], HOUR_MS), RESPONSE_SUCCESS);
    kill(rig->launch.pid, SIGTERM);
    cr_assert(launch_reap(&rig->launch, true) && rig->launch.exit_status != 0);
    return rig;
}

Test(pops, come_again_after_a_takeover_of_a_stop_that_was_cut_short)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = killed_while_stopping(&(struct pops){0});
    const char *tags = rig_do(rig, "grep -abo 'TAGS.ck' store/commitlog/%020d | tail -1", 0);
    uint64_t within_last = strtoull(tags, NULL, 10);
    log_zero(rig, within_last, LOG_FILE_SIZE - within_last);
    rig_do(rig, "rm -rf store/consumequeue/rmq_sys_wheel_timer store/checkpoint");
    disown(rig);
    rig_start(rig);
    clock->passed_ms = 2 * HOUR_MS;
    cr_assert_str_eq(pop(&rig->client, "g", "T", "pollTime=60000").bodies, "T-0 T-1 ");
}

Test(pops, stay_acknowledged_whatever_a_stop_that_was_cut_short_has_left)
{
    struct clock_skew *clock = movable_clock();
    struct pops pops;
    struct rig *rig = killed_while_stopping(&pops);
    rig_start(rig);
    for (size_t i = 0; i < pops.count; i++)
        ASSERT_CODE(ack(&rig->client, pops.all[i]), RESPONSE_SUCCESS);
    send_text(&rig->client, "T", 0, "new");
    rig_stop(rig);
    disown(rig);
    rig_start(rig);
    clock->passed_ms = 2 * HOUR_MS;
    cr_assert_str_eq(pop(&rig->client, "g", "T", "pollTime=60000").bodies, "new ");
}

Test(pops, follow_an_offset_that_was_edited_while_the_broker_was_stopped)
{
    struct rig *rig = rig_started("");
    send_numbered(&rig->client, "T", 0, 0, 3);
    struct pops pops = pop(&rig->client, "g", "T", "");
    for (size_t i = 0; i < pops.count; i++)
        ASSERT_CODE(ack(&rig->client, pops.all[i]), RESPONSE_SUCCESS);
    rig_stop(rig);
    rig_do(rig, "sed -i 's/0:3/0:1/' store/config/consumerOffset.json");
    rig_start(rig);
    cr_assert_str_eq(pop(&rig->client, "g", "T", "pollTime=600000").bodies, "T-1 T-2 ");
}

Test(pops, read_the_retry_topic_that_rocketmq_left_for_their_group_alone)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_new(SMALL_FILES "messageDelayLevel=1d");
    struct client *client = &rig->client;
    const char *group = scratch_path("%0246d", 0);
    const char *retries = scratch_path("%%RETRY%%%s+7", group);
    long_topic_store_as(rig, retries);
    rig_start(rig);
    send_text(client, "7", 0, "new");
    commit_offset(client, group, retries, 0, 1);
    struct pops pops = pop(client, group, "7", "");
    cr_assert_str_eq(pops.bodies, "b c ");
    cr_assert_str_eq(text_of(frame_text(&client->frame, "startOffsetInfo")), "2 0 1");
    ASSERT_CODE(ack(client, pops.all[0]), RESPONSE_SUCCESS);
    cr_assert_str_eq(pop_all(client, group, "7"), "new ");
    clock->passed_ms = 2 * HOUR_MS;
    cr_assert_str_eq(pop_all(client, group, "7"), "c new ");

    make_topic(client, "b", 1);
    send_text(client, "%RETRY%a_b", 0, "pulled");
    cr_assert_str_eq(pop_all(client, "a", "b"), "");
    commit_offset(client, "a", "%RETRY%a_b", 0, 1);
    ASSERT_CODE(try_send(client, "%RETRY%a_b", 0, "anothers", "ORIGIN_GROUP=x"), RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "%RETRY%a_b", 0, "own", "ORIGIN_GROUP=a"), RESPONSE_SUCCESS);
    cr_assert_str_eq(pop_all(client, "a", "b"), "own ");

    ASSERT_CODE(try_send(client, "%RETRY%a_b", 0, "old", "ORIGIN_GROUP=a"), RESPONSE_SUCCESS);
    ASSERT_CODE(ask(client, REQUEST_DELETE_TOPIC_IN_BROKER, NULL, "topic=b"), RESPONSE_SUCCESS);
    send_text(client, "b", 0, "reborn");
    cr_assert_str_eq(pop_all(client, "a", "b"), "reborn ");
}
