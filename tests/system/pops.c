/* Pops, and what consumers say about popped messages. */
#include "tests/harness/pops.h"

#include <inttypes.h>
#include <signal.h>

#include "tests/harness/admin.h"
#include "tests/harness/timers.h"

static struct rig *rig_with(const char *settings, int count)
{
    struct rig *rig = rig_started(settings);
    make_topic(&rig->client, "T", 4);
    send_numbered(&rig->client, "T", 0, 0, count);
    return rig;
}

static int64_t held_pops(struct client *client, const char *group)
{
    return number_in(
        ask(client, REQUEST_POLLING_INFO, NULL, "consumerGroup=%s topic=T queueId=-1", group),
        "pollingNum");
}

Test(pops, hide_their_messages_until_these_are_acknowledged_or_due)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with("", 3);
    struct client *client = &rig->client;
    struct pops first = pop(client, "g", "T", "");
    cr_assert_str_eq(first.bodies, "T-0 T-1 T-2 ");
    cr_assert_str_eq(text_of(frame_text(&client->frame, "startOffsetInfo")), "0 0 0");
    cr_assert_str_eq(text_of(frame_text(&client->frame, "msgOffsetInfo")), "0 0 0,1,2");
    cr_assert_str_eq(pop_all(client, "g", "T"), "");
    cr_assert_str_eq(pop_all(client, "other", "T"), "T-0 T-1 T-2 ");
    for (int i = 0; i < 2; i++)
        ASSERT_CODE(ack(client, first.all[1]), RESPONSE_SUCCESS);

    clock->passed_ms = HOUR_MS - 60000;
    cr_assert_str_eq(pop_all(client, "g", "T"), "");
    clock->passed_ms = HOUR_MS + 1;
    struct pops second = pop(client, "g", "T", "");
    cr_assert_str_eq(second.bodies, "T-0 T-2 ");
    cr_assert_eq(second.all[0].tries, 1);
    ASSERT_CODE(ack(client, first.all[0]), RESPONSE_SUCCESS); /* Late, but the work is done. */
    AWAIT(stored_offset(client, "g", "T", 0) == 2);
    clock->passed_ms = 3 * HOUR_MS;
    cr_assert_str_eq(pop_all(client, "g", "T"), "T-2 ");
    rig_stop(rig);
    rig_verify_store(rig);
}

Test(pops, take_a_new_time_once_for_each_handle)
{
    struct clock_skew *clock = movable_clock();
    struct client *client = &rig_with("", 2)->client;
    struct pops pops = pop(client, "g", "T", "");
    struct popped old = pops.all[0];
    clock->passed_ms = 1000;
    ASSERT_CODE(hide_for(client, &pops.all[0], 12 * HOUR_MS), RESPONSE_SUCCESS);
    ASSERT_REFUSED(hide_for(client, &old, 0), NO_MESSAGE, "stale");
    ASSERT_REFUSED(hide_for(client, &pops.all[0], 367 * DAY_MS), INVALID_PARAMETER, "366 days");
    ASSERT_CODE(call(client, begin_word(client, REQUEST_CHANGE_MESSAGE_INVISIBLETIME, pops.all[1],
                                        0, true)),
                RESPONSE_SUCCESS);
    struct pops suspended = pop(client, "g", "T", "");
    cr_assert(suspended.count == 1 && suspended.all[0].tries == 0);
    ASSERT_CODE(ack(client, suspended.all[0]), RESPONSE_SUCCESS);
    clock->passed_ms = 11 * HOUR_MS;
    cr_assert_str_eq(pop_all(client, "g", "T"), "");
    clock->passed_ms = 13 * HOUR_MS;
    cr_assert_str_eq(pop_all(client, "g", "T"), "T-0 ");
}

