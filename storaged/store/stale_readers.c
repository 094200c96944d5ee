#include "storaged/store/stale_readers.h"

#include "common/bytes/reader.h"
#include "common/clock/clock.h"
#include "common/thread/thread.h"
#include "storaged/store/disk/seal.h"
#include "storaged/store/store.h"

/* For each: the log's end at the time 8, from version 2 on the staleness 4 and the reset's offset
 * 8, then the key: queue id 4, 4 + topic, 4 + group. */
static const struct seal SEAL = {"GANTRYSR", 2};

enum {
    /* A client that keeps its own offsets may never follow, and must not be starved. */
    REDIRECTS_MAX = 8
};

struct cause {
    uint64_t since;
    enum staleness kind;
    int64_t offset; /* Of a reset or a loss. */
};

struct stale_reader {
    UT_hash_handle hh;
    struct cause cause;
    uint32_t redirects;
    uint8_t key[];
};

static char *path_of(const struct store *store)
{
    return text_format("%s/stale-readers", store->own_folder);
}

/* Leaves its key in the scratch buffer. */
static struct stale_reader *find(struct stale_readers *readers, struct reader_place place)
{
    readers->key.size = 0;
    struct writer w = buffer_extend(&readers->key, 12 + place.topic.size + place.group.size);
    write_be32(&w, place.queue_id);
    write_be32(&w, (uint32_t)place.topic.size);
    write_slice(&w, place.topic);
    write_be32(&w, (uint32_t)place.group.size);
    write_slice(&w, place.group);
    struct stale_reader *reader = NULL;
    HASH_FIND(hh, readers->by_key, readers->key.data, (unsigned)readers->key.size, reader);
    return reader;
}

static void add(struct stale_readers *readers, struct reader_place place, struct cause cause)
{
    WITH_LOCK(&readers->mutex);
    struct stale_reader *reader = find(readers, place);
    if (!reader) {
        reader = memory_zeroed(1, sizeof *reader + readers->key.size);
        memcpy(reader->key, readers->key.data, readers->key.size);
        HASH_ADD_KEYPTR(hh, readers->by_key, reader->key, (unsigned)readers->key.size, reader);
        readers->count++;
    }
    reader->cause = cause;
    reader->redirects = 0;
    readers->has_changed = true;
}

static void forget(struct stale_readers *readers, struct stale_reader *reader)
{
    ASSERT(readers->by_key);
    HASH_DEL(readers->by_key, reader);
    free(reader);
    readers->count--;
    readers->has_changed = true;
}

/* Whether the group's offset is still as that left it. */
static bool still_holds(struct store *store, struct reader_place place, struct cause cause)
{
    int64_t offset = -1;
    bool has_one = offsets_get(&store->offsets, place.topic, place.group, place.queue_id, &offset);
    return cause.kind == STALE_BY_DELETION ? !has_one : has_one && offset == cause.offset;
}

bool stale_readers_load(struct store *store, struct error *err)
{
    AUTO_FREE char *path = path_of(store);
    AUTO_BUFFER struct buffer payload = {0};
    uint32_t version = 0;
    store->stale_readers.loaded_ms = clock_monotonic_ms();
    if (!seal_load_version(&SEAL, path, &payload, &version, err))
        return false;
    for (struct reader r = reader_over(buffer_slice(&payload)); r.rest.size > 0;) {
        struct cause cause = {.since = read_be64(&r), .kind = STALE_BY_DELETION};
        if (version >= 2) {
            cause.kind = read_be32(&r);
            cause.offset = (int64_t)read_be64(&r);
        }
        struct reader_place place = {.queue_id = read_be32(&r)};
        place.topic = read_slice(&r, read_be32(&r));
        place.group = read_slice(&r, read_be32(&r));
        if (r.overrun)
            break;
        if (still_holds(store, place, cause))
            add(&store->stale_readers, place, cause);
    }
    return true;
}

void stale_readers_close(struct stale_readers *readers)
{
    TABLE_FREE(readers->by_key, free);
    buffer_free(&readers->key);
}

/* False if nothing has changed. */
static bool list_all(struct stale_readers *readers, uint64_t log_min, struct buffer *out)
{
    WITH_LOCK(&readers->mutex);
    for (struct stale_reader *each = readers->by_key, *next; each && readers->swept_at != log_min;
         each = next) {
        next = each->hh.next;
        if (each->cause.since < log_min)
            forget(readers, each);
    }
    readers->swept_at = log_min;
    if (!readers->has_changed)
        return false;
    for (const struct stale_reader *each = readers->by_key; each; each = each->hh.next) {
        struct writer w = buffer_extend(out, 20 + each->hh.keylen);
        write_be64(&w, each->cause.since);
        write_be32(&w, each->cause.kind);
        write_be64(&w, (uint64_t)each->cause.offset);
        write_slice(&w, slice_of(each->key, each->hh.keylen));
    }
    readers->has_changed = false;
    return true;
}

static bool save(struct store *store, bool may_wait, struct error *err)
{
    struct stale_readers *readers = &store->stale_readers;
    WITH_LOCK(&readers->save_mutex);
    AUTO_FREE char *path = path_of(store);
    AUTO_BUFFER struct buffer payload = {0};
    if ((may_wait && !pace_is_due(&readers->pace)) || !list_all(readers, store->log.min, &payload))
        return true;
    pace_charge(&readers->pace, payload.size);
    if (seal_save(&SEAL, path, buffer_slice(&payload), err))
        return true;
    pthread_mutex_lock(&readers->mutex);
    readers->has_changed = true;
    pthread_mutex_unlock(&readers->mutex);
    return false;
}

