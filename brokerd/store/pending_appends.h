/* pending_appends: a reactor's appends that have no answer yet, in the order of its append ring.
 * Threads: the reactor's. */
#pragma once

#include "brokerd/protocol/protocol.h"
#include "brokerd/stats/tallies.h"
#include "proto/lane.h"

struct store_client;

/* Takes the place of the answer. */
struct append_listener {
    /* `stamp` is NULL if the message was not stored. */
    void (*done)(struct append_listener *listener, const struct stamp *stamp);
    /* These are set before that. */
    enum append_state state;
    enum durability durability;
};

/* How an append is stored and answered. */
struct append_terms {
    struct append_condition condition;
    uint32_t queue_id; /* For the answer, */
    bool is_copy;      /* as are these. */
    bool is_half;
    bool is_timer;
    bool waits; /* For the sync and the slave, where the settings ask for them. */
    /* Its producer waits for the answer, and has little time to try another broker. It has
     * sendOutageTimeout. Other appends would only be lost by an early refusal. */
    bool is_urgent;
    bool is_read_back; /* Its sender will name it at once, so it cannot stay in the transient pool.
                        */
    bool is_moot_if_deleted; /* APPEND_DELETED is then answered as a success. */
    struct tally *tally;
    struct tally *group_tally; /* Of a retry or a dead letter. Either may be NULL. */
    struct append_listener *listener;
};

struct pending_append {
    struct caller caller;
    struct append_terms terms;
    struct append_header *header;
    uint64_t next; /* The ring position after it. */
    int64_t sent_us;
    int64_t arrived_ms;
    uint32_t size; /* Of its records. */
    bool is_answered;
};

struct pending_appends {
    struct pending_append *circle;
    size_t capacity; /* A power of two. */
    size_t first;
    size_t count;
    size_t eager;          /* How many are to be answered before their sync. */
    size_t appended;       /* How many, from the first, have been looked at for that. */
    size_t pooled;         /* How many, from the first, have been seen in the transient pool. */
    int64_t full_since_ms; /* 0 while the ring has room. */
    uint64_t shown;        /* The log's gauge, as last seen, */
    int64_t progress_ms;   /* and when it was seen to have moved. */
};

/* True once the store has made no progress for that send's whole patience. Until then a wait is
 * back-pressure. */
bool pending_append_is_overdue(struct store_client *client, bool is_urgent, int64_t arrived_ms);
void pending_append_refuse_overdue(struct caller caller);

/* Room in the ring for `size` bytes of records. If there is none, the request has been parked, or
 * refused after too long a wait. */
MUST_USE bool pending_appends_reserve(struct store_client *client, struct caller caller,
                                      size_t size, bool is_urgent, struct writer *out);
/* Adds the entry, once the records are written, or refuses it because the log is not being synced.
 */
void pending_appends_commit(struct store_client *client, struct caller caller,
                            const struct writer *entry, uint32_t record_count,
                            const struct append_terms *terms);
/* Both, for one record. */
bool pending_appends_add(struct store_client *client, struct caller caller,
                         const struct record *record, const struct append_terms *terms);

/* For a request that cannot be parked any more: false, with no answer, if the ring is full. */
MUST_USE bool pending_appends_try(struct store_client *client, struct caller caller,
                                  const struct record *record, const struct append_terms *terms);

bool pending_appends_have_news(struct store_client *client);
/* Answers those that storaged is done with. True if that made room in the ring. */
bool pending_appends_answer(struct store_client *client);
void pending_appends_check_timeouts(struct store_client *client);
void pending_appends_free(struct store_client *client);
