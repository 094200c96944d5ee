#include "brokerd/catalog/catalog.h"

#include "brokerd/catalog/entries.h"
#include "common/clock/clock.h"
#include "common/hash/table.h"
#include "common/memory/memory.h"
#include "common/thread/thread.h"

struct catalog_entry {
    UT_hash_handle hh;
    char *name;
    struct buffer json; /* In the catalog. */
    bool is_built_in;
    struct topic topic; /* In a cache, one of these two. */
    struct group group;
};

static const char *const BUILT_IN_GROUPS[] = {
    "TOOLS_CONSUMER",  "FILTERSRV_CONSUMER",    "SELF_TEST_C_GROUP", "CID_ONS-HTTP-PROXY",
    "CID_ONSAPI_PULL", "CID_ONSAPI_PERMISSION", "CID_ONSAPI_OWNER"};

static void free_entry(struct catalog_entry *entry)
{
    free(entry->name);
    buffer_free(&entry->json);
    free(entry);
}

static struct catalog_entry *find(struct catalog_entry *entries, struct slice name)
{
    struct catalog_entry *entry = NULL;
    if (name.size > 0)
        HASH_FIND(hh, entries, name.data, (unsigned)name.size, entry);
    return entry;
}

/* An entry that is there already loses its JSON. */
static struct catalog_entry *put(struct catalog_entry **entries, struct slice name)
{
    struct catalog_entry *entry = find(*entries, name);
    if (!entry) {
        entry = NEW(struct catalog_entry);
        entry->name = slice_copy(name);
        HASH_ADD_KEYPTR(hh, *entries, entry->name, (unsigned)name.size, entry);
    }
    entry->json.size = 0;
    entry->is_built_in = false;
    return entry;
}

/* NULL if a saved entry overrides it. */
static struct buffer *put_built_in(struct catalog_entry **entries, struct slice name)
{
    if (find(*entries, name))
        return NULL;
    struct catalog_entry *entry = put(entries, name);
    entry->is_built_in = true;
    return &entry->json;
}

static void add_built_ins(struct catalog *catalog, Pb__Table table)
{
    struct catalog_entry **entries = &catalog->tables[table].entries;
    struct built_in_topics topics = built_in_topics_of(catalog->settings);
    for (size_t i = 0; table == PB__TABLE__TABLE_TOPICS && i < topics.count; i++) {
        struct slice name = slice_of_text(topics.all[i].name);
        int32_t queues = (int32_t)topics.all[i].queue_count;
        struct buffer *json = put_built_in(entries, name);
        if (json)
            topic_write_json(
                json, name,
                (struct topic){queues, queues, (int32_t)topics.all[i].permission, 0, false},
                SLICE(""));
    }
    for (size_t i = 0; table == PB__TABLE__TABLE_GROUPS && i < COUNT_OF(BUILT_IN_GROUPS); i++) {
        struct slice name = slice_of_text(BUILT_IN_GROUPS[i]);
        struct buffer *json = put_built_in(entries, name);
        if (json)
            group_write_default_json(json, name);
    }
}

void catalog_refresh_built_ins(struct catalog *catalog)
{
    WITH_LOCK(&catalog->mutex);
    struct catalog_table *table = &catalog->tables[PB__TABLE__TABLE_TOPICS];
    for (struct catalog_entry *entry = table->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        if (entry->is_built_in) {
            HASH_DEL(table->entries, entry);
            free_entry(entry);
        }
    }
    add_built_ins(catalog, PB__TABLE__TABLE_TOPICS);
    /* A name server only reads a table whose version it has not seen. */
    table->version_timestamp_ms = MAX(table->version_timestamp_ms + 1, clock_wall_ms());
    catalog->generation++;
}

void catalog_init(struct catalog *catalog, const struct settings *settings)
{
    *catalog = (struct catalog){.settings = settings};
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < COUNT_OF(catalog->tables); i++)
        TABLE_FREE(catalog->tables[i].entries, free_entry);
}

void catalog_cache_free(struct catalog_cache *cache)
{
    for (size_t i = 0; i < COUNT_OF(cache->tables); i++)
        TABLE_FREE(cache->tables[i], free_entry);
}

