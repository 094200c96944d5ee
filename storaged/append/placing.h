/* placing: gives the records of one append their places in the queues, as its kind requires.
 * Threads: the append loop, with the queues' mutex held. */
#pragma once

#include "proto/lane.h"
#include "storaged/read/watches.h"
#include "storaged/state/state.h"

/* An entry of an append ring. Its condition are a checked copy. */
struct append {
    struct append_header *header;
    struct append_condition condition;
    uint8_t *records;
    size_t size;
    uint64_t next;
};

struct placed {
    struct queue *queue; /* NULL if it is in none. */
    uint64_t queue_offset;
    struct queue_entry entry;
};

struct placing {
    struct store *store;
    struct state *state;
    struct watches *watches;
    VECTOR(struct placed) records; /* Of the append last prepared. */
    struct record last;            /* Of those, with its stamp; unless they are copies. */
    bool changes_state;
    struct original original; /* If it is a duplicate. */
};

enum placing_result {
    PLACING_READY,
    PLACING_SUPERSEDED,
    PLACING_OBSTRUCTED,
    PLACING_DOOMED,
    PLACING_LATER,
    PLACING_DELETED,
    PLACING_DUPLICATE, /* The stamp is then the original's. */
    PLACING_DAMAGED,   /* It is not what the ring's writer builds. */
};

/* Checks the append and stamps its records in the ring, but changes no queue. `stamp` has its log
 * offset and time, and gets its first queue offset. */
enum placing_result placing_prepare(struct placing *placing, const struct append *append,
                                    struct stamp *stamp);
/* Once it is sure to be written. */
void placing_commit(struct placing *placing, const struct append *append);
