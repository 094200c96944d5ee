#include "storaged/serve/appends.h"

#include "common/clock/clock.h"
#include "common/record/name.h"
#include "common/service/crash_point.h"

enum {
    /* Bounds what a restart must replay and write again when the disk is slower than the sends. */
    UNSYNCED_MAX = 512 * MIB,
    WRITE_RETRY_MS = 100,
};

struct append {
    struct append_header *header;
    uint8_t *records;
    size_t size;
    uint64_t next;
};

static enum ring_state peek(struct ring *ring, uint64_t position, struct append *out)
{
    struct ring_entry entry;
    enum ring_state state = ring_peek(ring, position, &entry);
    if (state != RING_ENTRY)
        return state;
    if (entry.size <= sizeof *out->header + RECORD_FIXED_SIZE)
        return RING_DAMAGED;
    *out = (struct append){(struct append_header *)entry.data, entry.data + sizeof *out->header,
                           entry.size - sizeof *out->header, entry.next};
    return RING_ENTRY;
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

void appends_init(struct appends *appends, struct crew *crew, struct watches *watches)
{
    *appends = (struct appends){.crew = crew, .watches = watches};
    log_writer_init(&appends->writer, &crew->store->log);
}

void appends_close(struct appends *appends)
{
    log_writer_close(&appends->writer);
    VECTOR_FREE(&appends->entries);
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
        appends->cursors[i] = (struct append_cursors){ring_head(ring), ring_head(ring)};
        struct append append = {.next = ring_head(ring)};
        enum ring_state state;
        while ((state = peek(ring, append.next, &append)) == RING_ENTRY) {
            bool stored = true;
            if (has_place(state_of(&append)) && !is_stored(appends, &append, &file, &stored, err))
                return false;
            if (!stored)
                atomic_store(&append.header->state, APPEND_WAITING);
            CRASH_POINT("storaged.reconciling");
        }
        if (state == RING_DAMAGED)
            return report_damage(err);
    }
    return true;
}

/* Stamps the records in the ring, and leaves their queue entries in the scratch list. NULL if they
 * are not what brokerd builds. */
static struct queue *stamp_records(struct appends *appends, const struct append *append,
                                   struct stamp *stamp)
{
    struct store *store = appends->crew->store;
    struct queue *queue = NULL;
    struct record record;
    appends->entries.count = 0;
    for (size_t at = 0; at < append->size; at += record.size) {
        if (record_parse(slice_of(append->records + at, append->size - at), &record) !=
                RECORD_SOUND ||
            !record_is_queued(&record))
            return NULL;
        if (!queue) {
            queue = queue_find(&store->queues, record.topic, record.queue_id);
            if (!queue && !topic_name_is_valid(record.topic))
                return NULL;
            queue = queue ? queue : queue_obtain(&store->queues, record.topic, record.queue_id);
            stamp->queue_offset = queue_length(queue);
        }
        record.stamp =
            (struct stamp){stamp->commitlog_offset + at,
                           stamp->queue_offset + appends->entries.count, stamp->store_time_ms};
        record_restamp(writer_over(append->records + at, record.size), &record, record.stamp);
        VECTOR_PUSH(&appends->entries, queue_entry_of(&record, store->settings));
    }
    return queue;
}

static bool add_to_run(struct appends *appends, const struct append *append, int64_t now_ms)
{
    struct stamp stamp = {.commitlog_offset = appends->writer.end, .store_time_ms = now_ms};
    struct queue *queue = stamp_records(appends, append, &stamp);
    if (!queue)
        return false;
    append->header->stamp = stamp;
    if (!leave_waiting(append, APPEND_STAMPED))
        return true;
    CRASH_POINT("storaged.stamped");
    log_writer_add(&appends->writer, slice_of(append->records, append->size),
                   appends->entries.count > 1);
    VECTOR_EACH(entry, &appends->entries)
        queue_push(&appends->crew->store->queues, queue, *entry);
    watches_note_growth(appends->watches, queue);
    return true;
}

enum admission {
    ADMIT,
    ADMIT_LATER,
    REFUSE
};

static enum admission admit(struct appends *appends, uint64_t end)
{
    struct crew *crew = appends->crew;
    appends->refusal.size = 0;
    bool tails_are_full = crew_tails_are_full(crew);
    if (crew_describe_refusal(crew, end, &appends->refusal) ||
        (tails_are_full && trouble_describe(&crew->keeper.trouble, &appends->refusal)))
        return REFUSE;
    if (end > crew->preparer.ready)
        preparer_want(&crew->preparer, end);
    else if (tails_are_full)
        worker_wake(&crew->keeper.worker);
    else if (appends->writer.end - crew->store->log.durable < UNSYNCED_MAX)
        return ADMIT;
    appends->is_stalled = true;
    return ADMIT_LATER;
}

