#include "brokerd/transaction/checker.h"

#include "brokerd/broker.h"
#include "brokerd/security/gate.h"
#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/record/detour.h"
#include "common/record/properties.h"

enum {
    NAP_MAX_MS = 1000, /* The interval can change. */
    CONGESTION_POLL_MS = 20,
};

static void ask_producer(struct client_line line, const struct record *message)
{
    uint8_t space[MESSAGE_ID_MAX];
    struct writer id = writer_over(space, sizeof space);
    message_id_write(&id, &message->store_host, message->stamp.commitlog_offset);
    struct slice key = properties_find(message->properties, SLICE("UNIQ_KEY"));

    struct frame_writer w;
    struct call *call = call_begin(line, REQUEST_CHECK_TRANSACTION_STATE, 0, &w);
    frame_add_number(&w, "tranStateTableOffset", (int64_t)message->stamp.queue_offset);
    frame_add_number(&w, "commitLogOffset", (int64_t)message->stamp.commitlog_offset);
    frame_add_slice(&w, "msgId", key);
    frame_add_slice(&w, "transactionId", key);
    frame_add_slice(&w, "offsetMsgId", writer_slice(&id));
    frame_add_slice(&w, "topic", message->topic);
    struct writer body = buffer_extend(frame_begin_body(&w), record_size(message));
    record_write(&body, message);
    call_start(call, &w, NULL, NULL);
}

struct question {
    struct broker *broker;
    const struct record *message;
};

/* Anyone can join a producer group, and the question carries the message. */
static bool may_be_asked(void *context, const struct member *producer)
{
    const struct question *question = context;
    return gate_lets_publish(question->broker, producer, question->message->topic);
}

/* A check counts whether or not it arrives, so none is sent to a producer that could not take it.
 * One that never reads is closed for its silence. */
static void await_room(struct checker *checker, struct client_line line)
{
    checker->broker->errands++;
    while (!worker_is_stopping(&checker->worker) && line_is_congested(line))
        worker_nap(&checker->worker, CONGESTION_POLL_MS);
    checker->broker->errands--;
}

static void run_check(struct checker *checker, const Pb__Check *check)
{
    struct broker *broker = checker->broker;
    static struct log_limit limit;
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer properties = {0};
    struct record half;
    struct error err;
    if (!log_files_read_record(&broker->log_files, check->log_offset, &bytes, &half, &err)) {
        if (log_limit_allows(&limit))
            log_warn("cannot check a transaction: %s", err.message);
        return;
    }
    struct slice group = properties_find(half.properties, SLICE("PGROUP"));
    struct client_line line;
    half_set_check_count(&half, check->number, &properties);
    if (detour_end(&half) && producers_pick(&broker->producers, group, may_be_asked,
                                            &(struct question){broker, &half}, &line)) {
        await_room(checker, line);
        ask_producer(line, &half);
    } else if (log_limit_allows(&limit)) {
        log_warn("no producer of group %s is online to decide a transaction", ESCAPED(group));
    }
}

/* A failure leaves the rest for the next round. */
static void run_round(struct checker *checker)
{
    struct broker *broker = checker->broker;
    Pb__TakeChecks request = PB__TAKE_CHECKS__INIT;
    while (!worker_is_stopping(&checker->worker)) {
        AUTO_PARCEL struct parcel answer = {0};
        if (!store_link_call(&broker->store, &CONTROL(TAKE_CHECKS, take_checks, &request),
                             PB__CONTROL__BODY_CHECKS, broker->settings->store_outage_timeout_ms,
                             &answer, &(struct error){0}))
            return;
        const Pb__Checks *due = answer.control->checks;
        if (due->n_checks == 0)
            return;
        for (size_t i = 0; i < due->n_checks; i++)
            run_check(checker, due->checks[i]);
        request.from_log_offset = due->checks[due->n_checks - 1]->log_offset + 1;
    }
}

static void *run(void *argument)
{
    struct checker *checker = argument;
    const struct settings *settings = checker->broker->settings;
    for (int64_t checked_ms = clock_monotonic_ms();;) {
        int64_t wait_ms =
            checked_ms + settings->transaction_check_interval_ms - clock_monotonic_ms();
        if (!worker_nap(&checker->worker, MAX(0, MIN(wait_ms, NAP_MAX_MS))))
            return NULL;
        if (wait_ms <= 0) {
            run_round(checker);
            checked_ms = clock_monotonic_ms();
        }
    }
}

void checker_start(struct checker *checker, struct broker *broker)
{
    checker->broker = broker;
    if (broker->settings->broker_role != ROLE_SLAVE)
        worker_start(&checker->worker, "checker", run, checker);
}

void checker_stop(struct checker *checker)
{
    worker_stop(&checker->worker);
}