void stale_readers_tidy(struct store *store)
{
    save(store, true, &(struct error){0});
}

void stale_readers_try_to_save(struct store *store)
{
    save(store, false, &(struct error){0});
}

bool stale_readers_add(struct store *store, struct slice topic, int64_t queue_id,
                       uint32_t queue_count, struct error *err)
{
    AUTO_GROUP_OFFSETS struct group_offsets found = {0};
    offsets_list_readers(&store->offsets, topic, &found);
    VECTOR_EACH(each, &found.all) {
        bool is_in_all = each->queue_id == QUEUE_OF_READERS;
        uint64_t end = is_in_all ? queue_count : (uint64_t)each->queue_id + 1;
        for (uint64_t id = is_in_all ? 0 : each->queue_id; id < end; id++)
            if (queue_id < 0 || id == (uint64_t)queue_id)
                add(&store->stale_readers, (struct reader_place){topic, each->group, (uint32_t)id},
                    (struct cause){store->log.written, .kind = STALE_BY_DELETION});
    }
    return save(store, false, err);
}

void stale_readers_add_reset(struct store *store, struct reader_place place, int64_t offset)
{
    add(&store->stale_readers, place, (struct cause){store->log.written, STALE_BY_RESET, offset});
}

void stale_readers_add_loss(struct store *store, struct reader_place place, int64_t offset)
{
    add(&store->stale_readers, place, (struct cause){store->log.written, STALE_BY_LOSS, offset});
}

/* Whether the group is distrusted in one of those ways, after what it has shown. */
static bool judge(struct stale_readers *readers, struct reader_place place, unsigned kinds,
                  bool has_begun_anew)
{
    if (readers->count == 0)
        return false;
    WITH_LOCK(&readers->mutex);
    struct stale_reader *reader = find(readers, place);
    if (!reader || !(reader->cause.kind & kinds))
        return false;
    if (has_begun_anew)
        forget(readers, reader);
    return !has_begun_anew;
}

void stale_readers_end(struct store *store, struct reader_place place, unsigned kinds)
{
    judge(&store->stale_readers, place, kinds, true);
}

struct bounds {
    int64_t start;
    int64_t end;
};

static struct bounds bounds_of(struct queue_table *queues, struct reader_place place)
{
    WITH_LOCK(&queues->mutex);
    const struct queue *queue = queue_find(queues, place.topic, place.queue_id);
    return queue ? (struct bounds){(int64_t)queue_start(queue), (int64_t)queue_length(queue)}
                 : (struct bounds){0};
}

bool stale_readers_refuse_pull(struct store *store, struct reader_place place, int64_t offset)
{
    return judge(&store->stale_readers, place, STALE_BY_DELETION, false) &&
           judge(&store->stale_readers, place, STALE_BY_DELETION,
                 offset <= bounds_of(&store->queues, place).start);
}

/* With the mutex held. NULL unless there is a reset, or a loss that `position` does not lie before,
 * and nothing else has moved the offset since. */
static struct stale_reader *find_reset(struct store *store, struct reader_place place,
                                       int64_t position)
{
    struct stale_reader *reader = find(&store->stale_readers, place);
    if (!reader || reader->cause.kind == STALE_BY_DELETION)
        return NULL;
    bool is_before_loss = reader->cause.kind == STALE_BY_LOSS && position < reader->cause.offset;
    if (!is_before_loss && still_holds(store, place, reader->cause))
        return reader;
    forget(&store->stale_readers, reader);
    return NULL;
}

static bool is_reached_since(struct store *store, struct reader_place place, struct cause reset,
                             int64_t offset)
{
    return offset >= reset.offset && offset <= offsets_pull_position(&store->offsets, place.topic,
                                                                     place.group, place.queue_id);
}

bool stale_readers_redirect_pull(struct store *store, struct reader_place place, int64_t offset,
                                 int64_t *out)
{
    struct stale_readers *readers = &store->stale_readers;
    if (readers->count == 0)
        return false;
    WITH_LOCK(&readers->mutex);
    struct stale_reader *reader = find_reset(store, place, offset);
    if (!reader)
        return false;
    if (reader->cause.kind == STALE_IN_COMMITS) {
        if (!is_reached_since(store, place, reader->cause, offset)) /* It has chosen to move. */
            forget(readers, reader);
        return false;
    }
    if (offset == reader->cause.offset) {
        reader->cause.kind = STALE_IN_COMMITS;
        readers->has_changed = true;
        return false;
    }
    *out = reader->cause.offset;
    if (++reader->redirects == REDIRECTS_MAX)
        forget(readers, reader);
    return true;
}

static bool would_undo_reset(struct store *store, struct reader_place place, int64_t offset)
{
    struct stale_readers *readers = &store->stale_readers;
    if (readers->count == 0)
        return false;
    WITH_LOCK(&readers->mutex);
    struct stale_reader *reader = find_reset(store, place, offset);
    if (!reader)
        return false;
    if (reader->cause.kind != STALE_IN_COMMITS ||
        !is_reached_since(store, place, reader->cause, offset))
        return true;
    forget(readers, reader);
    return false;
}

bool stale_readers_refuse_commit(struct store *store, struct reader_place place, int64_t offset)
{
    return stale_readers_refuse_pull(store, place, offset) ||
           would_undo_reset(store, place, offset) ||
           (deletions_cover_topic(&store->deletions, place.topic, 0) &&
            offset > bounds_of(&store->queues, place).end);
}
