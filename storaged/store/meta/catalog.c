#include "storaged/store/meta/catalog.h"

#include "common/bytes/reader.h"
#include "common/catalog/bans.h"
#include "common/clock/clock.h"
#include "common/json/nest.h"
#include "common/thread/thread.h"
#include "storaged/store/disk/folder.h"
#include "storaged/store/disk/seal.h"
#include "storaged/store/disk/store_file.h"

enum {
    JOURNALED_FROM = 1000, /* Entries. No request waits for a larger table's file. */
    JOURNAL_LIFE_MS = 5000,
    OUTGROWN_JOURNAL_MIN = 64 * KIB,
};

/* RocketMQ's tables have a `table_name`. Gantry's own are sealed files. */
static const struct {
    const char *file_name;
    const char *table_name;
    const char *without_it;
    struct seal seal;
    bool has_no_version;
    bool is_nested; /* The file has the entry a@b as the field b of its row a. */
    bool
        is_private; /* For the broker's user alone. Nothing can stand in for it if it is damaged. */
} FILES[CATALOG_COUNT] = {
    [PB__TABLE__TABLE_TOPICS] = {"topics.json", "topicConfigTable",
                                 .without_it = "topics are made again from their queues"},
    [PB__TABLE__TABLE_GROUPS] = {"subscriptionGroup.json", "subscriptionGroupTable",
                                 .without_it = "groups lose their settings but not their offsets"},
    [PB__TABLE__TABLE_SUBSCRIPTIONS] = {"subscriptions", .seal = {"GANTRYSB", 2}},
    [PB__TABLE__TABLE_FILTERS] = {"consumerFilter.json", "filterDataByTopic",
                                  .without_it = "consumers register their filters again",
                                  .has_no_version = true},
    [PB__TABLE__TABLE_NAME_SERVER] = {"namesrv", .seal = {"GANTRYNS", 1}},
    [PB__TABLE__TABLE_REPLICAS] = {"replicas", .seal = {"GANTRYRS", 1}},
    [PB__TABLE__TABLE_REQUEST_MODES] = {"messageRequestMode.json", "messageRequestModeMap",
                                        .without_it = "every group has defaultMessageRequestMode",
                                        .has_no_version = true, .is_nested = true},
    [PB__TABLE__TABLE_USERS] = {"users", .seal = {"GANTRYUS", 1}, .is_private = true},
};

/* The table of clients changes all day, and its changes have happened whether or not they can be
 * written. So it is always journaled, and what cannot be saved stays staged. */
static bool is_of_clients(const struct catalog *catalog)
{
    return catalog->table == PB__TABLE__TABLE_SUBSCRIPTIONS;
}

/* Nobody else reads these tables' files. */
static bool is_always_journaled(const struct catalog *catalog)
{
    return is_of_clients(catalog) || FILES[catalog->table].is_private;
}

/* To do without would lock clients out, or let in again those who were locked out. */
static bool refuse_damaged(const struct catalog *catalog, const char *path, struct error *err)
{
    error_set(err, ERROR_DAMAGED, "%s is damaged", path);
    return error_remedy(err,
                        "Nothing was changed. Restore %s and its journal from a backup or a slave, "
                        "or remove both and import the users again.",
                        catalog->file.path);
}

static struct catalog_entry *find(const struct catalog *catalog, struct slice name)
{
    struct catalog_entry *entry = NULL;
    HASH_FIND(hh, catalog->entries, name.data, (unsigned)name.size, entry);
    return entry;
}

static struct catalog_entry *obtain(struct catalog *catalog, struct slice name)
{
    struct catalog_entry *entry = find(catalog, name);
    if (!entry) {
        entry = NEW(struct catalog_entry);
        entry->name = slice_copy(name);
        HASH_ADD_KEYPTR(hh, catalog->entries, entry->name, (unsigned)name.size, entry);
    }
    return entry;
}

