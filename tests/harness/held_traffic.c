#include "tests/harness/held_traffic.h"

#include <inttypes.h>
#include <poll.h>

#include "common/config/built_in_topics.h"
#include "common/record/properties.h"
#include "common/record/timer.h"

enum {
    WINDOW = 8
};

#define TARGET  "Held"
#define RETRIES "%RETRY%retrier"
#define END_FIELDS                                                                                 \
    "producerGroup=p tranStateTableOffset=%" PRIu64 " commitLogOffset=%" PRIu64                    \
    " commitOrRollback=%d"

struct half_id send_half_to(struct client *client, const char *topic, int queue_id,
                            const char *body)
{
    const struct frame *answer = try_send(client, topic, queue_id, body,
                                          scratch_path("TRAN_MSG=true;PGROUP=p;UNIQ_KEY=%s", body));
    ASSERT_CODE(answer, RESPONSE_SUCCESS);
    cr_assert_str_eq(text_of(frame_text(answer, "transactionId")), body);
    return (struct half_id){log_offset_in(answer), (uint64_t)number_in(answer, "queueOffset")};
}

struct half_id send_half(struct client *client, const char *topic, const char *body)
{
    return send_half_to(client, topic, 0, body);
}

const struct frame *decide(struct client *client, struct half_id half, enum decision decision)
{
    return ask(client, REQUEST_END_TRANSACTION, NULL, END_FIELDS, half.queue_offset,
               half.log_offset, decision);
}

struct client *producer_online(struct rig *rig, const char *group)
{
    struct client *producer = rig_client(rig, NULL);
    ASSERT_CODE(
        ask(producer, REQUEST_HEART_BEAT,
            scratch_path("{\"clientID\":\"%s\",\"producerDataSet\":[{\"groupName\":\"%s\"}]}",
                         group, group),
            " "),
        RESPONSE_SUCCESS);
    return producer;
}

const struct record *next_check(struct client *producer)
{
    while (receive(producer)->head.code != REQUEST_CHECK_TRANSACTION_STATE)
        continue;
    return &records_in(&producer->frame)->all[0];
}

void held_traffic_open(struct held_traffic *held_traffic, struct rig *rig, struct ledger *ledger,
                       struct random *random)
{
    *held_traffic =
        (struct held_traffic){.rig = rig,
                              .ledger = ledger,
                              .random = random,
                              .client = CLIENT_NONE,
                              .pops = {.ledger = ledger, .random = random, .client = CLIENT_NONE}};
}

static void disconnect(struct held_traffic *held_traffic)
{
    client_close(&held_traffic->client);
    VECTOR_FREE(&held_traffic->awaited);
}

void held_traffic_free(struct held_traffic *held_traffic)
{
    disconnect(held_traffic);
    VECTOR_FREE(&held_traffic->all);
    pop_traffic_free(&held_traffic->pops);
}

static void await(struct held_traffic *held_traffic, struct frame_writer w, size_t number,
                  enum decision decision)
{
    frame_end(&w);
    VECTOR_PUSH(&held_traffic->awaited,
                (struct held_request){held_traffic->client.last_opaque, number, decision});
}

/* A level or a timer, mostly of the shortest. */
static char *random_delay(struct random *random, size_t number)
{
    bool is_long = random_below(random, 4) == 0;
    return random_below(random, 2)
               ? text_format("DELAY\001%d", 1 + (is_long && random_below(random, 2)))
               : text_format(TIMER_DELAY_MS "\001%" PRIu64 "\002UNIQ_KEY\001%zu",
                             1 + random_below(random, is_long ? 1000 : 50), number);
}

