#include "storaged/append/transient_pool.h"

#include "common/clock/clock.h"
#include "common/log/log.h"

enum {
    AWAITED_POLL_MS = 200 /* See commit_log_hasten. */
};

void transient_pool_open(struct transient_pool *pool, struct threads *threads,
                         struct log_writer *writer, struct placing *placing)
{
    *pool = (struct transient_pool){.is_used = settings_use_pool(threads->store->settings),
                                    .threads = threads,
                                    .writer = writer,
                                    .placing = placing};
    if (pool->is_used)
        committer_start(&pool->committer, threads);
}

void transient_pool_close(struct transient_pool *pool)
{
    if (pool->is_used)
        committer_stop(&pool->committer);
}

static int compare_latest_first(const void *a, const void *b)
{
    uint64_t left = ((const struct append *)a)->header->stamp.commitlog_offset;
    uint64_t right = ((const struct append *)b)->header->stamp.commitlog_offset;
    return (left < right) - (left > right);
}

void transient_pool_order_redo(struct transient_pool *pool)
{
    VECTOR_SORT(&pool->redo, compare_latest_first);
}

/* Its records get the stamps that they had, as long as the log has lost nothing before them. False
 * if it has to wait. */
static bool redo_one(struct transient_pool *pool, const struct append *append)
{
    struct log_writer *writer = pool->writer;
    struct stamp stamp = append->header->stamp;
    uint64_t place = log_writer_place(writer, append->size);
    if (stamp.commitlog_offset == roundup(writer->end, writer->log->file_size))
        place = stamp.commitlog_offset;
    /* It has been acknowledged, so only a lack of space holds it up. */
    struct preparer *preparer = &pool->threads->preparer;
    preparer_want(preparer, place + append->size + RECORD_BLANK_SIZE);
    if (place + append->size + RECORD_BLANK_SIZE > preparer->ready || !log_writer_has_room(writer))
        return false;
    if (place != writer->end) {
        log_writer_add_blank(writer);
        return false;
    }
    stamp.commitlog_offset = place;
    if (placing_prepare(pool->placing, append, &stamp) != PLACING_READY) {
        atomic_store(&append->header->state, APPEND_WAITING); /* Then it is refused as any other. */
        return true;
    }
    append->header->stamp = stamp;
    log_writer_add(writer, slice_of(append->records, append->size),
                   pool->placing->records.count > 1);
    placing_commit(pool->placing, append);
    return true;
}

bool transient_pool_catch_up(struct transient_pool *pool, bool *worked)
{
    for (; pool->redo.count > 0 && redo_one(pool, &VECTOR_LAST(&pool->redo)); pool->redo.count--)
        *worked = pool->is_wanted = true;
    return pool->redo.count == 0 && pool->writer->log->written >= pool->scheduler_end;
}

bool transient_pool_commit(struct transient_pool *pool, bool is_urgent)
{
    struct threads *threads = pool->threads;
    int64_t now_ms = clock_monotonic_ms();
    threads->store->log.stamped = pool->writer->end;
    preparer_want(&threads->preparer, pool->writer->end);
    if (pool->commit_due_ms == 0)
        pool->commit_due_ms = now_ms + threads->store->settings->commit_interval_commit_log_ms;
    pool->is_wanted |= atomic_exchange(&threads->store->log.is_awaited, false) || is_urgent ||
                       now_ms >= pool->commit_due_ms || !log_writer_has_room(pool->writer);
    if (!pool->is_wanted || !committer_take(&pool->committer, pool->writer))
        return false;
    pool->is_wanted = false;
    pool->commit_due_ms = 0;
    return true;
}

/* True once no more of it can be written. */
static bool redo_what_fits(struct transient_pool *pool)
{
    struct threads *threads = pool->threads;
    for (bool worked = true; worked;) {
        committer_drain(&pool->committer, pool->writer);
        if (pool->redo.count == 0 || threads->write_fault.present ||
            threads->preparer.fault.present)
            return true;
        worked = false;
        WITH_LOCK(&threads->store->queues.mutex);
        transient_pool_catch_up(pool, &worked);
        worked |= log_writer_has_run(pool->writer);
    }
    return false;
}

void transient_pool_drain(struct transient_pool *pool)
{
    if (!pool->is_used)
        return;
    WAIT_UNTIL(&pool->writer->log->progress, -1, redo_what_fits(pool));
    if (pool->redo.count > 0)
        log_error("%zu acknowledged sends in the transient pool cannot be written, and are lost if "
                  "brokerd has ended",
                  pool->redo.count);
    VECTOR_FREE(&pool->redo);
    pool->commit_due_ms = 0;
}

int transient_pool_patience_ms(const struct transient_pool *pool)
{
    /* A busy committer wakes the loop itself. */
    return pool->commit_due_ms == 0 || pool->committer.is_busy
               ? -1
               : (int)MIN(MAX(pool->commit_due_ms - clock_monotonic_ms(), 0), AWAITED_POLL_MS);
}
