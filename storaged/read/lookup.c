#include "storaged/read/lookup.h"

#include "common/thread/thread.h"
#include "storaged/store/queue/holes.h"
#include "storaged/store/queue/queue_check.h"

enum {
    ENTRIES_PER_READ = 256,
    FILTER_SCAN_MIN = 800, /* Entries that one pull looks at, as in RocketMQ. */
};

static enum lookup_result fail(struct lookup *lookup, const struct error *err)
{
    answer_fail(lookup->answer, err);
    return LOOKUP_DONE;
}

static bool has_failed(const struct lookup *lookup)
{
    return lookup->answer->reply.status == REPLY_FAILED;
}

static bool is_recent(const struct lookup *lookup, uint64_t log_offset)
{
    return lookup->store->log.written - log_offset <= lookup->in_memory_bytes;
}

/* False if the queue must be checked first. */
static bool read_bounds(struct lookup *lookup)
{
    struct queue_table *queues = &lookup->store->queues;
    struct reply *reply = &lookup->answer->reply;
    WITH_LOCK(&queues->mutex);
    const struct queue *queue = lookup->queue =
        queue_find(queues, lookup->query->topic, lookup->query->queue_id);
    lookup->purge_to_find = queue && queue->floor ? queue->floor->purge_to_find : 0;
    if (!queue)
        return true;
    reply->max_offset = (int64_t)queue_length_at(queue, store_visible_offset(lookup->store));
    reply->min_offset = MIN((int64_t)queue_start(queue), reply->max_offset);
    return queue->filed == 0 || !queue_needs_check(queue, &lookup->store->log);
}

/* Retention or a deletion has moved the bounds since they were read. */
static bool is_outdated(const struct lookup *lookup, uint64_t from, size_t count)
{
    const struct queue *queue = lookup->queue;
    return from < queue->first || from + count > queue_length(queue) ||
           (queue->state == QUEUE_SOUND && queue_may_have_expired(queue, lookup->store->log.min));
}

/* If the entries are in the files, *count is then how many of them are. */
static enum lookup_result copy_from_memory(struct lookup *lookup, uint64_t from, size_t *count,
                                           struct queue_entry *out)
{
    const struct queue *queue = lookup->queue;
    WITH_LOCK(&lookup->store->queues.mutex);
    if (is_outdated(lookup, from, *count))
        return LOOKUP_AGAIN;
    if (from < queue->tail_start) {
        size_t cached = entry_cache_get(&lookup->store->queues.cache, queue, from, *count, out);
        *count = cached > 0 ? cached : MIN(*count, queue->filed - from);
        return cached > 0 ? LOOKUP_DONE : LOOKUP_NEEDS_DISK;
    }
    memcpy(out, queue->tail.items + (from - queue->tail_start), *count * sizeof *out);
    return LOOKUP_DONE;
}

static enum lookup_result explain_hole(struct lookup *lookup, uint64_t at)
{
    WITH_LOCK(&lookup->store->queues.mutex);
    return is_outdated(lookup, at, 1) ? LOOKUP_AGAIN : LOOKUP_NEEDS_MENDING;
}

enum {
    /* What is read ahead, in whole blocks of the cache. */
    PULLS_AHEAD = 32,
    ENTRIES_AHEAD_MAX = 8 * CACHE_BLOCK_ENTRIES,
};

struct block {
    uint64_t from;
    size_t count;
    uint64_t resets;
};

static struct block block_around(struct lookup *lookup, uint64_t at)
{
    struct queue_table *queues = &lookup->store->queues;
    WITH_LOCK(&queues->mutex);
    uint64_t start = at - at % CACHE_BLOCK_ENTRIES;
    uint64_t from = MAX(start, lookup->queue->first);
    uint64_t pulled = MAX((uint64_t)lookup->query->max_count, 1);
    uint64_t ahead = roundup(pulled * PULLS_AHEAD, (uint64_t)CACHE_BLOCK_ENTRIES);
    uint64_t most =
        entry_cache_is_crowded(&queues->cache) ? CACHE_BLOCK_ENTRIES : ENTRIES_AHEAD_MAX;
    uint64_t end = MIN(start + MIN(ahead, most), lookup->queue->filed);
    return (struct block){from, end - MIN(from, end), queues->resets};
}

