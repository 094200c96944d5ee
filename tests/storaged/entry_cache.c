#include "storaged/store/queue/queue.h"
#include "tests/common/checks.h"

static struct queue queues[CACHE_BLOCKS_MAX + 1];

static void put(struct entry_cache *cache, size_t queue, uint64_t from, size_t count)
{
    AUTO_FREE struct queue_entry *entries = memory_zeroed(count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i].log_offset = 1000000 * queue + from + i;
    entry_cache_put(cache, &queues[queue], from, count, entries);
}

static size_t get(struct entry_cache *cache, size_t queue, uint64_t from)
{
    struct queue_entry entries[32];
    size_t count = entry_cache_get(cache, &queues[queue], from, COUNT_OF(entries), entries);
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(entries[i].log_offset, 1000000 * queue + from + i);
    return count;
}

Test(entry_cache, gives_what_was_put_and_nothing_else)
{
    struct entry_cache cache = {0};
    put(&cache, 1, 100, 300);
    for (uint64_t from = 0; from < 600; from++) {
        size_t count = get(&cache, 1, from);
        cr_assert_eq(count > 0, from >= 100 && from < 400);
        cr_assert(count == 0 || from + count <= 400);
        cr_assert_eq(get(&cache, 2, from), 0);
    }
    put(&cache, 1, 384, 100);
    cr_assert_eq(get(&cache, 1, 400), 32);
    entry_cache_clear(&cache);
    cr_assert_eq(get(&cache, 1, 400), 0);
}

Test(entry_cache, holds_a_block_of_each_of_many_queues_and_drops_the_oldest)
{
    struct entry_cache cache = {0};
    for (size_t queue = 0; queue < COUNT_OF(queues); queue++)
        put(&cache, queue, 0, CACHE_BLOCK_ENTRIES);
    for (size_t queue = 0; queue < COUNT_OF(queues); queue++)
        cr_assert_eq(get(&cache, queue, 7), queue == 0 ? 0 : 32);
    entry_cache_clear(&cache);
}

/* One block in `unread_every` is left unread. */
static void pass_through(struct entry_cache *cache, size_t queue, size_t blocks,
                         size_t unread_every)
{
    for (size_t i = 1; i <= blocks; i++) {
        put(cache, queue, i * CACHE_BLOCK_ENTRIES, CACHE_BLOCK_ENTRIES);
        if (i % unread_every != 0)
            get(cache, queue, i * CACHE_BLOCK_ENTRIES);
    }
}

Test(entry_cache, is_crowded_by_much_waste_but_not_by_what_a_few_consumers_leave)
{
    struct entry_cache cache = {0};
    pass_through(&cache, 0, 128, 1);
    pass_through(&cache, 1, 2 * CACHE_BLOCKS_MAX, 10);
    cr_assert_not(entry_cache_is_crowded(&cache));
    pass_through(&cache, 2, CACHE_BLOCKS_MAX, 1);
    pass_through(&cache, 3, 4 * CACHE_BLOCKS_MAX, SIZE_MAX);
    cr_assert(entry_cache_is_crowded(&cache));
    pass_through(&cache, 4, 16 * CACHE_BLOCKS_MAX, SIZE_MAX);
    cr_assert_not(entry_cache_is_crowded(&cache));
    entry_cache_clear(&cache);
}
