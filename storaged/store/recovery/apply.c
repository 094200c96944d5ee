#include "storaged/store/recovery/apply.h"

#include <errno.h>
#include <inttypes.h>

#include "common/log/log.h"
#include "storaged/store/disk/progress_mark.h"
#include "storaged/store/index/index_review.h"
#include "storaged/store/log/log_tail.h"
#include "storaged/store/marks/epoch_file.h"
#include "storaged/store/queue/queue_files.h"
#include "storaged/store/recovery/cuts.h"

enum {
    RESTORED_TOPIC_QUEUES_MIN = 4,
};

bool apply_to_names(struct store *store, struct error *err)
{
    AUTO_NAMES struct names paths = {0};
    names_add(&paths, text_copy(store->root));
    VECTOR_EACH(folder, &store->log.folders.all)
        names_add(&paths, text_copy(*folder));
    for (const struct catalog *catalog = store->catalogs; catalog < store->catalogs + CATALOG_COUNT;
         catalog++) {
        names_add(&paths, path_parent(catalog->file.path));
        if (catalog->journal.exists)
            names_add(&paths, text_copy(catalog->journal.path));
        if (!store->lock.last_was_gantry) /* RocketMQ syncs no table. */
            names_add(&paths, text_copy(catalog->file.path));
    }
    return paths_sync(&paths, err);
}

/* For a step that has failed. True if apply_postponed can do it later. */
static bool postpone(struct store *store, const struct error *err)
{
    if (!error_is_lack_of_room(err))
        return false;
    log_warn("%s; starting all the same, and refusing sends until there is room", err->message);
    store->start_is_unfinished = true;
    return true;
}

bool apply_postponed(struct store *store, struct error *err)
{
    if (store->start_is_unfinished &&
        !(log_tail_cut(&store->log, store->recovered_end, NULL, &(uint64_t){0}, err) &&
          store_lock_set_running(&store->lock, true, err) && offsets_sync(&store->offsets, err)))
        return error_add_disk_usage(err, store->root);
    store->start_is_unfinished = false;
    return true;
}

static void report_damages(struct store *store, const struct plan *plan)
{
    VECTOR_EACH(damage, &plan->damages)
        store_report_damage(store, damage->offset, damage->flaw);
}

static bool cut_log(struct store *store, const struct plan *plan, struct error *err)
{
    AUTO_FREE char *cut_folder = text_format("%s/cut", store->own_folder);
    AUTO_FREE char *place = commit_log_describe(&store->log, plan->end);
    uint64_t bytes_cut = 0;
    if (!log_tail_cut(&store->log, plan->end, cut_folder, &bytes_cut, err) && !postpone(store, err))
        return false;
    if (bytes_cut > 0)
        log_warn("cut the log at %s, dropping %" PRIu64 " unflushed bytes: %s", place, bytes_cut,
                 record_flaw_text(plan->end_flaw));
    if (plan->evidence.queues_end > plan->end)
        log_warn("dropping the queue entries between the log's end, %" PRIu64
                 ", and offset %" PRIu64,
                 plan->end, plan->evidence.queues_end);
    store->log.written = store->recovered_end = plan->end;
    store->may_have_lost_tail =
        store->lock.last_was_unclean && store->reopened.why == REOPEN_NOT &&
        (!store->lock.last_was_gantry || store->settings->flush_disk_type == FLUSH_ASYNC);
    store->log.durable = MIN(plan->flushed_end, plan->end);
    return true;
}

/* RocketMQ calls whatever its recovery read flushed. */
static bool sync_inherited_log(struct store *store, struct error *err)
{
    AUTO_NAMES struct names paths = {0};
    VECTOR_EACH(file, &store->log.files)
        names_add(&paths, text_copy(file->path));
    return log_tail_make_durable(&store->log, err) && paths_sync(&paths, err);
}

bool apply_remove_state(const struct store *store, const char *spared, struct error *err)
{
    AUTO_NAMES struct names names = {0};
    if (!folder_list(store->state_folder, &names, err))
        return false;
    VECTOR_EACH(name, &names.all) {
        AUTO_FREE char *path = text_format("%s/%s", store->state_folder, *name);
        if (strcmp(*name, spared) != 0 && !path_remove(path, err))
            return false;
    }
    return true;
}