/* False if something is amiss there. The entries that are wanted are then read on their own. */
static bool cache_block_around(struct lookup *lookup, const struct queue_files *files, uint64_t at)
{
    struct queue_table *queues = &lookup->store->queues;
    struct block block = block_around(lookup, at);
    struct queue_entry entries[ENTRIES_AHEAD_MAX];
    if (!queue_files_read(files, block.from, block.count, entries, &(struct error){0}))
        return false;
    holes_expose(&lookup->store->log, &(struct queue_entry){0}, entries, block.count);
    for (size_t i = 0; i < block.count; i++)
        if (entries[i].size == 0)
            return false;
    WITH_LOCK(&queues->mutex);
    if (block.resets == queues->resets)
        entry_cache_put(&queues->cache, lookup->queue, block.from, block.count, entries);
    return true;
}

/* Reads at least one entry and at most *count, all below the queue's end. */
static enum lookup_result read_entries(struct lookup *lookup, uint64_t from, size_t *count,
                                       struct queue_entry *out)
{
    enum lookup_result result = copy_from_memory(lookup, from, count, out);
    if (result != LOOKUP_NEEDS_DISK || !lookup->may_block)
        return result;

    AUTO_QUEUE_FILES struct queue_files files =
        queue_files_of(&lookup->store->queues, lookup->queue);
    if (lookup->query->kind == QUERY_PULL && cache_block_around(lookup, &files, from) &&
        (result = copy_from_memory(lookup, from, count, out)) != LOOKUP_NEEDS_DISK)
        return result;
    struct error err;
    if (!queue_files_read(&files, from, *count, out, &err))
        return fail(lookup, &err);
    holes_expose(&lookup->store->log, &(struct queue_entry){0}, out, *count);
    for (size_t i = 0; i < *count; i++)
        if (out[i].size == 0)
            return explain_hole(lookup, from + i);
    return LOOKUP_DONE;
}

static bool matches_tags(struct slice hashes, int64_t tag_code)
{
    /* Outside 32 bits it is the address of an extension unit, or a due time. */
    if (hashes.size == 0 || tag_code < INT32_MIN)
        return true;
    for (size_t at = 0; at < hashes.size; at += sizeof(int32_t)) {
        int32_t hash = 0;
        memcpy(&hash, hashes.data + at, sizeof hash);
        if (hash == tag_code)
            return true;
    }
    return false;
}

struct batch {
    int64_t count;
    int64_t bytes;
};

static bool is_full(const struct lookup *lookup, struct batch batch, struct queue_entry next)
{
    const struct settings *settings = lookup->store->settings;
    bool recent = is_recent(lookup, next.log_offset);
    int64_t count_max = recent ? settings->max_transfer_count_on_message_in_memory
                               : settings->max_transfer_count_on_message_in_disk;
    int64_t bytes_max = recent ? settings->max_transfer_bytes_on_message_in_memory
                               : settings->max_transfer_bytes_on_message_in_disk;
    return batch.count > 0 &&
           (batch.count >= MIN(MIN(count_max, REPLY_EXTENTS_MAX), lookup->query->max_count) ||
            batch.bytes + next.size > MIN(bytes_max, lookup->query->max_bytes));
}

static enum lookup_result gather(struct lookup *lookup)
{
    const struct query *query = lookup->query;
    struct reply *reply = &lookup->answer->reply;
    int64_t end = MIN(reply->max_offset, query->offset + MAX(FILTER_SCAN_MIN, query->max_count));
    struct batch batch = {0};
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    bool may_meet_deleted =
        deletions_may_cover(&lookup->store->deletions, 0) && topic_holds_others(query->topic);
    reply->status = REPLY_NO_MATCHED_MESSAGE;
    for (reply->value = query->offset;
         reply->value < end && batch.count < MAX(query->max_count, 1);) {
        struct queue_entry entries[ENTRIES_PER_READ];
        size_t count = MIN((size_t)(end - reply->value), ENTRIES_PER_READ);
        if (query->tag_hashes.size == 0)
            count = MIN(count, MAX(query->max_count, 1));
        enum lookup_result result = read_entries(lookup, (uint64_t)reply->value, &count, entries);
        if (result != LOOKUP_DONE || has_failed(lookup))
            return result;
        for (size_t i = 0; i < count; i++, reply->value++) {
            if (!queue_entry_is_message(entries[i]))
                continue;
            if (is_full(lookup, batch, entries[i]))
                return LOOKUP_DONE;
            if (!matches_tags(query->tag_hashes, entries[i].tag_code))
                continue;
            if (may_meet_deleted &&
                deletions_may_cover(&lookup->store->deletions, entries[i].log_offset)) {
                if (!lookup->may_block)
                    return LOOKUP_NEEDS_DISK;
                if (deletions_cover_at(&lookup->store->deletions, &lookup->store->log, &file,
                                       entries[i].log_offset, entries[i].size))
                    continue;
            }
            answer_add_extent(lookup->answer, entries[i].log_offset, entries[i].size);
            batch = (struct batch){batch.count + 1, batch.bytes + entries[i].size};
            reply->status = REPLY_OK;
        }
    }
    return LOOKUP_DONE;
}