Test(pops, go_by_the_time_that_has_passed_when_the_clock_steps)
{
    struct clock_skew *clock = movable_clock();
    struct client *client = &rig_with("", 1)->client;
    cr_assert_str_eq(pop_all(client, "g", "T"), "T-0 ");
    clock->stepped_ms = 8 * HOUR_MS;
    cr_assert_str_eq(pop_all(client, "g", "T"), "");
    send_numbered(client, "T", 0, 1, 2);
    cr_assert_str_eq(pop_all(client, "g", "T"), "T-1 ");
    clock->stepped_ms = -DAY_MS;
    clock->passed_ms = 2 * HOUR_MS;
    cr_assert_str_eq(pop_all(client, "g", "T"), "T-0 T-1 ");
}

Test(pops, are_held_and_a_message_wakes_one_of_each_group)
{
    struct rig *rig = rig_with("", 0);
    struct client *clients[6];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = rig_client(rig, NULL);
        tell(clients[i], REQUEST_POP_MESSAGE, NULL, POP_FIELDS " pollTime=600000 bornTime=1",
             i == 0 ? "other" : "g", "T");
    }
    AWAIT(held_pops(&rig->client, "g") == 5 && held_pops(&rig->client, "other") == 1);
    send_text(&rig->client, "T", 3, "first");
    cr_assert_str_eq(pops_in(receive(clients[0]), "other").bodies, "first ");
    AWAIT(held_pops(&rig->client, "g") == 4);
    rig_signal(rig, "storaged", SIGKILL);
    for (int i = 0; i < 4; i++) {
        send_text(&rig->client, "T", i, "more");
        AWAIT(held_pops(&rig->client, "g") == 3 - i);
    }
    for (size_t i = 1; i < COUNT_OF(clients); i++)
        cr_assert_eq(pops_in(receive(clients[i]), "g").count, 1);
}

Test(pops, that_are_held_look_in_a_queue_that_is_added_meanwhile)
{
    struct rig *rig = rig_with("", 0);
    struct client *popper = rig_client(rig, NULL);
    tell(popper, REQUEST_POP_MESSAGE, NULL, POP_FIELDS " pollTime=600000 bornTime=1", "g", "T");
    AWAIT(held_pops(&rig->client, "g") == 1);
    make_topic(&rig->client, "T", 20);
    send_text(&rig->client, "T", 19, "new");
    cr_assert_str_eq(pops_in(receive(popper), "g").bodies, "new ");
}

Test(pops, that_are_held_get_what_comes_due)
{
    struct rig *rig = rig_with("", 2);
    struct client *waiting = rig_client(rig, NULL);
    cr_assert_eq(pop(&rig->client, "g", "T", "maxMsgNums=1 invisibleTime=300").count, 1);
    struct popped other = pop(&rig->client, "g", "T", "maxMsgNums=1").all[0];
    struct popped again = pop(waiting, "g", "T", "pollTime=600000").all[0];
    cr_assert_eq(again.offset, 1 - other.offset);
    tell(waiting, REQUEST_POP_MESSAGE, NULL, POP_FIELDS " pollTime=600000", "g", "T");
    AWAIT(held_pops(&rig->client, "g") == 1);
    ASSERT_CODE(hide_for(&rig->client, &other, 10), RESPONSE_SUCCESS);
    cr_assert_eq(pops_in(receive(waiting), "g").all[0].offset, other.offset);
}