static void add_send(struct held_traffic *held_traffic)
{
    size_t number = held_traffic->all.count;
    bool is_delayed = random_below(held_traffic->random, 3);
    AUTO_FREE char *body = text_format("%zu", number);
    AUTO_FREE char *properties =
        is_delayed ? random_delay(held_traffic->random, number)
                   : text_format("TRAN_MSG\001true\002PGROUP\001p\002UNIQ_KEY\001%zu", number);
    VECTOR_PUSH(&held_traffic->all,
                (struct held_message){.kind = is_delayed ? HELD_DELAYED : HELD_TRANSACTION});
    await(held_traffic,
          request_send(&held_traffic->client,
                       &(struct outgoing){TARGET, 0, slice_of_text(properties), slice_of_text(body),
                                          0, .is_batch = false}),
          number, UNDECIDED);
}

/* Its copy has the body of the message sent back, and is known by its place in the schedule. */
static void add_send_back(struct held_traffic *held_traffic, uint64_t log_offset)
{
    struct frame_writer w = client_begin(&held_traffic->client, REQUEST_CONSUMER_SEND_MSG_BACK);
    frame_add_text(&w, "group", "retrier");
    frame_add_number(&w, "offset", (int64_t)log_offset);
    frame_add_number(&w, "delayLevel", 1);
    VECTOR_PUSH(&held_traffic->all, (struct held_message){.kind = HELD_RETRY});
    await(held_traffic, w, held_traffic->all.count - 1, UNDECIDED);
}

static void add_decision(struct held_traffic *held_traffic, size_t number)
{
    const struct held_message *held_message = &held_traffic->all.items[number];
    enum decision decision = random_below(held_traffic->random, 3) ? COMMIT : ROLLBACK;
    struct frame_writer w = client_begin(&held_traffic->client, REQUEST_END_TRANSACTION);
    frame_add_text(&w, "producerGroup", "p");
    frame_add_number(&w, "tranStateTableOffset", (int64_t)held_message->queue_offset);
    frame_add_number(&w, "commitLogOffset", (int64_t)held_message->log_offset);
    frame_add_number(&w, "commitOrRollback", decision);
    await(held_traffic, w, number, decision);
}

/* A recent message is picked again and again, so most transactions are decided several times. */
static void add_request(struct held_traffic *held_traffic)
{
    size_t back = 1 + random_below(held_traffic->random, 16);
    const struct held_message *earlier =
        back <= held_traffic->all.count ? &held_traffic->all.items[held_traffic->all.count - back]
                                        : NULL;
    if (!earlier || !earlier->is_promised || earlier->kind == HELD_RETRY ||
        random_below(held_traffic->random, 3) == 0)
        add_send(held_traffic);
    else if (earlier->kind == HELD_DELAYED)
        add_send_back(held_traffic, earlier->log_offset);
    else
        add_decision(held_traffic, held_traffic->all.count - back);
}

static void on_answer(struct held_traffic *held_traffic, const struct frame *answer)
{
    size_t at = 0;
    while (held_traffic->awaited.items[at].opaque != answer->head.opaque)
        cr_assert_lt(++at, held_traffic->awaited.count, "a request was answered twice");
    struct held_request request = held_traffic->awaited.items[at];
    struct held_message *held_message = &held_traffic->all.items[request.number];
    held_traffic->awaited.items[at] = held_traffic->awaited.items[--held_traffic->awaited.count];
    held_traffic->answers++;
    if (answer->head.code != RESPONSE_SUCCESS)
        return;
    if (request.decision && held_message->promised_decision)
        ledger_violate(held_traffic->ledger, "transaction %zu was decided twice", request.number);
    if (request.decision) {
        held_message->promised_decision = request.decision;
        return;
    }
    held_message->is_promised = true;
    if (held_message->kind != HELD_RETRY) {
        held_message->log_offset = log_offset_in(answer);
        held_message->queue_offset = (uint64_t)number_in(answer, "queueOffset");
    }
}

