#include "brokerd/request/dispatch.h"

#include "brokerd/net/reactor.h"
#include "brokerd/request/errand.h"
#include "brokerd/request/handlers.h"
#include "brokerd/request/route.h"

static void refuse(struct caller caller, int32_t code, const struct route *route)
{
    const enum response_code unsupported = RESPONSE_REQUEST_CODE_NOT_SUPPORTED;
    if (!route)
        respond_error(caller, unsupported, "request type %d not supported by Gantry", code);
    else
        respond_error(caller, unsupported,
                      "request type %d not supported on this port; send it to %s", code,
                      route->ports & ON_MAIN ? "the broker's listenPort" : "a name server");
}

static bool appends(const struct route *route)
{
    return route->handle == handle_send || route->handle == handle_send_back ||
           route->handle == handle_reply || route->handle == handle_end_transaction ||
           route->handle == handle_resume_check;
}

/* If not, it has answered or parked the request, or closed the connection. */
static bool may_handle(struct request *request, const struct route *route)
{
    struct connection *connection = request->caller.connection;
    const struct reactor *reactor = request->reactor;
    bool is_send = appends(route);
    if (is_send && request->settings->broker_role == ROLE_SLAVE)
        return request_refuse(request, RESPONSE_SERVICE_NOT_AVAILABLE,
                              "this broker is a slave; send to its master");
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

static void handle(struct request *request, const struct route *route)
{
    if (route->handle)
        route->handle(request);
    else
        errand_start(request, route->run);
}

enum parking dispatch_frame(struct connection *connection, const struct frame *frame)
{
    if (frame->head.flag & FRAME_FLAG_RESPONSE) {
        calls_take_answer(connection, frame);
        return PARKED_NOT;
    }
    struct broker *broker = connection->reactor->broker;
    struct request request = {.broker = broker,
                              .settings = broker->settings,
                              .reactor = connection->reactor,
                              .frame = frame,
                              .caller = {connection, frame->head.opaque,
                                         (uint8_t)frame->head.encoding,
                                         frame->head.flag & FRAME_FLAG_ONE_WAY}};
    size_t index = 0;
    const struct route *route = route_find(frame->head.code, &index);
    if (!route || !(route->ports & 1U << connection->port))
        refuse(request.caller, frame->head.code, route);
    else if (may_handle(&request, route) &&
             (!broker->settings->acl_enable || gate_admits(&request.reactor->gate, &request)))
        handle(&request, route);
    if (route && !request.parking)
        counter_add(&request.reactor->tallies.requests[index], 1);
    return request.parking;
}
