/* store: the state that storaged owns. startup/ opens it, recovery/ makes it consistent, and
 * serve/ and keep/ work on it. */
#pragma once

#include "storaged/marks/checkpoint.h"
#include "storaged/marks/durable_mark.h"
#include "storaged/marks/lock.h"
#include "storaged/marks/resume_point.h"
#include "storaged/meta/catalog.h"
#include "storaged/meta/offsets.h"

struct store {
    const struct settings *settings;
    const char *root;
    char *own_folder; /* gantry/ */
    struct store_lock lock;
    bool replays_whole_log; /* Set by repair, which has taken the lock already. */

    struct commit_log log;
    struct queue_table queues;
    struct catalog catalogs[CATALOG_COUNT];
    struct offsets offsets;
    struct config_file delay_offsets;

    struct checkpoint checkpoint;
    struct durable_mark durable_mark;
    struct resume_point resume; /* The last one published; after recovery, the keeper's. */

    /* What recovery found. */
    const char *recovery_path;
    int64_t recovery_ms;
    uint64_t damaged_records;
};

void store_init(struct store *store, const struct settings *settings);
/* Frees it and gives the lock up, without writing anything. */
void store_close(struct store *store);

/* For recovery: counts and logs a flushed record that is bad. */
void store_report_damage(struct store *store, uint64_t offset, enum record_flaw flaw);

/* How much of the log consumers may see and producers may be told of. */
static inline uint64_t store_shown_offset(const struct store *store)
{
    return store->settings->flush_disk_type == FLUSH_SYNC ? store->log.durable : store->log.written;
}
