#include "brokerd/grpc/methods/forwarding.h"

#include <stdio.h>

#include "brokerd/grpc/methods/cluster.h"
#include "brokerd/grpc/methods/methods.h"
#include "brokerd/grpc/transport/uplink.h"
#include "brokerd/ops/send.h"
#include "common/log/log.h"

struct path {
    char text[sizeof METHOD_PATH_PREFIX + 64];
};

static struct path path_of(const struct grpc_call *call)
{
    struct path path;
    (void)snprintf(path.text, sizeof path.text, METHOD_PATH_PREFIX "%s",
                   ((const struct method *)call->stream->kind)->name);
    return path;
}

static bool is_forwarded(const struct grpc_call *call)
{
    return stream_metadata(call->stream, METADATA_FORWARDED_FOR)[0];
}

static bool is_slave(const struct grpc_call *call)
{
    return !remote_store_is_master(call->context->store.store);
}

/* These four are false. */
static bool refuse_for_now(const struct grpc_call *call)
{
    stream_fail(call->stream, GRPC_UNAVAILABLE,
                "the brokers do not yet agree on the route; try again");
    return false;
}

static bool forward(const struct grpc_call *call, const struct master_view *master)
{
    struct slice name = slice_of_text(master->broker->name);
    struct path path = path_of(call);
    if (is_forwarded(call))
        return refuse_for_now(call);
    if (!master->peer.is_up)
        stream_fail(call->stream, GRPC_UNAVAILABLE, "the call is for %s, which does not answer",
                    ESCAPED(name));
    else if (master->peer.lacks_grpc)
        call_refuse(call, MQ__CODE__NOT_FOUND, "the call is for %s, which does not serve gRPC",
                    ESCAPED(name));
    else
        uplink_relay(
            call->stream,
            &(struct relay){.to = master->peer.grpc,
                            .host_name = broker_route_master(master->broker)->host,
                            .tls = call->settings->use_tls
                                       ? &grpc_of(call->stream)->peers->security->client_tls
                                       : NULL,
                            .path = path.text,
                            .is_receive = call->stream->kind == &RECEIVE_MESSAGE.kind});
    return false;
}

static bool refuse_without_route(const struct grpc_call *call, struct slice topic)
{
    return call_refuse(call, MQ__CODE__INTERNAL_SERVER_ERROR, ROUTE_UNAVAILABLE_REMARK,
                       SLICE_ARG(topic));
}

static bool refuse_as_slave(const struct grpc_call *call, struct slice topic)
{
    return call_refuse(call, MQ__CODE__FORBIDDEN,
                       "this broker is a slave, and knows of no master for %.*s", SLICE_ARG(topic));
}

bool call_is_for_here(const struct grpc_call *call, struct slice topic, struct slice broker)
{
    struct slice own_name = slice_of_text(call->settings->broker_name);
    bool is_own = broker.size == 0 || slice_equals(broker, own_name);
    if (is_own && !is_slave(call))
        return true;
    AUTO_CLUSTER_VIEW struct cluster_view view = {.only = is_own ? own_name : broker,
                                                  .wants_departed = true};
    enum route_presence presence = cluster_view_obtain(call, topic, &view);
    if (presence == ROUTE_BEING_FETCHED)
        return false;
    if (presence == ROUTE_UNAVAILABLE)
        return refuse_without_route(call, topic);
    if (view.masters.count > 0)
        return forward(call, view.masters.items);
    return is_own ? refuse_as_slave(call, topic)
                  : call_refuse(call, MQ__CODE__NOT_FOUND,
                                "the call is for broker %s, which has no master with %.*s",
                                ESCAPED(broker), SLICE_ARG(topic));
}

void call_share(const struct grpc_call *call)
{
    if (call->stream->session->uplinks)
        uplinks_copy(call->stream, path_of(call).text);
}

/* Sends. */

static struct slice key_of(const Mq__Message *message)
{
    const Mq__SystemProperties *system = message->system_properties;
    return system ? slice_of_field(system->message_group) : SLICE("");
}

/* One that does not answer or has just departed counts, so that its message groups wait for it and
 * the others stay where they are. */
static int32_t queues_of(const struct master_view *master)
{
    return !master->peer.lacks_grpc && (master->broker->permission & PERMISSION_WRITE)
               ? master->broker->write_queues
               : 0;
}

struct place {
    const struct master_view *master; /* NULL if there is none. */
    int32_t queue_id;                 /* Negative: the broker chooses. */
};

/* A new topic is made on the first broker alone, so that a key keeps its queue once the name
 * servers know the topic. */
