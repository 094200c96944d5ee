/* Timer messages and their recall. */
#include "tests/harness/timers.h"

#include <inttypes.h>

#include "common/record/properties.h"
#include "common/record/timer.h"
#include "tests/harness/admin.h"
#include "tests/harness/held_traffic.h"

static int64_t number_of(const struct record *record, const char *name)
{
    return slice_to_i64_or(properties_find(record->properties, slice_of_text(name)), -1);
}

Test(timers, come_in_the_order_of_their_times_and_never_early)
{
    struct rig *rig = rig_started("");
    struct client *client = &rig->client;
    send_text(client, "T", 1, "first");
    int64_t at_ms = clock_wall_ms() + 4500;
    ASSERT_CODE(try_send(client, "T", 2, "second", "TIMER_DELAY_SEC=5;TIMER_DELAY_MS=1;TAGS=a"),
                RESPONSE_SUCCESS);
    cr_assert_eq(number_in(&client->frame, "queueId"), 2);
    ASSERT_CODE(
        try_send(client, "T", 2, "absolute", scratch_path("TIMER_DELIVER_MS=%" PRId64, at_ms)),
        RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "T", 3, "past", "TIMER_DELIVER_MS=99"), RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "T", 3, "retried", "TIMER_DELAY_SEC=99;TIMER_OUT_MS=1000"),
                RESPONSE_SUCCESS);
    cr_assert_str_eq(bodies_of(client, "T", 3), "past retried ");

    await_timers_left(rig, 0);
    const struct records *records =
        records_in(pull(client, (struct wanted){.topic = "T", .queue_id = 2}));
    const struct record *absolute = &records->all[0];
    const struct record *relative = &records->all[1];
    cr_assert(records->count == 2 && slice_is(absolute->body, "absolute"));
    cr_assert_geq(absolute->stamp.store_time_ms, at_ms);
    cr_assert_eq(number_of(absolute, TIMER_SLOT), (at_ms - 1) / 1000 * 1000);
    cr_assert_geq(number_of(absolute, TIMER_FIRED), at_ms);
    cr_assert_geq(relative->stamp.store_time_ms, at_ms + 500);
    ASSERT_CODE(pull(client, (struct wanted){.topic = "T", .queue_id = 2, .tags = "a"}),
                RESPONSE_SUCCESS);
}

Test(timers, that_are_recalled_never_come_and_no_other_is_touched)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("");
    struct client *client = &rig->client;
    const char *kept = send_timer(client, "T", "kept", HOUR_MS);
    const char *handle = send_timer(client, "T", "recalled", HOUR_MS);
    send_timer(client, "Other", "recalled", HOUR_MS);
    for (int i = 0; i < 2; i++) {
        ASSERT_CODE(recall(client, "T", handle), RESPONSE_SUCCESS);
        cr_assert(slice_is(frame_text(&client->frame, "msgId"), "recalled"));
    }
    ASSERT_CODE(recall(client, "Other", handle), RESPONSE_ILLEGAL_OPERATION);
    ASSERT_CODE(recall(client, "Missing", handle), RESPONSE_TOPIC_NOT_EXIST);
    ASSERT_CODE(recall(client, "T", "djEgVA=="), RESPONSE_ILLEGAL_OPERATION);
    ASSERT_CODE(recall(client, "T", scratch_path("%03000d", 1)), RESPONSE_ILLEGAL_OPERATION);

    clock->passed_ms = 2 * HOUR_MS;
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(client, "T", 0), "kept ");
    cr_assert_str_eq(bodies_of(client, "Other", 0), "recalled ");
    ASSERT_CODE(recall(client, "T", kept), RESPONSE_ILLEGAL_OPERATION);
    rig_stop(rig);
    rig_verify_store(rig);
}

Test(timers, are_cancelled_by_a_tombstone_whichever_comes_first)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("");
    int64_t slot_ms = (clock_wall_ms() + HOUR_MS) / 1000 * 1000;
    static const struct {
        const char *body;
        int64_t after_ms;
        const char *property;
    } sends[] = {{"x", 900, "TIMER_DEL_UNIQKEY=a"}, {"a", 1, "UNIQ_KEY=a"},
                 {"b", 1000, "UNIQ_KEY=b"},         {"x", 1, "TIMER_DEL_UNIQKEY=T+b"},
                 {"next-slot", 1001, "UNIQ_KEY=b"}, {"keyless", 500, "KEYS=b"}};
    for (size_t i = 0; i < COUNT_OF(sends); i++)
        ASSERT_CODE(try_send(&rig->client, "T", 0, sends[i].body,
                             scratch_path("TIMER_DELIVER_MS=%" PRId64 ";%s",
                                          slot_ms + sends[i].after_ms, sends[i].property)),
                    RESPONSE_SUCCESS);
    clock->passed_ms = 2 * HOUR_MS;
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "keyless next-slot ");
}

Test(timers, are_refused_where_the_settings_say_so)
{
    struct client *client = &rig_started("timerMaxDelaySec=60")->client;
    const char *handle = send_timer(client, "T", "a", 60000);
    ASSERT_CODE(try_send(client, "T", 0, "x", "TIMER_DELAY_MS=60001"), RESPONSE_MESSAGE_ILLEGAL);
    ASSERT_CODE(ask(client, REQUEST_UPDATE_BROKER_CONFIG,
                    "timerWheelEnable=false\nrecallMessageEnable=false", " "),
                RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "T", 0, "x", "TIMER_DELAY_MS=5"), RESPONSE_SYSTEM_ERROR);
    ASSERT_CODE(recall(client, "T", handle), RESPONSE_NO_PERMISSION);
}

