#include "brokerd/net/reactor.h"

#include <sys/eventfd.h>
#include <utlist.h>

#include "brokerd/net/limits.h"
#include "common/clock/clock.h"
#include "common/config/resources.h"
#include "common/memory/spares.h"
#include "common/service/pulse.h"
#include "common/thread/poller.h"
#include "common/thread/spinner.h"

enum {
    BUSY_TICK_MS = 20,
    SWEEP_INTERVAL_MS = 1000,
    ACTIVITY_GRAIN_MS = 100,
    BULK_MIN = 64 * KIB,
    BULK_PER_TURN = 512 * KIB,
    DRAIN_MS = 5000,
    LINGER_MS = 100,
};

void network_init(struct network *network, const struct settings *settings, struct tls_context *tls)
{
    size_t share =
        (size_t)MIN(MAX(settings->connection_memory_limit, WIRE_SIZE_MAX), INT64_MAX / 4);
    *network = (struct network){.settings = settings,
                                .tls = tls,
                                .input_budget.limit = share,
                                .output_budget.limit = share,
                                .waiting_budget.limit = 2 * share};
}

void reactor_wake_up(struct reactor *reactor)
{
    pulse_beat();
    if (reactor->is_awake)
        return;
    reactor->is_awake = true;
    reactor->now_us = clock_monotonic_ns() / 1000;
    reactor->now_ms = reactor->now_us / 1000;
    doorbell_disarm(reactor->bell);
}

struct connection *reactor_find_connection(struct reactor *reactor, uint64_t id)
{
    struct connection *connection = NULL;
    HASH_FIND(hh, reactor->connections, &id, sizeof id, connection);
    return connection;
}

void reactor_note_activity(struct reactor *reactor, struct connection *connection)
{
    if (reactor->now_ms - connection->active_ms < ACTIVITY_GRAIN_MS)
        return;
    connection->active_ms = reactor->now_ms;
    DL_DELETE2(reactor->by_activity, connection, by_activity.prev, by_activity.next);
    DL_APPEND2(reactor->by_activity, connection, by_activity.prev, by_activity.next);
}

static void flush_small_outputs(struct reactor *reactor)
{
    /* A flush can handle more input, and so add to the list. */
    for (size_t i = 0; i < reactor->to_flush.count; i++) {
        struct connection *connection = reactor->to_flush.items[i];
        pulse_beat();
        connection->needs_flush = false;
        if (!connection->bulk.prev && output_size(&connection->out) > BULK_MIN) {
            connection_hold(connection);
            DL_APPEND2(reactor->bulk, connection, bulk.prev, bulk.next);
        }
        if (connection->bulk.prev)
            connection_settle(connection);
        else
            connection_flush(connection);
        connection_release(connection);
    }
    reactor->to_flush.count = 0;
}

static void flush_large_outputs(struct reactor *reactor, size_t limit)
{
    for (size_t sent = 0; reactor->bulk && sent < limit;) {
        struct connection *connection = reactor->bulk;
        DL_DELETE2(reactor->bulk, connection, bulk.prev, bulk.next);
        connection->bulk.prev = NULL;
        sent += MAX(connection_flush(connection), (size_t)BUDGET_FREE);
        connection_release(connection);
    }
}

static void bury_closed(struct reactor *reactor)
{
    for (size_t i = 0; i < reactor->closed.count; i++) {
        pulse_beat();
        connection_bury(reactor->closed.items[i]);
    }
    reactor->closed.count = 0;
}

static void finish_turn(struct reactor *reactor)
{
    reactor->hooks->publish(reactor->owner);
    mailbox_deliver(&reactor->mailbox);
    reactor->hooks->collect(reactor->owner);
    flush_small_outputs(reactor);
    flush_large_outputs(reactor, BULK_PER_TURN);
    bury_closed(reactor);
    budget_serve(&reactor->input_budget);
    budget_serve(&reactor->output_budget);
    reactor->hooks->publish(reactor->owner);
}

static void close_idle(struct reactor *reactor)
{
    int64_t limit_ms = reactor->network->settings->server_channel_max_idle_time_seconds * 1000;
    for (struct connection *oldest;
         limit_ms > 0 && (oldest = reactor->by_activity) &&
         reactor->now_ms - oldest->active_ms > limit_ms + ACTIVITY_GRAIN_MS;)
        if (oldest->input_wait.prev || oldest->handler->is_kept_waiting(oldest))
            reactor_note_activity(reactor, oldest);
        else
            connection_close(oldest, "it has been silent for too long");
}

