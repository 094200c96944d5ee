/* offsets: where each consumer group is in each queue.
 *
 * consumerOffset.json is saved on schedule; the table under gantry/ has every commit since.
 * Threads: any, but only one saves. */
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
    VECTOR(struct offset *) all; /* Only ever added to. */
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

struct group_offset {
    struct slice topic; /* Both last as long as the offsets. */
    struct slice group;
    uint32_t queue_id;
    int64_t value;
};

struct group_offsets {
    VECTOR(struct group_offset) all;
};

/* In these two an empty topic or group stands for all. */
/* Sorted by "topic@group", then queue. */
void offsets_list(struct offsets *offsets, struct slice topic, struct slice group,
                  struct group_offsets *out);
void offsets_forget(struct offsets *offsets, struct slice topic, struct slice group);
/* Every group's. */
void offsets_forget_queue(struct offsets *offsets, struct slice topic, uint32_t queue_id);

/* Writes consumerOffset.json if anything changed. */
MUST_USE bool offsets_save(struct offsets *offsets, struct error *err);
