#include "brokerd/catalog/route_cache.h"

#include <utlist.h>

#include "brokerd/net/timer.h"
#include "common/clock/clock.h"

enum {
    RENEWED_AFTER_MS = 2000,
    EXPIRES_AFTER_MS = 5000,
    ASKED_AGAIN_AFTER_MS = 500, /* A failure, or "no such topic". */
    WAIT_MS = 1500,             /* Clients give up after 3 s. */
    WANTED_MAX = 16384,
    BYTES_MAX = 16 * MIB,
};

struct cached_route {
    UT_hash_handle hh;
    struct cached_route *prev;
    struct cached_route *next;
    struct topic_route *route; /* NULL once it is known: there is no such topic. */
    bool is_known;
    bool is_wanted;
    int64_t wanted_ms;
    int64_t renew_ms;
    int64_t expiry_ms;
    struct task *waiters;
    char topic[];
};

struct waiter {
    struct task task;
    struct route_cache *cache;
    struct cached_route *entry; /* Under the mutex. NULL once the task is posted. */
    struct origin *origin;
    uint64_t requests_taken; /* By its origin, when it began. */
    struct reactor_timer timer;
};

static void end_wait(struct task *task)
{
    AUTO_FREE struct waiter *waiter = (struct waiter *)task;
    reactor_timer_stop(&waiter->timer);
    /* Otherwise it was a send, and has been refused meanwhile. */
    if (waiter->requests_taken == waiter->origin->requests_taken)
        origin_retry(waiter->origin);
    origin_end_task(waiter->origin, 0);
}

/* This and all else that takes an entry, with the mutex held. */
static void post(struct cached_route *entry, struct task *task)
{
    DL_DELETE(entry->waiters, task);
    ((struct waiter *)task)->entry = NULL;
    mailbox_post(task->mailbox, task);
}

static void on_timeout(void *argument)
{
    struct waiter *waiter = argument;
    WITH_LOCK(&waiter->cache->mutex);
    if (waiter->entry)
        post(waiter->entry, &waiter->task);
}

static void park(struct route_cache *cache, struct cached_route *entry, struct origin *origin,
                 int64_t wait_ms)
{
    struct waiter *waiter = NEW(struct waiter);
    *waiter = (struct waiter){
        {.finish = end_wait}, cache, entry, origin, .requests_taken = origin->requests_taken};
    origin->parking = PARKED_FOR_TASK;
    origin_begin_task(origin, &waiter->task, 0);
    reactor_timer_start(&waiter->timer, origin->connection->reactor, wait_ms, on_timeout, waiter);
    DL_APPEND(entry->waiters, &waiter->task);
}

static size_t bytes_of(const struct cached_route *entry)
{
    return sizeof *entry + entry->hh.keylen + topic_route_bytes(entry->route);
}

static void free_entry(struct cached_route *entry)
{
    topic_route_release(&entry->route);
    free(entry);
}

static void make_room(struct route_cache *cache)
{
    while (cache->bytes > BYTES_MAX && cache->idle) {
        struct cached_route *oldest = cache->idle;
        ASSERT(cache->by_topic);
        cache->bytes -= bytes_of(oldest);
        DL_DELETE(cache->idle, oldest);
        HASH_DEL(cache->by_topic, oldest);
        free_entry(oldest);
    }
}

static struct cached_route *find_or_add(struct route_cache *cache, struct slice topic)
{
    struct cached_route *entry = NULL;
    HASH_FIND(hh, cache->by_topic, topic.data, (unsigned)topic.size, entry);
    if (entry)
        return entry;
    make_room(cache);
    entry = memory_zeroed(1, sizeof *entry + topic.size + 1);
    memcpy(entry->topic, topic.data, topic.size);
    HASH_ADD_KEYPTR(hh, cache->by_topic, entry->topic, (unsigned)topic.size, entry);
    DL_APPEND(cache->idle, entry);
    cache->bytes += bytes_of(entry);
    return entry;
}

static void note_use(struct route_cache *cache, struct cached_route *entry, int64_t now_ms)
{
    if (entry->is_wanted)
        return;
    DL_DELETE(cache->idle, entry);
    if (now_ms < entry->renew_ms || cache->is_closed || cache->wanted_count >= WANTED_MAX) {
        DL_APPEND(cache->idle, entry);
        return;
    }
    entry->is_wanted = true;
    entry->wanted_ms = now_ms;
    DL_APPEND(cache->wanted, entry);
    cache->wanted_count++;
    worker_wake(cache->fetcher);
}

