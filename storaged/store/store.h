/* store: the state that storaged owns. recovery/ opens it and makes it consistent, and
 * the daemon's threads work on it. */
#pragma once

#include "common/record/deletion.h"
#include "proto/epochs.h"
#include "proto/role.h"
#include "storaged/store/deletions/deletions.h"
#include "storaged/store/deletions/dooms.h"
#include "storaged/store/log/log_clock.h"
#include "storaged/store/marks/checkpoint.h"
#include "storaged/store/marks/durable_mark.h"
#include "storaged/store/marks/identity.h"
#include "storaged/store/marks/lock.h"
#include "storaged/store/marks/resume_point.h"
#include "storaged/store/meta/catalog.h"
#include "storaged/store/meta/offsets.h"
#include "storaged/store/stale_readers.h"

/* In gantry/: the journal of purges, and release 0.1.0's transactions. */
#define PURGES_JOURNAL        "purges"
#define OLD_TRANSACTIONS_FILE "transactions"

/* Why a process closes the store and opens it again. */
struct reopening {
    enum {
        REOPEN_NOT,
        REOPEN_ELSEWHERE, /* A slave's empty log is to begin at `offset`. */
        REOPEN_CUT,       /* It is to end there. */
        REOPEN_IN_ROLE,   /* The topics are known to cover the log before there. */
        REOPEN_TO_STAY,   /* It has begun to leave, but only brokerd has stopped. */
    } why;
    uint64_t offset;
    struct role role;
};

enum {
    RECOVERY_STEP_COUNT = 22
};

/* One step of the start-up, as the status reports it. */
struct recovery_step {
    const char *name;
    int64_t duration_us;
    char found[160]; /* May be empty. */
};

struct store {
    const struct settings *settings;
    const char *root;
    char *own_folder;   /* gantry/ */
    char *state_folder; /* gantry/state/ */
    struct store_lock lock;
    bool replaces_another;  /* The broker was running when this storaged started. */
    bool replays_whole_log; /* Set by repair, which has taken the lock already. */
    struct reopening reopened;
    struct reopening next;

    bool is_slave;            /* As it was opened. It never changes. */
    bool was_slave;           /* Before that. */
    bool was_told_to_follow;  /* And not just because it had no role yet. */
    _Atomic struct role role; /* Of that kind, or fenced. The main thread sets it. */
    struct epochs epochs;     /* These two are the main thread's. */
    struct identity identity;
    _Atomic uint64_t confirmed; /* Under a controller: the whole set has the log before this, */
    _Atomic uint64_t settled;   /* and this is durable too, and the start of a record. */

    struct commit_log log;
    struct log_clock clock;
    struct queue_table queues;
    struct catalog catalogs[CATALOG_COUNT];
    struct offsets offsets;
    struct deletions deletions;
    struct dooms dooms;
    struct stale_readers stale_readers;
    uint64_t copied_until; /* The log before this came from a master. 0 if none of it did. */

    struct checkpoint checkpoint;
    struct durable_mark durable_mark;
    struct resume_point resume; /* The last one published; after recovery, the checkpointer's. */

    /* What recovery found. */
    const char *recovery_path;
    int64_t recovery_ms;
    struct recovery_step recovery_steps[RECOVERY_STEP_COUNT];
    bool may_have_lost_tail;  /* Replicas may hold bytes beyond where the log ended. */
    bool start_is_unfinished; /* The disk was full; see apply_postponed. */
    uint64_t recovered_end;

    _Atomic uint64_t damaged_records;
    _Atomic uint64_t mended_records;
    pthread_mutex_t damages_mutex;
    VECTOR(uint64_t) damages; /* The first few, so that they count once. */
};

void store_init(struct store *store, const struct settings *settings);
/* Frees it and gives the lock up, without writing anything. */
void store_close(struct store *store);

/* For recovery, then the self-check: counts and logs a flushed record that is bad. */
void store_report_damage(struct store *store, uint64_t offset, enum record_flaw flaw);

/* It has been mended. */
void store_forget_damage(struct store *store, uint64_t offset);

static inline struct role store_role(const struct store *store)
{
    return store->role;
}

/* One that suits the store as it was opened. */
void store_take_role(struct store *store, struct role role);

/* How much of the log this broker has, as safely as its settings ask. Slaves may get that. */
static inline uint64_t store_shown_offset(const struct store *store)
{
    return store->settings->flush_disk_type == FLUSH_SYNC ? store->log.durable : store->log.written;
}

/* How much of it producers may be told of. It may lie within a record, as may the next. */
static inline uint64_t store_promised_offset(const struct store *store)
{
    uint64_t shown = store_shown_offset(store);
    uint64_t confirmed = store->confirmed;
    return settings_want_whole_set(store->settings) ? MIN(shown, confirmed) : shown;
}

/* How much consumers may see. */
static inline uint64_t store_visible_offset(const struct store *store)
{
    return store->settings->read_un_committed ? store_shown_offset(store)
                                              : store_promised_offset(store);
}

/* How much neither a crash nor an election takes back. Only that goes into derived files. */
static inline uint64_t store_settled_offset(const struct store *store)
{
    return store->settings->enable_controller_mode ? store->settled : store->log.durable;
}

/* Sets the offsets that the record has, in a store whose table is not that of the log's writer. */
void store_take_offset_notes(struct store *store, const struct record *record);
