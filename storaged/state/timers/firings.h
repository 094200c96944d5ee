/* firings: makes the appends that end timers: of those that are due, and of those that must make
 * way for retention.
 *
 * Each append has the ticket after that of the one before, and the table's rises as each is stored.
 * So a refusal, or a record that comes in between and would change the order, ends the round.
 * Threads: `due` fills it, and the scheduler's builds. */
#pragma once

#include "storaged/state/round.h"
#include "storaged/state/timers/table.h"

enum {
    FIRINGS_PER_ROUND = 4096
};

/* Of an append that delivers a timer, so that the append loop need not parse that again. */
struct firing_note {
    uint64_t prepared_offset; /* 0 for any other append. */
    int64_t slot_ms;
    int64_t due_ms;
};

struct firings {
    /* From the table. */
    uint64_t ticket;
    struct firing_note *notes; /* For the first FIRINGS_PER_ROUND appends. */
    int64_t now_ms;            /* By the wall clock. */
    struct walk timers;
    bool has_more; /* In memory, after the last of those. */
    struct walk tombstones;
    uint64_t roll_until; /* A log offset. */

    /* From the last build. */
    int64_t first_due_ms; /* Of all timers but those in memory that were not listed. */
    int64_t roll_from;    /* In the timers' queue: all before it have ended. */
    bool has_rolled_all;
    bool awaits_write;
};

MUST_USE bool firings_build(struct firings *firings, struct round *round, struct error *err);
/* The times and topic of the timer that a record with that ticket delivers, if the last build made
 * it. For the append loop of a master. */
MUST_USE bool firings_find_delivered(const struct firings *firings, uint64_t ticket,
                                     const struct record *record, struct timer *out);

/* A parked record, and what it says. */
struct parked {
    struct log_handle file;
    struct buffer bytes; /* Of the log, */
    uint64_t bytes_from; /* from here on. */
    struct record record;
    struct timer timer;
};

#define PARKED_NONE ((struct parked){.file = LOG_HANDLE_NONE})
void parked_close(struct parked *parked);
#define AUTO_PARKED __attribute__((cleanup(parked_close)))

/* ERROR_DAMAGED if it is no timer's record. */
MUST_USE bool parked_read(struct parked *parked, struct store *store, uint64_t log_offset,
                          size_t size, struct error *err);

/* Reads the first timer from `*queue_offset` on that has not ended, if one lies before `end` in the
 * log, and leaves `*queue_offset` there. */
MUST_USE bool timer_find_waiting(struct store *store, const struct marks *marks, uint64_t end,
                                 int64_t *queue_offset, struct parked *out, bool *out_found,
                                 struct error *err);
