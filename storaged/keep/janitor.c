#include "storaged/keep/janitor.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/service/crash_point.h"
#include "common/thread/thread.h"
#include "storaged/keep/retention.h"
#include "storaged/queue/queue_check.h"
#include "storaged/queue/queue_files.h"

enum {
    MEASURE_INTERVAL_MS = 1000,
    INDEX_WAIT_MS = 2000
};

struct disk_use {
    const char *path;
    uint64_t used;
    uint64_t total; /* Without what is reserved for root. At least 1. */
};

static struct disk_use measure(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0)
        return (struct disk_use){path, 0, 1};
    uint64_t used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
    return (struct disk_use){path, used, MAX(used + disk.f_bavail * disk.f_frsize, 1)};
}

static double ratio_of(struct disk_use use)
{
    return (double)use.used / (double)use.total;
}

static int64_t percent_of(struct disk_use use)
{
    return (int64_t)((use.used * 100 + use.total - 1) / use.total);
}

static struct disk_use fuller_of(struct disk_use a, struct disk_use b)
{
    return ratio_of(b) > ratio_of(a) ? b : a;
}

/* Returns the fullest. */
static struct disk_use watch_disks(struct janitor *janitor)
{
    const struct store *store = janitor->store;
    struct disk_use queues =
        measure(path_exists(store->queues.folder) ? store->queues.folder : store->root);
    struct disk_use log = {store->root, 0, 1};
    VECTOR_EACH(folder, &store->log.folders.all)
        log = fuller_of(log, measure(path_exists(*folder) ? *folder : store->root));
    janitor->log_disk_ratio = ratio_of(log);
    janitor->log_disk_bytes = log.total;
    janitor->log_disk_free_bytes = log.total - log.used;
    janitor->queue_disk_ratio = ratio_of(queues);

    struct disk_use fullest = fuller_of(log, queues);
    int64_t limit = store->settings->disk_space_warning_level_ratio;
    if (percent_of(fullest) <= limit) {
        trouble_clear(&janitor->full_disk, "the disk has room, and sending");
        return fullest;
    }
    struct error full;
    error_set(&full, ERROR_SYSTEM,
              "the disk is full: that of %s is %" PRId64
              "%% used, and diskSpaceWarningLevelRatio is %" PRId64,
              fullest.path, percent_of(fullest), limit);
    error_remedy(&full, "Free some space; Gantry then carries on by itself.");
    trouble_set(&janitor->full_disk, &full);
    return fullest;
}

/* False if the index or the resume point is not past the first file. */
static bool await_first_file(struct janitor *janitor)
{
    const struct store *store = janitor->store;
    const struct indexer *indexer = janitor->keeper->indexer;
    uint64_t end = store->log.min + store->log.file_size;
    int64_t deadline_ms = clock_monotonic_ms() + INDEX_WAIT_MS;
    if (end >= janitor->keeper->resume_offset)
        return false;
    while (store->settings->message_index_enable && !indexer->trouble.present &&
           end > indexer->offset)
        if (clock_monotonic_ms() >= deadline_ms ||
            !worker_nap(&janitor->worker, INDEX_WAIT_MS / 20))
            return false;
    return true;
}

static int local_hour(void)
{
    struct tm local;
    return localtime_r(&(time_t){time(NULL)}, &local)->tm_hour;
}

/* Takes what it frees off `use`, since brokerd may have the file open for another second. */
static bool delete_first(struct janitor *janitor, struct disk_use *use, bool is_requested,
                         bool *out_deleted, struct error *err)
{
    struct store *store = janitor->store;
    AUTO_FREE char *path = commit_log_path(&store->log, store->log.min);
    struct stat status = {0};
    if (stat(path, &status) != 0 && errno != ENOENT)
        return error_from_errno(err, errno, "cannot examine %s", path);
    struct retention_facts facts = {local_hour(), percent_of(*use),
                                    clock_wall_ms() - status.st_mtim.tv_sec * 1000, is_requested};
    enum retention_verdict verdict = retention_decide(store->settings, facts);
    *out_deleted = verdict != RETAIN;
    if (verdict == RETAIN)
        return true;
    if (!commit_log_remove_first(&store->log, err))
        return false;
    CRASH_POINT("storaged.expiring");

    janitor->deleted_files++;
    janitor->forcibly_deleted_files += verdict == DELETE_FORCIBLY;
    janitor->sweep_is_due = true;
    outbox_wake(janitor->outbox); /* The append loop tells brokerd. */
    use->used -= MIN(use->used, (uint64_t)status.st_blocks * 512);
    double hours = (double)facts.file_age_ms / 3.6e6;
    if (verdict == DELETE_FORCIBLY)
        log_warn("deleted %s, with the messages before offset %" PRIu64
                 ", although it is only %.1f hours old: the disk is %" PRId64 "%% full",
                 path, store->log.min, hours, facts.disk_percent);
    else
        log_info("deleted %s, which is %.1f hours old", path, hours);
    return true;
}

