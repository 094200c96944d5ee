#include "brokerd/store/fetch.h"

#include <errno.h>
#include <utlist.h>

#include "brokerd/net/limits.h"
#include "brokerd/store/store_client.h"
#include "common/log/log.h"

enum {
    RECORDS_SIZE_MAX = WIRE_SIZE_MAX - 2 * KIB,
    SHARED_MIN = 64 * KIB,
};

struct cold_fetch {
    struct task task;
    struct pending_query *pending;
    fetch_done_fn *done;
    struct reply reply;
    struct buffer extents;
    struct reading *reading;
    bool ok;
    struct error failure;
};

static const char *problem_with(const struct query *query, const struct reply *reply,
                                struct slice bytes, uint64_t offset)
{
    struct record record;
    enum record_flaw flaw = record_check(bytes, offset, &record);
    if (flaw != RECORD_SOUND)
        return record_flaw_text(flaw);
    bool is_of_queue =
        slice_equals(record.topic, query->topic) && record.queue_id == reply->queue_id;
    if (record.size != bytes.size ||
        ((query->kind == QUERY_PULL || query->kind == QUERY_POP) && !is_of_queue))
        return "it is not the record that its queue entry names";
    return NULL;
}

static bool is_sound(const void *query, const struct reply *reply, struct slice bytes,
                     uint64_t offset)
{
    return !problem_with(query, reply, bytes, offset);
}

/* Replaces `bytes` with a replica's copy. */
static bool mend(struct log_files *files, const struct query *query, const struct reply *reply,
                 struct extent extent, uint8_t *bytes)
{
    AUTO_BUFFER struct buffer copy = {0};
    if (!files->mend(files->mend_context, extent.commitlog_offset, &copy) ||
        copy.size != extent.size ||
        problem_with(query, reply, buffer_slice(&copy), extent.commitlog_offset))
        return false;
    memcpy(bytes, copy.data, copy.size);
    return true;
}

static void drop_damaged(struct log_files *files, const struct query *query,
                         const struct reply *reply, struct buffer *records)
{
    size_t kept = 0;
    for (size_t i = 0, at = 0; i < reply_extent_count(reply); i++) {
        struct extent extent = reply_extent(reply, i);
        const char *problem =
            problem_with(query, reply, slice_part(buffer_slice(records), at, extent.size),
                         extent.commitlog_offset);
        if (problem && query->kind != QUERY_RECORD &&
            mend(files, query, reply, extent, records->data + at))
            problem = NULL;
        if (problem)
            log_files_report_damage(files, extent.commitlog_offset, problem);
        else if (kept != at)
            memmove(records->data + kept, records->data + at, extent.size);
        kept += problem ? 0 : extent.size;
        at += extent.size;
    }
    records->size = kept;
}

static void read_cold(struct task *task)
{
    struct cold_fetch *fetch = (struct cold_fetch *)task;
    struct log_files *files = &fetch->pending->client->store->log_files;
    struct buffer *records = &fetch->reading->shared.bytes;
    records->size = 0;
    fetch->ok = log_files_read(files, &fetch->reply, records, &fetch->failure);
    if (fetch->ok)
        drop_damaged(files, &fetch->pending->query, &fetch->reply, records);
}

static struct records records_of(struct reading *reading)
{
    return (struct records){buffer_slice(&reading->shared.bytes), &reading->shared};
}

/* They ask storaged again, and find the reading if an answer still holds it. */
static void resume_waiting(struct reading *reading)
{
    for (struct pending_query *pending = TAKE(reading->waiting), *next; pending; pending = next) {
        next = pending->next;
        pending_query_resume(pending);
    }
}

static void finish_cold(struct task *task)
{
    static struct log_limit limit;
    AUTO_FREE struct cold_fetch *fetch = (struct cold_fetch *)task;
    struct origin *origin = fetch->pending->caller.origin;
    origin->cold_reads--;
    origin_schedule_deferred(origin);
    fetch->reading->is_ready = true;
    if (!fetch->ok)
        reading_withdraw(fetch->reading);
    if (fetch->ok) {
        fetch->done(fetch->pending, &fetch->reply, records_of(fetch->reading));
    } else if (fetch->failure.system_errno == EIDRM ||
               reply_extent(&fetch->reply, 0).commitlog_offset <
                   fetch->pending->client->store->lanes.gauges->min) {
        pending_query_submit(fetch->pending); /* They have expired since storaged answered. */
    } else {
        if (log_limit_allows(&limit))
            log_failure(LOG_LEVEL_ERROR, &fetch->failure);
        pending_query_fail(fetch->pending, slice_of_text(fetch->failure.message));
    }
    buffer_free(&fetch->extents);
    resume_waiting(fetch->reading);
    shared_bytes_release(&fetch->reading->shared);
    origin_end_task(origin, 0);
}