Test(pops, in_order_block_their_queue_until_all_are_acknowledged_or_due)
{
    struct clock_skew *clock = movable_clock();
    struct client *client = &rig_with("", 4)->client;
    const char *ordered = "order=true maxMsgNums=2 attemptId=";
    struct pops first = pop(client, "g", "T", scratch_path("%sa", ordered));
    cr_assert(first.count == 2 && first.all[0].revive_queue == 999);
    cr_assert_eq(pop(client, "g", "T", scratch_path("%sb", ordered)).count, 0);
    clock->passed_ms = 1000;
    struct pops repeated = pop(client, "g", "T", scratch_path("%sa", ordered));
    cr_assert_str_eq(repeated.bodies, "T-0 T-1 ");
    cr_assert_str_eq(text_of(frame_text(&client->frame, "orderCountInfo")), "0 0 0");
    ASSERT_REFUSED(ack(client, first.all[0]), NO_MESSAGE, "stale");
    ASSERT_CODE(ack(client, repeated.all[0]), RESPONSE_SUCCESS);
    cr_assert_eq(pop(client, "g", "T", scratch_path("%sc", ordered)).count, 0);

    clock->passed_ms = 2 * HOUR_MS;
    struct pops again = pop(client, "g", "T", scratch_path("%sd", ordered));
    cr_assert_str_eq(again.bodies, "T-1 ");
    cr_assert_str_eq(text_of(frame_text(&client->frame, "orderCountInfo")), "0 qo0%1 1;0 0 1");
    ASSERT_CODE(hide_for(client, &again.all[0], 5000), RESPONSE_SUCCESS);
    ASSERT_CODE(ack(client, again.all[0]), RESPONSE_SUCCESS);
    cr_assert_str_eq(pop(client, "g", "T", scratch_path("%se", ordered)).bodies, "T-2 T-3 ");
}

Test(pops, filter_by_tag_and_by_sql_and_may_only_look)
{
    struct client *client = &rig_with("", 0)->client;
    try_send(client, "T", 1, "a", "TAGS=a;n=1;POP_CK=forged");
    try_send(client, "T", 1, "b", "TAGS=b;n=2");
    for (int i = 0; i < 2; i++) {
        ASSERT_CODE(ask(client, REQUEST_PEEK_MESSAGE, NULL, POP_FIELDS, "g", "T"),
                    RESPONSE_SUCCESS);
        const struct records *records = records_in(&client->frame);
        cr_assert(records->count == 2 && !strstr(text_of(records->all[0].properties), "POP_CK"));
        ask(client, REQUEST_NOTIFICATION, NULL, POP_FIELDS, "g", "T");
        cr_assert(frame_is_true(&client->frame, "hasMsg"));
    }
    cr_assert_str_eq(pop(client, "g", "T", "expType=TAG exp=b").bodies, "b ");
    cr_assert_str_eq(pop_all(client, "g", "T"), "");
    try_send(client, "T", 2, "same-hash", "TAGS=Aa");
    cr_assert_str_eq(pop(client, "g", "T", "exp=BB||c").bodies, "");
    cr_assert_str_eq(pop(client, "h", "T", "expType=SQL92 exp=n<2").bodies, "a ");
    ASSERT_CODE(ask(client, REQUEST_PEEK_MESSAGE, NULL, POP_FIELDS, "g", "T"),
                RESPONSE_PULL_NOT_FOUND);
    ask(client, REQUEST_NOTIFICATION, NULL, POP_FIELDS, "g", "T");
    cr_assert(slice_is(frame_text(&client->frame, "hasMsg"), "false"));
}

static bool is_notified(struct client *client, const char *filter)
{
    ask(client, REQUEST_NOTIFICATION, NULL, "consumerGroup=g topic=T queueId=-1 pollTime=0 %s",
        filter);
    return frame_is_true(&client->frame, "hasMsg");
}

Test(notifications, say_yes_only_for_what_their_filter_passes_and_take_nothing)
{
    struct client *client = &rig_with("", 0)->client;
    for (int i = 0; i < 100; i++)
        try_send(client, "T", i % 3, "a", "TAGS=Aa;n=1");
    cr_assert(!is_notified(client, "exp=BB"));
    cr_assert(!is_notified(client, "expType=SQL92 exp=n>1"));
    try_send(client, "T", 1, "b", "TAGS=BB;n=2");
    cr_assert(is_notified(client, "exp=BB"));
    cr_assert(is_notified(client, "expType=SQL92 exp=n>1"));
    cr_assert_eq(pop(client, "g", "T", "queueId=0").count, 32);
}