static void take_entry(struct catalog *catalog, const char *name, struct json_reader *r)
{
    struct catalog_entry *entry = obtain(catalog, slice_of_text(name));
    entry->json.size = 0;
    struct json_writer w = json_writer_over(&entry->json, JSON_COMPACT);
    json_copy(r, &w);
}

static void take_row(void *context, struct json_string key, struct json_reader *r)
{
    struct catalog *catalog = context;
    AUTO_FREE char *row = json_string_copy(key);
    if (!FILES[catalog->table].is_nested) {
        take_entry(catalog, row, r);
        return;
    }
    json_enter_object(r);
    while (json_next_field(r, &key)) {
        AUTO_FREE char *field = json_string_copy(key);
        AUTO_FREE char *name = text_format("%s@%s", row, field);
        take_entry(catalog, name, r);
    }
}

static bool load_sealed(struct catalog *catalog, const char *root, struct error *err)
{
    catalog->file = (struct config_file){
        .path = text_format("%s/gantry/%s", root, FILES[catalog->table].file_name),
        .source = CONFIG_MAIN};
    AUTO_BUFFER struct buffer payload = {0};
    if (!seal_load(&FILES[catalog->table].seal, catalog->file.path, &payload, err))
        return false;
    if (FILES[catalog->table].is_private && payload.size == 0 && path_exists(catalog->file.path))
        return refuse_damaged(catalog, catalog->file.path, err);
    catalog->file_size = payload.size;
    struct json_reader r = json_reader_over(buffer_slice(&payload));
    json_enter_object(&r);
    for (struct json_string name; json_next_field(&r, &name);)
        take_row(catalog, name, &r);
    return true;
}

/* A group may be forbidden a topic before it exists. It is then made, to hold that. */
static bool attach_bans(struct catalog *catalog, struct error *err)
{
    struct json_reader r = json_find(buffer_slice(&catalog->file.other), BANS_TABLE);
    json_enter_object(&r);
    for (struct json_string key; json_next_field(&r, &key);) {
        AUTO_FREE char *name = json_string_copy(key);
        AUTO_BUFFER struct buffer whole = {0};
        struct slice bans = json_skip(&r);
        if (!slice_starts_with(bans, SLICE("{")))
            continue;
        struct buffer *json = &obtain(catalog, slice_of_text(name))->json;
        if (json->size == 0)
            buffer_printf(json, "{\"groupName\":\"%.*s\"}", SLICE_ARG(key.raw));
        if (!bans_attach(buffer_slice(json), bans, &whole, err))
            return false;
        json->size = 0;
        buffer_add(json, buffer_slice(&whole));
    }
    return true;
}

bool catalog_load(struct catalog *catalog, Pb__Table table, const char *root, struct error *err)
{
    *catalog = (struct catalog){.table = table};
    if (is_always_journaled(catalog) || FILES[table].table_name)
        catalog->journal.path = text_format("%s/gantry/%s.journal", root, FILES[table].file_name);
    if (!FILES[table].table_name)
        return load_sealed(catalog, root, err);
    if (!config_file_load(&catalog->file, root, FILES[table].file_name, FILES[table].table_name,
                          config_check_object, err))
        return false;
    if (catalog->file.source == CONFIG_LOST)
        return config_file_refuse(&catalog->file, FILES[table].without_it, err);
    catalog->file_size = catalog->file.text.size;
    config_file_take_rows(&catalog->file, take_row, catalog);
    struct slice version = json_find_raw(buffer_slice(&catalog->file.other), "dataVersion");
    catalog->version_counter = json_find_i64(version, "counter", 0);
    catalog->version_timestamp_ms = json_find_i64(version, "timestamp", 0);
    return table != PB__TABLE__TABLE_GROUPS || attach_bans(catalog, err);
}

/* {"counter":n,"timestamp":n,"rows":{name:entry or null}} */
static void take_journal_entry(void *context, struct slice entry)
{
    struct catalog *catalog = context;
    catalog->version_counter = json_find_i64(entry, "counter", catalog->version_counter);
    catalog->version_timestamp_ms = json_find_i64(entry, "timestamp", 0);
    struct json_reader r = json_find(entry, "rows");
    json_enter_object(&r);
    for (struct json_string key; json_next_field(&r, &key);) {
        AUTO_FREE char *name = json_string_copy(key);
        if (json_read_null(&r))
            obtain(catalog, slice_of_text(name))->json.size = 0;
        else
            take_entry(catalog, name, &r);
    }
}

