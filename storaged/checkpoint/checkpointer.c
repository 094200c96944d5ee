#include "storaged/checkpoint/checkpointer.h"

#include "common/clock/clock.h"
#include "common/service/crash_point.h"
#include "storaged/store/recovery/publish.h"

enum {
    /* A round over many queues is costly, so the pause after it grows with it. */
    PAUSE_PER_WORK = 3,
    STRETCHED_PAUSE_MAX_MS = 2000,
    SYNC_WAIT_MAX_MS = 5000,
};

struct filing {
    struct queue *queue;
    uint64_t first;
    uint64_t length;
};

struct checkpoint_round {
    struct checkpointer *checkpointer;
    uint64_t offset;
    uint64_t last_record;
    VECTOR(struct filing) filings;
    struct names unsynced;
};

static void round_free(struct checkpoint_round *round)
{
    VECTOR_FREE(&round->filings);
    names_free(&round->unsynced);
}

/* Entries stay for one round after they are filed, for consumers that are a little behind. */
static void list_filings(struct checkpoint_round *round)
{
    struct queue_table *queues = &round->checkpointer->store->queues;
    WITH_LOCK(&queues->mutex);
    size_t kept = 0;
    VECTOR_EACH(each, &queues->busy) {
        struct queue *queue = *each;
        queue_shorten_tail(queues, queue, queue->filed);
        queue->is_busy = queue->tail.count > 0;
        if (queue->is_busy)
            queues->busy.items[kept++] = queue;
        uint64_t length = queue_length_at(queue, round->offset);
        if (length > queue->filed)
            VECTOR_PUSH(&round->filings, (struct filing){queue, queue->first, length});
    }
    queues->busy.count = kept;
}

static void copy_tail(struct queue_table *queues, const struct queue *queue, uint64_t from,
                      size_t count, struct queue_entry *out)
{
    WITH_LOCK(&queues->mutex);
    memcpy(out, queue->tail.items + (from - queue->tail_start), count * sizeof *out);
}

static bool write_entries(struct checkpoint_round *round, struct filing filing, struct error *err)
{
    struct store *store = round->checkpointer->store;
    if (!queue_check(&store->queues, filing.queue, &store->log, err))
        return false;
    if (queue_state_of(&store->queues, filing.queue) == QUEUE_HOLED)
        worker_wake(&round->checkpointer->rebuilder->worker);

    AUTO_QUEUE_FILES struct queue_files files = queue_files_of(&store->queues, filing.queue);
    uint64_t from = filing.queue->filed; /* No other thread changes it. */
    size_t room = MIN(filing.length - from, (size_t)QUEUE_READ_CHUNK * 4);
    AUTO_FREE struct queue_entry *entries = memory_resize(NULL, room, sizeof *entries);
    /* A predecessor may have made the folders and died before it synced them. */
    bool is_new = from == 0 || (from == filing.first && store->copied_until > 0);
    if (is_new) {
        names_add(&round->unsynced, path_parent(files.folder));
        names_add(&round->unsynced, text_copy(store->queues.folder));
        names_add(&round->unsynced, text_copy(store->root));
    }
    if (is_new ||
        (from - 1) / files.entries_per_file != (filing.length - 1) / files.entries_per_file)
        names_add(&round->unsynced, text_copy(files.folder));

    /* A slave's queue can begin anywhere. */
    if (is_new && from > 0 && !queue_files_trim_front(&files, from, &round->unsynced, err))
        return false;
    for (size_t count = 0; from < filing.length; from += count) {
        count = MIN(filing.length - from, room);
        copy_tail(&store->queues, filing.queue, from, count, entries);
        if (!queue_files_write(&files, from, count, entries, QUEUE_WRITE_ALL, &round->unsynced,
                               err))
            return error_add_disk_usage(err, store->root);
        if (round->last_record == UINT64_MAX || entries[count - 1].log_offset > round->last_record)
            round->last_record = entries[count - 1].log_offset;
    }
    return true;
}

static void mark_filed(struct checkpoint_round *round)
{
    struct queue_table *queues = &round->checkpointer->store->queues;
    WITH_LOCK(&queues->mutex);
    VECTOR_EACH(filing, &round->filings) {
        filing->queue->filed = filing->length;
        queue_note_change(queues, filing->queue);
    }
}

static bool file_queues(struct checkpoint_round *round, struct error *err)
{
    struct checkpointer *checkpointer = round->checkpointer;
    if (round->filings.count == 0)
        return true;
    names_add(&round->unsynced, text_copy(checkpointer->store->durable_mark.path));
    if (!flusher_sync(checkpointer->flusher, &round->unsynced, err))
        return false;
    VECTOR_EACH(filing, &round->filings)
        if (!write_entries(round, *filing, err))
            return false;
    CRASH_POINT("storaged.filing");
    if (!flusher_sync(checkpointer->flusher, &round->unsynced, err))
        return false;
    mark_filed(round);
    return true;
}

enum round_kind {
    ROUND_IF_NEEDED,
    ROUND_FORCED,
    ROUND_LAST
};