void held_traffic_step(struct held_traffic *held_traffic)
{
    struct client *client = &held_traffic->client;
    struct error err;
    pop_traffic_step(&held_traffic->pops, held_traffic->rig);
    client->timeout_ms = PATIENCE_MS;
    if (client->fd < 0 && !client_connect(client, &held_traffic->rig->launch.broker, &err))
        return;
    for (size_t more = random_below(held_traffic->random, 4);
         more > 0 && held_traffic->awaited.count < WINDOW; more--)
        add_request(held_traffic);
    bool is_open = client_flush(client, &err);
    for (bool has_more = is_open && wait_readable(client->fd, -1, 1); has_more;
         has_more = is_open && client_has_frame(client))
        if ((is_open = client_receive(client, &err)))
            on_answer(held_traffic, &client->frame);
    if (!is_open)
        disconnect(held_traffic);
}

void held_traffic_run(struct held_traffic *held_traffic, size_t answers)
{
    size_t goal = held_traffic->answers + answers;
    int64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
    while (held_traffic->answers < goal && clock_monotonic_ms() < deadline_ms)
        held_traffic_step(held_traffic);
    if (held_traffic->answers < goal)
        ledger_violate(held_traffic->ledger, "delayed sends or decisions are not answered");
}

/* What the log has of one message. */
struct findings {
    int scheduled;
    int delivered;
    int retries_scheduled;
    int retries_delivered;
    int committed;
    int closed;
    bool has_half;
    struct half_id half;
};

struct audit {
    struct held_traffic *held_traffic;
    struct findings *findings;
    VECTOR(size_t) by_half_offset;
};

static void note(struct audit *audit, const struct record *record)
{
    /* A clean stop leaves these for RocketMQ. */
    if (slice_starts_with(properties_find(record->properties, SLICE("REAL_TOPIC")),
                          SLICE(REVIVE_PREFIX)))
        return;
    size_t number = (size_t)slice_to_i64_or(record->body, -1);
    if (slice_is(record->topic, OP_TOPIC))
        number =
            number < audit->by_half_offset.count ? audit->by_half_offset.items[number] : SIZE_MAX;
    cr_assert_lt(number, audit->held_traffic->all.count, "%s has a message that was never sent",
                 text_of(record->topic));
    struct findings *found = &audit->findings[number];
    bool is_retry = record->reconsume_times > 0;
    struct timer timer;
    if (slice_is(record->topic, TARGET) && timer_parse(record->properties, &timer) &&
        record->stamp.store_time_ms < timer.due_ms)
        ledger_violate(audit->held_traffic->ledger, "timer %zu came early", number);
    if (slice_is(record->topic, SCHEDULE_TOPIC) || slice_is(record->topic, TIMER_TOPIC)) {
        ++*(is_retry ? &found->retries_scheduled : &found->scheduled);
    } else if (slice_is(record->topic, HALF_TOPIC)) {
        found->has_half = true;
        found->half = (struct half_id){record->stamp.commitlog_offset, record->stamp.queue_offset};
        VECTOR_PUSH(&audit->by_half_offset, number);
    } else if (slice_is(record->topic, OP_TOPIC)) {
        found->closed++;
    } else {
        ++*(is_retry                                         ? &found->retries_delivered
            : record->sys_flag & SYS_FLAG_TRANSACTION_COMMIT ? &found->committed
                                                             : &found->delivered);
    }
}

static void read_queue(struct audit *audit, const char *topic, int queue_id)
{
    struct client *client = &audit->held_traffic->rig->client;
    for (int64_t offset = 0;
         pull(client, (struct wanted){topic, queue_id, offset, NULL, NULL, 0})->head.code ==
         RESPONSE_SUCCESS;) {
        const struct records *records = records_in(&client->frame);
        for (size_t i = 0; i < records->count; i++, offset++)
            note(audit, &records->all[i]);
    }
}