static bool delete_old_files(struct janitor *janitor, struct disk_use use, struct error *err)
{
    const struct settings *settings = janitor->store->settings;
    bool is_requested = atomic_exchange(&janitor->deletion_is_requested, false);
    if (is_requested && !keeper_catch_up(janitor->keeper, err))
        return false;
    bool deleted = janitor->may_delete;
    for (int64_t count = 0; deleted && (is_requested || count < settings->delete_file_batch_max);
         count++) {
        if (!await_first_file(janitor) ||
            (count > 0 &&
             !worker_nap(&janitor->worker, settings->delete_commit_log_files_interval_ms)))
            return true;
        if (!delete_first(janitor, &use, is_requested, &deleted, err))
            return false;
    }
    return true;
}

struct queue_start {
    struct queue *queue;
    uint64_t first;
};

struct queue_starts {
    VECTOR(struct queue_start) all;
};

/* RocketMQ takes a queue's length from its last file, so that one stays. */
static uint64_t first_to_keep(struct queue_table *table, const struct queue *queue)
{
    WITH_LOCK(&table->mutex);
    return queue->state == QUEUE_SOUND && queue->filed > 0 ? MIN(queue->first, queue->filed - 1)
                                                           : 0;
}

static bool find_starts(struct janitor *janitor, struct queue_starts *out, struct error *err)
{
    struct queue_table *table = &janitor->store->queues;
    struct queue *queue = NULL;
    for (size_t i = 0; (queue = queue_at(table, i)) && !worker_is_stopping(&janitor->worker); i++) {
        if (!queue_check(table, queue, &janitor->store->log, err))
            return false;
        if (queue_state_of(table, queue) == QUEUE_HOLED)
            worker_wake(&janitor->keeper->mender->worker);
        uint64_t first = first_to_keep(table, queue);
        if (first >= table->file_size / QUEUE_ENTRY_SIZE)
            VECTOR_PUSH(&out->all, (struct queue_start){queue, first});
    }
    return true;
}

static bool trim_queue(struct queue_table *table, struct queue_start start, struct error *err)
{
    WITH_LOCK(queue_files_mutex(start.queue));
    AUTO_QUEUE_FILES struct queue_files files = queue_files_of(table, start.queue);
    AUTO_NAMES struct names unsynced = {
        0}; /* A file that comes back is removed at the next start. */
    /* It may have been dropped since. */
    return first_to_keep(table, start.queue) < start.first ||
           queue_files_trim_front(&files, start.first, &unsynced, err);
}

static bool sweep_queues(struct janitor *janitor, struct error *err)
{
    if (!atomic_exchange(&janitor->sweep_is_due, false))
        return true;
    struct queue_starts starts = {0};
    bool ok = find_starts(janitor, &starts, err) &&
              (starts.all.count == 0 || keeper_catch_up(janitor->keeper, err));
    for (size_t i = 0; ok && i < starts.all.count; i++)
        ok = trim_queue(&janitor->store->queues, starts.all.items[i], err);
    VECTOR_FREE(&starts.all);
    if (!ok)
        janitor->sweep_is_due = true;
    return ok;
}

static void note_earliest(struct janitor *janitor, uint64_t *noted_at)
{
    struct commit_log *log = &janitor->store->log;
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    struct record_head head = {0};
    if (*noted_at != log->min && log->written > log->min &&
        commit_log_read_head(log, &file, log->min, &head, &(struct error){0})) {
        janitor->earliest_ms = head.store_time_ms;
        *noted_at = log->min;
    }
}

static void *run(void *argument)
{
    struct janitor *janitor = argument;
    const struct settings *settings = janitor->store->settings;
    uint64_t noted_at = UINT64_MAX;
    int64_t cleaned_ms = clock_monotonic_ms();
    for (int64_t nap_ms = 0; worker_nap(&janitor->worker, nap_ms);
         nap_ms = MIN(settings->clean_resource_interval_ms, MEASURE_INTERVAL_MS)) {
        struct disk_use fullest = watch_disks(janitor);
        if (clock_monotonic_ms() - cleaned_ms >= settings->clean_resource_interval_ms ||
            janitor->deletion_is_requested || janitor->sweep_is_due) {
            struct error err;
            if (delete_old_files(janitor, fullest, &err) && sweep_queues(janitor, &err))
                trouble_clear(&janitor->trouble, "deleting old files");
            else if (err.code != ERROR_CLOSED && !worker_is_stopping(&janitor->worker))
                trouble_set(&janitor->trouble, &err);
            cleaned_ms = clock_monotonic_ms();
        }
        note_earliest(janitor, &noted_at);
    }
    return NULL;
}

void janitor_start(struct janitor *janitor)
{
    worker_start(&janitor->worker, "janitor", run, janitor);
}

void janitor_stop(struct janitor *janitor)
{
    worker_stop(&janitor->worker);
}

void janitor_request_deletion(struct janitor *janitor)
{
    janitor->deletion_is_requested = true;
    worker_wake(&janitor->worker);
}

void janitor_request_sweep(struct janitor *janitor)
{
    janitor->sweep_is_due = true;
    worker_wake(&janitor->worker);
}
