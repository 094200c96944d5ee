#include "storaged/store/store.h"

#include "common/log/log.h"
#include "common/record/name.h"

enum {
    DAMAGES_LISTED_MAX = 20,
    DAMAGES_KEPT_MAX = 10000
};

void store_init(struct store *store, const struct settings *settings)
{
    *store = (struct store){.settings = settings,
                            .root = settings->store_path_root_dir,
                            .own_folder = text_format("%s/gantry", settings->store_path_root_dir),
                            .state_folder =
                                text_format("%s/gantry/state", settings->store_path_root_dir),
                            .lock.fd = -1,
                            .role = role_at_start(settings)};
    queue_table_init(&store->queues, settings);
    durable_mark_init(&store->durable_mark, store->own_folder);
}

void store_close(struct store *store)
{
    resume_point_free(&store->resume);
    durable_mark_close(&store->durable_mark);
    epochs_free(&store->epochs);
    identity_free(&store->identity);
    deletions_close(&store->deletions);
    VECTOR_FREE(&store->dooms.topics);
    stale_readers_close(&store->stale_readers);
    VECTOR_FREE(&store->damages);
    offsets_close(&store->offsets);
    for (size_t i = 0; i < CATALOG_COUNT; i++)
        catalog_close(&store->catalogs[i]);
    queue_table_free(&store->queues);
    log_clock_close(&store->clock);
    commit_log_close(&store->log);
    store_lock_release(&store->lock);
    free(store->own_folder);
    free(store->state_folder);
}

void store_report_damage(struct store *store, uint64_t offset, enum record_flaw flaw)
{
    WITH_LOCK(&store->damages_mutex);
    VECTOR_EACH(known, &store->damages)
        if (*known == offset)
            return;
    if (store->damages.count < DAMAGES_KEPT_MAX)
        VECTOR_PUSH(&store->damages, offset);
    if (++store->damaged_records > DAMAGES_LISTED_MAX)
        return;
    AUTO_FREE char *place = commit_log_describe(&store->log, offset);
    log_error("damaged record at %s: %s. It will not be served, and the records after it are kept; "
              "`gantry store verify` lists all damage",
              place, record_flaw_text(flaw));
}

void store_forget_damage(struct store *store, uint64_t offset)
{
    WITH_LOCK(&store->damages_mutex);
    store->mended_records++;
    VECTOR_EACH(known, &store->damages) {
        if (*known == offset) {
            *known = store->damages.items[--store->damages.count];
            store->damaged_records--;
            return;
        }
    }
}

void store_take_offset_notes(struct store *store, const struct record *record)
{
    uint64_t log_offset = record->stamp.commitlog_offset;
    struct reader r = reader_over(record->body);
    for (struct offset_note note; offset_note_read(&r, &note);) {
        struct slice group = note.name;
        struct slice topic = name_split_topic(&group);
        if (topic_name_is_valid(topic) && group_name_is_valid(group) &&
            !deletions_cover_topic(&store->deletions, topic, log_offset))
            offsets_take_logged(&store->offsets, topic, group, note.queue_id, note.value,
                                log_offset);
    }
}

/* An epoch without a record is one that RocketMQ's slave would take for the next. */
void store_take_role(struct store *store, struct role role)
{
    store->role = role;
    if (role.kind != ROLE_MASTER)
        return;
    store->offsets.notes.are_kept = true;
    offset_notes_add(&store->offsets.notes, (struct offset_note){0});
}
