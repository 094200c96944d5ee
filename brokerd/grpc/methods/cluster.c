#include "brokerd/grpc/methods/cluster.h"

#include "common/record/name.h"

enum {
    LOOK_AGAIN_MS = 5,
    ROUTE_WAIT_MS = 2500, /* The route is renewed by then. */
};

void cluster_view_free(struct cluster_view *view)
{
    topic_route_release(&view->route);
    VECTOR_FREE(&view->masters);
}

static enum route_presence obtain(const struct grpc_call *call, struct slice topic,
                                  struct topic_route **out)
{
    struct context *context = call->context;
    return route_cache_obtain(context->routes, &context->catalog, call->caller.origin, topic, out);
}

static bool is_own_group(const struct grpc_call *call, const struct broker_route *broker)
{
    return strcmp(broker->name, call->settings->broker_name) == 0;
}

static bool names_this_broker(const struct grpc_call *call, const struct broker_route *broker)
{
    const struct settings *settings = call->settings;
    const struct address *master = broker_route_master(broker);
    return settings_embed_name_server(settings) ||
           (master && master->port == settings->listen_port &&
            strcmp(master->host, settings->broker_ip1) == 0);
}

/* By its address too, since a master that has been replaced may still run. */
static bool is_here(const struct grpc_call *call, const struct broker_route *broker)
{
    return remote_store_is_master(call->context->store.store) && is_own_group(call, broker) &&
           names_this_broker(call, broker);
}

/* Whether the route is from before this broker's promotion or demotion. */
static bool is_from_before_election(const struct grpc_call *call, const struct topic_route *route)
{
    if (!call->settings->enable_controller_mode)
        return false;
    VECTOR_EACH(broker, &route->brokers)
        if (is_own_group(call, broker))
            return names_this_broker(call, broker) !=
                   remote_store_is_master(call->context->store.store);
    return false;
}

static void add_master(const struct grpc_call *call, struct cluster_view *view,
                       const struct broker_route *broker, bool has_departed)
{
    if (!broker_route_master(broker) ||
        (view->only.size > 0 && !slice_is(view->only, broker->name)))
        return;
    struct master_view master = {
        .broker = broker, .is_here = is_here(call, broker), .has_departed = has_departed};
    master.peer =
        master.is_here
            ? (struct peer){.is_up = true, .grpc.port = (uint32_t)call->settings->grpc_server_port}
            : peers_find(grpc_of(call->stream)->peers, broker);
    VECTOR_PUSH(&view->masters, master);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct master_view *)a)->broker->name,
                  ((const struct master_view *)b)->broker->name);
}

/* Of a topic that the name servers no longer know: ROUTE_FOUND if a departed master may still have
 * it, so that it is not made a second time. */
static enum route_presence ask_departed(const struct grpc_call *call, struct slice topic,
                                        const struct topic_route *route)
{
    struct peers *peers = grpc_of(call->stream)->peers;
    VECTOR_EACH(broker, &route->departed) {
        if (is_here(call, broker))
            continue;
        struct peer peer = peers_find_topic(peers, broker, topic);
        if (peer.is_awaited) {
            stream_pause(call->stream, LOOK_AGAIN_MS);
            return ROUTE_BEING_FETCHED;
        }
        if (!peer.is_up || peer.has_topic)
            return ROUTE_FOUND;
    }
    return ROUTE_NO_SUCH_TOPIC;
}

bool cluster_awaits_route(const struct grpc_call *call)
{
    bool awaits = call->context->reactor->now_ms - call->stream->begun_ms <= ROUTE_WAIT_MS;
    if (awaits)
        stream_pause(call->stream, LOOK_AGAIN_MS);
    return awaits;
}

enum route_presence cluster_view_obtain(const struct grpc_call *call, struct slice topic,
                                        struct cluster_view *view)
{
    enum route_presence presence = obtain(call, topic, &view->route);
    if (presence == ROUTE_NO_SUCH_TOPIC && view->route && view->wants_departed)
        presence = ask_departed(call, topic, view->route);
    if (presence != ROUTE_FOUND)
        topic_route_release(&view->route);
    view->is_to_be_made =
        presence == ROUTE_NO_SUCH_TOPIC && call->settings->auto_create_topic_enable;
    if (view->is_to_be_made)
        presence = obtain(call, SLICE(DEFAULT_TOPIC), &view->route);
    if (presence != ROUTE_FOUND)
        return presence;
    if (is_from_before_election(call, view->route) && cluster_awaits_route(call))
        return ROUTE_BEING_FETCHED;
    VECTOR_EACH(broker, &view->route->brokers)
        add_master(call, view, broker, false);
    for (size_t i = 0; view->wants_departed && i < view->route->departed.count; i++)
        add_master(call, view, &view->route->departed.items[i], true);
    VECTOR_SORT(&view->masters, compare_names);
    bool is_awaited = false;
    VECTOR_EACH(master, &view->masters)
        is_awaited |= master->peer.is_awaited;
    if (is_awaited)
        stream_pause(call->stream, LOOK_AGAIN_MS);
    return is_awaited ? ROUTE_BEING_FETCHED : ROUTE_FOUND;
}

bool cluster_find_type(const struct grpc_call *call, struct slice topic,
                       const struct cluster_view *view, enum message_type *out)
{
    struct topic own;
    bool is_own = catalog_has_topic(&call->context->catalog, topic, &own);
    *out = is_own ? own.type : MESSAGE_TYPE_NOT_GIVEN;
    if (is_own || view->is_to_be_made)
        return true;
    VECTOR_EACH(master, &view->masters) {
        if (master->is_here || !master_serves_grpc(master))
            continue;
        struct peer peer = peers_find_type(grpc_of(call->stream)->peers, master->broker, topic);
        *out = peer.type;
        if (peer.is_awaited)
            stream_pause(call->stream, LOOK_AGAIN_MS);
        return !peer.is_awaited;
    }
    return true;
}

enum message_type cluster_last_type(const struct grpc_call *call, struct slice topic)
{
    struct topic own;
    return catalog_has_topic(&call->context->catalog, topic, &own)
               ? own.type
               : peers_last_type(grpc_of(call->stream)->peers, topic);
}
