#include "storaged/append/appends.h"

#include "common/clock/clock.h"
#include "common/record/name.h"
#include "common/service/crash_point.h"

enum {
    /* Bounds what a restart must replay and write again when the disk is slower than the sends. */
    UNSYNCED_MAX = 512 * MIB,
    SCHEDULED_PER_RUN = 256 * KIB, /* Sends and pulls wait for each run. */
    WRITE_RETRY_MS = 100,
    STALL_POLL_MS = 2,
};

static bool is_well_formed(const struct append *append)
{
    switch (append->condition.kind) {
    case APPEND_SEND:
    case APPEND_COPY:
        return append->size > RECORD_FIXED_SIZE;
    case APPEND_CONDITIONAL:
        return append->size > RECORD_FIXED_SIZE && append->condition.machine < MACHINE_COUNT;
    case APPEND_BLANK:
        return append->size == RECORD_BLANK_SIZE;
    }
    return false;
}

static enum ring_state peek(struct ring *ring, uint64_t position, struct append *out)
{
    struct ring_entry entry;
    enum ring_state state = ring_peek(ring, position, &entry);
    if (state != RING_ENTRY)
        return state;
    if (entry.size < sizeof *out->header)
        return RING_DAMAGED;
    struct append_header *header = (struct append_header *)entry.data;
    *out = (struct append){header,
                           {header->kind, header->machine, header->subject, header->epoch},
                           entry.data + sizeof *header,
                           entry.size - sizeof *header,
                           entry.next};
    return is_well_formed(out) ? RING_ENTRY : RING_DAMAGED;
}

/* Pairs with brokerd's load of the state, and with its withdrawal. */
static enum append_state state_of(const struct append *append)
{
    return atomic_load_explicit(&append->header->state, memory_order_acquire);
}

static bool leave_waiting(const struct append *append, enum append_state state)
{
    uint32_t waiting = APPEND_WAITING;
    return atomic_compare_exchange_strong(&append->header->state, &waiting, state);
}

static bool has_place(enum append_state state)
{
    return state == APPEND_STAMPED || state == APPEND_APPENDED;
}

static bool report_damage(struct error *err)
{
    return error_set(err, ERROR_MALFORMED, "an append ring is damaged");
}

void appends_init(struct appends *appends, struct threads *threads, struct watches *watches)
{
    *appends = (struct appends){
        .threads = threads,
        .placing = {.store = threads->store, .state = threads->state, .watches = watches},
        .sources = {{.ring = &threads->scheduler.loop_end}},
        .source_count = 1};
    log_writer_init(&appends->writer, &threads->store->log);
    transient_pool_open(&appends->pool, threads, &appends->writer, &appends->placing);
}

void appends_close(struct appends *appends)
{
    appends_forget_lanes(appends);
    transient_pool_close(&appends->pool);
    log_writer_close(&appends->writer);
    VECTOR_FREE(&appends->placing.records);
    buffer_free(&appends->refusal);
}

static bool is_stored(struct appends *appends, const struct append *append, struct log_handle *file,
                      bool *out, struct error *err)
{
    struct commit_log *log = appends->writer.log;
    uint64_t offset = append->header->stamp.commitlog_offset;
    *out = offset >= log->written && offset < appends->writer.end; /* In a run that is kept. */
    if (offset < log->min || offset >= log->written || append->size > log->written - offset)
        return true;
    AUTO_FREE uint8_t *stored = memory_resize(NULL, append->size, 1);
    if (!commit_log_read(log, file, offset, stored, append->size, err))
        return false;
    *out = memcmp(stored, append->records, append->size) == 0;
    return true;
}

bool appends_reconcile(struct appends *appends, struct lane_set *lanes, struct error *err)
{
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    for (size_t i = 0; i < lanes->count; i++) {
        struct ring *ring = &lanes->lanes[i].appends;
        appends->sources[1 + i] = (struct append_source){ring, ring_head(ring), ring_head(ring), 0};
        struct append append = {.next = ring_head(ring)};
        enum ring_state state;
        while ((state = peek(ring, append.next, &append)) == RING_ENTRY) {
            bool stored = true;
            if (has_place(state_of(&append)) && !is_stored(appends, &append, &file, &stored, err))
                return false;
            if (!stored && appends->pool.is_used)
                VECTOR_PUSH(&appends->pool.redo, append);
            else if (!stored)
                atomic_store(&append.header->state, APPEND_WAITING);
            CRASH_POINT("storaged.reconciling");
        }
        if (state == RING_DAMAGED)
            return report_damage(err);
    }
    transient_pool_order_redo(&appends->pool);
    appends->has_met_lanes = true;
    appends->source_count = 1 + lanes->count;
    return true;
}

static void refuse(struct ring *ring, const struct append *append, const char *reason)
{
    ring_set_note(ring, reason);
    leave_waiting(append, APPEND_REFUSED);
}

static void mark_duplicate(const struct append *append, struct stamp stamp,
                           struct original original)
{
    append->header->stamp = stamp;
    append->header->original = original;
    leave_waiting(append, APPEND_DUPLICATE);
}