Test(notifications, that_are_held_wait_for_a_match)
{
    struct rig *rig = rig_with("", 2);
    struct client *waiting = rig_client(rig, NULL);
    tell(waiting, REQUEST_NOTIFICATION, NULL,
         "consumerGroup=g topic=T queueId=-1 pollTime=600000 exp=wanted");
    try_send(&rig->client, "T", 1, "other", "TAGS=other");
    /* It would be answered after the notification, had that been. */
    cr_assert(!is_notified(waiting, "exp=wanted"));
    try_send(&rig->client, "T", 1, "wanted", "TAGS=wanted");
    cr_assert(frame_is_true(receive(waiting), "hasMsg"));
}

Test(notifications, that_wait_in_vain_hold_up_none_with_another_filter)
{
    struct rig *rig = rig_with("", 0);
    struct client *waiting = rig_client(rig, NULL);
    static const char *const FILTERS[] = {"a", "b"};
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++)
        tell(waiting, REQUEST_NOTIFICATION, NULL,
             "consumerGroup=g topic=T queueId=-1 pollTime=600000 exp=%s", FILTERS[i]);
    cr_assert(!is_notified(waiting, "exp=c"));
    try_send(&rig->client, "T", 1, "b", "TAGS=b");
    /* Each of these is answered no, and far sooner than a held one looks again by itself. */
    bool is_told = false;
    for (int i = 0; i < 100 && !is_told; i++) {
        tell(waiting, REQUEST_NOTIFICATION, NULL,
             "consumerGroup=g topic=T queueId=-1 pollTime=0 exp=c");
        is_told = frame_is_true(receive(waiting), "hasMsg");
    }
    cr_assert(is_told);
}

Test(notifications, call_for_a_pop_to_clear_large_messages_of_other_tags)
{
    struct client *client = &rig_with("", 0)->client;
    AUTO_FREE char *body = memory_zeroed(MIB + 1, 1);
    memset(body, 'x', MIB);
    send_text(client, "T", 0, body);
    cr_assert(is_notified(client, "exp=wanted"));
}

Test(notifications, call_for_a_pop_to_clear_a_long_stretch_of_other_messages)
{
    struct client *client = &rig_with("", 256)->client;
    cr_assert(is_notified(client, "exp=wanted"));
    AWAIT(pop(client, "g", "T", "exp=wanted").count == 0 && !is_notified(client, "exp=wanted"));
}

Test(pops, refuse_bad_arguments)
{
    static const struct {
        const char *fields;
        int32_t code;
    } cases[] = {{"maxMsgNums=33", RESPONSE_INVALID_PARAMETER},
                 {"maxMsgNums=0", RESPONSE_INVALID_PARAMETER},
                 {"invisibleTime=0", RESPONSE_INVALID_PARAMETER},
                 {"invisibleTime=31622400001", RESPONSE_INVALID_PARAMETER},
                 {"queueId=4", RESPONSE_INVALID_PARAMETER},
                 {"topic=Missing", RESPONSE_TOPIC_NOT_EXIST},
                 {"expType=SQL92 exp=n<", RESPONSE_SUBSCRIPTION_PARSE_FAILED},
                 {"invisibleTime=31622400000", RESPONSE_SUCCESS}};
    struct client *client = &rig_with("", 1)->client;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ASSERT_CODE(
            ask(client, REQUEST_POP_MESSAGE, NULL, POP_FIELDS " %s", "g", "T", cases[i].fields),
            cases[i].code);
}