static void add_size(void *context, struct slice entry)
{
    *(uint64_t *)context += SEAL_SIZE + entry.size;
}

/* A crash can only have torn the last entry. */
static bool check_journal_end(const struct catalog *catalog, struct error *err)
{
    const struct journal *journal = &catalog->journal;
    uint64_t sound_size = 0;
    return !FILES[catalog->table].is_private || !journal->has_bad_end ||
           (journal_scan(journal->path, add_size, &sound_size, err) &&
            (sound_size == journal->size || refuse_damaged(catalog, journal->path, err)));
}

bool catalog_load_journal(struct catalog *catalog, struct error *err)
{
    catalog->rewrite_due_ms = clock_monotonic_ms() + JOURNAL_LIFE_MS;
    return !catalog->journal.path ||
           (journal_read(&catalog->journal, take_journal_entry, catalog, err) &&
            check_journal_end(catalog, err));
}

static void free_entry(struct catalog_entry *entry)
{
    free(entry->name);
    buffer_free(&entry->json);
    buffer_free(&entry->saved);
    free(entry);
}

void catalog_close(struct catalog *catalog)
{
    TABLE_FREE(catalog->entries, free_entry);
    VECTOR_FREE(&catalog->staged);
    config_file_close(&catalog->file);
    free(TAKE(catalog->journal.path));
}

bool catalog_discard(struct catalog *catalog, struct error *err)
{
    TABLE_FREE(catalog->entries, free_entry);
    catalog->file_size = 0;
    return path_remove(catalog->file.path, err) && journal_remove(&catalog->journal, err);
}

struct slice catalog_get(const struct catalog *catalog, struct slice name)
{
    const struct catalog_entry *entry = find(catalog, name);
    return entry ? buffer_slice(&entry->json) : (struct slice){0};
}

void catalog_copy(struct catalog *catalog, struct slice name, struct buffer *out)
{
    WITH_LOCK(&catalog->mutex);
    buffer_add(out, catalog_get(catalog, name));
}

static bool is_merged_by_key(const struct catalog *catalog, struct json_string field)
{
    return (catalog->table == PB__TABLE__TABLE_TOPICS ||
            catalog->table == PB__TABLE__TABLE_GROUPS) &&
           (json_string_is(field, "attributes") || json_string_is(field, BANS_FIELD));
}

static bool write_merged_by_key(struct slice base, struct slice changes, struct json_writer *w,
                                struct error *err)
{
    AUTO_BUFFER struct buffer merged = {0};
    if (!json_merge(slice_starts_with(base, SLICE("{")) ? base : SLICE(""), changes, &merged, err))
        return false;
    struct json_reader r = json_reader_over(buffer_slice(&merged));
    json_enter_object(&r);
    json_begin_object(w);
    for (struct json_string key; json_next_field(&r, &key);) {
        if (json_read_null(&r))
            continue;
        json_copy_key(key, w);
        json_copy(&r, w);
    }
    json_end_object(w);
    return true;
}

/* Appends `changes`, with the whole new value of each field that is merged by key. */
static bool spell_out(const struct catalog *catalog, struct slice base, struct slice changes,
                      struct buffer *out, struct error *err)
{
    struct json_reader r = json_reader_over(changes);
    struct json_writer w = json_writer_over(out, JSON_COMPACT);
    json_enter_object(&r);
    json_begin_object(&w);
    for (struct json_string key; json_next_field(&r, &key);) {
        json_copy_key(key, &w);
        if (!is_merged_by_key(catalog, key) || json_peek(&r) != JSON_OBJECT) {
            json_write_raw(&w, json_skip(&r));
            continue;
        }
        AUTO_FREE char *field = json_string_copy(key);
        if (!write_merged_by_key(json_find_raw(base, field), json_skip(&r), &w, err))
            return false;
    }
    json_end_object(&w);
    return json_finish(&r, err);
}