enum step {
    STEP_TAKEN,
    STEP_NOT_NOW,
    STEP_DAMAGED
};

static enum step add_to_run(struct appends *appends, struct ring *ring, const struct append *append,
                            int64_t now_ms)
{
    struct stamp stamp = {.commitlog_offset = appends->writer.end, .store_time_ms = now_ms};
    enum placing_result result = placing_prepare(&appends->placing, append, &stamp);
    if (result == PLACING_DOOMED)
        refuse(ring, append, "its topic is being deleted");
    else if (result == PLACING_DELETED)
        leave_waiting(append, APPEND_DELETED);
    else if (result == PLACING_SUPERSEDED || result == PLACING_OBSTRUCTED)
        leave_waiting(append, result == PLACING_SUPERSEDED ? APPEND_SUPERSEDED : APPEND_OBSTRUCTED);
    else if (result == PLACING_DUPLICATE)
        mark_duplicate(append, stamp, appends->placing.original);
    appends->is_stalled |= result == PLACING_LATER;
    if (result == PLACING_LATER)
        return STEP_NOT_NOW;
    if (result != PLACING_READY)
        return result == PLACING_DAMAGED ? STEP_DAMAGED : STEP_TAKEN;

    append->header->stamp = stamp;
    if (!leave_waiting(append, APPEND_STAMPED))
        return STEP_TAKEN;
    CRASH_POINT("storaged.stamped");
    if (append->condition.kind == APPEND_BLANK)
        log_writer_add_blank(&appends->writer);
    else
        log_writer_add(&appends->writer, slice_of(append->records, append->size),
                       appends->placing.records.count > 1);
    placing_commit(&appends->placing, append);
    appends->unshown_count++;
    appends->pool.is_wanted |= appends->placing.changes_state;
    return STEP_TAKEN;
}

enum admission {
    ADMIT,
    ADMIT_LATER,
    REFUSE
};

/* Deliveries, decisions, retries and deletions are how what holds the disk's space lets go of it,
 * so they may use the room above the watermark. A slave has them among its copies. */
static bool passes_watermark(const struct retention *retention, const struct append *append)
{
    struct record first;
    if (append->condition.kind == APPEND_COPY || append->condition.kind == APPEND_BLANK)
        return retention->holder_waits;
    return append->condition.kind != APPEND_SEND ||
           (record_parse(slice_of(append->records, append->size), &first) == RECORD_SOUND &&
            first.reconsume_times > 0);
}

static enum admission admit(struct appends *appends, const struct append *append, uint64_t end)
{
    struct threads *threads = appends->threads;
    bool passes =
        threads->retention.full_disk.present && passes_watermark(&threads->retention, append);
    appends->refusal.size = 0;
    bool tails_are_full = threads_tails_are_full(threads);
    if (threads_describe_refusal(threads, end, passes, &appends->refusal) ||
        (tails_are_full && fault_describe(&threads->checkpointer.fault, &appends->refusal)))
        return REFUSE;
    if (end > threads->preparer.ready)
        preparer_want(&threads->preparer, end);
    else if (tails_are_full)
        worker_wake(&threads->checkpointer.worker);
    else if (appends->writer.end - threads->store->log.durable < UNSYNCED_MAX)
        return ADMIT;
    appends->is_stalled = true;
    return ADMIT_LATER;
}

static enum step take_one(struct appends *appends, struct ring *ring, const struct append *append,
                          int64_t now_ms)
{
    struct log_writer *writer = &appends->writer;
    if (state_of(append) != APPEND_WAITING)
        return STEP_TAKEN;
    if (append->size + RECORD_BLANK_SIZE > writer->log->file_size) {
        leave_waiting(append, APPEND_TOO_LARGE);
        return STEP_TAKEN;
    }
    bool is_copied =
        append->condition.kind == APPEND_COPY || append->condition.kind == APPEND_BLANK;
    if (!role_equals(
            store_role(appends->threads->store),
            (struct role){append->condition.epoch, is_copied ? ROLE_SLAVE : ROLE_MASTER})) {
        leave_waiting(append, APPEND_FENCED);
        return STEP_TAKEN;
    }
    /* A copy goes where the master put it, or nowhere. */
    uint64_t place = append->condition.kind == APPEND_BLANK
                         ? writer->end
                         : log_writer_place(writer, append->size);
    if (is_copied && place != writer->end) {
        leave_waiting(append, APPEND_SUPERSEDED);
        return STEP_TAKEN;
    }
    uint64_t end = place + append->size + RECORD_BLANK_SIZE;
    enum admission admission = admit(appends, append, end);
    if (admission == REFUSE) {
        refuse(ring, append, buffer_text(&appends->refusal));
        return STEP_TAKEN;
    }
    if (admission == ADMIT_LATER || !log_writer_has_room(writer))
        return STEP_NOT_NOW;
    if (place != writer->end ||
        preparer_ends_file_before(&appends->threads->preparer, place, end)) {
        log_writer_add_blank(writer);
        return STEP_NOT_NOW;
    }
    return add_to_run(appends, ring, append, now_ms);
}

void appends_forget_lanes(struct appends *appends)
{
    appends->source_count = 1;
    transient_pool_drain(&appends->pool);
}