Test(acks, of_one_turn_share_a_record_and_a_stale_one_spoils_no_other)
{
    struct rig *rig = rig_with("", 64);
    struct client *client = &rig->client;
    int64_t before = rig_await_durable(rig);
    struct popped all[32];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = pop(client, "g", "T", "maxMsgNums=1").all[0];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        struct frame_writer w = begin_word(client, REQUEST_ACK_MESSAGE, all[i], 0, false);
        frame_end(&w);
    }
    MUST(client_flush(client, err));
    for (size_t i = 0; i < COUNT_OF(all); i++)
        ASSERT_CODE(receive(client), RESPONSE_SUCCESS);
    cr_assert_lt(rig_await_durable(rig) - before, 200 * (int64_t)COUNT_OF(all));

    struct pops pops = pop(client, "g", "T", "maxMsgNums=3");
    pops.all[1].offset = 60; /* It has not been popped, so it will come. */
    for (size_t i = 0; i < pops.count; i++) {
        struct frame_writer w = begin_word(client, REQUEST_ACK_MESSAGE, pops.all[i], 0, false);
        frame_end(&w);
    }
    MUST(client_flush(client, err));
    for (size_t i = 0; i < pops.count; i++) {
        bool is_stale = receive(client)->head.opaque == client->last_opaque - 1;
        ASSERT_CODE(&client->frame, is_stale ? RESPONSE_NO_MESSAGE : RESPONSE_SUCCESS);
    }
    cr_assert_eq(rig_store_number(rig, "poppedUnacknowledged"), 1);
}

Test(acks, that_are_late_count_through_a_restart_but_not_for_the_next_topic_of_that_name)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with("", 1);
    struct client *client = &rig->client;
    struct popped old = pop(client, "g", "T", "").all[0];
    rig_do(rig, "gantry topic delete T -c broker.conf");
    clock->passed_ms += HOUR_MS;
    send_numbered(client, "T", 0, 0, 1);
    struct popped first = pop(client, "g", "T", "").all[0];
    clock->passed_ms += 2 * HOUR_MS;
    cr_assert_str_eq(pop(client, "g", "T", "").bodies, "T-0 ");
    rig_stop(rig);
    rig_start(rig);

    ASSERT_CODE(ack(client, old), RESPONSE_NO_MESSAGE);
    clock->passed_ms += 2 * HOUR_MS;
    cr_assert_str_eq(pop(client, "g", "T", "").bodies, "T-0 ");
    ASSERT_CODE(ack(client, first), RESPONSE_SUCCESS);
    clock->passed_ms += 2 * HOUR_MS;
    cr_assert_str_empty(pop_all(client, "g", "T"));
}

static const char *batch_of(struct popped first, const char *bits)
{
    return scratch_path("{\"acks\":[{\"c\":\"g\",\"t\":\"T\",\"r\":\"0\",\"so\":1,\"q\":0,"
                        "\"pt\":%" PRId64 ",\"b\":\"%s\"}]}",
                        first.pop_ms, bits);
}

Test(acks, come_in_batches_and_wait_for_the_disk)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with("", 10);
    struct client *client = &rig->client;
    struct pops pops = pop(client, "g", "T", "");
    ASSERT_CODE(ask(client, REQUEST_BATCH_ACK_MESSAGE, batch_of(pops.all[0], "/QE="), " "),
                RESPONSE_SUCCESS);
    ASSERT_CODE(ask(client, REQUEST_BATCH_ACK_MESSAGE, batch_of(pops.all[0], "?"), " "),
                RESPONSE_INVALID_PARAMETER);
    ASSERT_CODE(ask(client, REQUEST_BATCH_ACK_MESSAGE, "{}", " "), RESPONSE_NO_MESSAGE);
    rig_set_live(rig, "syncFlushTimeout=300");
    pid_t frozen = rig_signal(rig, "flushd", SIGSTOP);
    ASSERT_CODE(ack(client, pops.all[0]), RESPONSE_FLUSH_DISK_TIMEOUT);
    kill(frozen, SIGCONT);
    rig_set_live(rig, "syncFlushTimeout=30000");
    rig_await_durable(rig);
    clock->passed_ms = 2 * HOUR_MS;
    cr_assert_str_eq(pop_all(client, "g", "T"), "T-2 ");
}

