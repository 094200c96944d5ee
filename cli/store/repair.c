/* repair: `gantry store repair`. It makes the log followable, and then has recovery replay all of
 * it. Interrupted, it can be run again. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/store/commands.h"
#include "cli/store/patch.h"
#include "common/clock/clock.h"
#include "storaged/store/disk/store_file.h"
#include "storaged/store/meta/pop_floors.h"
#include "storaged/store/recovery/apply.h"
#include "storaged/store/recovery/cuts.h"
#include "storaged/store/recovery/features.h"
#include "storaged/store/recovery/index_builder.h"
#include "storaged/store/recovery/publish.h"
#include "storaged/store/recovery/startup.h"

enum {
    PROBLEMS_SHOWN_MAX = 20
};

static bool log_is_gone(const struct audit *audit)
{
    return audit->offline->store.log.files.count == 0;
}

static bool rebuilds_index(const struct audit *audit)
{
    return audit->index_is_wrong || audit->bad_spans.count > 0 || log_is_gone(audit);
}

static void print_plan(const struct audit *audit, const char *keep_folder)
{
    for (size_t i = 0; i < MIN(audit->problems.all.count, PROBLEMS_SHOWN_MAX); i++)
        puts(audit->problems.all.items[i]);
    printf("%zu problems. The plan:\n", audit->problem_count);
    VECTOR_EACH(span, &audit->bad_spans)
        printf("- Give up the messages between log offsets %" PRIu64 " and %" PRIu64
               ". Later ones keep their offsets.\n",
               span->offset, span->end);
    if (audit->log_is_short)
        printf("- Give up ALL messages from log offset %" PRIu64
               " on. If a log folder is only unmounted, mount it instead.\n",
               audit->log_end);
    printf("- Rebuild the queues%s from the log, and pull back consumer offsets that are beyond "
           "them.\n",
           rebuilds_index(audit) ? " and the index" : "");
    printf("- Keep the log bytes and the index files that are replaced in %s.\n", keep_folder);
}

static bool move_away(const struct store *store, const char *name, const char *keep_folder,
                      struct error *err)
{
    AUTO_FREE char *from = text_format("%s/%s", store->root, name);
    AUTO_FREE char *to = text_format("%s/%s", keep_folder, name);
    if (rename(from, to) != 0)
        return errno == ENOENT || error_from_errno(err, errno, "cannot move %s to %s", from, to);
    return path_sync(keep_folder, err) && path_sync(store->root, err);
}

/* Of the last part of the log that is given up; 0 if none is. */
static uint64_t damage_end(const struct audit *audit)
{
    if (audit->log_is_short)
        return UINT64_MAX;
    return audit->bad_spans.count > 0 ? VECTOR_LAST(&audit->bad_spans).end : 0;
}

static bool patch_store(struct audit *audit, const char *keep_folder, struct error *err)
{
    struct store *store = &audit->offline->store;
    if (!folder_make(keep_folder, NULL, err) ||
        (store->lock.last_was_gantry &&
         !pop_floors_restore(store->state_folder, &store->offsets, damage_end(audit), err)))
        return false;
    VECTOR_EACH(span, &audit->bad_spans)
        if (!patch_span(&store->log, *span, keep_folder, err))
            return false;
    if ((rebuilds_index(audit) && !move_away(store, "index", keep_folder, err)) ||
        (log_is_gone(audit) && !move_away(store, "consumequeue", keep_folder, err)))
        return false;
    /* The mark tells recovery where the log now ends, whatever the queues still say. */
    VECTOR_EACH(file, &store->log.files)
        if ((file->size_found != store->log.file_size &&
             !file_create_sized(file->path, store->log.file_size, SLICE(""), 0, err)) ||
            !path_sync(file->path, err))
            return false;
    return resume_point_remove(store->own_folder, err) &&
           apply_remove_state(store, store->lock.last_was_gantry ? PURGES_JOURNAL : "", err) &&
           path_remove(store->durable_mark.path, err) &&
           durable_mark_begin(&store->durable_mark, audit->log_end, err) &&
           (store->lock.last_was_gantry || path_remove(store->offsets.table.path, err)) &&
           store_lock_claim(&store->lock, err);
}

static bool rebuild(struct offline *offline, bool has_shortened_log, struct error *err)
{
    struct store *store = &offline->store;
    struct store_lock lock = store->lock;
    store->lock = (struct store_lock){.fd = -1};
    store_close(store);
    store_init(store, &offline->settings);
    store->lock = lock;
    store->lock.last_was_gantry = true;
    store->replays_whole_log = true;
    if (!startup_run(store, NULL, err))
        return false;
    store->may_have_lost_tail |= has_shortened_log;
    if (!cuts_stage_loss(store, 0, err) ||
        !catalog_save(&store->catalogs[PB__TABLE__TABLE_REPLICAS], err))
        return false;

    struct index_builder builder;
    index_builder_init(&builder, store);
    if (!index_builder_finish(&builder, INT64_MAX, err))
        return false;
    struct index_progress index = index_builder_progress(&builder);
    return offsets_save(&store->offsets, err) &&
           publish_resume_point(store, store->log.durable, index.position, err) &&
           publish_checkpoint(store, UINT64_MAX, index.full_until_ms, true, err) &&
           store_lock_set_running(&store->lock, false, err);
}

static bool repair(struct offline *offline, bool applies, bool *out_is_sound, struct error *err)
{
    struct store *store = &offline->store;
    AUTO_AUDIT struct audit audit = {0};
    /* Loading the metadata now shows what would stop the rebuild half way. */
    if (!catalog_load(&store->catalogs[PB__TABLE__TABLE_TOPICS], PB__TABLE__TABLE_TOPICS,
                      store->root, err) ||
        !offsets_load(&store->offsets, store->root, store->own_folder, store->lock.last_was_gantry,
                      err) ||
        !features_check(store, err) || !audit_run(&audit, offline, err))
        return false;
    *out_is_sound = applies || audit.problem_count == 0;
    if (audit.problem_count == 0) {
        puts("The store is sound; there is nothing to repair.");
        return true;
    }
    AUTO_FREE char *keep_folder =
        text_format("%s/removed/%" PRId64, store->own_folder, clock_wall_ms());
    print_plan(&audit, keep_folder);
    (void)fflush(stdout);
    if (applies &&
        !(patch_store(&audit, keep_folder, err) && rebuild(offline, audit.log_is_short, err)))
        return false;
    puts(applies ? "Repaired."
                 : "Nothing was changed. Run this again with --apply to carry it out.");
    return true;
}

int command_store_repair(int argc, char **argv)
{
    const char *settings_path = NULL;
    bool applies = false;
    const struct flag flags[] = {
        OFFLINE_FLAG(&settings_path),
        FLAG_SWITCH(0, "apply", &applies, "Carry the plan out."),
        {0},
    };
    const struct usage usage = {
        "store repair",
        "[STORE]",
        0,
        1,
        "Shows how it would make a damaged store sound, and does so with --apply.\n"
        "The broker must be stopped. Exits 1 if the store still needs repair.",
        "gantry store repair -c broker.conf --apply",
        flags};
    struct arguments arguments = options_parse(&usage, argc, argv);
    struct offline offline;
    struct error err;
    bool is_sound = false;
    if (!offline_open(&offline, &usage, settings_path, arguments, true, &err))
        return command_failure(&err);
    bool ok = repair(&offline, applies, &is_sound, &err);
    offline_close(&offline);
    if (!ok)
        return command_failure(&err);
    return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