void catalog_apply(struct catalog *catalog, const Pb__Catalog *changes, bool replaces_all)
{
    if ((unsigned)changes->table >= COUNT_OF(catalog->tables))
        return;
    WITH_LOCK(&catalog->mutex);
    struct catalog_table *table = &catalog->tables[changes->table];
    if (replaces_all)
        TABLE_FREE(table->entries, free_entry);
    for (size_t i = 0; i < changes->n_entries; i++) {
        const Pb__CatalogEntry *change = changes->entries[i];
        struct catalog_entry *entry = put(&table->entries, slice_of_text(change->name));
        buffer_add(&entry->json, slice_of(change->json.data, change->json.len));
        if (entry->json.size == 0) {
            HASH_DEL(table->entries, entry);
            free_entry(entry);
        }
    }
    add_built_ins(catalog, changes->table);
    table->version_counter = changes->version_counter;
    table->version_timestamp_ms =
        changes->version_timestamp_ms ? changes->version_timestamp_ms : clock_wall_ms();
    catalog->generation++;
}

static const struct catalog_entry *find_cached(struct catalog *catalog, struct catalog_cache *cache,
                                               Pb__Table table, struct slice name)
{
    uint64_t generation = catalog->generation;
    if (cache->generation != generation) {
        catalog_cache_free(cache);
        cache->generation = generation;
    }
    struct catalog_entry *cached = find(cache->tables[table], name);
    if (cached)
        return cached;
    WITH_LOCK(&catalog->mutex);
    const struct catalog_entry *entry = find(catalog->tables[table].entries, name);
    if (!entry)
        return NULL;
    cached = put(&cache->tables[table], name);
    if (table == PB__TABLE__TABLE_TOPICS)
        cached->topic = topic_of_json(buffer_slice(&entry->json));
    else
        cached->group = group_of_json(buffer_slice(&entry->json));
    return cached;
}

bool catalog_find_topic(struct catalog *catalog, struct catalog_cache *cache, struct slice name,
                        struct topic *out)
{
    const struct catalog_entry *entry = find_cached(catalog, cache, PB__TABLE__TABLE_TOPICS, name);
    if (entry)
        *out = entry->topic;
    return entry;
}

bool catalog_find_group(struct catalog *catalog, struct catalog_cache *cache, struct slice name,
                        struct group *out)
{
    const struct catalog_entry *entry = find_cached(catalog, cache, PB__TABLE__TABLE_GROUPS, name);
    if (entry)
        *out = entry->group;
    return entry;
}

bool catalog_copy_entry(struct catalog *catalog, Pb__Table table, struct slice name,
                        struct buffer *out)
{
    WITH_LOCK(&catalog->mutex);
    const struct catalog_entry *entry = find(catalog->tables[table].entries, name);
    if (entry)
        buffer_add(out, buffer_slice(&entry->json));
    return entry;
}

void catalog_visit(struct catalog *catalog, Pb__Table table,
                   void (*visit)(void *context, const char *name, struct slice json), void *context)
{
    WITH_LOCK(&catalog->mutex);
    for (const struct catalog_entry *entry = catalog->tables[table].entries; entry;
         entry = entry->hh.next)
        visit(context, entry->name, buffer_slice(&entry->json));
}

int32_t topic_routed_permission(const struct settings *settings, struct topic topic)
{
    bool is_limited =
        (settings->broker_permission & PERMISSION_READ_WRITE) != PERMISSION_READ_WRITE;
    return is_limited ? (int32_t)settings->broker_permission : topic.permission;
}

void catalog_write_table(struct catalog *catalog, Pb__Table table, struct json_writer *w)
{
    WITH_LOCK(&catalog->mutex);
    json_key(w, "dataVersion");
    json_begin_object(w);
    json_field_i64(w, "counter", catalog->tables[table].version_counter);
    json_field_i64(w, "timestamp", catalog->tables[table].version_timestamp_ms);
    json_end_object(w);
    json_key(w, table == PB__TABLE__TABLE_TOPICS ? "topicConfigTable" : "subscriptionGroupTable");
    json_begin_object(w);
    for (const struct catalog_entry *entry = catalog->tables[table].entries; entry;
         entry = entry->hh.next)
        json_field_raw(w, entry->name, buffer_slice(&entry->json));
    json_end_object(w);
}

void catalog_write_topic_names(struct catalog *catalog, struct json_writer *w)
{
    WITH_LOCK(&catalog->mutex);
    json_begin_array(w);
    for (const struct catalog_entry *entry = catalog->tables[PB__TABLE__TABLE_TOPICS].entries;
         entry; entry = entry->hh.next)
        json_write_text(w, entry->name);
    json_end_array(w);
}

size_t catalog_count(struct catalog *catalog, Pb__Table table)
{
    WITH_LOCK(&catalog->mutex);
    return HASH_COUNT(catalog->tables[table].entries);
}
