/* stale_readers: the groups whose consumers may still hold a position that no longer counts.
 *
 * After a deletion it would make the group pass over the first messages of the next topic of that
 * name. So a group that was reading there is distrusted until it shows that it has begun anew: it
 * asks for its offset, pulls or commits at the queue's start, or is reset. Until then its commits
 * are ignored, and its pulls are sent to the start.
 *
 * After a reset it would undo that. So commits are ignored, and pulls sent to the new offset, until
 * one is made there. A client goes on committing its old position until it has consumed something,
 * so the first commit to count must lie between the new offset and the latest pull's end.
 *
 * After a start that found its queue shorter than its offset, it would skip what is stored there
 * next. The lowered offset holds as a reset does, but only against positions beyond it.
 *
 * gantry/stale-readers has a group before its offset is removed or its reset answered, and may keep
 * it for too long. A group whose offset has changed since has begun anew, and for any other that
 * costs only repeats. An entry goes when the log begins after its cause. Threads: any. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/bytes/buffer.h"
#include "common/error/error.h"
#include "proto/query.h"
#include "storaged/store/disk/pace.h"

struct store;
struct stale_reader;

enum staleness {
    STALE_BY_DELETION = 1,
    STALE_BY_RESET = 2,
    STALE_IN_COMMITS = 4, /* Its pulls have followed the reset. */
    STALE_BY_LOSS = 8,
    STALE_IN_ANY_WAY = 15,
};

struct stale_readers {
    int64_t loaded_ms; /* Monotonic. */
    _Atomic size_t count;
    pthread_mutex_t mutex;
    struct stale_reader *by_key;
    struct buffer key; /* Scratch. */
    bool has_changed;
    uint64_t swept_at; /* The log's start when entries were last forgotten. */
    pthread_mutex_t save_mutex;
    struct pace pace; /* Of the tidying. Under the save mutex. */
};

/* A group in a queue. */
struct reader_place {
    struct slice topic;
    struct slice group;
    uint32_t queue_id;
};

static inline struct reader_place reader_place_of(const struct query *query)
{
    return (struct reader_place){query->topic, query->name, query->queue_id};
}

/* After the offsets are loaded. Changes nothing. */
MUST_USE bool stale_readers_load(struct store *store, struct error *err);
void stale_readers_close(struct stale_readers *readers);
/* Takes the entries that have gone out of the file, at its pace. A later call tries again. */
void stale_readers_tidy(struct store *store);
/* The same at once, for new ones. On a full disk a reset must work without. */
void stale_readers_try_to_save(struct store *store);

/* Durably distrusts the topic's groups in that queue, or with -1 in any: where they have an offset
 * and, if they are known to read the topic, in each of the `queue_count` that it had. */
MUST_USE bool stale_readers_add(struct store *store, struct slice topic, int64_t queue_id,
                                uint32_t queue_count, struct error *err);
/* These two once the group's offset has been set to `offset`. In memory only. */
void stale_readers_add_reset(struct store *store, struct reader_place place, int64_t offset);
void stale_readers_add_loss(struct store *store, struct reader_place place, int64_t offset);
/* Ends those kinds of `enum staleness`. */
void stale_readers_end(struct store *store, struct reader_place place, unsigned kinds);

/* The group has been given an offset. */
static inline void stale_readers_trust(struct store *store, struct reader_place place)
{
    stale_readers_end(store, place, STALE_IN_ANY_WAY);
}

/* These take the queues' mutex, and trust a group that is where it should be. */
/* Also true of any group's commit beyond the end of a queue whose topic has been deleted. */
bool stale_readers_refuse_commit(struct store *store, struct reader_place place, int64_t offset);
/* After a deletion. */
bool stale_readers_refuse_pull(struct store *store, struct reader_place place, int64_t offset);
/* After a reset, to *out. */
bool stale_readers_redirect_pull(struct store *store, struct reader_place place, int64_t offset,
                                 int64_t *out);
