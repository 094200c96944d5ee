/* offsets: where each consumer group is in each queue.
 *
 * consumerOffset.json is saved on schedule; the table under gantry/ has every commit since. A
 * change is made in memory. It outlives a kill once it is written, and a power cut once it is
 * synced, so whoever acknowledges one sees to that first. What cannot be written stays due.
 * Threads: any, but only one saves. */
#pragma once

#include <pthread.h>

#include "common/hash/name_index.h"
#include "storaged/store/disk/pace.h"
#include "storaged/store/meta/config_file.h"
#include "storaged/store/meta/offset_notes.h"
#include "storaged/store/meta/offset_table.h"
#include "storaged/store/queue/queue.h"

struct offset;

struct offsets {
    struct config_file file;
    uint64_t file_digest;
    struct pace pace;
    struct offset_table table;
    bool table_counts;
    int64_t loaded_ms; /* Since boot. */
    struct offset *by_key;
    struct name_index by_topic;
    struct name_index by_group;
    struct buffer key; /* Scratch. */
    struct offset_notes notes;

    atomic_bool changed;       /* Since the last save. */
    atomic_bool has_unwritten; /* A hint that spares the mutex. */
    uint64_t rewinds;          /* Counts the changes that must be synced. */
    uint64_t rewinds_synced;
    size_t forgettings;    /* Since the forgotten ones were last freed. */
    bool name_is_unsynced; /* The table has a new file. Under the sync mutex. */
    pthread_mutex_t mutex;
    pthread_mutex_t sync_mutex; /* Taken first. A failure is reported to only one sync. */
    pthread_rwlock_t lifetime; /* Held to use an offset without the mutex, and taken before both. */
    VECTOR(struct offset *) all;
    uint32_t order; /* Differs whenever the places in `all` do, also after a restart. */
};

/* Changes nothing. Close them whatever the result. */
MUST_USE bool offsets_load(struct offsets *offsets, const char *root, const char *own_folder,
                           bool last_was_gantry, struct error *err);
void offsets_close(struct offsets *offsets);

MUST_USE bool offsets_get(struct offsets *offsets, struct slice topic, struct slice group,
                          uint32_t queue_id, int64_t *out);
void offsets_commit(struct offsets *offsets, struct slice topic, struct slice group,
                    uint32_t queue_id, int64_t value);
/* The same for a master's consumers and operators. A reset, or a move back, is also noted. */
void offsets_move(struct offsets *offsets, struct slice topic, struct slice group,
                  uint32_t queue_id, int64_t value, bool is_reset);

/* Whether that value is further on, and the offset has not moved back since this process began. */
bool offsets_would_advance(struct offsets *offsets, struct slice topic, struct slice group,
                           uint32_t queue_id, int64_t value);

/* Notes its present value, and returns the ticket. */
uint64_t offsets_note(struct offsets *offsets, struct slice topic, struct slice group,
                      uint32_t queue_id);

/* These three are for a slave: a consumer's commit, a note in the log, and a copy of the master's
 * table, which was asked for when the log ended at `as_of`. A copy is ignored, and the call false,
 * where it is older than a note or would undo a consumer's commit. */
void offsets_commit_own(struct offsets *offsets, struct slice topic, struct slice group,
                        uint32_t queue_id, int64_t value);
void offsets_take_logged(struct offsets *offsets, struct slice topic, struct slice group,
                         uint32_t queue_id, int64_t value, uint64_t log_offset);
bool offsets_take_copy(struct offsets *offsets, struct slice topic, struct slice group,
                       uint32_t queue_id, int64_t value, uint64_t as_of);

/* Where the group's next pull begins, which is only kept beside an offset and until a restart. It
 * is never less than that offset, and -1 without one. */
void offsets_note_pull(struct offsets *offsets, struct slice topic, struct slice group,
                       uint32_t queue_id, int64_t next);
int64_t offsets_pull_position(struct offsets *offsets, struct slice topic, struct slice group,
                              uint32_t queue_id);
/* Whether the group has lately pulled or committed there, which is likewise kept. So soon after a
 * start that it may have, the answer is `if_unsure`. */
void offsets_note_puller(struct offsets *offsets, struct slice topic, struct slice group,
                         uint32_t queue_id);
bool offsets_have_puller(struct offsets *offsets, struct slice topic, struct slice group,
                         uint32_t queue_id, bool if_unsure);

struct group_offset {
    struct slice topic;
    struct slice group;
    uint32_t queue_id;
    int64_t value;
};

struct group_offsets {
    VECTOR(struct group_offset) all;
    uint8_t *names; /* What the slices point into. */
};

void group_offsets_free(struct group_offsets *offsets);
#define AUTO_GROUP_OFFSETS __attribute__((cleanup(group_offsets_free)))

/* After recovery: pulls back each offset that is beyond its queue, and lists those. Their names
 * are valid until the offsets are saved. */
void offsets_clamp(struct offsets *offsets, struct queue_table *queues, struct group_offsets *out);
/* Then makes that durable. If it fails for lack of room they can be used, but no queue may grow
 * until offsets_sync has succeeded. */
MUST_USE bool offsets_begin(struct offsets *offsets, bool clamped, struct error *err);

/* In these an empty topic or group stands for all. One that is named costs only what it has. */
/* As offsets_list, with those in QUEUE_OF_READERS too. */
void offsets_list_readers(struct offsets *offsets, struct slice topic, struct group_offsets *out);
/* Sorted by "topic@group", then queue. */
void offsets_list(struct offsets *offsets, struct slice topic, struct slice group,
                  struct group_offsets *out);
/* Those of several groups, sorted likewise. */
void offsets_list_of_groups(struct offsets *offsets, char *const *groups, size_t count,
                            struct group_offsets *out);
/* A part of all offsets, sorted likewise. The cursor is 0 before the first part and after the last.
 * It fails if the offsets have been rearranged since the first. */
MUST_USE bool offsets_list_page(struct offsets *offsets, uint64_t *cursor,
                                struct group_offsets *out, struct error *err);
void offsets_forget(struct offsets *offsets, struct slice topic, struct slice group);
/* Those that no note has set since the log ended at `as_of`. */
void offsets_forget_copied(struct offsets *offsets, struct slice topic, struct slice group,
                           uint64_t as_of);
/* Those of offsets_commit_own; and, for a master, that they were. */
void offsets_list_own(struct offsets *offsets, struct group_offsets *out);
void offsets_forget_own(struct offsets *offsets);
/* Every group's. */
void offsets_forget_queue(struct offsets *offsets, struct slice topic, uint32_t queue_id);

/* Writes the changes to the table. It is quick enough for the append loop. */
MUST_USE bool offsets_write(struct offsets *offsets, struct error *err);
/* Writes and syncs them. */
MUST_USE bool offsets_sync(struct offsets *offsets, struct error *err);

/* Writes the changes, and fails if this offset is not among those written. One that is new or was
 * moved back is safe only once synced: a power cut would move it forward, past unread messages. */
MUST_USE bool offsets_confirm(struct offsets *offsets, struct slice topic, struct slice group,
                              uint32_t queue_id, bool *out_needs_sync, struct error *err);

/* Writes consumerOffset.json if anything changed. Once many offsets are forgotten, frees them. */
MUST_USE bool offsets_save(struct offsets *offsets, struct error *err);
/* The same if the file's pace allows, and otherwise only syncs the table. */
MUST_USE bool offsets_save_at_pace(struct offsets *offsets, struct error *err);
