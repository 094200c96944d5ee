/* catalog: a table of named JSON objects: topics, groups and the others of Pb__Table.
 *
 * storaged does not interpret the entries, so fields that it does not know survive. A change is
 * staged, then either saved or undone. RocketMQ's tables are saved to their files while that is
 * cheap, and otherwise to a journal, which the file takes in at its pace. Threads: one at a time,
 * but for catalog_copy. */
#pragma once

#include <pthread.h>

#include "common/hash/table.h"
#include "common/memory/vector.h"
#include "proto/control.pb-c.h"
#include "storaged/store/disk/journal.h"
#include "storaged/store/disk/pace.h"
#include "storaged/store/meta/config_file.h"

enum {
    CATALOG_COUNT = PB__TABLE__TABLE_USERS + 1
};

struct catalog_entry {
    UT_hash_handle hh;
    char *name;
    struct buffer json;  /* Compact. Empty: there is no such entry. */
    struct buffer saved; /* What to go back to, while is_staged. */
    bool is_staged;
};

struct catalog {
    Pb__Table table;
    struct config_file file; /* Of Gantry's own tables, only the path. */
    struct catalog_entry *entries;
    pthread_mutex_t mutex; /* Held to change those once they are loaded, and to copy one. */
    struct journal journal;
    size_t file_size;
    struct pace pace;
    int64_t
        rewrite_due_ms; /* Monotonic. When the file is to take in the journal, if there is one. */
    VECTOR(struct catalog_entry *) staged;
    int64_t version_counter;
    int64_t version_timestamp_ms;
};

/* Changes nothing. Close the catalog whatever the result. */
MUST_USE bool catalog_load(struct catalog *catalog, Pb__Table table, const char *root,
                           struct error *err);
void catalog_close(struct catalog *catalog);
/* Applies the journal, which only counts if Gantry ran last. Changes nothing on disk. */
MUST_USE bool catalog_load_journal(struct catalog *catalog, struct error *err);

/* Removes every entry, and the files. Nothing may be staged. */
MUST_USE bool catalog_discard(struct catalog *catalog, struct error *err);

/* Empty if there is no such entry. */
struct slice catalog_get(const struct catalog *catalog, struct slice name);
/* The same for any thread, into an empty buffer. It never waits for a save. */
void catalog_copy(struct catalog *catalog, struct slice name, struct buffer *out);

/* The given fields replace those of the entry. Empty `changes` remove it. The attributes and bans
 * of a topic or a group are replaced one by one, and removed by null, so that two changes at once
 * both count. */
MUST_USE bool catalog_stage(struct catalog *catalog, struct slice name, struct slice changes,
                            struct error *err);

MUST_USE bool catalog_stage_whole(struct catalog *catalog, struct slice name, struct slice json,
                                  struct error *err);
/* Makes the staged changes durable, or undoes them; those to the table of clients wait for the next
 * save instead. Also restores a file that was damaged. */
MUST_USE bool catalog_save(struct catalog *catalog, struct error *err);
bool catalog_wants_folding(const struct catalog *catalog);
/* Writes the file if it lacks changes that the journal has. Nothing may be staged. */
MUST_USE bool catalog_fold_journal(struct catalog *catalog, struct error *err);
