/* route_cache: the cluster's routes, as a name server last gave them. With the built-in name server
 * they come from the catalog, and nothing is kept.
 *
 * A route that is in use is renewed every two seconds, and nobody waits for that. A request waits
 * for one that is missing or over five seconds old, but only for a moment, and not for an old one
 * while the name servers are failing.
 *
 * Invariant: an entry is either among the wanted, which the fetcher takes in order, or among the
 * idle, of which the one that was used longest ago makes room. Threads: any. */
#pragma once

#include "brokerd/catalog/change.h"
#include "brokerd/catalog/topic_route.h"
#include "common/thread/worker.h"

struct cached_route;

/* Fill the first two fields. */
struct route_cache {
    struct worker *fetcher;          /* Woken when a route is wanted. */
    const atomic_bool *is_read_only; /* The built-in name server's wipeWritePerm. */

    pthread_mutex_t mutex;
    struct cached_route *by_topic;
    struct cached_route *wanted;
    struct cached_route *idle;
    size_t wanted_count;
    size_t bytes;
    bool is_failing;
    bool is_closed;
};

enum route_presence {
    ROUTE_FOUND,
    ROUTE_NO_SUCH_TOPIC,
    ROUTE_BEING_FETCHED, /* The request is parked; return, and see it again. */
    ROUTE_UNAVAILABLE,   /* No name server answers, and none has told of this topic before. */
};

#define ROUTE_UNAVAILABLE_REMARK                                                                   \
    "no name server has answered for the route of %.*s; check namesrvAddr and `gantry status`"

/* On the origin's reactor, for a valid name. With ROUTE_FOUND, *out is held; see AUTO_ROUTE. So it
 * is with ROUTE_NO_SUCH_TOPIC if the topic's masters have just departed. */
enum route_presence route_cache_obtain(struct route_cache *cache, struct catalog_client *catalog,
                                       struct origin *origin, struct slice topic,
                                       struct topic_route **out);

/* The rest is for the fetcher. */
/* The topic whose route has been wanted longest, until one of the next three; or NULL. */
const char *route_cache_first_wanted(struct route_cache *cache);
/* Takes the route. NULL: there is no such topic. */
void route_cache_put_first(struct route_cache *cache, struct topic_route *route);
/* No name server answers. That goes for all that are wanted. */
void route_cache_fail(struct route_cache *cache);
/* The same, for good. */
void route_cache_close(struct route_cache *cache);

/* Once the reactors have ended. */
void route_cache_free(struct route_cache *cache);
