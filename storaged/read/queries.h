/* queries: takes each lane's queries in order, and answers them or passes them on.
 * Threads: the append loop. */
#pragma once

#include "proto/lane.h"
#include "storaged/read/indexer.h"
#include "storaged/read/readers.h"
#include "storaged/read/watches.h"

/* What a group has popped and acknowledged in a queue. Both are -1 unless it pops there. */
struct popped_span {
    int64_t from;
    int64_t floor; /* Its offset, which the stored one follows later. */
};

/* What keeps the pops, which is above these. */
struct pop_hooks {
    void *context;
    /* True if it has answered. Otherwise it has made the query a pull. */
    bool (*answer)(void *context, struct query *query, size_t lane, struct answer *answer);
    /* Follows at once if that pull could be answered from memory. */
    void (*note_pulled)(void *context, const struct reply *reply);
    void (*note_commit)(void *context, struct reader_place place);
    struct popped_span (*find_span)(void *context, struct reader_place place);
};

struct queries {
    struct pop_hooks pops;
    struct store *store;
    struct readers *readers;
    struct indexer *indexer;
    struct watches *watches;
    struct lane_set *lanes;

    uint64_t session;                /* Tells the jobs of earlier lanes from these. */
    struct answer answer;            /* Scratch. */
    struct job *backlogs[LANES_MAX]; /* Answers that did not fit in the reply ring. */
    struct job *unconfirmed;         /* Commits that wait for the set, oldest first. */
};

/* Fill the first six fields before any call. */
void queries_close(struct queries *queries);

/* Takes some of the lane's queries. Sets *worked if there were any. False if the ring is damaged.
 */
MUST_USE bool queries_take(struct queries *queries, size_t lane, bool *worked, struct error *err);

/* Passes on the news of queues that grew, and of commits that the set has confirmed. */
void queries_deliver(struct queries *queries);

/* How long the loop may sleep if nothing wakes it; -1 for ever. */
int queries_patience_ms(const struct queries *queries);

/* Before the lanes go: applies the commits that are left, and forgets everything else. */
void queries_end_session(struct queries *queries);
