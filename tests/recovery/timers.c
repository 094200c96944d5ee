/* Timers in numbers, through restarts, damage and retention. */
#include <inttypes.h>
#include <signal.h>

#include "tests/harness/pops.h"
#include "tests/harness/timers.h"

enum {
    COUNT = 600,
    STRIDE = 7, /* They are sent out of order. */
};

/* Timer n is due in n + 1 hours, and each fifth is recalled. */
static void send_many(struct rig *rig)
{
    for (int i = 0; i < COUNT; i++) {
        int n = i * STRIDE % COUNT;
        const char *handle =
            send_timer(&rig->client, "T", scratch_path("%d", n), (n + 1) * HOUR_MS);
        if (n % 5 == 0)
            ASSERT_CODE(recall(&rig->client, "T", handle), RESPONSE_SUCCESS);
    }
}

static void expect_delivered(struct rig *rig, struct clock_skew *clock, int until)
{
    AUTO_BUFFER struct buffer expected = {0};
    for (int n = 0; n < until; n++)
        if (n % 5 != 0)
            buffer_printf(&expected, "%d ", n);
    clock->passed_ms = until * HOUR_MS + HOUR_MS / 2;
    AWAIT(max_offset(&rig->client, "T", 0) >= until - (until + 4) / 5);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), buffer_text(&expected));
}

static struct rig *rig_with_runs(const char *settings)
{
    struct rig *rig =
        rig_started(scratch_path(SMALL_FILES ASYNC_FLUSH EAGER_CHECKPOINTER "%s", settings));
    send_many(rig);
    rig_await_filed(rig);
    cr_assert_str_neq(rig_do(rig, "ls store/gantry/timers"), "");
    return rig;
}

static void come_once_after(const char *harm)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_runs("fileReservedTime=9999");
    expect_delivered(rig, clock, 100);
    rig_crash(rig);
    rig_do(rig, "%s", harm);
    rig_start(rig);
    cr_assert_eq(rig_store_number(rig, "timersWaiting"), COUNT - 100);
    expect_delivered(rig, clock, 300);
    rig_stop(rig);
    rig_do(rig, "%s", harm);
    rig_start(rig);
    expect_delivered(rig, clock, COUNT);
    await_timers_left(rig, 0);
    AWAIT(!rig_do(rig, "ls store/gantry/timers store/timerlog 2>&1 | grep '^0' || true")[0]);
}

Test(timers, come_once_through_a_crash_and_a_stop)
{
    come_once_after("true");
}

Test(timers, come_once_after_the_loss_of_their_runs)
{
    come_once_after("rm -rf store/gantry/timers");
}

Test(timers, come_once_after_the_loss_of_all_gantrys_files)
{
    come_once_after("rm -r store/gantry && printf lock >store/lock");
}

Test(timers, come_once_after_a_repair)
{
    come_once_after(
        "rm -r store/consumequeue/* && gantry store repair store --apply | grep Repaired");
}

Test(timers, that_are_filed_while_a_resume_point_waits_for_the_disk_keep_their_files)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started(SMALL_FILES ASYNC_FLUSH EAGER_CHECKPOINTER
                                  "fileReservedTime=9999\nmappedFileSizeCommitLog=262144");
    rig_await_first_sync(rig);
    pid_t flushd = rig_signal(rig, "flushd", SIGSTOP);
    send_numbered(&rig->client, "Filler", 0, 0, 100);
    send_many(rig);
    kill(flushd, SIGCONT);
    rig_await_filed(rig);
    expect_delivered(rig, clock, COUNT);
}

Test(timers, in_a_damaged_run_wait_for_a_restart_and_say_so)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_runs("fileReservedTime=9999");
    rig_stop(rig);
    rig_do(rig, "for run in store/gantry/timers/*; do printf X | dd of=$run bs=1 seek=9 "
                "conv=notrunc; done");
    clock->passed_ms = COUNT * HOUR_MS;
    rig_start(rig);
    AWAIT(strstr(rig_log(rig), "timer messages wait"));
    rig_crash(rig);
    rig_start(rig);
    expect_delivered(rig, clock, COUNT);
}

static struct rig *rig_with_short_retention(void)
{
    return rig_started(SMALL_FILES ASYNC_FLUSH EAGER_CHECKPOINTER
                       "fileReservedTime=1\ncleanResourceInterval=10\n"
                       "deleteCommitLogFilesInterval=0\ndeleteWhen=" EVERY_HOUR);
}