static int64_t length_with_unshown(struct lookup *lookup)
{
    WITH_LOCK(&lookup->store->queues.mutex);
    return lookup->queue ? (int64_t)queue_length(lookup->queue) : 0;
}

static enum lookup_result pull(struct lookup *lookup)
{
    struct reply *reply = &lookup->answer->reply;
    int64_t offset = lookup->query->offset;
    if (stale_readers_refuse_pull(lookup->store, reader_place_of(lookup->query), offset)) {
        reply->status = REPLY_OFFSET_OVERFLOW_BADLY;
        reply->value = reply->min_offset;
        return LOOKUP_DONE;
    }
    if (lookup->query->kind == QUERY_PULL && !lookup->store->is_slave &&
        stale_readers_redirect_pull(lookup->store, reader_place_of(lookup->query), offset,
                                    &reply->value)) {
        reply->status = REPLY_OFFSET_RESET;
        return LOOKUP_DONE;
    }
    if (offset >= reply->min_offset && offset < reply->max_offset)
        return gather(lookup);
    /* A consumer may have seen more under ASYNC_FLUSH than is durable after a change to SYNC_FLUSH.
     */
    if (offset > reply->max_offset && offset <= length_with_unshown(lookup)) {
        reply->status = REPLY_OFFSET_OVERFLOW_ONE;
        reply->value = offset;
        return LOOKUP_DONE;
    }
    reply->value = offset < reply->min_offset ? reply->min_offset : reply->max_offset;
    if (reply->max_offset == 0)
        reply->status = REPLY_NO_MESSAGE_IN_QUEUE;
    else if (offset < reply->min_offset)
        reply->status = REPLY_OFFSET_TOO_SMALL;
    else
        reply->status =
            offset == reply->max_offset ? REPLY_OFFSET_OVERFLOW_ONE : REPLY_OFFSET_OVERFLOW_BADLY;
    return LOOKUP_DONE;
}

/* The store time of the first readable message from `offset` on; INT64_MAX if there is none. It is
 * corrected for the clock's steps, so that times rise along the queue. */
static enum lookup_result time_at(struct lookup *lookup, int64_t offset, int64_t *out)
{
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    *out = INT64_MAX;
    if (!lookup->may_block)
        return LOOKUP_NEEDS_DISK;
    for (; offset < lookup->answer->reply.max_offset && *out == INT64_MAX; offset++) {
        struct queue_entry entry;
        struct record_head head = {0};
        struct error err;
        enum lookup_result result = read_entries(lookup, (uint64_t)offset, &(size_t){1}, &entry);
        if (result != LOOKUP_DONE || has_failed(lookup))
            return result;
        if (queue_entry_is_message(entry) &&
            !commit_log_read_head(&lookup->store->log, &file, entry.log_offset, &head, &err))
            return entry.log_offset < lookup->store->log.min ? LOOKUP_AGAIN : fail(lookup, &err);
        if (head.size > 0)
            *out = log_clock_correct(&lookup->store->clock, entry.log_offset, head.store_time_ms);
    }
    return LOOKUP_DONE;
}

static enum lookup_result offset_by_time(struct lookup *lookup)
{
    const struct query *query = lookup->query;
    struct reply *reply = &lookup->answer->reply;
    int64_t wanted_ms = MAX(query->begin_ms, 0);
    int64_t low = reply->min_offset;
    int64_t high = reply->max_offset;
    int64_t before_ms = 0;
    int64_t after_ms = INT64_MAX;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        int64_t time_ms = 0;
        enum lookup_result result = time_at(lookup, middle, &time_ms);
        if (result != LOOKUP_DONE || has_failed(lookup))
            return result;
        if (time_ms < wanted_ms || (time_ms == wanted_ms && (query->flags & QUERY_AT_OR_BEFORE))) {
            low = middle + 1;
            before_ms = MAX(time_ms, 0);
        } else {
            high = middle;
            after_ms = time_ms;
        }
    }
    bool before_is_nearer =
        low == reply->max_offset || wanted_ms - before_ms <= after_ms - wanted_ms;
    bool steps_back = !(query->flags & QUERY_AT_OR_AFTER) && low > reply->min_offset &&
                      (before_is_nearer || (query->flags & QUERY_AT_OR_BEFORE));
    reply->value = low - steps_back;
    return LOOKUP_DONE;
}