Test(pops, go_on_from_a_reset_through_a_crash)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with(IDLE_CHECKPOINTER, 4);
    struct pops pops = pop(&rig->client, "g", "T", "order=true");
    for (size_t i = 0; i < 3; i++)
        ASSERT_CODE(ack(&rig->client, pops.all[i]), RESPONSE_SUCCESS);
    ASSERT_CODE(ask(&rig->client, REQUEST_INVOKE_BROKER_TO_RESET_OFFSET, NULL,
                    "topic=T group=g queueId=0 offset=1 timestamp=0 isForce=true"),
                RESPONSE_SUCCESS);
    rig_crash(rig);
    rig_start(rig);
    ASSERT_REFUSED(ack(&rig->client, pops.all[3]), NO_MESSAGE, "reset");
    cr_assert_str_eq(pop_all(&rig->client, "g", "T"), "T-1 T-2 T-3 ");

    commit_offset(&rig->client, "g", "T", 0, 3); /* The group pulls for a while. */
    cr_assert_str_eq(pop(&rig->client, "g", "T", "pollTime=600000").bodies, "T-3 ");
    ASSERT_CODE(ask(&rig->client, REQUEST_DELETE_TOPIC_IN_BROKER, NULL, "topic=T"),
                RESPONSE_SUCCESS);
    cr_assert_eq(rig_store_number(rig, "poppedUnacknowledged"), 0);
    send_text(&rig->client, "T", 0, "new");
    clock->passed_ms = 2 * HOUR_MS;
    cr_assert_str_eq(pop_all(&rig->client, "g", "T"), "new ");
}

Test(pops, of_a_priority_topic_take_the_highest_first)
{
    struct rig *rig = rig_started("");
    struct client *client = &rig->client;
    rig_do(rig, "gantry topic create T --queues 4 --type priority -c broker.conf");
    static const int priorities[] = {1, 0, 9, 2};
    for (size_t i = 0; i < COUNT_OF(priorities); i++)
        cr_assert_eq(number_in(try_send(client, "T", 0, scratch_path("%d", priorities[i]),
                                        scratch_path("_SYS_MSG_PRIORITY_=%d", priorities[i])),
                               "queueId"),
                     MIN(priorities[i], 3));
    for (int i = 0; i < 3; i++)
        cr_assert_str_eq(pop_all(client, scratch_path("g%d", i), "T"), "9 2 1 0 ");
    ASSERT_CODE(ask(client, REQUEST_UPDATE_BROKER_CONFIG, "priorityOrderAsc=false", " "),
                RESPONSE_SUCCESS);
    cr_assert_str_eq(pop_all(client, "up", "T"), "0 1 2 9 ");
    cr_assert_eq(
        number_in(try_send(client, "T", 1, "x", "_SYS_MSG_PRIORITY_=3;__SHARDINGKEY=k"), "queueId"),
        1);
    ASSERT_REFUSED(try_send(client, "T", 1, "x", "_SYS_MSG_PRIORITY_=high"), MESSAGE_ILLEGAL,
                   "not a number");
}

Test(pops, begin_where_they_ask_to_though_the_group_has_looked_before)
{
    struct client *client = &rig_with("accessMessageInMemoryMaxRatio=0", 2)->client;
    ask(client, REQUEST_NOTIFICATION, NULL, "consumerGroup=g topic=T queueId=-1 pollTime=0");
    cr_assert(frame_is_true(&client->frame, "hasMsg"));
    cr_assert_str_eq(pop(client, "late", "T", "initMode=1").bodies, "");
    cr_assert_str_eq(pop_all(client, "g", "T"), "T-0 T-1 ");
}

Test(pops, that_are_held_in_order_get_the_next_batch_after_the_last_ack)
{
    struct rig *rig = rig_with("", 2);
    struct client *waiting = rig_client(rig, NULL);
    struct popped first = pop(&rig->client, "g", "T", "order=true maxMsgNums=1").all[0];
    tell(waiting, REQUEST_POP_MESSAGE, NULL, POP_FIELDS " order=true pollTime=600000", "g", "T");
    AWAIT(held_pops(&rig->client, "g") == 1);
    ASSERT_CODE(ack(&rig->client, first), RESPONSE_SUCCESS);
    cr_assert_str_eq(pops_in(receive(waiting), "g").bodies, "T-1 ");
}

