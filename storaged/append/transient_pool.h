/* transient_pool: what transientStorePoolEnable adds to the append loop. A send is acknowledged
 * once it is stamped, offsets included, and its run is written later by the committer.
 * Threads: the append loop. */
#pragma once

#include "storaged/append/committer.h"
#include "storaged/append/placing.h"

struct transient_pool {
    bool is_used;
    struct threads *threads;
    struct log_writer *writer;
    struct placing *placing;

    struct committer committer;
    int64_t commit_due_ms; /* 0 while there is no run. */
    bool is_wanted;        /* Somebody waits for the run. */
    /* Sends wait until this is written, for the scheduler's ring dies with us. */
    uint64_t scheduler_end;
    VECTOR(struct append) redo; /* Stamped by a predecessor and not written; the next one last. */
};

void transient_pool_open(struct transient_pool *pool, struct threads *threads,
                         struct log_writer *writer, struct placing *placing);
void transient_pool_close(struct transient_pool *pool);

/* Once all that is to be redone has been added. */
void transient_pool_order_redo(struct transient_pool *pool);
/* True once new entries may be stamped. The caller holds the queues' mutex. */
bool transient_pool_catch_up(struct transient_pool *pool, bool *worked);
/* Hands the run to the committer if it is due, or `is_urgent`. True if it has. */
bool transient_pool_commit(struct transient_pool *pool, bool is_urgent);
/* The rings are about to go, and with them the only copy of what is in the pool. */
void transient_pool_drain(struct transient_pool *pool);
/* Milliseconds until transient_pool_commit is to be called again, or -1. */
int transient_pool_patience_ms(const struct transient_pool *pool);