static enum lookup_result earliest_time(struct lookup *lookup)
{
    struct reply *reply = &lookup->answer->reply;
    int64_t time_ms = 0;
    enum lookup_result result = time_at(lookup, reply->min_offset, &time_ms);
    reply->value = time_ms == INT64_MAX ? -1 : time_ms;
    return result;
}

static enum lookup_result missing_consumer_offset(struct lookup *lookup)
{
    struct reply *reply = &lookup->answer->reply;
    WITH_LOCK(&lookup->store->queues.mutex);
    reply->status = REPLY_NOT_FOUND;
    reply->value = reply->min_offset == 0 &&
                   (reply->max_offset == 0 || is_recent(lookup, lookup->queue->first_log_offset));
    return LOOKUP_DONE;
}

static enum lookup_result record_at_offset(struct lookup *lookup)
{
    struct commit_log *log = &lookup->store->log;
    uint64_t offset = (uint64_t)lookup->query->offset;
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    struct record_head head = {0};
    struct error err;
    uint64_t shown = store_visible_offset(lookup->store);
    if (offset >= log->min && offset < shown) {
        if (!lookup->may_block)
            return LOOKUP_NEEDS_DISK;
        if (!commit_log_read_head(log, &file, offset, &head, &err))
            return fail(lookup, &err);
    }
    if (head.size > 0 && offset + head.size <= shown &&
        !deletions_cover_at(&lookup->store->deletions, &lookup->store->log, &file, offset,
                            head.size))
        answer_add_extent(lookup->answer, offset, head.size);
    else
        lookup->answer->reply.status = REPLY_NOT_FOUND;
    return LOOKUP_DONE;
}

/* The hidden messages that a pop is offered again may be retries of a topic that is gone. */
static enum lookup_result drop_deleted(struct lookup *lookup)
{
    struct store *store = lookup->store;
    struct reply offer = answer_reply(lookup->answer);
    if (reply_extent_count(&offer) == 0 || !topic_holds_others(lookup->query->topic) ||
        !deletions_may_cover(&store->deletions, reply_extent(&offer, 0).commitlog_offset))
        return LOOKUP_DONE;
    if (!lookup->may_block)
        return LOOKUP_NEEDS_DISK;
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    lookup->answer->extents.size = 0; /* Those that stay are written over those that were read. */
    for (size_t i = 0; i < reply_extent_count(&offer); i++) {
        struct extent each = reply_extent(&offer, i);
        if (!deletions_cover_at(&store->deletions, &store->log, &file, each.commitlog_offset,
                                each.size))
            answer_add_extent(lookup->answer, each.commitlog_offset, each.size);
    }
    return LOOKUP_DONE;
}

/* Where in the log the first message from `offset` on lies; UINT64_MAX if there is none. */
static enum lookup_result place_at(struct lookup *lookup, uint64_t offset, uint64_t end,
                                   uint64_t *out)
{
    *out = UINT64_MAX;
    for (; offset < end && *out == UINT64_MAX; offset++) {
        struct queue_entry entry;
        enum lookup_result result = read_entries(lookup, offset, &(size_t){1}, &entry);
        if (result != LOOKUP_DONE || has_failed(lookup))
            return result;
        *out = queue_entry_is_message(entry) ? entry.log_offset : UINT64_MAX;
    }
    return LOOKUP_DONE;
}

/* After a start, only the place of a purge in the log is known. */
static enum lookup_result find_purge(struct lookup *lookup, uint64_t log_offset)
{
    uint64_t end = (uint64_t)length_with_unshown(lookup);
    uint64_t low = (uint64_t)lookup->answer->reply.min_offset;
    for (uint64_t high = end; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t place = 0;
        enum lookup_result result = place_at(lookup, middle, end, &place);
        if (result != LOOKUP_DONE || has_failed(lookup))
            return result;
        if (place < log_offset)
            low = middle + 1;
        else
            high = middle;
    }
    WITH_LOCK(&lookup->store->queues.mutex);
    struct floor *floor = lookup->queue->floor;
    if (floor && floor->purge_to_find == log_offset) {
        floor->purged = low;
        floor->purge_to_find = 0;
    }
    return LOOKUP_AGAIN;
}