Test(pops, lag_by_what_is_hidden_or_not_yet_popped)
{
    struct rig *rig = rig_with("", 10);
    struct client *client = &rig->client;
    struct pops pops = pop(client, "g", "T", "maxMsgNums=6");
    for (size_t i = 1; i < 5; i++)
        ASSERT_CODE(ack(client, pops.all[i]), RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(client, "T", 1, "later", "TIMER_DELAY_SEC=3600"), RESPONSE_SUCCESS);
    const char *stats =
        text_of(ask(client, REQUEST_GET_CONSUME_STATS, NULL, "consumerGroup=g")->body);
    ASSERT_CONTAINS(stats, "\"brokerOffset\":10,\"consumerOffset\":4,");
    ASSERT_CONTAINS(stats, "\"pullOffset\":6}");
    ASSERT_CONTAINS(rig_do(rig, "gantry group lag g --json -c broker.conf"),
                    "\"lag\":6,\"inFlight\":2,");
    ASSERT_CONTAINS(rig_do(rig, "gantry topic describe T --json -c broker.conf"),
                    "\"lag\":6,\"inFlight\":2}");
    AWAIT(strstr(rig_do(rig, "gantry group lag g -c broker.conf"),
                 "Total lag: 6\nTimers waiting: 1\n"));
    const char *full = rig_do(rig, "gantry group lag g --json --full -c broker.conf");
    ASSERT_CONTAINS(full, "\"timers\":[{\"topic\":\"T\",");
    ASSERT_CONTAINS(full, "\"waiting\":1}]}");
}

#define NOTHING_IS_RECENT "accessMessageInMemoryMaxRatio=0\n"

Test(pops, begin_at_the_first_message_of_a_queue_that_their_topic_gains)
{
    struct rig *rig = rig_with(NOTHING_IS_RECENT, 1);
    struct client *client = &rig->client;
    cr_assert_eq(pop(client, "g", "T", "initMode=1").count, 0);
    rig_do(rig, "gantry group create reset -c broker.conf && "
                "gantry group reset reset T --to latest -c broker.conf");
    cr_assert_eq(pop(client, "reset", "T", "initMode=1").count, 0);
    make_topic(client, "T", 6);
    send_text(client, "T", 5, "named");
    cr_assert_str_eq(pop(client, "g", "T", "initMode=1 queueId=5").bodies, "named ");
    cr_assert_str_eq(pop(client, "reset", "T", "initMode=1 queueId=5").bodies, "named ");
    send_text(client, "T", 4, "new");
    cr_assert_str_eq(pop(client, "g", "T", "initMode=1 pollTime=60000").bodies, "new ");
}

Test(pops, begin_at_the_end_of_an_old_queue_whatever_the_group_has_in_others)
{
    struct rig *rig = rig_with(NOTHING_IS_RECENT, 1);
    struct client *client = &rig->client;
    commit_offset(client, "g", "T", 1, 0);
    cr_assert_eq(pop(client, "g", "T", "initMode=1 queueId=2").count, 0);
    cr_assert_eq(pop(client, "g", "T", "initMode=1").count, 0);
    cr_assert_eq(stored_offset(client, "g", "T", 0), 1);
}

Test(acks, count_for_a_queue_that_their_topic_has_lost)
{
    struct rig *rig = rig_with("", 0);
    struct client *client = &rig->client;
    send_text(client, "T", 3, "popped");
    struct popped popped = pop(client, "g", "T", "").all[0];
    make_topic(client, "T", 1);
    ASSERT_CODE(ack(client, popped), RESPONSE_SUCCESS);
    cr_assert_eq(rig_store_number(rig, "poppedUnacknowledged"), 0);
    popped.queue_id = 9;
    ASSERT_REFUSED(ack(client, popped), MESSAGE_ILLEGAL, "no such queue");
}

