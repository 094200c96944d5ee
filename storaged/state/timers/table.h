/* table: the timers that wait, as the log's records change them.
 *
 *   a parked record              adds a timer or a tombstone
 *   a copy, or a pass            ends the timer that it names, which was the least
 *   a roll, or a pass for one    ends all timers up to the one that it names in the log
 *
 * A pass is a record that no consumer sees, for a timer that is not to be delivered. RocketMQ's own
 * copies and rolls name nothing, so they count as tombstones for what came before them.
 * Threads: the append loop. */
#pragma once

#include "common/record/name.h"
#include "common/record/timer.h"
#include "storaged/state/timers/pile.h"
#include "storaged/state/timers/topic_counts.h"

/* A rolled-back transaction with a topic that is no legal name, as in deletion.h. Its body is the
 * topic that the timer was counted for, if any. */
#define PASS_TOPIC "gantry:timer"

struct timer_table {
    struct pile_site site;
    struct pile timers;
    struct pile tombstones;
    struct topic_counts counts;
    /* Those for the revive topic that have just been appended for RocketMQ, at a stop. */
    struct entries for_rocketmq;
    uint64_t log_end;   /* After the last record that was applied. */
    uint64_t queue_end; /* Of the parked records. */
    uint64_t low_water; /* Every timer before this in their queue has ended. */
    bool has_moved;     /* The marks or one of those three, since the last capture. */
    _Atomic uint64_t delivered;
    struct delivery_count {
        _Atomic int64_t period; /* Ten seconds of the wall clock. */
        _Atomic uint64_t count;
    } delivered_lately[2];
    uint64_t seen_from; /* The log's start at the import. No timer before it was counted. */
    bool is_newly_imported;
};

void timer_table_open(struct timer_table *table, const char *own_folder, struct rows *changes,
                      size_t spill_count);
void timer_table_close(struct timer_table *table);

void timer_table_load_row(struct timer_table *table, struct slice key, struct slice value);
MUST_USE bool timer_table_end_rows(struct timer_table *table);

/* It is about pops, and never fires here. */
static inline bool timer_is_for_revive(const struct timer *timer)
{
    return slice_starts_with(timer->topic, SLICE(REVIVE_PREFIX));
}

bool timer_table_wants(const struct record *record);
/* Returns the time from which what it adds has an effect, or INT64_MAX if it adds nothing.
 * `delivered` is NULL, or has the times and topic of the timer that the record delivers. */
int64_t timer_table_apply(struct timer_table *table, const struct record *record,
                          const struct timer *delivered);
/* All timers before that log offset that are due by then have ended. */
void timer_table_pass(struct timer_table *table, uint64_t log_offset, int64_t due_ms);

static inline bool timer_table_is_empty(const struct timer_table *table)
{
    return pile_is_empty(&table->timers) && table->for_rocketmq.all.count == 0;
}

/* Returns how many rows there are. */
uint64_t timer_table_capture(struct timer_table *table);

/* In the last ten seconds that are over. */
uint64_t timer_table_delivered_lately(const struct timer_table *table, int64_t now_ms);
