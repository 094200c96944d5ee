/* protocol: how an operation answers, without knowing what its caller speaks.
 *
 * A request gets one answer: a refusal, or the one that its operation names. The slices last for
 * the call. Threads: the caller's reactor. */
#pragma once

#include "brokerd/protocol/origin.h"
#include "brokerd/protocol/refusal.h"
#include "common/record/name.h"
#include "proto/query.h"

/* Who to answer. One that is kept past its operation must be held. */
struct caller {
    struct origin *origin;
    uint64_t token; /* The protocol's. */
};

/* How much of what the settings promise for an append has come true. */
enum durability {
    DURABILITY_FULL,
    DURABILITY_SYNC_LATE,
    DURABILITY_SLAVE_LATE,
    DURABILITY_NO_SLAVE,
    DURABILITY_UNCONFIRMED, /* By the sync-state set. An election may undo it. */
};

/* Whether one who has asked for no more than a change of state may rely on it. */
static inline bool durability_suffices(enum durability durability)
{
    return durability != DURABILITY_SYNC_LATE && durability != DURABILITY_UNCONFIRMED;
}

struct stored {
    enum durability durability;
    bool is_repeat; /* The rest is of the send that it repeats. */
    bool is_half;
    bool is_copy;  /* Of a message that the caller has named, and did not send. */
    bool is_timer; /* Its record is a parked one, or with `is_copy` the tombstone of a recall. */
    uint32_t queue_id;  /* That it is bound for. */
    struct stamp stamp; /* Of the first record. The others follow it in the log. */
    uint32_t record_count;
    struct slice records;
};

enum fetch_outcome {
    FETCH_FOUND,
    FETCH_NOTHING_NEW,
    FETCH_NOTHING_MATCHED, /* Ask again at once. */
    FETCH_OFFSET_MOVED,
};

struct fetched {
    enum fetch_outcome outcome;
    enum reply_status status; /* The store's reason for it. */
    int64_t next_offset;
    int64_t min_offset;
    int64_t max_offset;
    int64_t suggested_broker_id;
    struct slice records;
    struct shared_bytes *shared; /* If not NULL, it has just those, and spares a copy. */
};

enum {
    POP_MESSAGES_MAX = 32
};

enum pop_mode {
    POP_TAKES,
    POP_PEEKS,
    POP_NOTIFIES, /* It only says whether there are messages. */
};

/* All its messages are of one queue, in the order of their offsets. */
struct popped {
    enum pop_mode mode;
    bool is_ordered;
    int64_t pop_ms;
    int64_t invisible_ms;
    int64_t backlog;      /* In that queue. */
    struct slice topic;   /* That which was asked for, or one of its retries, */
    enum retry_form form; /* as this tells. */
    uint32_t queue_id;
    size_t count;
    struct popped_message {
        uint64_t queue_offset;
        uint32_t tries; /* Before this one. */
    } messages[POP_MESSAGES_MAX];
    struct shared_bytes *records; /* NULL if there are none. */
};

struct acked {
    enum durability durability;
    bool is_change; /* Then the rest is for the message's new handle. */
    bool is_ordered;
    int64_t pop_ms;
    int64_t invisible_ms;
};

enum notice_kind {
    NOTICE_REBALANCE,         /* Of `group`. */
    NOTICE_CHECK_TRANSACTION, /* Of `message`. */
};

/* What the broker tells a client unasked. */
struct notice {
    enum notice_kind kind;
    struct slice group;
    struct record message;
};

/* Where a client is reached, from any thread. It stays safe to use after the connection has closed.
 */
struct client_line {
    struct reactor *reactor;
    uint64_t connection_id;
    const struct protocol *protocol;
    uint8_t encoding; /* The protocol's. */
    uint32_t client;  /* Where several share the connection, which of them; and otherwise 0. */
};

struct protocol {
    void (*refuse)(struct caller caller, enum refusal cause, const char *remark);
    void (*done)(struct caller caller);
    void (*stored)(struct caller caller, const struct stored *stored);
    void (*fetched)(struct caller caller, const struct fetched *fetched);
    void (*popped)(struct caller caller, const struct popped *popped);
    void (*acked)(struct caller caller, const struct acked *acked);
    void (*offset)(struct caller caller, int64_t offset);

    /* Runs the request that was parked again, from its bytes. */
    void (*retry)(struct origin *origin);
    /* True while it should be given no more records. */
    bool (*is_congested)(const struct origin *origin);
    void (*notify)(struct connection *connection, struct client_line line,
                   const struct notice *notice);

    /* These may be NULL. */
    /* It has tasks for origin_resume_deferred. */
    void (*note_deferred)(struct origin *origin);
    /* Just before it is freed. */
    void (*destroy)(struct origin *origin);
};

static inline struct caller caller_hold(struct caller caller)
{
    origin_hold(caller.origin);
    return caller;
}

static inline void caller_release(struct caller caller)
{
    origin_release(caller.origin);
}

static inline const struct host *caller_peer(struct caller caller)
{
    return &caller.origin->connection->peer;
}

static inline void caller_done(struct caller caller)
{
    caller.origin->protocol->done(caller);
}

void caller_refuse(struct caller caller, enum refusal cause, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The same, as an expression that is false. */
#define REFUSE(...) (caller_refuse(__VA_ARGS__), error_result())
