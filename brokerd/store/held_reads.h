/* held_reads: the reads that wait for their queue to grow. They cost storaged one bit for each
 * queue. Threads: the reactor's. */
#pragma once

#include "brokerd/net/timer.h"
#include "brokerd/store/pending_queries.h"

struct held_queue;

/* May be the first member of something larger. */
struct held_read {
    struct pending_query pending;
    int64_t until_ms;
    /* A watch would keep a deleted topic's queue in storaged's memory. */
    bool (*topic_exists)(const struct held_read *read);
    void (*before_waking)(struct held_read *read); /* May be NULL. */

    bool keeps_watching; /* After its deadline too. */

    bool has_been_held;
    struct held_queue *queue;
    struct held_read *prev; /* Among those of its origin. */
    struct held_read *next;
    struct reactor_timer timeout;
};

/* Submits the read again when its queue grows, or without QUERY_WATCH at its deadline. False if
 * there is no memory for another. */
MUST_USE bool held_reads_add(struct held_read *read);

/* The same, to be woken under that name and number in place of its query's. */
MUST_USE bool held_reads_add_under(struct held_read *read, struct slice name, uint32_t number);

/* For a read that waits for any queue of its topic. */
#define ANY_QUEUE UINT32_MAX

/* The one that has waited longest, or NULL. */
struct held_read *held_reads_first(struct store_client *client, struct slice name, uint32_t number);
void held_read_wake(struct held_read *read);
void held_reads_wake(struct store_client *client, struct slice topic, uint32_t queue_id);
void held_reads_wake_all(struct store_client *client);
/* Frees those of an origin that has closed. */
void held_reads_drop(struct origin *origin);