/* Until retention has taken all that is in the log now. */
static void let_log_expire(struct rig *rig, struct clock_skew *clock, int queue_id)
{
    int64_t end = rig_store_number(rig, "writeOffset");
    send_numbered(&rig->client, "Filler", queue_id, 0, 200);
    clock->passed_ms += DAY_MS;
    AWAIT(rig_store_number(rig, "minOffset") >= end);
}

static void lose_table(struct rig *rig)
{
    rig_stop(rig);
    rig_do(rig, "rm store/gantry/state/timers");
    rig_start(rig);
}

Test(timers, that_are_far_off_do_not_hold_the_log)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_short_retention();
    for (int i = 0; i < 60; i++) {
        const char *handle =
            send_timer(&rig->client, "T", scratch_path("%d", i), 365 * DAY_MS + i * 1000);
        if (i >= 3)
            ASSERT_CODE(recall(&rig->client, "T", handle), RESPONSE_SUCCESS);
    }
    for (int round = 1; round <= 3; round++) {
        let_log_expire(rig, clock, round);
        await_timers_left(rig, 3);
        rig_crash(rig);
        rig_start(rig);
    }
    cr_assert_eq(max_offset(&rig->client, "T", 0), 0);
    clock->passed_ms = 366 * DAY_MS;
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "0 1 2 ");
}

Test(timers, are_not_cancelled_by_a_recall_in_a_topic_whose_deletion_has_expired)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_short_retention();
    struct client *client = &rig->client;
    const char *timed =
        scratch_path("UNIQ_KEY=k;TIMER_DELIVER_MS=%" PRId64, clock_wall_ms() + 30 * DAY_MS);
    const char *handle =
        text_of(frame_text(try_send(client, "T", 0, "old", timed), "recallHandle"));
    ASSERT_CODE(recall(client, "T", handle), RESPONSE_SUCCESS);
    ASSERT_CODE(ask(client, REQUEST_DELETE_TOPIC_IN_BROKER, NULL, "topic=T"), RESPONSE_SUCCESS);
    let_log_expire(rig, clock, 0);
    ASSERT_CODE(try_send(client, "T", 0, "new", timed), RESPONSE_SUCCESS);
    let_log_expire(rig, clock, 1);
    clock->passed_ms = 31 * DAY_MS;
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(client, "T", 0), "new ");
}

/* A stop leaves RocketMQ a timer for each hidden message. */
static void leave_no_trace_of_a_pop(int64_t invisible_ms)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_short_retention();
    send_timer(&rig->client, "Far", "far", 300 * DAY_MS);
    send_text(&rig->client, "T", 0, "popped");
    struct popped popped = pop(&rig->client, "g", "T", "").all[0];
    ASSERT_CODE(hide_for(&rig->client, &popped, invisible_ms), RESPONSE_SUCCESS);
    rig_stop(rig);
    rig_start(rig);
    ASSERT_CODE(ack(&rig->client, popped), RESPONSE_SUCCESS);
    let_log_expire(rig, clock, 0);
    cr_assert_eq(max_offset(&rig->client, "rmq_sys_wheel_timer", 0), 3, "only Far is rolled");
}

Test(timers, of_a_pop_that_is_past_do_not_hold_the_log)
{
    leave_no_trace_of_a_pop(HOUR_MS);
}

Test(timers, of_a_pop_that_is_not_due_are_not_rolled)
{
    leave_no_trace_of_a_pop(30 * DAY_MS);
}

Test(timers, that_fired_before_an_import_do_not_hold_the_log)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_short_retention();
    send_timer(&rig->client, "T", "far", 300 * DAY_MS);
    send_timer(&rig->client, "T", "near", 60000);
    clock->passed_ms = 120000;
    await_timers_left(rig, 1);
    send_numbered(&rig->client, "Filler", 1, 0, 300);
    clock->passed_ms = 240000;
    lose_table(rig);
    rig_crash(rig);
    rig_start(rig);
    let_log_expire(rig, clock, 0);
    cr_assert_eq(rig_store_number(rig, "timersWaiting"), 1);
}

Test(timers, that_have_been_rolled_are_counted_by_a_table_that_never_saw_them_before)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_short_retention();
    for (int i = 0; i < 10; i++)
        send_timer(&rig->client, "T", scratch_path("%d", i), 300 * DAY_MS);
    let_log_expire(rig, clock, 0);
    lose_table(rig);
    cr_assert_eq(rig_store_number(rig, "timersWaiting"), 10);
}
