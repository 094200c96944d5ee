/* topic_route: the brokers of a cluster that have one topic. Threads: any; it never changes. */
#pragma once

#include "brokerd/catalog/catalog.h"
#include "common/net/address.h"

struct broker_address {
    int64_t broker_id; /* 0 is the master. */
    struct address address;
};

/* One broker name. */
struct broker_route {
    char *name;
    int32_t read_queues; /* Both from 0 to TOPIC_QUEUES_MAX. */
    int32_t write_queues;
    int32_t permission;
    VECTOR(struct broker_address) addresses; /* Sorted by id. There may be none. */
    int64_t missed_ms;                       /* When it was first found to have departed. */
};

struct topic_route {
    _Atomic size_t holds;
    VECTOR(struct broker_route) brokers; /* Sorted by name. */
    /* Those that had a master a moment ago, with its address. A restart looks like that. */
    VECTOR(struct broker_route) departed;
};

/* These give it with one hold. */
struct topic_route *topic_route_of_this_broker(const struct settings *settings, struct topic topic);
/* From a name server's TopicRouteData. */
MUST_USE bool topic_route_parse(struct slice json, struct topic_route **out, struct error *err);

/* Before it is shared: gives it those that have departed since the one that it replaces. NULL
 * stands for no such topic, of which the result may have no brokers but departed ones. */
MUST_USE struct topic_route *topic_route_follow(struct topic_route *route,
                                                const struct topic_route *before, int64_t now_ms);

/* These take NULL too. */
struct topic_route *topic_route_hold(struct topic_route *route);
void topic_route_release(struct topic_route **route);
#define AUTO_ROUTE __attribute__((cleanup(topic_route_release)))
size_t topic_route_bytes(const struct topic_route *route);

/* NULL if it has no broker of that name. */
const struct broker_route *topic_route_find(const struct topic_route *route, const char *name);

/* NULL while it has none. */
static inline const struct address *broker_route_master(const struct broker_route *broker)
{
    const struct broker_address *first = broker->addresses.items;
    return first && first->broker_id == 0 ? &first->address : NULL;
}