static bool remove_stale_marks(struct store *store, struct error *err)
{
    AUTO_FREE char *old_transactions = text_format("%s/" OLD_TRANSACTIONS_FILE, store->own_folder);
    if (!resume_point_remove(store->own_folder, err) || !path_remove(old_transactions, err) ||
        !progress_mark_remove(store->own_folder, PROGRESS_OF_REBUILD, err))
        return false;
    return store->lock.last_was_gantry ||
           (journal_remove(&store->catalogs[PB__TABLE__TABLE_TOPICS].journal, err) &&
            journal_remove(&store->catalogs[PB__TABLE__TABLE_GROUPS].journal, err) &&
            journal_remove(&store->catalogs[PB__TABLE__TABLE_FILTERS].journal, err) &&
            journal_remove(&store->catalogs[PB__TABLE__TABLE_REQUEST_MODES].journal, err) &&
            catalog_discard(&store->catalogs[PB__TABLE__TABLE_SUBSCRIPTIONS], err) &&
            path_remove(store->durable_mark.path, err) &&
            path_remove(store->offsets.table.path, err) && apply_remove_state(store, "", err) &&
            progress_mark_remove(store->own_folder, PROGRESS_OF_REPLAY, err));
}

bool apply_to_log(struct store *store, const struct plan *plan, struct error *err)
{
    bool is_inherited = plan->path != RECOVERY_RESUME;
    report_damages(store, plan);
    deletions_begin(&store->deletions, plan->end);
    return folder_make(store->own_folder, NULL, err) &&
           (!is_inherited || remove_stale_marks(store, err)) && cut_log(store, plan, err) &&
           (!is_inherited || sync_inherited_log(store, err)) &&
           durable_mark_begin(&store->durable_mark, store->log.durable, err) &&
           store_lock_claim(&store->lock, err) &&
           (store_lock_set_running(&store->lock, true, err) || postpone(store, err));
}

bool apply_to_index(struct store *store, const struct plan *plan, struct error *err)
{
    struct index_review review = {
        .log = &store->log,
        .distrusts_recent = plan->path == RECOVERY_ABNORMAL,
        .synced_until_ms = store->checkpoint.index_ms,
        .position = store->resume.index,
        .position_is_known = plan->path == RECOVERY_RESUME,
        .rolls_back = plan->path == RECOVERY_RESUME &&
                      (store->lock.last_was_unclean || !store->resume.index.has_slots)};
    struct index_geometry configured = {(uint32_t)store->settings->max_hash_slot_num,
                                        (uint32_t)store->settings->max_index_num};
    if (review.position.file_name == 0)
        review.position.geometry = configured;
    if (!index_review(store->root, &review, err))
        return false;
    struct index_geometry found = review.position.geometry;
    if (found.slots != configured.slots || found.entries != configured.entries)
        log_warn("the index files have %u slots and %u entries; using that, not maxHashSlotNum=%u "
                 "and maxIndexNum=%u",
                 found.slots, found.entries, configured.slots, configured.entries);
    store->resume.index = review.position;
    return true;
}

static bool restore_topic(struct store *store, const struct queue *queue, struct error *err)
{
    struct catalog *topics = &store->catalogs[PB__TABLE__TABLE_TOPICS];
    struct slice name = queue_topic(queue);
    struct slice known = catalog_get(topics, name);
    bool is_of_a_group = slice_starts_with(name, SLICE("%"));
    int64_t count = MAX(queue->key.id + INT64_C(1), is_of_a_group ? 1 : RESTORED_TOPIC_QUEUES_MIN);
    AUTO_BUFFER struct buffer json = {0};
    struct json_writer w = json_writer_over(&json, JSON_COMPACT);
    json_begin_object(&w);
    json_field_slice(&w, "topicName", name);
    json_field_i64(&w, "readQueueNums", count);
    json_field_i64(&w, "writeQueueNums", count);
    json_field_i64(&w, "perm", json_find_i64(known, "perm", PERMISSION_READ_WRITE));
    json_end_object(&w);
    if (known.size == 0)
        log_warn(
            "%s does not list %s, which has messages; making the topic again with default settings",
            topics->file.path, queue->key.topic);
    return catalog_stage(topics, name, buffer_slice(&json), err);
}

static bool has_grown_since(struct store *store, const struct queue *queue, uint64_t log_offset)
{
    AUTO_QUEUE_FILES struct queue_files files = queue_files_of(&store->queues, queue);
    struct queue_entry last = {.log_offset = UINT64_MAX};
    if (queue->tail.count > 0)
        last = VECTOR_LAST(&queue->tail);
    else if (!queue_files_read(&files, queue_length(queue) - 1, 1, &last, &(struct error){0}))
        return true;
    return last.log_offset >= log_offset;
}

