#include "brokerd/clients/locks.h"

#include "common/hash/table.h"
#include "common/memory/memory.h"
#include "common/thread/thread.h"

enum {
    LOCKS_MAX = 250000
};

struct queue_lock {
    UT_hash_handle hh;
    char *client_id;
    int64_t renewed_ms;
    uint8_t key[];
};

static void free_lock(struct queue_lock *lock)
{
    free(lock->client_id);
    free(lock);
}

void locks_free(struct locks *locks)
{
    TABLE_FREE(locks->by_key, free_lock);
}

static struct queue_lock *find(const struct locks *locks, struct slice key)
{
    struct queue_lock *lock = NULL;
    HASH_FIND(hh, locks->by_key, key.data, (unsigned)key.size, lock);
    return lock;
}

static void drop(struct locks *locks, struct queue_lock *lock)
{
    ASSERT(locks->by_key);
    HASH_DEL(locks->by_key, lock);
    free_lock(lock);
}

static void drop_lapsed(struct locks *locks, int64_t cutoff_ms)
{
    for (struct queue_lock *lock = locks->by_key, *next; lock; lock = next) {
        next = lock->hh.next;
        if (lock->renewed_ms < cutoff_ms)
            drop(locks, lock);
    }
}

bool locks_take(struct locks *locks, struct slice key, const char *client_id, int64_t now_ms,
                int64_t cutoff_ms)
{
    WITH_LOCK(&locks->mutex);
    if (locks->swept_ms < cutoff_ms) {
        locks->swept_ms = now_ms;
        drop_lapsed(locks, cutoff_ms);
    }
    struct queue_lock *lock = find(locks, key);
    if (lock ? lock->renewed_ms >= cutoff_ms && strcmp(lock->client_id, client_id) != 0
             : HASH_COUNT(locks->by_key) >= LOCKS_MAX)
        return false;
    if (!lock) {
        lock = memory_zeroed(1, sizeof *lock + key.size);
        memcpy(lock->key, key.data, key.size);
        HASH_ADD_KEYPTR(hh, locks->by_key, lock->key, (unsigned)key.size, lock);
    }
    free(lock->client_id);
    lock->client_id = text_copy(client_id);
    lock->renewed_ms = now_ms;
    return true;
}

void locks_release(struct locks *locks, struct slice key, const char *client_id)
{
    WITH_LOCK(&locks->mutex);
    struct queue_lock *lock = find(locks, key);
    if (lock && strcmp(lock->client_id, client_id) == 0)
        drop(locks, lock);
}
