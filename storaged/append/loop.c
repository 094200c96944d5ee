#include "storaged/append/loop.h"

#include "common/clock/clock.h"
#include "common/config/resources.h"
#include "common/log/log.h"
#include "common/service/crash_point.h"
#include "common/service/pulse.h"
#include "common/thread/poller.h"
#include "storaged/state/commits/commits.h"
#include "storaged/state/pops/pops.h"

enum {
    /* Writing back much at once holds a core for milliseconds. */
    WRITE_BEHIND = 2 * MIB,
    /* At this distance from the resume point, the checkpointer runs early. It is further with many
     * busy queues, since a round costs a write and a sync for each. */
    REPLAY_TARGET = 128 * MIB,
    REPLAY_TARGET_PER_QUEUE = 64 * KIB,
    REPLAY_TARGET_MAX = 512 * MIB,
    /* Where sends do not wait for the set, one that confirms nothing must not hold them up. */
    UNSETTLED_MAX = 256 * MIB,
};

static void take_flush_results(struct loop *loop)
{
    static struct log_limit limit;
    struct threads *threads = loop->threads;
    struct store *store = threads->store;
    uint64_t durable = flusher_collect(&threads->flusher);
    if (durable <= store->log.durable)
        return;
    struct error err;
    if (!durable_mark_store(&store->durable_mark, durable, &err) && log_limit_allows(&limit))
        log_failure(LOG_LEVEL_WARN, &err);
    CRASH_POINT("storaged.durable");
    store->log.durable = durable;
    wakeup_all(&store->log.progress);
}

static void announce_settled(struct loop *loop)
{
    struct threads *threads = loop->threads;
    uint64_t settled = store_settled_offset(threads->store);
    uint64_t before = loop->settled;
    if (settled <= before)
        return;
    loop->settled = settled;
    indexer_note_durable(&threads->indexer);
    uint64_t awaited = threads->checkpointer.awaited;
    if (awaited > before && awaited <= settled)
        worker_wake(&threads->checkpointer.worker);
    size_t target =
        MAX(REPLAY_TARGET,
            MIN(threads->checkpointer.queues_filed * REPLAY_TARGET_PER_QUEUE, REPLAY_TARGET_MAX));
    if (settled - MAX(threads->checkpointer.resume_offset, loop->checkpointer_woken_at) >= target) {
        loop->checkpointer_woken_at = settled;
        worker_wake(&threads->checkpointer.worker);
    }
}

static void order_sync_if_due(struct loop *loop)
{
    const struct store *store = loop->threads->store;
    uint64_t written = store->log.written;
    if (written == loop->ordered)
        return;
    int64_t now_ms = clock_monotonic_ms();
    if (loop->order_due_ms == 0)
        loop->order_due_ms = now_ms + store->settings->flush_interval_commit_log_ms;
    if (store->settings->flush_disk_type == FLUSH_SYNC || now_ms >= loop->order_due_ms ||
        written - loop->ordered >= MIN(WRITE_BEHIND, store->log.file_size)) {
        flusher_order(&loop->threads->flusher, written);
        loop->ordered = written;
        loop->order_due_ms = 0;
    }
}

static bool set_gauge(_Atomic uint64_t *gauge, uint64_t value)
{
    bool changes = atomic_load_explicit(gauge, memory_order_relaxed) != value;
    /* Release, pairs with brokerd's load: the log can be read up to there. */
    if (changes)
        atomic_store_explicit(gauge, value, memory_order_release);
    return changes;
}

static void set_gauges(const struct store *store, struct lane_set *lanes)
{
    set_gauge(&lanes->gauges->min, store->log.min);
    set_gauge(&lanes->gauges->written, store->log.written);
    set_gauge(&lanes->gauges->durable, store->log.durable);
    if (set_gauge(&lanes->gauges->shown, store_shown_offset(store)))
        doorbell_ring(&lanes->log_bell);
}