static enum lookup_result find_bounds(struct lookup *lookup)
{
    answer_reset(lookup->answer, lookup->query->ticket);
    while (!read_bounds(lookup)) {
        struct error err;
        if (!lookup->may_block)
            return LOOKUP_NEEDS_DISK;
        if (!queue_check(&lookup->store->queues, lookup->queue, &lookup->store->log, &err))
            return fail(lookup, &err);
    }
    return lookup->purge_to_find > 0 ? find_purge(lookup, lookup->purge_to_find) : LOOKUP_DONE;
}

enum lookup_result lookup_run(struct lookup *lookup)
{
    static enum lookup_result (*const on_queue[QUERY_KIND_COUNT])(struct lookup *) = {
        [QUERY_PULL] = pull,
        [QUERY_OFFSET_BY_TIME] = offset_by_time,
        [QUERY_EARLIEST_TIME] = earliest_time,
        [QUERY_CONSUMER_OFFSET] = missing_consumer_offset,
    };
    if (lookup->query->kind == QUERY_POP)
        return drop_deleted(lookup);
    answer_reset(lookup->answer, lookup->query->ticket);
    if (lookup->query->kind == QUERY_RECORD)
        return record_at_offset(lookup);

    enum lookup_result result = LOOKUP_AGAIN;
    while (result == LOOKUP_AGAIN) {
        result = find_bounds(lookup);
        if (result == LOOKUP_DONE && !has_failed(lookup) && on_queue[lookup->query->kind])
            result = on_queue[lookup->query->kind](lookup);
    }
    return result;
}

static enum lookup_result read_stretch(struct lookup *lookup, struct queue_stretch *stretch,
                                       int64_t from, size_t room)
{
    enum lookup_result result = find_bounds(lookup);
    if (result != LOOKUP_DONE)
        return result;
    stretch->min = lookup->answer->reply.min_offset;
    stretch->max = lookup->answer->reply.max_offset;
    stretch->from = MIN(MAX(from, stretch->min), stretch->max);
    stretch->count = has_failed(lookup) ? 0 : MIN(room, (size_t)(stretch->max - stretch->from));
    return stretch->count > 0
               ? read_entries(lookup, (uint64_t)stretch->from, &stretch->count, stretch->entries)
               : result;
}

bool lookup_stretch(struct store *store, struct slice topic, uint32_t queue_id, int64_t from,
                    size_t count, struct queue_stretch *out, struct error *err)
{
    WITH_QUEUES_PINNED(&store->queues);
    __attribute__((cleanup(answer_free))) struct answer answer = {0};
    struct query query = {.kind = QUERY_BOUNDS, .topic = topic, .queue_id = queue_id};
    struct lookup lookup = {.store = store, .may_block = true, .query = &query, .answer = &answer};
    enum lookup_result result = LOOKUP_AGAIN;
    while (result == LOOKUP_AGAIN)
        result = read_stretch(&lookup, out, from, MIN(count, COUNT_OF(out->entries)));
    if (has_failed(&lookup))
        return error_set(err, ERROR_SYSTEM, "%s", buffer_text(&answer.text));
    if (result == LOOKUP_DONE)
        return true;
    queue_mark_holed(&store->queues, lookup.queue);
    return error_set(err, ERROR_DAMAGED, "%.*s/%u is being rebuilt from the log", SLICE_ARG(topic),
                     queue_id);
}

bool queue_cursor_next(struct queue_cursor *cursor, struct queue_entry *out, struct error *err)
{
    struct queue_stretch stretch;
    *out = (struct queue_entry){0};
    do {
        if (!lookup_stretch(cursor->store, cursor->topic, cursor->queue_id, cursor->next, 1,
                            &stretch, err))
            return false;
        cursor->next = stretch.from + 1;
    } while (stretch.count > 0 && !queue_entry_is_message(stretch.entries[0]));
    if (stretch.count > 0 && stretch.entries[0].log_offset < cursor->end)
        *out = stretch.entries[0];
    return true;
}