Test(timers, go_with_their_topic)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("");
    send_timer(&rig->client, "T", "old", HOUR_MS);
    ASSERT_CODE(ask(&rig->client, REQUEST_DELETE_TOPIC_IN_BROKER, NULL, "topic=T"),
                RESPONSE_SUCCESS);
    cr_assert_eq(rig_store_number(rig, "timersWaiting"), 0);
    send_timer(&rig->client, "T", "new", HOUR_MS + 1000);
    clock->passed_ms = 2 * HOUR_MS;
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "new ");
}

Test(timers, are_not_cancelled_by_a_recall_in_a_deleted_topic_of_that_name)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("");
    struct client *client = &rig->client;
    const char *timed =
        scratch_path("UNIQ_KEY=k;TIMER_DELIVER_MS=%" PRId64, clock_wall_ms() + HOUR_MS);
    const char *handle =
        text_of(frame_text(try_send(client, "T", 0, "old", timed), "recallHandle"));
    ASSERT_CODE(recall(client, "T", handle), RESPONSE_SUCCESS);
    ASSERT_CODE(ask(client, REQUEST_DELETE_TOPIC_IN_BROKER, NULL, "topic=T"), RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "T", 0, "new", timed), RESPONSE_SUCCESS);
    clock->passed_ms = 2 * HOUR_MS;
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(client, "T", 0), "new ");
}

Test(timers, and_all_else_that_waits_go_to_a_queue_that_their_topic_still_has)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("messageDelayLevel=3h");
    struct client *client = &rig->client;
    make_topic(client, "T", 8);
    ASSERT_CODE(try_send(client, "T", 0, "stays", "TIMER_DELAY_SEC=3600"), RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "T", 7, "timed", "TIMER_DELAY_SEC=3600"), RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "T", 2, "delayed", "DELAY=1"), RESPONSE_SUCCESS);
    struct half_id half = send_half_to(client, "T", 5, "committed");
    rig_do(rig, "gantry topic update T --queues 4 --write-queues 2 -c broker.conf");
    ASSERT_CODE(decide(client, half, COMMIT), RESPONSE_SUCCESS);
    clock->passed_ms = 2 * HOUR_MS;
    await_timers_left(rig, 0);
    clock->passed_ms = 4 * HOUR_MS;
    AWAIT(max_offset(client, "T", 1) == 3);
    cr_assert_str_eq(bodies_of(client, "T", 1), "committed timed delayed ");
    cr_assert_str_eq(bodies_of(client, "T", 0), "stays ");
}

Test(timers, that_are_sent_after_the_clock_went_back_are_not_held_up)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("");
    send_timer(&rig->client, "T", "before", 1);
    await_timers_left(rig, 0);
    clock->stepped_ms = -DAY_MS;
    send_timer(&rig->client, "T", "after", 1);
    await_timers_left(rig, 0);
    rig_crash(rig);
    rig_start(rig);
    clock->stepped_ms = 0;
    send_timer(&rig->client, "T", "last", 1);
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "before after last ");
}

Test(timers, are_sent_and_counted_by_the_commands)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("");
    rig_do(rig, "gantry send T later --delay 2h -c broker.conf");
    rig_do(rig, "gantry send T sooner --at @%" PRId64 " -c broker.conf", clock_wall_ms() + HOUR_MS);
    ASSERT_CONTAINS(rig_shell(rig, "gantry send T x --at 5m -c broker.conf").output,
                    "a time to come");
    ASSERT_CONTAINS(rig_do(rig, "gantry topic describe T --json -c broker.conf"), "\"waiting\":2");
    ASSERT_CONTAINS(rig_do(rig, "gantry topic delete T --dry-run --json -c broker.conf"),
                    "\"timers\":2");
    clock->passed_ms = 3 * HOUR_MS;
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "sooner later ");
}

Test(timers, are_recalled_after_a_change_of_precision_and_by_no_forged_copy)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_started("");
    int64_t slot_ms = (clock_wall_ms() + HOUR_MS) / 1000 * 1000;
    const char *at = scratch_path("TIMER_DELIVER_MS=%" PRId64, slot_ms + 950);
    ASSERT_CODE(try_send(&rig->client, "T", 0, "kept", scratch_path("%s;UNIQ_KEY=a", at)),
                RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(&rig->client, "T", 0, "recalled", scratch_path("%s;UNIQ_KEY=b", at)),
                RESPONSE_SUCCESS);
    const char *handle = text_of(frame_text(&rig->client.frame, "recallHandle"));
    ASSERT_CODE(
        try_send(&rig->client, "T", 1, "forged",
                 scratch_path("TIMER_OUT_MS=%" PRId64 ";TIMER_DEQUEUE_MS=1;REAL_TOPIC=T;UNIQ_KEY=a",
                              slot_ms)),
        RESPONSE_SUCCESS);
    rig_stop(rig);
    rig_configure(rig, "timerPrecisionMs=100");
    rig_start(rig);
    ASSERT_CODE(recall(&rig->client, "T", handle), RESPONSE_SUCCESS);
    clock->passed_ms = 2 * HOUR_MS;
    await_timers_left(rig, 0);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "kept ");
}