/* The wait counts from the first that is wanted, so a name server that hangs costs only one. */
static int64_t time_to_wait_ms(const struct route_cache *cache, const struct cached_route *entry,
                               int64_t now_ms)
{
    bool will_do = entry->is_known && (now_ms < entry->expiry_ms || cache->is_failing);
    return will_do || !entry->is_wanted ? 0 : cache->wanted->wanted_ms + WAIT_MS - now_ms;
}

static enum route_presence find_own(const struct route_cache *cache, struct catalog_client *catalog,
                                    struct slice name, struct topic_route **out)
{
    const struct settings *settings = catalog->shared->settings;
    struct topic topic;
    if (!catalog_has_topic(catalog, name, &topic))
        return ROUTE_NO_SUCH_TOPIC;
    topic.permission = topic_routed_permission(catalog->shared, topic);
    if (*cache->is_read_only)
        topic.permission &= ~PERMISSION_WRITE;
    *out = topic_route_of_this_broker(settings, topic);
    return ROUTE_FOUND;
}

enum route_presence route_cache_obtain(struct route_cache *cache, struct catalog_client *catalog,
                                       struct origin *origin, struct slice topic,
                                       struct topic_route **out)
{
    if (settings_embed_name_server(catalog->shared->settings))
        return find_own(cache, catalog, topic, out);
    int64_t now_ms = clock_monotonic_ms();
    WITH_LOCK(&cache->mutex);
    struct cached_route *entry = find_or_add(cache, topic);
    note_use(cache, entry, now_ms);
    int64_t wait_ms = time_to_wait_ms(cache, entry, now_ms);
    if (wait_ms > 0) {
        park(cache, entry, origin, wait_ms);
        return ROUTE_BEING_FETCHED;
    }
    *out = topic_route_hold(entry->route);
    return entry->route && entry->route->brokers.count > 0 ? ROUTE_FOUND
           : entry->is_known                               ? ROUTE_NO_SUCH_TOPIC
                                                           : ROUTE_UNAVAILABLE;
}

const char *route_cache_first_wanted(struct route_cache *cache)
{
    WITH_LOCK(&cache->mutex);
    return cache->wanted ? cache->wanted->topic : NULL;
}

static void settle_first(struct route_cache *cache, int64_t renew_ms)
{
    struct cached_route *entry = cache->wanted;
    entry->is_wanted = false;
    entry->renew_ms = renew_ms;
    DL_DELETE(cache->wanted, entry);
    DL_APPEND(cache->idle, entry);
    cache->wanted_count--;
    while (entry->waiters)
        post(entry, entry->waiters);
}

void route_cache_put_first(struct route_cache *cache, struct topic_route *route)
{
    int64_t now_ms = clock_monotonic_ms();
    WITH_LOCK(&cache->mutex);
    struct cached_route *entry = cache->wanted;
    cache->is_failing = false;
    bool exists = route;
    route = topic_route_follow(route, entry->route, now_ms);
    cache->bytes += topic_route_bytes(route) - topic_route_bytes(entry->route);
    topic_route_release(&entry->route);
    entry->route = route;
    entry->is_known = true;
    entry->expiry_ms = now_ms + (exists ? EXPIRES_AFTER_MS : ASKED_AGAIN_AFTER_MS);
    make_room(cache);
    settle_first(cache, now_ms + (exists ? RENEWED_AFTER_MS : ASKED_AGAIN_AFTER_MS));
}

static void fail_all(struct route_cache *cache)
{
    cache->is_failing = true;
    for (int64_t now_ms = clock_monotonic_ms(); cache->wanted;)
        settle_first(cache, now_ms + ASKED_AGAIN_AFTER_MS);
}

void route_cache_fail(struct route_cache *cache)
{
    WITH_LOCK(&cache->mutex);
    fail_all(cache);
}

void route_cache_close(struct route_cache *cache)
{
    WITH_LOCK(&cache->mutex);
    cache->is_closed = true;
    fail_all(cache);
}

void route_cache_free(struct route_cache *cache)
{
    TABLE_FREE(cache->by_topic, free_entry);
}
