/* topic_counts: how many timers wait for each topic. Threads: the append loop. */
#pragma once

#include <stdatomic.h>

#include "common/hash/table.h"
#include "storaged/store/meta/rows.h"

struct topic_count {
    UT_hash_handle hh;
    struct topic_count *next_changed;
    bool has_changed;
    uint64_t count;
    char topic[];
};

/* Starts zeroed. */
struct topic_counts {
    struct topic_count *by_topic;
    struct topic_count *last_found;
    struct topic_count *changed;
    _Atomic uint64_t total; /* Any thread may read it. */
};

void topic_counts_free(struct topic_counts *counts);

void topic_counts_set(struct topic_counts *counts, struct slice topic, uint64_t count);
/* No count goes below 0. */
void topic_counts_add(struct topic_counts *counts, struct slice topic, int change);
void topic_counts_clear(struct topic_counts *counts);

/* False if the row is not one of these. */
bool topic_counts_load_row(struct topic_counts *counts, struct slice key, struct slice value);
/* Reports the changes, unless `changes` is NULL, and returns how many rows there are. */
uint64_t topic_counts_capture(struct topic_counts *counts, struct rows *changes);
