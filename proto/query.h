/* query: the entries of a lane's query and reply rings.
 *
 * storaged takes a lane's queries in order, so a read sees the commits before it, but may answer
 * in any order. It forgets unanswered queries and all watches when its link ends: brokerd then
 * asks again under new tickets, and ignores replies to tickets it no longer knows. A commit is
 * consumed only after it is written, so it survives in the ring. If it cannot be written, the
 * ring's note says why from then on, which tells a later storaged that it may lack commits.
 *
 * Under SYNC_FLUSH every answer shows only what is durable. */
#pragma once

#include "common/ring/ring.h"

enum {
    QUERY_TAG_HASHES_MAX = 1024,
    QUERY_SEEN_MAX = 256,
    QUERY_NAME_MAX = 32767,
    REPLY_EXTENTS_MAX = 1024,
};

/* Each kind lists the fields it reads, then those of its reply. Every reply about a queue also
 * has its min_offset and max_offset, both 0 if nothing was ever stored there. */
enum query_kind {
    /* topic, queue_id, name: the group, offset, max_count, max_bytes, tag_hashes, QUERY_WATCH
     * -> status, extents, value: where the next pull begins */
    QUERY_PULL,
    /* topic, queue_id */
    QUERY_BOUNDS,
    /* topic, queue_id, begin_ms -> value: the offset of the message nearest in store time; with
     * QUERY_AT_OR_AFTER the first at or after it; with QUERY_AT_OR_BEFORE the last at or before */
    QUERY_OFFSET_BY_TIME,
    /* topic, queue_id -> value: the store time of the first message, or -1 */
    QUERY_EARLIEST_TIME,
    /* topic, queue_id, name: the group -> REPLY_OK and value: its offset; or REPLY_NOT_FOUND and
     * value: 1 if the queue begins at 0 and is empty or its first message is recent, else 0 */
    QUERY_CONSUMER_OFFSET,
    /* topic, queue_id, name: the group, offset, QUERY_RESETS -> no reply; the ticket is 0 */
    QUERY_COMMIT_OFFSET,
    /* The same fields as the commit before it -> REPLY_OK once no kill can lose that commit.
     * Unlike the commit, it is safe to repeat. With QUERY_RESETS also end_ms: the monotonic time
     * of the commit. */
    QUERY_CONFIRM_OFFSET,
    /* offset: in the commit log -> one extent, or REPLY_NOT_FOUND */
    QUERY_RECORD,
    /* topic, name: the key, begin_ms, end_ms, max_count -> extents, perhaps none;
     * value and max_offset: the store time and log offset of the last record indexed */
    QUERY_KEY,
    /* topic, queue_id: the first to look in, offset: how many the topic has or else 0 for that one
     * alone, name: the group, max_count, max_bytes, tag_hashes, begin_ms: an ordered pop's attempt,
     * seen, QUERY_WATCH and the flags of pops
     * -> as a pull, in queue_id from `from` on, which is kept for the asker's claim for a moment;
     * or REPLY_HIDDEN_BEFORE, queue_id, text: a `struct retried` for each, extents: of those
     * that have not been deleted;
     * or REPLY_BEGUN, queue_id and from: an offset to confirm before asking again;
     * or REPLY_NOT_FOUND or REPLY_QUEUES_TAKEN, and value: in how many ms to ask again at last */
    QUERY_POP,
    QUERY_KIND_COUNT,
};