static struct place place_of_key(const struct cluster_view *view, struct slice key)
{
    int64_t total = 0;
    VECTOR_EACH(master, &view->masters) {
        if (view->is_to_be_made && queues_of(master) > 0)
            return (struct place){master, -1};
        total += queues_of(master);
    }
    int32_t index = send_queue_of_key(key, (int32_t)MIN(total, INT32_MAX));
    VECTOR_EACH(master, &view->masters) {
        if (index < queues_of(master))
            return (struct place){master, queues_of(master) == total ? -1 : index};
        index -= queues_of(master);
    }
    return (struct place){NULL, -1};
}

/* In turn. */
static const struct master_view *any_other(const struct grpc_call *call, struct slice topic,
                                           const struct cluster_view *view)
{
    size_t first = rotations_next(&call->context->rotations, ROTATION_OF_MASTERS, topic, SLICE(""));
    for (size_t i = 0; i < view->masters.count; i++) {
        const struct master_view *master = &view->masters.items[(first + i) % view->masters.count];
        if (!master->is_here && !master->has_departed && master_serves_grpc(master) &&
            queues_of(master) > 0)
            return master;
    }
    return NULL;
}

/* `*out` stays NULL if no message has a key, or no broker a queue. If false, it has answered. */
static bool place_keys(const struct grpc_call *call, const struct cluster_view *view,
                       struct parts *parts, const struct master_view **out)
{
    const Mq__SendMessageRequest *request = call->request;
    for (size_t i = 0; i < parts->count; i++) {
        if (key_of(request->messages[i]).size == 0)
            continue;
        struct place place = place_of_key(view, key_of(request->messages[i]));
        if (*out && *out != place.master)
            return call_refuse(call, MQ__CODE__BAD_REQUEST,
                               "the call's message groups are on different brokers; send each "
                               "group in a call of its own");
        *out = place.master;
        parts->all[i].queue_id = place.queue_id;
    }
    return true;
}

static bool is_on_others(const struct grpc_call *call, const struct cluster_view *view)
{
    if (!view->route || view->is_to_be_made)
        return false;
    VECTOR_EACH(broker, &view->route->brokers)
        if (strcmp(broker->name, call->settings->broker_name) != 0)
            return true;
    return view->route->brokers.count == 0; /* They have departed. */
}

static bool lists_this_broker(const struct grpc_call *call, const struct cluster_view *view)
{
    VECTOR_EACH(master, &view->masters)
        if (!view->is_to_be_made && strcmp(master->broker->name, call->settings->broker_name) == 0)
            return true;
    return false;
}

static bool place_send(const struct grpc_call *call, struct slice topic, struct parts *parts,
                       bool has_topic)
{
    AUTO_CLUSTER_VIEW struct cluster_view view = {.wants_departed = true};
    enum route_presence presence = cluster_view_obtain(call, topic, &view);
    const struct master_view *master = NULL;
    if (presence == ROUTE_UNAVAILABLE)
        return refuse_without_route(call, topic);
    if (presence == ROUTE_BEING_FETCHED || !place_keys(call, &view, parts, &master))
        return false;
    bool may_stay = !is_slave(call) && (has_topic || !is_on_others(call, &view));
    /* Its registration is on the way, and will move the groups. */
    bool is_unlisted = has_topic && !is_slave(call) && !lists_this_broker(call, &view);
    if (master && !master->is_here && is_unlisted && cluster_awaits_route(call))
        return false;
    if (master && !master->is_here)
        return is_unlisted && view.is_to_be_made ? refuse_for_now(call) : forward(call, master);
    if (may_stay)
        return true;
    if (master)
        return refuse_for_now(call);
    master = any_other(call, topic, &view);
    if (master)
        return forward(call, master);
    if (view.route && view.route->brokers.count == 0)
        return refuse_for_now(call);
    return is_slave(call) ? refuse_as_slave(call, topic)
                          : call_refuse(call, MQ__CODE__FORBIDDEN,
                                        "no master that serves gRPC takes messages for %.*s",
                                        SLICE_ARG(topic));
}

bool send_is_for_here(const struct grpc_call *call, struct slice topic, struct parts *parts)
{
    const Mq__SendMessageRequest *request = call->request;
    if (call->stream->step > 0)
        return true;
    bool has_keys = false;
    for (size_t i = 0; i < parts->count; i++) {
        parts->all[i].queue_id = -1;
        has_keys |= key_of(request->messages[i]).size > 0;
    }
    if (settings_embed_name_server(call->settings))
        return !is_slave(call) || refuse_as_slave(call, topic);
    bool has_topic = catalog_has_topic(&call->context->catalog, topic, &(struct topic){0});
    return (has_topic && !has_keys && !is_slave(call)) || place_send(call, topic, parts, has_topic);
}
