/* restore: `gantry restore`.
 *
 * It lays a backup out as a store that lost power, with its queues made from the log, and the
 * broker's start does the rest. For a time between two backups, the log goes on into the later
 * one's, and is replayed. */
#include <inttypes.h>

#include "cli/backup/commands.h"
#include "cli/backup/copying.h"
#include "cli/backup/replayable.h"
#include "cli/client/table.h"
#include "cli/options/moment.h"
#include "cli/store/offline.h"
#include "proto/replicas.h"
#include "storaged/store/disk/store_file.h"
#include "storaged/store/disk/tree.h"
#include "storaged/store/log/scanner.h"
#include "storaged/store/queue/queue_rebuilder.h"

enum {
    EXIT_DAMAGED = 4
};

static const struct column COLUMNS[] = {
    {"BACKUP", "backupTimestamp", CELL_TIME}, {"MESSAGES UNTIL", "timestamp", CELL_TIME},
    {"RECORDS", "records", CELL_NUMBER},      {"DAMAGED", "damagedRecords", CELL_NUMBER},
    {"RESULT", "result", CELL_TEXT},          {0}};

struct restoration {
    struct snapshot base;
    struct snapshot next; /* Has no folder if the base is all. */
    struct names files;
    struct log_check check;
};

static void restoration_free(struct restoration *plan)
{
    snapshot_close(&plan->base);
    snapshot_close(&plan->next);
    names_free(&plan->files);
}

static const char *time_in_name(const char *folder)
{
    const char *name = strrchr(folder, '/') + 1;
    return name + strspn(name, "0");
}

static bool choose_snapshots(struct restoration *plan, const char *folder, int64_t until_ms,
                             struct error *err)
{
    AUTO_NAMES struct names all = {0};
    if (!snapshots_list(folder, &all, err))
        return false;
    size_t count = all.all.count;
    for (uint64_t time_ms = 0; count > 0; count--)
        if (numbered_name_parse(strrchr(all.all.items[count - 1], '/') + 1, &time_ms) &&
            time_ms <= (uint64_t)until_ms)
            break;
    if (count == 0)
        return error_set(err, ERROR_INVALID, "%s holds no backup%s", folder,
                         all.all.count > 0 ? " from before that time" : "");
    if (!snapshot_open(&plan->base, all.all.items[count - 1], err) ||
        (count < all.all.count &&
         slice_to_i64_or(slice_of_text(time_in_name(plan->base.folder)), 0) < until_ms &&
         !snapshot_open(&plan->next, all.all.items[count], err)))
        return false;
    if (!plan->next.folder ||
        snapshot_is_continued_by(&plan->base, &plan->next.log, plan->next.log_end))
        return true;
    error_set(err, ERROR_INVALID, "the log after %s is in no backup: it expired, or was cut",
              plan->base.folder);
    return error_remedy(err, "Restore that one, with --to @%s, or a later one.",
                        time_in_name(plan->base.folder));
}

static bool check_backup(struct restoration *plan, int64_t until_ms, struct error *err)
{
    plan->check.until_ms = INT64_MAX;
    if (!snapshot_check_files(&plan->base, &plan->files, err) ||
        !snapshot_check_log(&plan->base, plan->base.log_min, &plan->check, err))
        return false;
    snapshot_check_gaps(&plan->base, plan->base.log_min, &plan->check);
    plan->check.until_ms = until_ms;
    struct snapshot *next = plan->next.folder ? &plan->next : NULL;
    int64_t deleted_ms = 0;
    if (next && !snapshot_check_log(next, plan->base.log_end, &plan->check, err))
        return false;
    if (next)
        snapshot_check_gaps(next, plan->base.log_end, &plan->check);
    if (replayable_check(&plan->base, next, plan->check.end, &deleted_ms, err))
        return true;
    return next && deleted_ms > 0 &&
           error_remedy(err,
                        "Restore to just before that, with --to @%" PRId64
                        ", or to the next backup, with --to @%s.",
                        deleted_ms - 1, time_in_name(next->folder));
}

