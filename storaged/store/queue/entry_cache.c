#include "storaged/store/queue/entry_cache.h"

#include "storaged/store/queue/queue.h"

enum {
    /* Each consumer that stops, or catches up, leaves a few blocks unread. */
    WASTE_TOLERATED = CACHE_BLOCKS_MAX / 8,
    CROWDED_FOR_BLOCKS = 16 * CACHE_BLOCKS_MAX,
};

struct block_key {
    const struct queue *queue;
    uint64_t number;
};

struct cached_block {
    UT_hash_handle hh;
    struct block_key key;
    uint64_t from;
    size_t count;
    bool was_read;
    struct queue_entry entries[CACHE_BLOCK_ENTRIES];
};

static struct cached_block *find(const struct entry_cache *cache, struct block_key key)
{
    struct cached_block *block = NULL;
    HASH_FIND(hh, cache->blocks, &key, sizeof key, block);
    return block;
}

void entry_cache_clear(struct entry_cache *cache)
{
    TABLE_FREE(cache->blocks, free);
}

bool entry_cache_is_crowded(const struct entry_cache *cache)
{
    return cache->waste > WASTE_TOLERATED;
}

/* It becomes the newest. */
static struct cached_block *obtain(struct entry_cache *cache, struct block_key key)
{
    struct cached_block *block = find(cache, key);
    if (!block && HASH_COUNT(cache->blocks) == CACHE_BLOCKS_MAX) {
        block = cache->blocks;
        if (block->was_read)
            cache->waste -= MIN(cache->waste, 1);
        else
            cache->waste = cache->waste < WASTE_TOLERATED ? cache->waste + 1 : CROWDED_FOR_BLOCKS;
    }
    if (block)
        HASH_DEL(cache->blocks, block);
    else
        block = NEW(struct cached_block);
    block->key = key;
    block->was_read = false;
    HASH_ADD(hh, cache->blocks, key, sizeof key, block);
    return block;
}

void entry_cache_put(struct entry_cache *cache, const struct queue *queue, uint64_t from,
                     size_t count, const struct queue_entry *entries)
{
    for (uint64_t at = from; at < from + count;) {
        struct cached_block *block =
            obtain(cache, (struct block_key){queue, at / CACHE_BLOCK_ENTRIES});
        block->from = at;
        block->count = MIN(from + count - at, CACHE_BLOCK_ENTRIES - at % CACHE_BLOCK_ENTRIES);
        memcpy(block->entries, entries + (at - from), block->count * sizeof *entries);
        at += block->count;
    }
}

size_t entry_cache_get(struct entry_cache *cache, const struct queue *queue, uint64_t from,
                       size_t count, struct queue_entry *out)
{
    struct cached_block *block = find(cache, (struct block_key){queue, from / CACHE_BLOCK_ENTRIES});
    if (!block || from < block->from || from - block->from >= block->count)
        return 0;
    block->was_read = true;
    count = MIN(count, block->count - (from - block->from));
    memcpy(out, block->entries + (from - block->from), count * sizeof *out);
    return count;
}