enum step {
    STEP_TAKEN,
    STEP_NOT_NOW,
    STEP_DAMAGED
};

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
    uint64_t place = log_writer_place(writer, append->size);
    enum admission admission = admit(appends, place + append->size + RECORD_BLANK_SIZE);
    if (admission == REFUSE) {
        ring_set_note(ring, buffer_text(&appends->refusal));
        leave_waiting(append, APPEND_REFUSED);
        return STEP_TAKEN;
    }
    if (admission == ADMIT_LATER || !log_writer_has_room(writer))
        return STEP_NOT_NOW;
    if (place != writer->end) {
        log_writer_add_blank(writer);
        return STEP_NOT_NOW;
    }
    return add_to_run(appends, append, now_ms) ? STEP_TAKEN : STEP_DAMAGED;
}

static bool gather_run(struct appends *appends, struct lane_set *lanes, bool *worked)
{
    int64_t now_ms = clock_wall_ms();
    appends->is_stalled = false;
    appends->first_lane++;
    WITH_LOCK(&appends->crew->store->queues.mutex);
    for (size_t i = 0; i < lanes->count; i++) {
        size_t lane = (appends->first_lane + i) % lanes->count;
        struct ring *ring = &lanes->lanes[lane].appends;
        uint64_t *taken = &appends->cursors[lane].taken;
        struct append append;
        enum ring_state state;
        enum step step = STEP_TAKEN;
        while ((state = peek(ring, *taken, &append)) == RING_ENTRY &&
               (step = take_one(appends, ring, &append, now_ms)) == STEP_TAKEN) {
            *taken = append.next;
            *worked = true;
        }
        if (state == RING_DAMAGED || step == STEP_DAMAGED)
            return false;
    }
    return true;
}

static void write_run(struct appends *appends, bool *worked)
{
    struct crew *crew = appends->crew;
    struct error err;
    if (crew->write_trouble.present && clock_monotonic_ms() < appends->retry_due_ms)
        return;
    if (!log_writer_write(&appends->writer, &err)) {
        trouble_set(&crew->write_trouble, &err);
        appends->retry_due_ms = clock_monotonic_ms() + WRITE_RETRY_MS;
        return;
    }
    CRASH_POINT("storaged.written");
    trouble_clear(&crew->write_trouble, "writing the log");
    preparer_want(&crew->preparer, appends->writer.end);
    *worked = true;
}

bool appends_take(struct appends *appends, struct lane_set *lanes, bool *worked, struct error *err)
{
    bool rings_are_sound = gather_run(appends, lanes, worked);
    if (log_writer_has_run(&appends->writer))
        write_run(appends, worked);
    appends->is_stalled |= log_writer_has_run(&appends->writer);
    return rings_are_sound || report_damage(err);
}

static bool is_placed_from(const struct append *append, uint64_t offset)
{
    return has_place(state_of(append)) && append->header->stamp.commitlog_offset >= offset;
}

bool appends_settle(struct appends *appends, struct lane_set *lanes, size_t lane)
{
    const struct store *store = appends->crew->store;
    struct ring *ring = &lanes->lanes[lane].appends;
    struct append_cursors *cursors = &appends->cursors[lane];
    uint64_t marked_before = cursors->marked;
    uint64_t written = store->log.written;
    struct append append;
    for (; cursors->marked < cursors->taken && peek(ring, cursors->marked, &append) == RING_ENTRY &&
           !is_placed_from(&append, written);
         cursors->marked = append.next)
        if (state_of(&append) == APPEND_STAMPED)
            atomic_store_explicit(&append.header->state, APPEND_APPENDED, memory_order_release);

    uint64_t head_before = ring_head(ring);
    uint64_t head = store->settings->flush_disk_type == FLUSH_SYNC ? head_before : cursors->marked;
    uint64_t durable = store->log.durable;
    while (head < cursors->marked && peek(ring, head, &append) == RING_ENTRY &&
           !is_placed_from(&append, durable))
        head = append.next;
    if (head != head_before) {
        CRASH_POINT("storaged.settling");
        ring_consume(ring, head);
    }
    return head != head_before || cursors->marked != marked_before;
}