static bool lists(const char *folders, const char *path)
{
    for (struct slice rest = slice_of_text(folders); rest.size > 0;)
        if (slice_is(slice_split(&rest, ','), path))
            return true;
    return false;
}

static bool check_is_empty(const char *folder, const char *log_folders, struct error *err)
{
    AUTO_NAMES struct names names = {0};
    if (!folder_list(folder, &names, err))
        return false;
    VECTOR_EACH(name, &names.all) {
        AUTO_FREE char *path = text_format("%s/%s", folder, *name);
        /* The log's folder is looked at on its own. */
        if (strcmp(*name, "lost+found") == 0 || lists(log_folders, path))
            continue;
        error_set(err, ERROR_INVALID, "%s is not empty", folder);
        return error_remedy(err, "Nothing was changed. Stop the broker and move its store away, or "
                                 "restore to another storePathRootDir.");
    }
    return true;
}

static bool check_target(const struct settings *settings, struct error *err)
{
    AUTO_FREE char *log_folders = text_format("%s,%s", settings->store_path_commit_log,
                                              settings->read_only_commit_log_store_paths);
    for (struct slice rest = slice_of_text(log_folders); rest.size > 0;) {
        AUTO_FREE char *folder = slice_copy(slice_split(&rest, ','));
        if (!check_is_empty(folder, "", err))
            return false;
    }
    return check_is_empty(settings->store_path_root_dir, log_folders, err);
}

/* The mark comes first and the log last. So a start refuses what an interruption leaves, for its
 * log is shorter than it once was. */
static bool lay_out(struct restoration *plan, struct store *store, struct error *err)
{
    struct slice folders = slice_of_text(store->settings->store_path_commit_log);
    AUTO_FREE char *log_folder = slice_copy(slice_split(&folders, ','));
    struct snapshot *base = &plan->base;
    if (!folder_make(store->own_folder, NULL, err) ||
        !store_lock_take(&store->lock, store->root, err) ||
        !durable_mark_begin(&store->durable_mark, plan->check.end, err) ||
        !path_sync(store->durable_mark.path, err) || !path_sync(store->own_folder, err) ||
        !store_lock_claim(&store->lock, err) || !store_lock_set_running(&store->lock, true, err))
        return false;
    VECTOR_EACH(name, &plan->files.all)
        if (!copy_file(base->folder, store->root, *name, err))
            return false;
    return tree_sync(store->root, err) &&
           copy_log(&base->log, base->log_min, base->log_end, log_folder, NULL, err) &&
           (!plan->next.folder ||
            copy_log(&plan->next.log, base->log_end, plan->check.end, log_folder, NULL, err)) &&
           path_sync(log_folder, err);
}

/* These were of the broker that is gone, and of its group as it was. */
static bool forget_standing(struct store *store, struct error *err)
{
    static const char *const entries[] = {DRAIN_ENTRY, SET_ENTRY, LOST_ENTRY};
    struct catalog *replicas = &store->catalogs[PB__TABLE__TABLE_REPLICAS];
    bool ok = catalog_load(replicas, PB__TABLE__TABLE_REPLICAS, store->root, err) &&
              catalog_load_journal(replicas, err);
    for (size_t i = 0; ok && i < COUNT_OF(entries); i++)
        ok = catalog_get(replicas, slice_of_text(entries[i])).size == 0 ||
             catalog_stage(replicas, slice_of_text(entries[i]), SLICE(""), err);
    return ok && catalog_save(replicas, err);
}

/* Up to the resume point. A start reads some of them before it could rebuild them. */
static bool rebuild_queues(struct store *store, uint64_t log_end, struct error *err)
{
    if (!commit_log_open(&store->log, store->settings, err) ||
        !deletions_load(&store->deletions, store->own_folder, &(bool){false}, err) ||
        !resume_point_read(store->own_folder, &store->resume, err))
        return false;
    store->log.written = store->log.durable = log_end;
    resume_point_restore_queues(&store->resume, &store->queues);
    VECTOR_EACH(queue, &store->queues.all)
        queue_set_state(&store->queues, *queue, QUEUE_HOLED);
    return queue_rebuilder_work(&(struct queue_rebuilder){.table = &store->queues,
                                                          .log = &store->log,
                                                          .settings = store->settings,
                                                          .own_folder = store->own_folder,
                                                          .deletions = &store->deletions},
                                err);
}

