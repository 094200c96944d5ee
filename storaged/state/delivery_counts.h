/* delivery_counts: the delayed and timer messages that have reached each topic, until brokerd takes
 * the figures for its metrics. They are not saved. Threads: any, with the queues' mutex held, which
 * the append loop has anyway. */
#pragma once

#include "common/hash/table.h"
#include "common/record/record.h"

struct delivery_total {
    UT_hash_handle hh;
    uint64_t messages;
    uint64_t bytes; /* Of records. */
    char topic[];
};

/* Starts zeroed. */
struct delivery_counts {
    struct delivery_total *by_topic;
    struct delivery_total *last_found;
};

void delivery_counts_free(struct delivery_counts *counts);

/* Counts the record if it is a delivery, and forgets its topic if it is a deletion. */
void delivery_counts_note(struct delivery_counts *counts, const struct record *record);
/* Removes one topic's, which the caller frees. NULL if there is none. */
struct delivery_total *delivery_counts_take(struct delivery_counts *counts);
