/* volume: files and folders in memory that know which of their sectors and entries are synced.
 *
 * It is as harsh as POSIX allows. Syncing a file does not sync its name, and at a power cut each
 * unsynced sector, size and folder operation meets its own fate. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/memory/vector.h"
#include "tests/support/random.h"

struct node;

struct dirent_of {
    char *name;
    struct node *node;
};

struct listing {
    VECTOR(struct dirent_of) all;
};

/* Gives `name` to `node` (or removes it, for NULL), and takes `old_name` away, in one step. */
struct folder_change {
    char *name;
    struct node *node;
    char *old_name;
};

struct node {
    bool is_folder;
    char *path; /* Where it was made. */

    struct buffer cached; /* What readers see. */
    struct buffer stored;
    struct buffer dirty; /* A byte for each sector. */

    struct listing entries;
    struct listing stored_entries;
    VECTOR(struct folder_change) changes;
};

struct volume {
    VECTOR(struct node *) nodes; /* The first is the root. None is freed before the volume. */
};

void volume_init(struct volume *volume);
void volume_free(struct volume *volume);

struct node *volume_add(struct volume *volume, struct node *folder, const char *name,
                        bool is_folder);
struct node *folder_find(const struct node *folder, const char *name);
void folder_change(struct node *folder, const char *name, struct node *node, const char *old_name);

void file_resize(struct node *file, size_t size);
void file_write(struct node *file, size_t position, struct slice bytes);

void node_sync(struct node *node);
/* As on Linux, a file's sectors are then clean although they never reached the disk. */
void node_fail_sync(struct node *node);

/* Leaves only what a disk might hold after losing power now. */
void volume_lose_power(struct volume *volume, struct random *random);