/* Takes the reading. */
static void fetch_cold(struct pending_query *pending, const struct reply *reply,
                       struct reading *reading, fetch_done_fn *done)
{
    struct cold_fetch *fetch = NEW(struct cold_fetch);
    fetch->task = (struct task){.work = read_cold, .finish = finish_cold};
    fetch->pending = pending;
    fetch->done = done;
    fetch->reading = reading;
    fetch->reply = *reply;
    buffer_add(&fetch->extents, reply->extents);
    fetch->reply.extents = buffer_slice(&fetch->extents);
    pending->caller.origin->cold_reads++;
    origin_begin_task(pending->caller.origin, &fetch->task, 0);
    pool_run(
        remote_store_readers_at(pending->client->store, reply_extent(reply, 0).commitlog_offset),
        &fetch->task);
}

/* As many of the extents as one answer holds. */
static struct reply within_answer(const struct reply *reply, size_t *out_size)
{
    struct reply kept = *reply;
    size_t count = 0;
    for (; count < reply_extent_count(reply) &&
           reply_extent(reply, count).size <= RECORDS_SIZE_MAX - *out_size;
         count++)
        *out_size += reply_extent(reply, count).size;
    kept.extents.size = count * sizeof(struct extent);
    return kept;
}

/* Only an ordinary read may condemn a record: a mapping shows zeros where a file was cut. */
static bool read_cached(struct pending_query *pending, const struct reply *reply,
                        struct buffer *out)
{
    out->size = 0;
    return reply->extents.size == 0 ||
           log_files_try_read(&pending->client->store->log_files, reply,
                              (struct record_test){is_sound, &pending->query}, out);
}

/* The records are checked against the query's queue, too. */
static void write_key(const struct query *query, const struct reply *reply, struct buffer *out)
{
    buffer_printf(out, "%d %u %zu ", query->kind, query->queue_id, query->topic.size);
    buffer_add(out, query->topic);
    buffer_add(out, reply->extents);
}

static void read_records(struct pending_query *pending, const struct reply *reply, size_t size,
                         enum records_use use, struct slice key, fetch_done_fn *done)
{
    struct store_client *client = pending->client;
    bool is_held =
        size >= SHARED_MIN || (use == RECORDS_ARE_SHARED &&
                               connection_would_splice(pending->caller.origin->connection, size));
    client->queries.bytes_read += size;
    if (!is_held && read_cached(pending, reply, &client->records)) {
        done(pending, reply, (struct records){buffer_slice(&client->records), NULL});
        return;
    }
    struct reading *reading = readings_add(&client->readings, size);
    if (key.size > 0)
        reading_offer(reading, key);
    reading->is_ready = is_held && read_cached(pending, reply, &reading->shared.bytes);
    if (reading->is_ready)
        done(pending, reply, records_of(reading));
    else if (pending->caller.origin->cold_reads >= COLD_READS_PER_ORIGIN)
        pending_query_defer(pending, size);
    else
        fetch_cold(pending, reply, TAKE(reading), done);
    if (reading)
        shared_bytes_release(&reading->shared);
}

void fetch_records(struct pending_query *pending, const struct reply *reply, enum records_use use,
                   fetch_done_fn *done)
{
    struct origin *origin = pending->caller.origin;
    size_t size = 0;
    struct reply fitting = within_answer(reply, &size);
    if (fitting.extents.size == 0 && reply->extents.size > 0) {
        pending_query_fail(pending, SLICE("the record is larger than a frame can hold"));
        return;
    }
    AUTO_BUFFER struct buffer key = {0};
    if (use == RECORDS_ARE_SHARED && size >= SHARED_MIN)
        write_key(&pending->query, &fitting, &key);
    struct reading *reading =
        key.size > 0 ? readings_find(&pending->client->readings, buffer_slice(&key)) : NULL;
    if (reading && !reading->is_ready) {
        connection_forgo_room(origin->connection, &pending->promised);
        DL_APPEND(reading->waiting, pending);
    } else if (!origin_take_room(origin, reading ? 0 : size, &pending->promised)) {
        pending_query_defer(pending, size);
    } else if (reading) {
        done(pending, &fitting, records_of(reading));
    } else {
        read_records(pending, &fitting, size, use, buffer_slice(&key), done);
        connection_settle(origin->connection); /* Or what is shared would count twice. */
    }
}
