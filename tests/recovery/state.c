/* The journals of the state that derives from the log. */
#include <signal.h>

#include "tests/harness/held_traffic.h"
#include "tests/harness/stalls.h"
#include "tests/recovery/stores.h"

#define NO_CHECKS "transactionCheckInterval=3600000\n"

static int64_t number_from(struct rig *rig, const char *command)
{
    return strtoll(rig_do(rig, "%s", command), NULL, 10);
}

static int64_t bytes_written_by(struct rig *rig, pid_t pid)
{
    return number_from(rig, scratch_path("sed -n 's/^wchar: //p' /proc/%d/io", pid));
}

Test(state, costs_what_has_changed_however_much_is_open)
{
    enum {
        OPEN = 5000
    };
    struct rig *rig =
        rig_started(ASYNC_FLUSH EAGER_CHECKPOINTER NO_CHECKS "messageIndexEnable=false");
    for (int i = 0; i < OPEN; i++)
        send_half(&rig->client, "T", scratch_path("%d", i));
    rig_await_filed(rig);
    pid_t storaged = rig_signal(rig, "storaged", 0);
    int64_t before = bytes_written_by(rig, storaged);
    for (int i = 0; i < 10; i++) {
        ASSERT_CODE(decide(&rig->client, send_half(&rig->client, "T", "more"), COMMIT),
                    RESPONSE_SUCCESS);
        rig_await_filed(rig);
    }
    cr_assert_lt(bytes_written_by(rig, storaged) - before,
                 number_from(rig, "stat -c %s store/gantry/state/transactions") / 2);
    rig_crash(rig);
    rig_start(rig);
    cr_assert_eq(rig_store_number(rig, "transactionsUndecided"), OPEN);
}

Test(state, journal_is_compacted_and_keeps_what_is_open)
{
    struct rig *rig = rig_started(ASYNC_FLUSH EAGER_CHECKPOINTER NO_CHECKS);
    struct half_id open[6];
    for (int i = 0; i < 6000; i++) {
        struct half_id half = send_half(&rig->client, "T", scratch_path("%d", i));
        if (i % 1000 == 0)
            open[i / 1000] = half;
        else
            ASSERT_CODE(decide(&rig->client, half, ROLLBACK), RESPONSE_SUCCESS);
    }
    rig_stop(rig);
    cr_assert_lt(number_from(rig, "stat -c %s store/gantry/state/transactions"), 6000 * 45);
    rig_start(rig);
    cr_assert_eq(rig_store_number(rig, "transactionsUndecided"), COUNT_OF(open));
    for (size_t i = 0; i < COUNT_OF(open); i++)
        ASSERT_CODE(decide(&rig->client, open[i], COMMIT), RESPONSE_SUCCESS);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "0 1000 2000 3000 4000 5000 ");
}

static void deliver(struct rig *rig, const char *body)
{
    int64_t count = max_offset(&rig->client, "D", 0);
    ASSERT_CODE(try_send(&rig->client, "D", 0, body, "DELAY=1"), RESPONSE_SUCCESS);
    AWAIT(max_offset(&rig->client, "D", 0) > count);
}

/* Two saves lie between the copy in `early` and the stop, and many log files after them. */
static void holds_after(const char *harm)
{
    struct rig *rig = rig_started(SMALL_FILES EAGER_CHECKPOINTER NO_CHECKS "messageDelayLevel=0s");
    struct half_id decided = send_half(&rig->client, "T", "decided");
    deliver(rig, "first");
    rig_stop(rig);
    rig_do(rig, "cp -a store early");
    rig_start(rig);
    ASSERT_CODE(decide(&rig->client, decided, COMMIT), RESPONSE_SUCCESS);
    deliver(rig, "second");
    rig_await_filed(rig);
    struct half_id open = send_half(&rig->client, "T", "open");
    send_numbered(&rig->client, "Filler", 0, 0, 400);
    rig_stop(rig);

    rig_do(rig, "cp early/config/delayOffset.json store/config/ && touch store/abort && %s", harm);
    for (int start = 0; start < 2; start++) {
        rig_start(rig);
        cr_assert_eq(rig_store_number(rig, "transactionsUndecided"), 1);
        cr_assert_eq(rig_store_number(rig, "delayedWaiting"), 0);
        rig_crash(rig);
    }
    rig_start(rig);
    ASSERT_CODE(decide(&rig->client, decided, COMMIT), RESPONSE_SYSTEM_ERROR);
    ASSERT_CODE(decide(&rig->client, open, COMMIT), RESPONSE_SUCCESS);
    deliver(rig, "third");
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "decided open ");
    cr_assert_str_eq(bodies_of(&rig->client, "D", 0), "first second third ");
}

