#include "brokerd/request/dispatch.h"

#include "brokerd/net/reactor.h"
#include "brokerd/request/handlers.h"

enum {
    MAIN = 1 << PORT_MAIN,
    BROKER = MAIN | 1 << PORT_FAST,
    NAMESRV = 1 << PORT_NAMESRV,
};

struct route {
    enum request_code code;
    unsigned ports;
    void (*handle)(struct request *request);
    const char *missing_feature; /* Instead of a handler. */
};

/* The busiest come first. */
static const struct route ROUTES[] = {
    {REQUEST_SEND_MESSAGE_V2, BROKER, handle_send, NULL},
    {REQUEST_SEND_MESSAGE, BROKER, handle_send, NULL},
    {REQUEST_PULL_MESSAGE, MAIN, handle_pull, NULL},
    {REQUEST_LITE_PULL_MESSAGE, MAIN, handle_pull, NULL},
    {REQUEST_SEND_BATCH_MESSAGE, BROKER, handle_send, NULL},
    {REQUEST_UPDATE_CONSUMER_OFFSET, BROKER, handle_update_consumer_offset, NULL},
    {REQUEST_QUERY_CONSUMER_OFFSET, BROKER, handle_query_consumer_offset, NULL},
    {REQUEST_SEARCH_OFFSET_BY_TIMESTAMP, BROKER, handle_search_offset, NULL},
    {REQUEST_GET_MAX_OFFSET, BROKER, handle_get_max_offset, NULL},
    {REQUEST_GET_MIN_OFFSET, BROKER, handle_get_min_offset, NULL},
    {REQUEST_GET_EARLIEST_MSG_STORETIME, BROKER, handle_get_earliest_time, NULL},
    {REQUEST_VIEW_MESSAGE_BY_ID, BROKER, handle_view_message, NULL},
    {REQUEST_QUERY_MESSAGE, BROKER, handle_query_message, NULL},
    {REQUEST_HEART_BEAT, BROKER, handle_heartbeat, NULL},
    {REQUEST_UNREGISTER_CLIENT, BROKER, handle_unregister_client, NULL},
    {REQUEST_GET_CONSUMER_LIST_BY_GROUP, BROKER, handle_get_consumer_list, NULL},
    {REQUEST_CHECK_CLIENT_CONFIG, BROKER, handle_check_client_config, NULL},
    {REQUEST_UPDATE_AND_CREATE_TOPIC, BROKER, handle_update_topic, NULL},
    {REQUEST_GET_ALL_TOPIC_CONFIG, BROKER, handle_get_all_topics, NULL},
    {REQUEST_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, BROKER, handle_update_group, NULL},
    {REQUEST_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, BROKER, handle_get_all_groups, NULL},
    {REQUEST_GET_BROKER_CONFIG, BROKER, handle_get_broker_config, NULL},
    {REQUEST_GANTRY_STATUS, BROKER | NAMESRV, handle_status, NULL},

    {REQUEST_GET_ROUTEINFO_BY_TOPIC, NAMESRV, handle_get_route, NULL},
    {REQUEST_GET_BROKER_CLUSTER_INFO, NAMESRV, handle_get_cluster_info, NULL},
    {REQUEST_GET_ALL_TOPIC_LIST_FROM_NAMESERVER, NAMESRV, handle_get_topic_list, NULL},
    {REQUEST_GET_TOPICS_BY_CLUSTER, NAMESRV, handle_get_cluster_topics, NULL},

    {REQUEST_CONSUMER_SEND_MSG_BACK, BROKER, NULL, "redelivery through retry topics"},
    {REQUEST_END_TRANSACTION, BROKER, NULL, "transactions"},
    {REQUEST_LOCK_BATCH_MQ, BROKER, NULL, "queue locks for orderly consumers"},
    {REQUEST_UNLOCK_BATCH_MQ, BROKER, NULL, "queue locks for orderly consumers"},
    {REQUEST_REGISTER_BROKER, NAMESRV, NULL, "a name server for other brokers"},
};

static const struct route *find_route(int32_t code)
{
    for (size_t i = 0; i < COUNT_OF(ROUTES); i++)
        if ((int32_t)ROUTES[i].code == code)
            return &ROUTES[i];
    return NULL;
}

static void refuse(struct caller caller, int32_t code, const struct route *route)
{
    const enum response_code unsupported = RESPONSE_REQUEST_CODE_NOT_SUPPORTED;
    if (!route)
        respond_error(caller, unsupported, "request type %d not supported by Gantry", code);
    else if (route->missing_feature)
        respond_error(caller, unsupported, "request type %d not supported: Gantry does not have %s",
                      code, route->missing_feature);
    else
        respond_error(caller, unsupported,
                      "request type %d not supported on this port; send it to %s", code,
                      route->ports & MAIN ? "the broker's listenPort" : "a name server");
}

/* If not, it has answered or parked the request, or closed the connection. */
static bool may_handle(struct request *request, const struct route *route)
{
    struct connection *connection = request->caller.connection;
    const struct reactor *reactor = request->reactor;
    bool is_send = route->handle == handle_send;
    if (reactor->is_stopping && is_send)
        return request_refuse(request, RESPONSE_SERVICE_NOT_AVAILABLE, "the broker is stopping");
    if (reactor->is_stopping && route->handle == handle_pull)
        return request_refuse(request, RESPONSE_SYSTEM_ERROR, "the broker is stopping");
    if (request->broker->catalog.is_loaded || route->code == REQUEST_GANTRY_STATUS)
        return true;

    /* Any answer before recovery is over could be wrong. */
    if (is_send &&
        reactor->now_ms - connection->active_ms > request->settings->store_outage_timeout_ms)
        return request_refuse(request, RESPONSE_SERVICE_NOT_AVAILABLE,
                              "the store is still being recovered; the message was not stored");
    if (reactor->is_stopping)
        connection_close(connection, NULL);
    else
        request->parking = PARKED_FOR_STORE;
    return false;
}

enum parking dispatch_frame(struct connection *connection, const struct frame *frame)
{
    if (frame->head.flag & FRAME_FLAG_RESPONSE)
        return PARKED_NOT; /* Some clients answer one-way notices. */
    struct broker *broker = connection->reactor->broker;
    struct request request = {.broker = broker,
                              .settings = broker->settings,
                              .reactor = connection->reactor,
                              .frame = frame,
                              .caller = {connection, frame->head.opaque,
                                         (uint8_t)frame->head.encoding,
                                         frame->head.flag & FRAME_FLAG_ONE_WAY}};
    const struct route *route = find_route(frame->head.code);
    if (!route || !route->handle || !(route->ports & 1U << connection->port))
        refuse(request.caller, frame->head.code, route);
    else if (may_handle(&request, route))
        route->handle(&request);
    return request.parking;
}