static bool stage(struct catalog *catalog, struct slice name, struct slice base,
                  struct slice changes, struct error *err)
{
    AUTO_BUFFER struct buffer merged = {0};
    if (changes.size > 0 && !json_merge(base, changes, &merged, err))
        return false;
    if (slice_equals(buffer_slice(&merged), catalog_get(catalog, name)))
        return true;
    WITH_LOCK(&catalog->mutex);
    struct catalog_entry *entry = obtain(catalog, name);
    if (!entry->is_staged) {
        entry->is_staged = true;
        buffer_add(&entry->saved, buffer_slice(&entry->json));
        VECTOR_PUSH(&catalog->staged, entry);
    }
    entry->json.size = 0;
    buffer_add(&entry->json, buffer_slice(&merged));
    return true;
}

bool catalog_stage(struct catalog *catalog, struct slice name, struct slice changes,
                   struct error *err)
{
    AUTO_BUFFER struct buffer whole = {0};
    struct slice base = catalog_get(catalog, name);
    return (changes.size == 0 || spell_out(catalog, base, changes, &whole, err)) &&
           stage(catalog, name, base, buffer_slice(&whole), err);
}

bool catalog_stage_whole(struct catalog *catalog, struct slice name, struct slice json,
                         struct error *err)
{
    return stage(catalog, name, SLICE(""), json, err);
}

static void write_rows(const struct catalog *catalog, struct json_writer *w)
{
    struct json_nest nest = {0};
    for (const struct catalog_entry *entry = catalog->entries; entry; entry = entry->hh.next)
        if (entry->json.size > 0 && FILES[catalog->table].is_nested)
            json_nest_add(&nest, entry->name, buffer_slice(&entry->json));
        else if (entry->json.size > 0)
            json_field_raw(w, entry->name, buffer_slice(&entry->json));
    json_nest_finish(&nest, w);
}

static void write_bans(const struct catalog *catalog, struct json_writer *w)
{
    json_key(w, BANS_TABLE);
    json_begin_object(w);
    for (const struct catalog_entry *entry = catalog->entries; entry; entry = entry->hh.next)
        bans_write_row(w, entry->name, buffer_slice(&entry->json));
    json_end_object(w);
}

/* Brings the version and the bans up to date. */
static bool note_other_fields(struct catalog *catalog, struct error *err)
{
    AUTO_BUFFER struct buffer change = {0};
    struct json_writer w = json_writer_over(&change, JSON_COMPACT);
    json_begin_object(&w);
    json_field_i64(&w, "counter", catalog->version_counter);
    json_field_i64(&w, "timestamp", catalog->version_timestamp_ms);
    json_end_object(&w);

    struct buffer *other = &catalog->file.other;
    AUTO_BUFFER struct buffer fields = {0};
    AUTO_BUFFER struct buffer merged = {0};
    w = json_writer_over(&fields, JSON_COMPACT);
    json_begin_object(&w);
    json_key(&w, "dataVersion");
    if (!write_merged_by_key(json_find_raw(buffer_slice(other), "dataVersion"),
                             buffer_slice(&change), &w, err))
        return false;
    if (catalog->table == PB__TABLE__TABLE_GROUPS)
        write_bans(catalog, &w);
    json_end_object(&w);
    if (!json_merge(buffer_slice(other), buffer_slice(&fields), &merged, err))
        return false;
    other->size = 0;
    buffer_add(other, buffer_slice(&merged));
    return true;
}

