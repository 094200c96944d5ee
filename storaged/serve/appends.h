/* appends: takes records from the lanes into the log and the queues, exactly once.
 * lane.h has the states that an entry goes through. Threads: the append loop. */
#pragma once

#include "proto/lane.h"
#include "storaged/log/log_writer.h"
#include "storaged/serve/crew.h"
#include "storaged/serve/watches.h"

/* head <= marked <= taken */
struct append_cursors {
    uint64_t marked; /* Entries before this have their last state. */
    uint64_t taken;  /* Entries before this have left WAITING. */
};

struct appends {
    struct crew *crew;
    struct watches *watches;
    struct log_writer writer;
    struct append_cursors cursors[LANES_MAX];
    size_t first_lane;
    bool is_stalled; /* An entry waits for space, a sync or the keeper. */
    int64_t retry_due_ms;
    VECTOR(struct queue_entry) entries; /* Scratch. */
    struct buffer refusal;              /* Scratch. */
};

void appends_init(struct appends *appends, struct crew *crew, struct watches *watches);
void appends_close(struct appends *appends);

/* Before anything else with new lanes: puts back to WAITING what a predecessor stamped but did
 * not get into the log. */
MUST_USE bool appends_reconcile(struct appends *appends, struct lane_set *lanes, struct error *err);

/* Stamps and writes one run. Sets *worked if it did anything. False if a ring is damaged. */
MUST_USE bool appends_take(struct appends *appends, struct lane_set *lanes, bool *worked,
                           struct error *err);

/* Gives the lane's entries their last state, and consumes those that may be answered. True if
 * brokerd has something to see. */
bool appends_settle(struct appends *appends, struct lane_set *lanes, size_t lane);
