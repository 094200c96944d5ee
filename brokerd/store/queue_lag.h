/* queue_lag: how many messages of one queue a group is not done with. What has expired or been
 * purged does not count, unless a pop has hidden it: that comes again all the same. */
#pragma once

#include "common/memory/memory.h"
#include "proto/control.pb-c.h"

struct queue_lag {
    int64_t messages;
    int64_t in_flight; /* Of those. */
};

static inline struct queue_lag queue_lag_of(const Pb__QueueReport *report)
{
    int64_t done = report->is_popped ? report->group_offset + report->acked_beyond
                                     : MAX(report->group_offset, report->min_offset);
    int64_t next = MIN(MAX(report->pull_offset, done), report->max_offset);
    int64_t in_flight = MAX(next - done, 0);
    return (struct queue_lag){in_flight + report->max_offset - MAX(next, report->min_offset),
                              in_flight};
}