/* A report may lie within a record, so only offsets that were once durable become settled. */
static void settle(struct loop *loop)
{
    struct store *store = loop->threads->store;
    uint64_t durable = store->log.durable;
    uint64_t settled = store->settled;
    if (loop->settling <= store->confirmed) {
        settled = MAX(settled, loop->settling);
        loop->settling = durable;
    }
    if (durable <= store->confirmed ||
        (!settings_want_whole_set(store->settings) && durable - settled > UNSETTLED_MAX))
        settled = durable;
    if (atomic_exchange(&store->settled, settled) != settled)
        wakeup_all(&store->log.progress);
}

static void follow_set(struct loop *loop, struct lane_set *lanes)
{
    struct store *store = loop->threads->store;
    /* brokerd lowers `confirmable` for a slave that is to join, and then reads how far that must
     * come. So one of the two sees the other's store. */
    atomic_thread_fence(memory_order_seq_cst);
    uint64_t confirmable = lanes->gauges->confirmable;
    uint64_t confirmed = MIN(confirmable, store_shown_offset(store));
    if (confirmed > store->confirmed && store_role(store).kind != ROLE_FENCED)
        store->confirmed = confirmed;
    if (set_gauge(&lanes->gauges->confirmed, store->confirmed)) {
        doorbell_ring(&lanes->log_bell);
        for (size_t i = 0; i + 1 < lanes->count; i++)
            doorbell_ring(&lanes->lanes[i].brokerd_bell);
    }
    set_gauge(&lanes->gauges->is_failing, threads_are_failing(loop->threads));
    settle(loop);
}

static bool serve_lanes(struct loop *loop, struct lane_set *lanes, bool *worked, struct error *err)
{
    if (!appends_take(&loop->appends, worked, err))
        return false;
    bool has_controller = loop->threads->store->settings->enable_controller_mode;
    order_sync_if_due(loop);
    if (lanes->count > 0)
        set_gauges(loop->threads->store, lanes);
    if (lanes->count > 0 && has_controller)
        follow_set(loop, lanes);
    announce_settled(loop);
    bool has_readers = false;
    for (size_t i = 0; i < lanes->count; i++)
        if (!queries_take(&loop->queries, i, &has_readers, err))
            return false;
    *worked |= has_readers;
    loop->appends.pool.is_wanted |= has_readers && log_writer_has_run(&loop->appends.writer);
    *worked |= mailbox_deliver(&loop->threads->mailbox);
    queries_deliver(&loop->queries);
    for (size_t i = 0; i < lanes->count; i++) {
        bool has_news = appends_settle_lane(&loop->appends, i);
        if (ring_publish(&lanes->lanes[i].replies) || has_news)
            doorbell_ring(&lanes->lanes[i].brokerd_bell);
    }
    commits_tend(loop->threads->state);
    /* Without brokerd no slave would get what is delivered. */
    uint64_t taken = appends_settle_scheduler(&loop->appends);
    loop->schedule_due_ms = has_controller && lanes->count == 0
                                ? NEVER_DUE
                                : scheduler_run(&loop->threads->scheduler, taken);
    return true;
}

/* True if there may be more to do at once. */
static bool turn(struct loop *loop)
{
    static struct lane_set no_lanes;
    struct error err;
    bool worked = false;
    pulse_beat();
    take_flush_results(loop);
    if (!serve_lanes(loop, loop->lanes_are_damaged ? &no_lanes : &loop->lanes, &worked, &err)) {
        log_failure(LOG_LEVEL_ERROR, &err);
        loop->lanes_are_damaged = true;
        pulse_rest(); /* It waits for the committer, however slow the disk. */
        appends_forget_lanes(&loop->appends);
        link_shut_down(loop->link);
    }
    return worked;
}

/* -1 stands for no limit. */
static int shorter(int a_ms, int b_ms)
{
    return a_ms < 0 || b_ms < 0 ? MAX(a_ms, b_ms) : MIN(a_ms, b_ms);
}

static int time_until(int64_t due_ms)
{
    return due_ms == NEVER_DUE ? -1 : (int)MAX(0, MIN(due_ms - clock_monotonic_ms(), INT32_MAX));
}

static int sleep_limit_ms(const struct loop *loop)
{
    int64_t due_ms =
        MIN(loop->order_due_ms ? loop->order_due_ms : NEVER_DUE, loop->schedule_due_ms);
    return shorter(time_until(due_ms), shorter(queries_patience_ms(&loop->queries),
                                               appends_patience_ms(&loop->appends)));
}