Test(state, outlives_a_journal_from_an_older_backup)
{
    holds_after("cp early/gantry/state/* store/gantry/state/");
}

Test(state, outlives_damage_in_the_middle_of_a_journal)
{
    holds_after("for name in delays transactions; do printf X | dd of=store/gantry/state/$name "
                "bs=1 conv=notrunc seek=$(stat -c %s early/gantry/state/$name); done");
}

Test(state, outlives_a_torn_batch)
{
    holds_after("for name in delays transactions; do "
                "head -c 30 early/gantry/state/$name >>store/gantry/state/$name; done");
}

Test(state, outlives_its_resume_point)
{
    holds_after("rm store/gantry/resume.? && cp early/gantry/state/* store/gantry/state/");
}

Test(state, of_delays_follows_an_edit_of_rocketmqs_file_after_a_clean_stop)
{
    struct rig *rig = rig_started("messageDelayLevel=0s");
    deliver(rig, "first");
    deliver(rig, "second");
    rig_stop(rig);
    rig_do(rig, "echo '{\"offsetTable\":{1:1}}' >store/config/delayOffset.json");
    rig_start(rig);
    AWAIT(strcmp(bodies_of(&rig->client, "D", 0), "first second second ") == 0);
}

Test(state, outlives_a_repair)
{
    holds_after("rm -r store/consumequeue/Filler && "
                "gantry store repair store --apply | grep Repaired");
}

/* The purge's record follows Other's message. */
static void purge_holds_after_loss_of(size_t bytes)
{
    struct rig *rig = rig_started(SMALL_FILES);
    send_numbered(&rig->client, "T", 0, 0, 3);
    send_text(&rig->client, "Other", 0, "before");
    rig_do(rig, "gantry topic purge T -c broker.conf");
    send_text(&rig->client, "Other", 0, "after");
    rig_stop(rig);
    log_zero(rig, place_of(rig, "Other", 0).offset, bytes);
    rig_do(rig, "gantry store repair store --apply | grep Repaired");
    rig_start(rig);
    send_text(&rig->client, "T", 0, "new");
    for (int i = 0; i < 2; i++) {
        cr_assert_str_eq(rig_do(rig, "gantry consume T -c broker.conf"), "new\n");
        rig_crash(rig);
        rig_start(rig);
    }
}

Test(state, of_a_purge_holds_when_a_repair_gives_up_its_record)
{
    purge_holds_after_loss_of(256);
}

Test(state, of_a_purge_holds_when_a_repair_gives_up_the_logs_end)
{
    purge_holds_after_loss_of(4096);
}

/* RocketMQ gives a half up by moving its offset past it, and writes no op record. */
static void stays_given_up_after(const char *command)
{
    struct rig *rig = rig_started(NO_CHECKS);
    send_text(&rig->client, "Filler", 0, "one");
    send_half(&rig->client, "T", "given up");
    rig_stop(rig);
    rig_do(rig,
           "echo '{\"offsetTable\":{\"RMQ_SYS_TRANS_HALF_TOPIC@CID_RMQ_SYS_TRANS\":{0:1}}}' "
           ">store/config/consumerOffset.json && printf lock >store/lock && %s",
           command);
    rig_start(rig);
    cr_assert_eq(rig_store_number(rig, "transactionsUndecided"), 0);
}

Test(state, leaves_closed_what_rocketmq_has_given_up)
{
    stays_given_up_after("true");
}

Test(state, leaves_it_closed_through_a_repair)
{
    stays_given_up_after(
        "rm -r store/consumequeue/Filler && gantry store repair store --apply | grep Repaired");
}

Test(state, of_delays_is_listed_while_the_log_is_not_yet_synced)
{
    struct rig *rig = rig_without_watchdog(ASYNC_FLUSH "messageDelayLevel=0s");
    deliver(rig, "first");
    rig_stop(rig);
    rig_start(rig);
    pid_t flushd = rig_signal(rig, "flushd", SIGSTOP);
    send_half(&rig->client, "T", "unsynced");
    rig_signal(rig, "storaged", SIGKILL);
    ASSERT_CONTAINS(text_of(ask(&rig->client, REQUEST_GET_ALL_DELAY_OFFSET, NULL, " ")->body),
                    "1:1");
    kill(flushd, SIGCONT);
}