static bool take_from(struct appends *appends, struct append_source *source, int64_t now_ms,
                      bool *worked)
{
    struct append append;
    enum ring_state state;
    enum step step = STEP_TAKEN;
    uint64_t until = source == appends->sources ? source->taken + SCHEDULED_PER_RUN : UINT64_MAX;
    while ((state = peek(source->ring, source->taken, &append)) == RING_ENTRY &&
           source->taken < until &&
           (step = take_one(appends, source->ring, &append, now_ms)) == STEP_TAKEN) {
        ring_look_ahead(source->ring, source->taken, append.next);
        source->taken = append.next;
        *worked = true;
    }
    return state != RING_DAMAGED && step != STEP_DAMAGED;
}

static bool gather_run(struct appends *appends, bool *worked)
{
    struct transient_pool *pool = &appends->pool;
    int64_t now_ms = log_clock_stamp(&appends->threads->store->clock, appends->writer.end);
    appends->is_stalled = false;
    WITH_LOCK(&appends->threads->store->queues.mutex);
    if (!appends->has_met_lanes || (pool->is_used && !transient_pool_catch_up(pool, worked))) {
        appends->is_stalled = pool->redo.count > 0;
        return true;
    }
    appends->first_source++;
    for (size_t i = 0; i < appends->source_count; i++) {
        size_t source = (appends->first_source + i) % appends->source_count;
        uint64_t end_before = appends->writer.end;
        if (!take_from(appends, &appends->sources[source], now_ms, worked))
            return false;
        appends->threads->scheduler.has_seen_sends |=
            source > 0 && appends->writer.end != end_before;
        if (pool->is_used && source == 0 && appends->writer.end != end_before) {
            pool->scheduler_end = appends->writer.end;
            pool->is_wanted = true;
            break;
        }
    }
    return true;
}

int appends_patience_ms(const struct appends *appends)
{
    return appends->is_stalled ? STALL_POLL_MS : transient_pool_patience_ms(&appends->pool);
}

static void write_run(struct appends *appends, bool *worked)
{
    struct threads *threads = appends->threads;
    struct error err;
    if (threads->write_fault.present && clock_monotonic_ms() < appends->retry_due_ms)
        return;
    if (!log_writer_write(&appends->writer, &err)) {
        fault_set(&threads->write_fault, &err);
        appends->retry_due_ms = clock_monotonic_ms() + WRITE_RETRY_MS;
        return;
    }
    CRASH_POINT("storaged.written");
    fault_clear(&threads->write_fault, "writing the log");
    preparer_want(&threads->preparer, appends->writer.end);
    wakeup_all(&threads->store->log.progress);
    *worked = true;
}

bool appends_take(struct appends *appends, bool *worked, struct error *err)
{
    bool rings_are_sound = gather_run(appends, worked);
    if (log_writer_has_run(&appends->writer) && appends->pool.is_used) {
        *worked |= transient_pool_commit(
            &appends->pool, appends->is_stalled || appends->placing.watches->grown.count > 0);
    } else if (log_writer_has_run(&appends->writer)) {
        write_run(appends, worked);
        appends->is_stalled |= log_writer_has_run(&appends->writer);
    }
    return rings_are_sound || report_damage(err);
}

static bool is_placed_from(const struct append *append, uint64_t offset)
{
    return has_place(state_of(append)) && append->header->stamp.commitlog_offset >= offset;
}

static bool settle(const struct store *store, struct append_source *source)
{
    struct ring *ring = source->ring;
    uint64_t marked_before = source->marked;
    uint64_t written = store->log.written;
    struct append append;
    for (; source->marked < source->taken && peek(ring, source->marked, &append) == RING_ENTRY &&
           !is_placed_from(&append, written);
         source->marked = append.next)
        if (state_of(&append) == APPEND_STAMPED)
            atomic_store_explicit(&append.header->state, APPEND_APPENDED, memory_order_release);

    uint64_t head_before = ring_head(ring);
    uint64_t head = store->settings->flush_disk_type == FLUSH_SYNC ? head_before : source->marked;
    uint64_t durable = store->log.durable;
    while (head < source->marked && peek(ring, head, &append) == RING_ENTRY &&
           !is_placed_from(&append, durable))
        head = append.next;
    if (head != head_before) {
        CRASH_POINT("storaged.settling");
        ring_consume(ring, head);
    }
    return head != head_before || source->marked != marked_before;
}

bool appends_settle_lane(struct appends *appends, size_t lane)
{
    struct append_source *source = &appends->sources[1 + lane];
    bool has_stamps = appends->pool.is_used && source->announced != source->taken;
    source->announced = source->taken;
    return settle(appends->threads->store, source) || has_stamps;
}

uint64_t appends_settle_scheduler(struct appends *appends)
{
    struct scheduler *scheduler = &appends->threads->scheduler;
    struct append_source *source = &appends->sources[0];
    settle(appends->threads->store, source);
    if (!scheduler->is_away && ring_rewind(&scheduler->ring))
        source->taken = source->marked = ring_head(source->ring);
    return source->taken;
}