static void close_stalled(struct reactor *reactor)
{
    bool for_input = reactor->network->input_budget.waiting_count > 0;
    bool for_output = reactor->network->output_budget.waiting_count > 0;
    for (struct connection *each = reactor->connections, *next; each && (for_input || for_output);
         each = next) {
        next = each->hh.next;
        connection_close_if_stalled(each, for_input, for_output);
    }
}

static void on_tick(evutil_socket_t fd, short events, void *argument)
{
    (void)fd;
    (void)events;
    struct reactor *reactor = argument;
    reactor_wake_up(reactor);
    reactor->hooks->tick(reactor->owner);
    if (reactor->now_ms >= reactor->next_sweep_ms) {
        reactor->next_sweep_ms = reactor->now_ms + SWEEP_INTERVAL_MS;
        close_idle(reactor);
        close_stalled(reactor);
        spares_release();
    }
}

static void on_bell(evutil_socket_t fd, short events, void *reactor)
{
    (void)fd;
    (void)events;
    reactor_wake_up(reactor);
}

/* The tick is fast only while there are deadlines to keep, so an idle broker sleeps. */
static void schedule_tick(struct reactor *reactor, int64_t *due_ms)
{
    bool is_busy = reactor->is_stopping || reactor->hooks->is_waiting(reactor->owner) ||
                   budget_has_waits(&reactor->input_budget) ||
                   budget_has_waits(&reactor->output_budget);
    int64_t wait_ms = is_busy ? BUSY_TICK_MS : SWEEP_INTERVAL_MS;
    if (event_pending(&reactor->tick, EV_TIMEOUT, NULL) && *due_ms <= reactor->now_ms + wait_ms)
        return;
    *due_ms = reactor->now_ms + wait_ms;
    event_add(&reactor->tick, &(struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000});
}

/* First everything in flight is answered. Then clients get a moment to read those answers, which
 * the reset that follows could lose. */
static bool has_stopped(struct reactor *reactor)
{
    if (!reactor->is_stopping)
        return false;
    bool is_drained =
        !reactor->hooks->is_waiting(reactor->owner) && reactor->output_budget.used == 0;
    if (is_drained && reactor->stop_deadline_ms > reactor->now_ms + LINGER_MS) {
        reactor->is_closing = true;
        reactor->stop_deadline_ms = reactor->now_ms + LINGER_MS;
    }
    return (is_drained && !reactor->connections) || reactor->now_ms >= reactor->stop_deadline_ms;
}

static void deliver_mail_until_end(struct reactor *reactor)
{
    reactor->is_closing = true;
    reactor->has_drained = true;
    wakeup_all(&reactor->network->drained);
    for (;;) {
        /* Nothing waits for the bell's edges any more, so its count may be taken. */
        (void)eventfd_read(reactor->mailbox.event_fd, &(eventfd_t){0});
        mailbox_deliver(&reactor->mailbox);
        if (reactor->is_to_end)
            return;
        wait_readable(reactor->mailbox.event_fd, -1, -1);
    }
}