/* Its offset is settled. The caller holds the round mutex. */
static bool run_round(struct checkpointer *checkpointer, uint64_t offset, enum round_kind kind,
                      struct error *err)
{
    struct store *store = checkpointer->store;
    WITH_QUEUES_PINNED(&store->queues);
    __attribute__((cleanup(round_free))) struct checkpoint_round round = {
        .checkpointer = checkpointer, .offset = offset, .last_record = UINT64_MAX};
    struct index_progress index = index_builder_progress(&checkpointer->indexer->builder);
    checkpointer->awaited = 0;
    /* Before anything can fail: on a full disk, retention waits for this to make room. */
    state_settle(checkpointer->state);
    list_filings(&round);
    checkpointer->queues_filed = round.filings.count;
    if (!file_queues(&round, err) || !state_save(checkpointer->state, offset, err))
        return false;
    if (kind == ROUND_IF_NEEDED && offset == store->resume.offset &&
        index.position.offset == store->resume.index.offset)
        return true;
    if (!publish_resume_point(store, offset, index.position, err))
        return false;
    checkpointer->resume_offset = offset;
    CRASH_POINT("storaged.published");
    return publish_checkpoint(store, round.last_record, index.full_until_ms, kind == ROUND_LAST,
                              err);
}

/* A capture that is ahead of the settled log is left for the next call. */
static bool run_round_if_settled(struct checkpointer *checkpointer, struct error *err)
{
    WITH_LOCK(&checkpointer->round_mutex);
    if (checkpointer->awaited == 0)
        checkpointer->awaited = state_capture(checkpointer->state);
    uint64_t offset = checkpointer->awaited;
    if (offset <= store_settled_offset(checkpointer->store))
        return run_round(checkpointer, offset, ROUND_IF_NEEDED, err);
    return error_set(err, ERROR_CLOSED, "the log is not durable yet");
}

static bool has_log_settled(struct checkpointer *checkpointer, uint64_t offset)
{
    const struct commit_log *log = &checkpointer->store->log;
    if (log->durable < offset)
        flusher_order(checkpointer->flusher, log->written);
    return store_settled_offset(checkpointer->store) >= offset;
}

static bool await_settled(struct checkpointer *checkpointer, uint64_t offset, struct error *err)
{
    struct commit_log *log = &checkpointer->store->log;
    WAIT_UNTIL(&log->progress, SYNC_WAIT_MAX_MS,
               has_log_settled(checkpointer, offset) || worker_is_stopping(&checkpointer->worker));
    return store_settled_offset(checkpointer->store) >= offset ||
           error_set(err, ERROR_TIMEOUT, "the log is not being %s; see `gantry status`",
                     log->durable < offset ? "synced" : "confirmed by the sync-state set");
}

static bool force_round(struct checkpointer *checkpointer, enum round_kind kind, struct error *err)
{
    WITH_LOCK(&checkpointer->round_mutex);
    uint64_t offset = state_capture(checkpointer->state);
    checkpointer->awaited = offset;
    return await_settled(checkpointer, offset, err) && run_round(checkpointer, offset, kind, err);
}

static void note_result(struct fault *fault, const char *activity, bool ok, const struct error *err)
{
    if (ok)
        fault_clear(fault, activity);
    else if (err->code != ERROR_CLOSED) /* That is flushd being replaced, or awaited. */
        fault_set(fault, err);
}

static void *run(void *argument)
{
    struct checkpointer *checkpointer = argument;
    const struct settings *settings = checkpointer->store->settings;
    int64_t pause_ms = settings->flush_interval_consume_queue_ms;
    int64_t save_due_ms = clock_monotonic_ms() + settings->flush_consumer_offset_interval_ms;
    while (worker_nap(&checkpointer->worker,
                      MAX(0, MIN(pause_ms, save_due_ms - clock_monotonic_ms())))) {
        struct error err;
        int64_t begun_ms = clock_monotonic_ms();
        if (begun_ms >= save_due_ms) {
            note_result(&checkpointer->offsets_fault, "saving consumer offsets",
                        offsets_save_at_pace(&checkpointer->store->offsets, &err), &err);
            save_due_ms = begun_ms + settings->flush_consumer_offset_interval_ms;
        }
        note_result(&checkpointer->fault, "writing the queues",
                    run_round_if_settled(checkpointer, &err), &err);
        pause_ms =
            MAX(settings->flush_interval_consume_queue_ms,
                MIN((clock_monotonic_ms() - begun_ms) * PAUSE_PER_WORK, STRETCHED_PAUSE_MAX_MS));
    }
    return NULL;
}

void checkpointer_start(struct checkpointer *checkpointer)
{
    checkpointer->resume_offset = checkpointer->store->resume.offset;
    worker_start(&checkpointer->worker, "checkpointer", run, checkpointer);
}

void checkpointer_stop(struct checkpointer *checkpointer)
{
    worker_stop(&checkpointer->worker);
}

bool checkpointer_finish(struct checkpointer *checkpointer, struct error *err)
{
    return force_round(checkpointer, ROUND_LAST, err);
}

bool checkpointer_catch_up(struct checkpointer *checkpointer, struct error *err)
{
    return await_settled(checkpointer, commit_log_hasten(&checkpointer->store->log), err) &&
           force_round(checkpointer, ROUND_FORCED, err);
}
