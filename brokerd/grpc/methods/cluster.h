/* cluster: the masters that have a topic, as a call finds them. Threads: one reactor's. */
#pragma once

#include "brokerd/cluster/peers.h"
#include "brokerd/grpc/methods/method.h"

struct master_view {
    const struct broker_route *broker;
    bool is_here;
    bool has_departed; /* From the route, a moment ago. */
    struct peer peer;  /* For this broker too, but without an address. */
};

/* Starts zeroed, but for the first two fields. */
struct cluster_view {
    struct slice only; /* Unless it is empty, the name of the one master that is wanted. */
    bool wants_departed;

    struct topic_route *route;
    bool is_to_be_made; /* There is no such topic, and the route is its template's. */
    VECTOR(struct master_view) masters; /* By name. */
};

void cluster_view_free(struct cluster_view *view);
#define AUTO_CLUSTER_VIEW __attribute__((cleanup(cluster_view_free)))

/* While a master is being asked, the call is parked as for the route. */
enum route_presence cluster_view_obtain(const struct grpc_call *call, struct slice topic,
                                        struct cluster_view *view);

/* For a route that is plainly out of date: parks the call, unless it has waited for a renewal. */
MUST_USE bool cluster_awaits_route(const struct grpc_call *call);

static inline bool master_serves_grpc(const struct master_view *master)
{
    return master->peer.is_up && !master->peer.lacks_grpc;
}

/* Of a topic that this broker may lack. If false, it has parked the call. */
MUST_USE bool cluster_find_type(const struct grpc_call *call, struct slice topic,
                                const struct cluster_view *view, enum message_type *out);
/* The same without waiting, for a topic whose route has been asked for here. */
enum message_type cluster_last_type(const struct grpc_call *call, struct slice topic);
