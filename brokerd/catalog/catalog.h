/* catalog: brokerd's copy of the topics, the groups and storaged's other tables. Changes come only
 * from storaged, once they are durable; the built-in entries are added here. Threads: any. Each
 * reactor reads through its own cache, so a send takes no lock. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/config/built_in_topics.h"
#include "common/json/writer.h"
#include "proto/control.pb-c.h"

struct topic {
    int32_t read_queues;
    int32_t write_queues;
    int32_t permission;
    int32_t sys_flag;
    bool is_ordered;
};

struct group {
    bool may_consume;
    bool may_broadcast;
    bool notifies_members;
    int32_t retry_queues;
    int32_t retry_max_times;
    int64_t broker_id;
    int64_t broker_id_if_slow;
};

struct catalog_entry;

struct catalog_table {
    struct catalog_entry *entries;
    int64_t version_counter;
    int64_t version_timestamp_ms;
};

struct catalog {
    const struct settings *settings;
    atomic_bool is_loaded;
    _Atomic uint64_t generation; /* Advances after each change. */
    pthread_mutex_t mutex;
    struct catalog_table tables[PB__TABLE__TABLE_REPLICAS + 1];
};

/* Starts zeroed. */
struct catalog_cache {
    uint64_t generation;
    struct catalog_entry *tables[2];
};

void catalog_init(struct catalog *catalog, const struct settings *settings);
void catalog_free(struct catalog *catalog);
void catalog_cache_free(struct catalog_cache *cache);

void catalog_apply(struct catalog *catalog, const Pb__Catalog *changes, bool replaces_all);

MUST_USE bool catalog_find_topic(struct catalog *catalog, struct catalog_cache *cache,
                                 struct slice name, struct topic *out);
MUST_USE bool catalog_find_group(struct catalog *catalog, struct catalog_cache *cache,
                                 struct slice name, struct group *out);

/* Appends the entry's JSON. False if there is no such entry. */
bool catalog_copy_entry(struct catalog *catalog, Pb__Table table, struct slice name,
                        struct buffer *out);
/* Calls `visit` for each entry, with the catalog locked. */
void catalog_visit(struct catalog *catalog, Pb__Table table,
                   void (*visit)(void *context, const char *name, struct slice json),
                   void *context);
/* Adds the built-in topics that a change of the settings has switched on, and drops the others. */
void catalog_refresh_built_ins(struct catalog *catalog);

/* Writes the fields dataVersion and the table, as RocketMQ names them. */
void catalog_write_table(struct catalog *catalog, Pb__Table table, struct json_writer *w);
size_t catalog_count(struct catalog *catalog, Pb__Table table);
/* Writes an array. */
void catalog_write_topic_names(struct catalog *catalog, struct json_writer *w);

/* The permission that routes show. */
int32_t topic_routed_permission(const struct settings *settings, struct topic topic);