/* A queue whose first messages had expired begins later than the backup's resume point says. */
static bool record_queue_starts(struct store *store, struct error *err)
{
    struct resume_point *point = &store->resume;
    point->sequence++;
    point->file = resume_file_take_next(&point->file);
    point->queues.size = 0;
    resume_point_add_queues(point, &store->queues);
    return resume_point_write(store->own_folder, point, err);
}

/* The backup's offsets lack where pops have begun, or been reset to, in the log that follows it. */
static bool take_later_offsets(struct store *store, uint64_t from, uint64_t end, struct error *err)
{
    AUTO_SCANNER struct scanner scanner = scanner_over(&store->log, from, end, SCAN_LENGTHS);
    if (!offsets_load(&store->offsets, store->root, store->own_folder, true, err))
        return false;
    for (struct scan_item item; scanner_next_record(&scanner, &item, err);) {
        if (item.kind != SCAN_RECORD)
            return offsets_sync(&store->offsets, err);
        if (record_has_offset_notes(&item.record))
            store_take_offset_notes(store, &item.record);
    }
    return false;
}

static bool restore(struct restoration *plan, const struct settings *settings, struct error *err)
{
    AUTO_FREE struct store *store = NEW(struct store);
    store_init(store, settings);
    bool ok = (lay_out(plan, store, err) && forget_standing(store, err) &&
               rebuild_queues(store, plan->check.end, err) && record_queue_starts(store, err) &&
               (!plan->next.folder ||
                take_later_offsets(store, plan->base.log_end, plan->check.end, err))) ||
              error_remedy(err, "Empty %s and the log's folder before you try again.", store->root);
    store_close(store);
    return ok;
}

int command_restore(int argc, char **argv)
{
    const char *settings_path = NULL;
    const char *until = NULL;
    bool only_checks = false;
    bool is_json = false;
    const struct flag flags[] = {
        OFFLINE_FLAG(&settings_path),
        FLAG_TEXT(0, "to", "TIME", &until, "Leave out the messages that were stored later."),
        FLAG_SWITCH(0, "dry-run", &only_checks, "Only check every byte of the backup."),
        FLAG_JSON(&is_json),
        {0},
    };
    const struct usage usage = {
        "restore",
        "FOLDER",
        1,
        1,
        "Makes the store from the latest backup in FOLDER. The store's folder must be empty.\n"
        "Exits 4 if the backup has damaged records.\n" MOMENT_HELP,
        "gantry restore /mnt/backups/broker-a -c broker.conf --to '2026-01-31 08:00'",
        flags};
    AUTO_FREE char *folder = backup_folder_of(&usage, options_parse(&usage, argc, argv).items[0]);
    int64_t until_ms = until ? moment_of_flag(&usage, "--to", until) : INT64_MAX;

    __attribute__((cleanup(restoration_free))) struct restoration plan = {0};
    struct settings settings;
    struct error err;
    if (!offline_load_settings(&settings, settings_path, &err))
        return command_failure(&err);
    bool ok = (only_checks || check_target(&settings, &err)) &&
              choose_snapshots(&plan, folder, until_ms, &err) &&
              check_backup(&plan, until_ms, &err) &&
              (only_checks || restore(&plan, &settings, &err));
    settings_free(&settings);
    if (!ok)
        return command_failure(&err);
    AUTO_TABLE struct table table = {.columns = COLUMNS};
    table_add_number(&table, plan.base.time_ms);
    table_add_number(&table, plan.next.folder ? until_ms : plan.base.time_ms);
    table_add_number(&table, (int64_t)plan.check.records);
    table_add_number(&table, (int64_t)plan.check.damaged);
    table_add_text(&table, only_checks ? "planned" : "restored");
    table_show(&table, is_json);
    return plan.check.damaged > 0 ? EXIT_DAMAGED : EXIT_SUCCESS;
}