static bool poll_events(void *loop)
{
    return poller_wait(((struct loop *)loop)->threads->poller, 0) != 0;
}

static void await_events(struct loop *loop)
{
    const struct store *store = loop->threads->store;
    if (store_shown_offset(store) == store->log.written)
        loop->appends.unshown_count = 0;
    pulse_rest();
    if (!spinner_begin(&loop->spinner, loop->appends.unshown_count, poll_events, loop))
        poller_wait(loop->threads->poller, sleep_limit_ms(loop));
    spinner_end(&loop->spinner, clock_monotonic_ns());
}

static void *run(void *argument)
{
    struct loop *loop = argument;
    struct doorbell *bell = loop->lanes.count > 0 ? &loop->lanes.storaged_bell : NULL;
    pulse_open("append");
    while (!loop->stopping) {
        if (turn(loop))
            continue;
        if (bell)
            doorbell_arm(bell);
        if (!turn(loop))
            await_events(loop);
        if (bell)
            doorbell_disarm(bell);
    }
    pulse_close();
    return NULL;
}

static void resume(struct loop *loop)
{
    loop->stopping = false;
    loop->thread = thread_start("append", run, loop);
}

static void pause_loop(struct loop *loop)
{
    loop->stopping = true;
    mailbox_wake(&loop->threads->mailbox);
    thread_join(loop->thread);
}

void loop_start(struct loop *loop, struct threads *threads)
{
    *loop = (struct loop){.threads = threads,
                          .spinner = spinner_new(resources_cores()),
                          .ordered = threads->store->log.written,
                          .settled = store_settled_offset(threads->store)};
    appends_init(&loop->appends, threads, &loop->watches);
    loop->queries = (struct queries){.pops = pops_hooks(threads->state, &loop->watches),
                                     .store = threads->store,
                                     .readers = &threads->readers,
                                     .indexer = &threads->indexer,
                                     .watches = &loop->watches,
                                     .lanes = &loop->lanes};
    resume(loop);
}

void loop_stop(struct loop *loop)
{
    pause_loop(loop);
    appends_close(&loop->appends);
    queries_close(&loop->queries);
}

bool loop_attach(struct loop *loop, struct link *link, const struct parcel *request,
                 struct error *err)
{
    struct lane_set *lanes = &loop->lanes;
    pause_loop(loop);
    bool ok = lane_set_attach(lanes, request->control->attach_lanes->lane_count, request->fds,
                              request->fd_count, err) &&
              appends_reconcile(&loop->appends, lanes, err) &&
              poller_watch_edges(loop->threads->poller, lanes->storaged_bell.event_fd,
                                 THREADS_SOURCE_LANES, err);
    if (!ok) {
        appends_forget_lanes(&loop->appends);
        lane_set_close(lanes);
        lanes->count = 0;
    } else {
        struct store *store = loop->threads->store;
        uint64_t confirmed = lanes->gauges->confirmed;
        loop->shown_before = lanes->gauges->shown;
        store->confirmed = MAX(store->confirmed, MIN(confirmed, store->log.written));
    }
    loop->link = link;
    return ok;
}

void loop_go_on(struct loop *loop)
{
    struct lane_set *lanes = &loop->lanes;
    if (lanes->count > 0) {
        set_gauges(loop->threads->store, lanes);
        set_gauge(&lanes->gauges->confirmed, loop->threads->store->confirmed);
        doorbell_force(&lanes->log_bell);
    }
    for (size_t i = 0; i < lanes->count; i++)
        doorbell_force(&lanes->lanes[i].brokerd_bell);
    resume(loop);
}

void loop_detach(struct loop *loop)
{
    if (loop->lanes.count == 0)
        return;
    pause_loop(loop);
    queries_end_session(&loop->queries);
    appends_forget_lanes(&loop->appends);
    poller_forget(loop->threads->poller, loop->lanes.storaged_bell.event_fd);
    lane_set_close(&loop->lanes);
    loop->lanes.count = 0;
    loop->lanes_are_damaged = false;
    loop->link = NULL;
    resume(loop);
}