static bool poll_events(void *argument)
{
    struct reactor *reactor = argument;
    event_base_loop(reactor->base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    return reactor->is_awake;
}

static void await_events(struct reactor *reactor, struct spinner *spinner)
{
    if (!spinner_begin(spinner, reactor->hooks->count_awaited(reactor->owner), poll_events,
                       reactor))
        event_base_loop(reactor->base, EVLOOP_ONCE);
    reactor_wake_up(reactor);
    spinner_end(spinner, reactor->now_us * 1000);
}

static void *run(void *argument)
{
    struct reactor *reactor = argument;
    struct spinner spinner = spinner_new(resources_cores());
    pulse_open("network");
#ifndef GANTRY_SANITIZED /* They would hide from a sanitizer what is used after it is freed. */
    spares_begin();
#endif
    reactor_wake_up(reactor);
    for (int64_t tick_due_ms = 0; !has_stopped(reactor);) {
        schedule_tick(reactor, &tick_due_ms);
        reactor->is_awake = false;
        doorbell_arm(reactor->bell);
        bool has_work = reactor->hooks->before_sleep(reactor->owner) || reactor->mailbox.has_mail ||
                        reactor->to_flush.count > 0 || reactor->bulk;
        pulse_rest();
        if (has_work)
            poll_events(reactor);
        else
            await_events(reactor, &spinner);
        reactor_wake_up(reactor);
        finish_turn(reactor);
    }
    pulse_close();
    deliver_mail_until_end(reactor);
    spares_release();
    return NULL;
}

bool reactor_start(struct reactor *reactor, struct error *err)
{
    reactor->base = event_base_new();
    if (!reactor->base)
        return error_set(err, ERROR_SYSTEM, "cannot make an event loop");
    reactor->mailbox.event_fd = reactor->bell->event_fd;
    reactor->input_budget.common = &reactor->network->input_budget;
    reactor->output_budget.common = &reactor->network->output_budget;
    reactor->waiting_budget.common = &reactor->network->waiting_budget;
    event_assign(&reactor->rung, reactor->base, reactor->bell->event_fd,
                 EV_READ | EV_ET | EV_PERSIST, on_bell, reactor);
    event_assign(&reactor->tick, reactor->base, -1, 0, on_tick, reactor);
    event_add(&reactor->rung, NULL);
    VECTOR_PUSH(&reactor->network->reactors, reactor);
    reactor->thread = thread_start("network", run, reactor);
    return true;
}

struct adoption {
    struct task task;
    struct reactor *reactor;
    int fd;
    const struct port *port;
    struct host peer;
};

static void adopt(struct task *task)
{
    AUTO_FREE struct adoption *adoption = (struct adoption *)task;
    adoption->port->open(connection_open(adoption->reactor, adoption->fd, adoption->peer));
}

void reactor_adopt(struct reactor *reactor, int fd, const struct port *port, struct host peer)
{
    struct adoption *adoption = NEW(struct adoption);
    *adoption = (struct adoption){{.finish = adopt}, reactor, fd, port, peer};
    mailbox_post(&reactor->mailbox, &adoption->task);
}

struct stop_order {
    struct task task;
    struct reactor *reactor;
};

static void begin_stop(struct task *task)
{
    AUTO_FREE struct stop_order *order = (struct stop_order *)task;
    struct reactor *reactor = order->reactor;
    reactor->is_stopping = true;
    reactor->stop_deadline_ms = reactor->now_ms + DRAIN_MS;
    reactor->hooks->begin_stop(reactor->owner);
}

void network_drain(struct network *network)
{
    VECTOR_EACH(reactor, &network->reactors) {
        if ((*reactor)->has_drained)
            continue;
        struct stop_order *order = NEW(struct stop_order);
        *order = (struct stop_order){{.finish = begin_stop}, *reactor};
        mailbox_post(&(*reactor)->mailbox, &order->task);
    }
    VECTOR_EACH(reactor, &network->reactors)
        WAIT_UNTIL(&network->drained, -1, (*reactor)->has_drained);
}

static bool deliver_all_mail(struct network *network)
{
    bool had_mail = false;
    VECTOR_EACH(reactor, &network->reactors)
        had_mail |= mailbox_deliver(&(*reactor)->mailbox);
    return had_mail;
}

void network_end(struct network *network)
{
    network_drain(network);
    VECTOR_EACH(reactor, &network->reactors) {
        (*reactor)->is_to_end = true;
        mailbox_wake(&(*reactor)->mailbox);
        thread_join((*reactor)->thread);
    }
    /* One's mail may post to another that has ended. */
    while (deliver_all_mail(network))
        continue;
    VECTOR_EACH(reactor, &network->reactors) {
        while ((*reactor)->connections)
            connection_dismiss((*reactor)->connections);
        bury_closed(*reactor);
    }
    VECTOR_FREE(&network->reactors);
}

void reactor_free(struct reactor *reactor)
{
    flush_small_outputs(reactor);
    flush_large_outputs(reactor, SIZE_MAX);
    VECTOR_EACH(buffer, &reactor->spare_buffers)
        buffer_free(buffer);
    VECTOR_FREE(&reactor->spare_buffers);
    VECTOR_FREE(&reactor->to_flush);
    VECTOR_FREE(&reactor->closed);
    buffer_free(&reactor->input);
    event_del(&reactor->rung);
    event_del(&reactor->tick);
    event_base_free(reactor->base);
}
