/* table: the `self` of the pops' machine, which pops.c changes by records and calls.c by requests.
 * Threads: the append loop, except where a field says. */
#pragma once

#include "storaged/read/watches.h"
#include "storaged/state/pops/revive.h"

/* What RocketMQ may have left that the cursors lack. */
enum legacy_state {
    LEGACY_NONE,
    LEGACY_OF_STOP,
    LEGACY_OF_DEATH,
};

struct pops {
    struct store *store;
    struct watches *watches; /* NULL until the append loop runs. */
    struct cursors cursors;
    struct cursor *extendable; /* Of the last offer, until it is answered. */
    struct outbox outbox;
    enum legacy_state legacy;
    bool has_followed; /* A master's pops, whose offsets it may have had late. */
    bool is_partial;   /* The cursors were begun in the middle of the log. */
    bool is_leaving;
    uint64_t left_at; /* The log's end when it began to. */
    struct revive_marks marks_to_leave;

    /* The checkpointer's. */
    bool has_stale_files; /* Of RocketMQ's, or for it. */
    bool moves_marks;
    struct revive_marks marks; /* As of the start. */
};

static inline bool pops_is_master(const struct pops *pops)
{
    return !pops->store->is_slave;
}

/* Makes that the group's offset in the cursor's queue. */
void pops_commit(struct store *store, const struct cursor *cursor, uint64_t offset);
/* Has the group go on from its offset there. The cursor may be NULL. */
void pops_forget(struct pops *pops, struct cursor *cursor, uint8_t flags);
void pops_follow_clock(struct pops *pops);