Test(pops, are_where_a_reset_says_that_it_moves_them_from)
{
    struct rig *rig = rig_with(IDLE_CHECKPOINTER, 2);
    struct pops pops = pop(&rig->client, "g", "T", "");
    for (size_t i = 0; i < pops.count; i++)
        ASSERT_CODE(ack(&rig->client, pops.all[i]), RESPONSE_SUCCESS);
    ASSERT_CONTAINS(
        rig_do(rig, "gantry group reset g T --to earliest --dry-run --json -c broker.conf"),
        "\"queueId\":0,\"from\":2");
}

Test(pops, take_each_queue_in_turn_whatever_else_their_client_does)
{
    struct rig *rig = rig_with("", 0);
    struct client *client = &rig->client;
    make_topic(client, "Out", 2);
    for (int id = 0; id < 4; id++)
        send_numbered(client, "T", id, 0, 4);
    unsigned seen = 0;
    for (int i = 0; i < 4; i++) {
        seen |= 1U << pop(client, "g", "T", "maxMsgNums=1").all[0].queue_id;
        send_text(client, "Out", -1, "result");
    }
    cr_assert_eq(seen, 0xF);
    cr_assert_eq(max_offset(client, "Out", 1), 2);
}

Test(pops, that_only_look_leave_a_reset_protected)
{
    struct rig *rig = rig_with("", 10);
    struct client *client = &rig->client;
    make_group(client, "g");
    commit_offset(client, "g", "T", 0, 10);
    ASSERT_CODE(ask(client, REQUEST_INVOKE_BROKER_TO_RESET_OFFSET, NULL,
                    "topic=T group=g timestamp=0 isForce=true queueId=0 offset=2"),
                RESPONSE_SUCCESS);
    ASSERT_CODE(
        ask(client, REQUEST_PEEK_MESSAGE, NULL, "consumerGroup=g topic=T queueId=0 maxMsgNums=1"),
        RESPONSE_SUCCESS);
    commit_offset(client, "g", "T", 0, 10);
    ASSERT_CODE(pull(client, (struct wanted){.topic = "T", .group = "g", .offset = 10}),
                RESPONSE_PULL_OFFSET_MOVED);
    cr_assert_eq(stored_offset(client, "g", "T", 0), 2);
}

static void end_with_their_group(const char *cleans_offsets)
{
    struct rig *rig = rig_with("", 1);
    struct client *client = &rig->client;
    ASSERT_CODE(ack(client, pop(client, "g", "T", "").all[0]), RESPONSE_SUCCESS);
    struct client *waiter = rig_client(rig, NULL);
    tell(waiter, REQUEST_POP_MESSAGE, NULL, POP_FIELDS " pollTime=600000", "g", "T");
    AWAIT(held_pops(client, "g") == 1);
    ASSERT_CODE(ask(client, REQUEST_DELETE_SUBSCRIPTIONGROUP, NULL, "groupName=g cleanOffset=%s",
                    cleans_offsets),
                RESPONSE_SUCCESS);
    send_text(client, "T", 0, "wakes");
    cr_assert_eq(pops_in(receive(waiter), "g").count, 0);
}

Test(pops, that_are_held_end_with_their_group)
{
    end_with_their_group("true");
    end_with_their_group("false");
}

Test(pops, are_not_undone_by_the_routine_commit_of_a_member_that_pulls)
{
    struct rig *rig = rig_with("", 4);
    struct client *client = &rig->client;
    commit_offset(client, "g", "T", 0, 2);
    struct pops pops = pop(client, "g", "T", "");
    for (size_t i = 0; i < pops.count; i++)
        ASSERT_CODE(ack(client, pops.all[i]), RESPONSE_SUCCESS);
    for (int committed = 2; committed >= 1; committed--) {
        ASSERT_CODE(ask(client, REQUEST_PULL_MESSAGE, NULL,
                        "consumerGroup=g topic=T queueId=0 queueOffset=2 maxMsgNums=1 sysFlag=5 "
                        "commitOffset=%d suspendTimeoutMillis=0 subscription=* subVersion=1",
                        committed),
                    RESPONSE_SUCCESS);
        cr_assert_eq(stored_offset(client, "g", "T", 0), committed == 2 ? 4 : 1, "1 is a seek");
    }
}