static bool write_file(struct catalog *catalog, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!FILES[catalog->table].table_name) {
        struct json_writer w = json_writer_over(&text, JSON_COMPACT);
        json_begin_object(&w);
        write_rows(catalog, &w);
        json_end_object(&w);
        catalog->file_size = text.size;
        return (!FILES[catalog->table].is_private ||
                file_draft_privately(catalog->file.path, err)) &&
               seal_save(&FILES[catalog->table].seal, catalog->file.path, buffer_slice(&text),
                         err) &&
               (!catalog->journal.exists || journal_remove(&catalog->journal, err));
    }
    if (!FILES[catalog->table].has_no_version && !note_other_fields(catalog, err))
        return false;
    struct json_writer w = config_file_begin(&catalog->file, &text);
    write_rows(catalog, &w);
    config_file_end(&w);
    catalog->file_size = text.size;
    pace_charge(&catalog->pace, text.size);
    return config_file_save(&catalog->file, buffer_slice(&text), err) &&
           (!catalog->journal.exists || journal_remove(&catalog->journal, err));
}

/* A rewrite then costs less than the changes did. */
static bool is_outgrown(const struct catalog *catalog)
{
    return catalog->journal.size > MAX(catalog->file_size, OUTGROWN_JOURNAL_MIN);
}

static bool write_journal(struct catalog *catalog, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct json_writer w = json_writer_over(&text, JSON_COMPACT);
    json_begin_object(&w);
    json_field_i64(&w, "counter", catalog->version_counter);
    json_field_i64(&w, "timestamp", catalog->version_timestamp_ms);
    json_key(&w, "rows");
    json_begin_object(&w);
    VECTOR_EACH(entry, &catalog->staged)
        json_field_raw(&w, (*entry)->name,
                       (*entry)->json.size > 0 ? buffer_slice(&(*entry)->json) : SLICE("null"));
    json_end_object(&w);
    json_end_object(&w);
    int64_t soon_ms = clock_monotonic_ms() + JOURNAL_LIFE_MS;
    if (!catalog->journal.exists)
        catalog->rewrite_due_ms = MAX(soon_ms, catalog->pace.due_ms);
    if (is_outgrown(catalog))
        catalog->rewrite_due_ms = MIN(catalog->rewrite_due_ms, soon_ms);
    return (!FILES[catalog->table].is_private || file_make_private(catalog->journal.path, err)) &&
           journal_append(&catalog->journal, buffer_slice(&text), err);
}

static bool write_changes(struct catalog *catalog, struct error *err)
{
    catalog->version_counter += catalog->version_counter < INT64_MAX;
    catalog->version_timestamp_ms = clock_wall_ms();
    if (is_always_journaled(catalog))
        return write_journal(catalog, err);
    bool is_cheap = !catalog->journal.exists && HASH_COUNT(catalog->entries) < JOURNALED_FROM &&
                    pace_is_due(&catalog->pace);
    return is_cheap || !catalog->journal.path || config_file_needs_saving(&catalog->file)
               ? write_file(catalog, err)
               : write_journal(catalog, err);
}

bool catalog_fold_journal(struct catalog *catalog, struct error *err)
{
    catalog->rewrite_due_ms = clock_monotonic_ms() + JOURNAL_LIFE_MS;
    return !catalog->journal.exists || write_file(catalog, err);
}

bool catalog_wants_folding(const struct catalog *catalog)
{
    return catalog->journal.exists && catalog->staged.count == 0 &&
           (!is_always_journaled(catalog) || is_outgrown(catalog));
}

bool catalog_save(struct catalog *catalog, struct error *err)
{
    bool is_due = catalog->staged.count > 0 || (config_file_needs_saving(&catalog->file) &&
                                                catalog->file.source != CONFIG_ABSENT);
    bool ok = !is_due || write_changes(catalog, err);
    if (!ok && is_of_clients(catalog))
        return false;
    WITH_LOCK(&catalog->mutex);
    VECTOR_EACH(each, &catalog->staged) {
        struct catalog_entry *entry = *each;
        if (!ok) {
            entry->json.size = 0;
            buffer_add(&entry->json, buffer_slice(&entry->saved));
        }
        buffer_free(&entry->saved);
        entry->is_staged = false;
        if (entry->json.size == 0) {
            ASSERT(catalog->entries);
            HASH_DEL(catalog->entries, entry);
            free_entry(entry);
        }
    }
    catalog->staged.count = 0;
    return ok;
}
