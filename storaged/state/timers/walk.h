/* walk: reads a copy of a pile, of which the part in memory is sorted. Threads: any one. */
#pragma once

#include "storaged/state/timers/run.h"
#include "storaged/store/store.h"

enum {
    RUNS_MAX = 24
};

struct runs {
    size_t count;
    struct run all[RUNS_MAX]; /* Oldest first. */
};

/* Where the entries of some runs began that had not ended, which spares the next walk the search.
 */
struct bookmarks {
    struct {
        uint64_t id_after; /* The run's id and 1. */
        uint64_t position;
    } all[RUNS_MAX];
};

struct walk_source;

/* Fill the fields up to the bookmarks, which may be NULL. */
struct walk {
    enum entry_kind kind;
    const char *folder;
    struct marks marks;
    struct runs runs;
    struct entries memory;
    struct bookmarks *bookmarks;

    size_t memory_position;
    struct walk_source *sources; /* One for each run. */
};

void walk_free(struct walk *walk);

/* The next entry that has not ended. After the last, one at INT64_MAX. */
MUST_USE bool walk_next(struct walk *walk, struct entry *out, struct error *err);

/* Of tombstones, whose memory is sorted: whether one cancels the timer of that parked record. Those
 * of a topic that has been deleted since do not. */
MUST_USE bool walk_cancels(struct walk *walk, struct store *store, const struct record *parked,
                           const struct timer *timer, bool *out, struct error *err);
/* False if none can have that slot. */
bool walk_may_have_slot(const struct walk *walk, int64_t slot_ms);