/* A power cut may part a commit from its op record, which storaged then appends. */
static bool read_log(struct audit *audit)
{
    memset(audit->findings, 0, audit->held_traffic->all.count * sizeof *audit->findings);
    VECTOR_FREE(&audit->by_half_offset);
    read_queue(audit, SCHEDULE_TOPIC, 0);
    read_queue(audit, SCHEDULE_TOPIC, 1);
    read_queue(audit, TIMER_TOPIC, 0);
    read_queue(audit, HALF_TOPIC, 0);
    read_queue(audit, OP_TOPIC, 0);
    read_queue(audit, TARGET, 0);
    read_queue(audit, RETRIES, 0);
    for (size_t i = 0; i < audit->held_traffic->all.count; i++)
        if (audit->findings[i].committed > audit->findings[i].closed)
            return false;
    return true;
}

static void check_transaction(struct held_traffic *held_traffic, size_t number,
                              const struct findings *found)
{
    struct held_message *held_message = &held_traffic->all.items[number];
    enum decision logged = found->committed ? COMMIT : found->closed ? ROLLBACK : UNDECIDED;
    if (found->committed > 1 || found->closed > 1 ||
        (held_message->promised_decision && held_message->promised_decision != logged))
        ledger_violate(held_traffic->ledger,
                       "transaction %zu was promised %d, and has %d commits and %d op records",
                       number, held_message->promised_decision, found->committed, found->closed);
    if (!found->has_half)
        return;
    bool was_open =
        decide(&held_traffic->rig->client, found->half, COMMIT)->head.code == RESPONSE_SUCCESS;
    if (was_open != (logged == UNDECIDED))
        ledger_violate(held_traffic->ledger, "transaction %zu is %s, against the log", number,
                       was_open ? "open" : "closed");
    held_message->promised_decision = was_open ? COMMIT : logged;
}

static bool is_quiet(struct rig *rig)
{
    int64_t end = rig_store_number(rig, "writeOffset");
    return rig_store_number(rig, "delayedWaiting") == 0 &&
           rig_store_number(rig, "timersWaiting") == 0 && end >= 0 &&
           rig_store_number(rig, "durableOffset") == end &&
           rig_store_number(rig, "writeOffset") == end;
}

void held_traffic_check(struct held_traffic *held_traffic, enum disaster disaster)
{
    struct audit audit = {
        held_traffic, memory_zeroed(held_traffic->all.count + 1, sizeof *audit.findings), {0}};
    bool is_excused = disaster == POWER_FAILED && !held_traffic->ledger->is_sync;
    disconnect(held_traffic);
    pop_traffic_check(&held_traffic->pops, held_traffic->rig, is_excused);
    AWAIT(is_quiet(held_traffic->rig) && read_log(&audit));

    int retries = 0;
    for (size_t number = 0; number < held_traffic->all.count; number++) {
        struct held_message *held_message = &held_traffic->all.items[number];
        const struct findings *found = &audit.findings[number];
        if (is_excused)
            *held_message = (struct held_message){.kind = held_message->kind};
        if (found->scheduled > 1 || found->delivered != found->scheduled ||
            found->retries_delivered != found->retries_scheduled)
            ledger_violate(held_traffic->ledger,
                           "message %zu was scheduled %d + %d times, and delivered %d + %d", number,
                           found->scheduled, found->retries_scheduled, found->delivered,
                           found->retries_delivered);
        if (held_message->is_promised && held_message->kind != HELD_RETRY && !found->scheduled &&
            !found->has_half)
            ledger_violate(held_traffic->ledger, "message %zu was acknowledged, and is lost",
                           number);
        retries += found->retries_scheduled -
                   (held_message->is_promised && held_message->kind == HELD_RETRY);
        if (held_message->kind == HELD_TRANSACTION)
            check_transaction(held_traffic, number, found);
    }
    if (retries < 0)
        ledger_violate(held_traffic->ledger, "%d acknowledged retries are lost", -retries);
    free(audit.findings);
    VECTOR_FREE(&audit.by_half_offset);
}
