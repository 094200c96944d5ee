/* entry_cache: blocks of filed entries, so that a consumer that is catching up needs a reader
 * thread for one pull in many. When it is full the oldest block goes, which has most likely been
 * consumed. Threads: hold the queue table's mutex. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_BLOCK_ENTRIES = 128,
    CACHE_BLOCKS_MAX = 2048
};

struct queue;
struct queue_entry;
struct cached_block;

struct entry_cache {
    struct cached_block *blocks; /* The oldest first. */
    size_t waste; /* Rises when a block goes unread, and falls when one goes that was read. */
};

void entry_cache_clear(struct entry_cache *cache);
/* True for long after many blocks have gone unread: then read no more than one ahead. */
bool entry_cache_is_crowded(const struct entry_cache *cache);

/* The entries have no holes. */
void entry_cache_put(struct entry_cache *cache, const struct queue *queue, uint64_t from,
                     size_t count, const struct queue_entry *entries);
/* Copies up to `count` entries, and returns how many. */
size_t entry_cache_get(struct entry_cache *cache, const struct queue *queue, uint64_t from,
                       size_t count, struct queue_entry *out);
