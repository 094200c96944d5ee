/* offsets: where each consumer group is in each queue.
 *
 * consumerOffset.json is saved on schedule; the table under gantry/ has every commit since.
 * Threads: the append loop gets and commits; one other saves. */
#pragma once

#include <pthread.h>

#include "storaged/meta/config_file.h"
#include "storaged/meta/offset_table.h"
#include "storaged/queue/queue.h"

struct offset;

struct offsets {
    struct config_file file;
    uint64_t file_digest;
    struct offset_table table;
    bool table_counts;
    struct offset *by_key;
    struct buffer key; /* Scratch. */

    atomic_bool changed;
    pthread_mutex_t mutex;
    VECTOR(struct offset *) all; /* Only ever added to, under the mutex. */
};

/* Changes nothing. Close them whatever the result. */
MUST_USE bool offsets_load(struct offsets *offsets, const char *root, const char *own_folder,
                           bool last_was_gantry, struct error *err);
void offsets_close(struct offsets *offsets);

/* After recovery: pulls back, durably, each offset that is beyond its queue. */
MUST_USE bool offsets_begin(struct offsets *offsets, struct queue_table *queues, struct error *err);

MUST_USE bool offsets_get(struct offsets *offsets, struct slice topic, struct slice group,
                          uint32_t queue_id, int64_t *out);
void offsets_commit(struct offsets *offsets, struct slice topic, struct slice group,
                    uint32_t queue_id, int64_t value);

/* Writes consumerOffset.json if anything changed. */
MUST_USE bool offsets_save(struct offsets *offsets, struct error *err);