/* A slave's topics may be older than its log. */
static bool restore_topics(struct store *store, struct error *err)
{
    const struct catalog *topics = &store->catalogs[PB__TABLE__TABLE_TOPICS];
    bool is_promoted = store->was_slave && !store->is_slave;
    if (topics->file.source == CONFIG_MAIN && !is_promoted)
        return true;
    VECTOR_EACH(each, &store->queues.all) {
        const struct queue *queue = *each;
        struct slice known = catalog_get(topics, queue_topic(queue));
        bool is_out_of_reach = queue_length(queue) > 0 &&
                               !topic_is_brokers_own(store->settings, queue_topic(queue)) &&
                               json_find_i64(known, "readQueueNums", 0) <= queue->key.id;
        if (is_out_of_reach &&
            (topics->file.source != CONFIG_MAIN ||
             has_grown_since(store, queue, store->reopened.offset)) &&
            !restore_topic(store, queue, err))
            return false;
    }
    return true;
}

/* Consumers that have stayed up are distrusted on disk before their offsets are lowered there. */
static bool begin_offsets(struct store *store, struct error *err)
{
    AUTO_GROUP_OFFSETS struct group_offsets lowered = {0};
    if (!stale_readers_load(store, err))
        return false;
    offsets_clamp(&store->offsets, &store->queues, &lowered);
    VECTOR_EACH(each, &lowered.all)
        stale_readers_add_loss(
            store, (struct reader_place){each->topic, each->group, each->queue_id}, each->value);
    if (lowered.all.count > 0)
        stale_readers_try_to_save(store);
    return offsets_begin(&store->offsets, lowered.all.count > 0, err) || postpone(store, err);
}

bool apply_to_metadata(struct store *store, struct error *err)
{
    if (!restore_topics(store, err) || !cuts_stage_role(store, err))
        return false;
    for (size_t i = 0; i < CATALOG_COUNT; i++) {
        /* Without changes it only replaces a damaged file, which its next save does too. */
        bool has_changes = store->catalogs[i].staged.count > 0;
        if (!catalog_save(&store->catalogs[i], err) && (has_changes || !error_is_lack_of_room(err)))
            return false;
    }
    return begin_offsets(store, err);
}

/* The log is synced first, so that no epoch begins beyond its end. */
static bool begin_epoch(struct store *store, uint32_t epoch, struct error *err)
{
    struct epochs *epochs = &store->epochs;
    if (!log_tail_make_durable(&store->log, err))
        return false;
    epochs_drop_before(epochs, store->log.min);
    if (epochs->all.count == 0 && store->log.written > 0)
        VECTOR_PUSH(&epochs->all, (struct epoch_start){0});
    if (!epochs_add(epochs, (struct epoch_start){epoch, store->log.written}))
        return error_set(err, ERROR_INVALID, "the log has %d epochs already", EPOCHS_MAX);
    return epoch_file_write(store->settings->store_path_epoch_file, epochs, err);
}

bool apply_role(struct store *store, struct error *err)
{
    struct role role = store->reopened.role;
    size_t count = store->epochs.all.count;
    epochs_drop_beyond(&store->epochs, store->log.written);
    if (store->epochs.all.count < count &&
        !epoch_file_write(store->settings->store_path_epoch_file, &store->epochs, err))
        return false;
    if (store->settings->enable_controller_mode)
        store->confirmed = store->settled = store->resume.offset;
    if (!store->is_slave)
        offsets_forget_own(&store->offsets);
    if (role.kind == ROLE_MASTER && !begin_epoch(store, role.epoch, err))
        return false;
    if (role.kind != ROLE_FENCED)
        store_take_role(store, role);
    return true;
}

bool apply_next_start(struct store *store, struct error *err)
{
    struct commit_log *log = &store->log;
    log_info("starting the log at offset %" PRIu64 ", where the master's copy begins",
             store->next.offset);
    if (!resume_point_remove(store->own_folder, err) ||
        !path_remove(store->durable_mark.path, err) ||
        !commit_log_remove_after(log, log->min, err) ||
        (log->files.count > 0 && !commit_log_remove_first(log, err)))
        return false;
    log->min = store->next.offset;
    return commit_log_add_file(log, err);
}
