#include "tests/power/volume.h"

enum {
    SECTOR = 512
};

static void resize(struct buffer *buffer, size_t size)
{
    if (size > buffer->size)
        memset(buffer_reserve(buffer, size - buffer->size), 0, size - buffer->size);
    buffer->size = size;
}

static void listing_free(struct listing *listing)
{
    VECTOR_EACH(entry, &listing->all)
        free(entry->name);
    VECTOR_FREE(&listing->all);
}

static void listing_set(struct listing *listing, const char *name, struct node *node)
{
    for (size_t i = 0; name && i < listing->all.count; i++) {
        if (strcmp(listing->all.items[i].name, name) == 0) {
            free(listing->all.items[i].name);
            listing->all.items[i] = listing->all.items[--listing->all.count];
            break;
        }
    }
    if (node)
        VECTOR_PUSH(&listing->all, (struct dirent_of){text_copy(name), node});
}

/* Stores each change with that chance in 100, and forgets them all. */
static void store_changes(struct node *folder, struct random *random, uint64_t chance)
{
    VECTOR_EACH(change, &folder->changes) {
        if (!random || random_below(random, 100) < chance) {
            listing_set(&folder->stored_entries, change->old_name, NULL);
            listing_set(&folder->stored_entries, change->name, change->node);
        }
        free(change->name);
        free(change->old_name);
    }
    VECTOR_FREE(&folder->changes);
}

void volume_init(struct volume *volume)
{
    *volume = (struct volume){0};
    volume_add(volume, NULL, "", true);
}

void volume_free(struct volume *volume)
{
    VECTOR_EACH(each, &volume->nodes) {
        struct node *node = *each;
        store_changes(node, NULL, 0);
        listing_free(&node->entries);
        listing_free(&node->stored_entries);
        buffer_free(&node->cached);
        buffer_free(&node->stored);
        buffer_free(&node->dirty);
        free(node->path);
        free(node);
    }
    VECTOR_FREE(&volume->nodes);
}

struct node *volume_add(struct volume *volume, struct node *folder, const char *name,
                        bool is_folder)
{
    struct node *node = NEW(struct node);
    node->is_folder = is_folder;
    node->path = text_format("%s%s%s", folder ? folder->path : "", name, is_folder ? "/" : "");
    VECTOR_PUSH(&volume->nodes, node);
    if (folder)
        folder_change(folder, name, node, NULL);
    return node;
}

struct node *folder_find(const struct node *folder, const char *name)
{
    VECTOR_EACH(entry, &folder->entries.all)
        if (strcmp(entry->name, name) == 0)
            return entry->node;
    return NULL;
}

void folder_change(struct node *folder, const char *name, struct node *node, const char *old_name)
{
    listing_set(&folder->entries, old_name, NULL);
    listing_set(&folder->entries, name, node);
    VECTOR_PUSH(&folder->changes, (struct folder_change){text_copy(name), node,
                                                         old_name ? text_copy(old_name) : NULL});
}

static void mark_dirty(struct node *file, size_t from, size_t to)
{
    resize(&file->dirty, MAX(file->dirty.size, howmany(to, SECTOR)));
    if (from < to)
        memset(file->dirty.data + from / SECTOR, 1, howmany(to, SECTOR) - from / SECTOR);
}

void file_resize(struct node *file, size_t size)
{
    mark_dirty(file, size, file->cached.size);
    resize(&file->cached, size);
}

void file_write(struct node *file, size_t position, struct slice bytes)
{
    resize(&file->cached, MAX(file->cached.size, position + bytes.size));
    memcpy(file->cached.data + position, bytes.data, bytes.size);
    mark_dirty(file, position, position + bytes.size);
}

static void store_sector(struct node *file, size_t sector, size_t size)
{
    size_t start = sector * SECTOR;
    size_t end = MIN(start + size, MIN(file->cached.size, file->stored.size));
    if (start < end)
        memcpy(file->stored.data + start, file->cached.data + start, end - start);
}

void node_sync(struct node *node)
{
    store_changes(node, NULL, 0);
    resize(&node->stored, node->cached.size);
    for (size_t sector = 0; sector < node->dirty.size; sector++)
        if (node->dirty.data[sector])
            store_sector(node, sector, SECTOR);
    node->dirty.size = 0;
}

void node_fail_sync(struct node *node)
{
    node->dirty.size = 0;
}

static void lose_sectors(struct node *file, struct random *random, uint64_t chance)
{
    if (random_below(random, 100) < MAX(chance, 50))
        resize(&file->stored, file->cached.size);
    for (size_t sector = 0; sector < file->dirty.size; sector++) {
        if (!file->dirty.data[sector] || random_below(random, 100) >= chance)
            continue;
        /* A write that tears in one sector does not go on to the next. */
        bool tears = random_below(random, 30) == 0;
        store_sector(file, sector, tears ? random_below(random, SECTOR) : SECTOR);
        sector += tears;
    }
    file->dirty.size = file->cached.size = 0;
    buffer_add(&file->cached, buffer_slice(&file->stored));
}

void volume_lose_power(struct volume *volume, struct random *random)
{
    static const uint64_t chances[] = {0, 30, 70, 95, 100};
    VECTOR_EACH(each, &volume->nodes) {
        struct node *node = *each;
        uint64_t chance = chances[random_below(random, COUNT_OF(chances))];
        lose_sectors(node, random, chance);
        store_changes(node, random, chance);
        listing_free(&node->entries);
        VECTOR_EACH(entry, &node->stored_entries.all)
            listing_set(&node->entries, entry->name, entry->node);
    }
}
