/* lookup: answers the queries that read queues and the log.
 *
 * The append loop tries each first, from memory alone. What needs the disk is tried again by a
 * reader. */
#pragma once

#include "storaged/read/job.h"
#include "storaged/store/store.h"

enum lookup_result {
    LOOKUP_DONE, /* Also a failure, which is then the answer. */
    LOOKUP_NEEDS_DISK,
    LOOKUP_NEEDS_MENDING, /* It met a hole in `queue`. */
    LOOKUP_AGAIN,         /* Never returned: the queue changed under it. */
};

struct lookup {
    struct store *store;
    bool may_block;
    uint64_t in_memory_bytes; /* How much of the log's end counts as recent. */
    const struct query *query;
    struct answer *answer;
    struct queue *queue;    /* Out: NULL if nothing was ever stored there. */
    uint64_t purge_to_find; /* Its own. */
};

/* QUERY_CONSUMER_OFFSET comes here only if the group has no offset, and QUERY_POP with the answer
 * that the pops' table has given it. */
enum lookup_result lookup_run(struct lookup *lookup);

struct queue_stretch {
    int64_t min;
    int64_t max;
    int64_t from; /* The offset asked for, moved within those two. */
    size_t count; /* 0 only at the end. */
    struct queue_entry entries[256];
};

/* For storaged's own threads: up to `count` entries of a queue. It blocks. After ERROR_DAMAGED,
 * wake the queue rebuilder. */
MUST_USE bool lookup_stretch(struct store *store, struct slice topic, uint32_t queue_id,
                             int64_t from, size_t count, struct queue_stretch *out,
                             struct error *err);

/* Walks the messages of one queue that lie before `end` in the log. */
struct queue_cursor {
    struct store *store;
    struct slice topic;
    uint32_t queue_id;
    uint64_t end;
    int64_t next;
};

/* As lookup_stretch. `out` is a hole if there are no more. */
MUST_USE bool queue_cursor_next(struct queue_cursor *cursor, struct queue_entry *out,
                                struct error *err);