enum query_flag {
    /* If the pull reaches the end of the queue with nothing found, send one REPLY_QUEUE_GREW on
     * this lane, after the answer, when there is more. */
    QUERY_WATCH = 1,
    QUERY_AT_OR_AFTER = 2,
    QUERY_AT_OR_BEFORE = 4,
    QUERY_BEGINS_ANEW = 8, /* The group will start from the answer. */
    QUERY_POP_ORDERED = 16,
    QUERY_POP_FROM_FIRST = 32,   /* Where the group has no offset. */
    QUERY_POP_LOOKS = 64,        /* No claim will follow. */
    QUERY_POP_OF_RETRIES = 128,  /* A queue where the group has no offset is not its own. */
    QUERY_POP_BY_PRIORITY = 256, /* No queue is passed over because others are popping there. */
    QUERY_POP_DOWNWARD = 512,
    QUERY_POP_YIELDS = 1024,       /* It leaves out the queues that a member of the group pulls. */
    QUERY_RESETS = 1 << 12,        /* The commit is to hold against the group's consumers. */
    QUERY_ENDS_RESET = 1 << 13,    /* An earlier one is not to hold against the next. */
    QUERY_HANDS_BACK = 1 << 14,    /* A slave took the commit, perhaps before a reset. */
    QUERY_IS_DELIBERATE = 1 << 15, /* A tool's commit, and no consumer's routine one. */
};

struct query {
    uint64_t ticket;
    enum query_kind kind;
    uint32_t flags;
    uint32_t queue_id;
    uint32_t max_count;
    uint32_t max_bytes; /* The first message goes out whatever its size. */
    int64_t offset;
    int64_t begin_ms;
    int64_t end_ms;
    struct slice topic;
    struct slice name;
    struct slice tag_hashes; /* Packed int32_t values; none matches every message. */
    struct slice seen;       /* A `struct seen` for each stretch that a look is to pass over. */
};

struct seen {
    uint64_t queue_id;
    int64_t until;
};

/* For keeping a query: copies what its slices point to into `storage`, which has that size. */
size_t query_slices_size(const struct query *query);
void query_move_slices(struct query *query, uint8_t *storage);

enum reply_status {
    REPLY_OK,
    REPLY_NOT_FOUND,
    REPLY_FAILED,     /* text says why. */
    REPLY_QUEUE_GREW, /* Answers no ticket: text is the topic, and value the queue id. */

    /* A pull that found nothing, by the names of RocketMQ's GetMessageStatus. */
    REPLY_NO_MESSAGE_IN_QUEUE,
    REPLY_OFFSET_TOO_SMALL,
    REPLY_OFFSET_OVERFLOW_ONE,
    REPLY_OFFSET_OVERFLOW_BADLY,
    REPLY_NO_MATCHED_MESSAGE,
    REPLY_OFFSET_RESET,

    /* Of a pop. */
    REPLY_HIDDEN_BEFORE,
    REPLY_QUEUES_TAKEN, /* There are messages, which other pops are about to claim. */
    REPLY_BEGUN,        /* The group has been given its first offsets in the topic. */
    REPLY_STATUS_COUNT,
};

/* Where a record should be. The reader of the log checks that it is. */
struct extent {
    uint64_t commitlog_offset;
    uint64_t size;
};

struct retried {
    uint64_t queue_offset;
    uint64_t log_offset;
    uint32_t tries;     /* How often it has been delivered. */
    uint32_t is_repeat; /* To the same attempt. */
};

struct reply {
    uint64_t ticket;
    enum reply_status status;
    uint32_t queue_id; /* These two are the query's, but for a pop. */
    int64_t from;
    int64_t value;
    int64_t min_offset;
    int64_t max_offset;
    struct slice extents; /* Packed; see reply_extent. */
    struct slice text;
};

static inline size_t reply_extent_count(const struct reply *reply)
{
    return reply->extents.size / sizeof(struct extent);
}

struct extent reply_extent(const struct reply *reply, size_t index);

/* Commit an entry without publishing it. False if the ring is too full. */
MUST_USE bool query_put(struct ring *queries, const struct query *query);
MUST_USE bool reply_put(struct ring *replies, const struct reply *reply);

/* False if the entry is damaged. The slices borrow from it. */
MUST_USE bool query_decode(struct slice entry, struct query *out);
MUST_USE bool reply_decode(struct slice entry, struct reply *out);
