#include "brokerd/grpc/service.h"

#include "brokerd/grpc/methods/authenticate.h"
#include "brokerd/grpc/methods/leases.h"
#include "brokerd/grpc/methods/methods.h"

/* The busiest come first. */
static const struct method *const METHODS[] = {
    &SEND_MESSAGE,    &ACK_MESSAGE,
    &RECEIVE_MESSAGE, &CHANGE_INVISIBLE_DURATION,
    &END_TRANSACTION, &HEARTBEAT,
    &QUERY_ROUTE,     &QUERY_ASSIGNMENT,
    &RECALL_MESSAGE,  &FORWARD_TO_DEAD_LETTERS,
    &TELEMETRY,       &NOTIFY_CLIENT_TERMINATION,
};

static const struct stream_kind *find_kind(struct slice path)
{
    if (!slice_starts_with(path, SLICE(METHOD_PATH_PREFIX)))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(METHODS); i++)
        if (slice_is(slice_from(path, SLICE(METHOD_PATH_PREFIX).size), METHODS[i]->name))
            return &METHODS[i]->kind;
    return NULL;
}

const struct method *grpc_method_at(size_t index)
{
    return index < COUNT_OF(METHODS) ? METHODS[index] : NULL;
}

/* A call is counted under gRPC's own status, or else after those under its answer's code. */
static const char *const GRPC_STATUSES[GRPC_STATUS_COUNT] = {
    [GRPC_OK] = "GRPC_OK",
    [GRPC_CANCELLED] = "GRPC_CANCELLED",
    [GRPC_INVALID_ARGUMENT] = "GRPC_INVALID_ARGUMENT",
    [GRPC_DEADLINE_EXCEEDED] = "GRPC_DEADLINE_EXCEEDED",
    [GRPC_RESOURCE_EXHAUSTED] = "GRPC_RESOURCE_EXHAUSTED",
    [GRPC_UNIMPLEMENTED] = "GRPC_UNIMPLEMENTED",
    [GRPC_UNAVAILABLE] = "GRPC_UNAVAILABLE",
};

static void count_call(const struct stream *stream)
{
    static_assert(COUNT_OF(METHODS) < CALL_METHODS_MAX, "the last is for those not served");
    const ProtobufCEnumValue *code =
        stream->status == GRPC_OK
            ? protobuf_c_enum_descriptor_get_value(&mq__code__descriptor, (int)stream->code)
            : NULL;
    size_t status = code && code->value
                        ? GRPC_STATUS_COUNT + (size_t)(code - mq__code__descriptor.values)
                        : (size_t)stream->status;
    size_t method = 0;
    while (method < COUNT_OF(METHODS) && stream->kind != &METHODS[method]->kind)
        method++;
    ASSERT(status < CALL_STATUSES_MAX);
    atomic_fetch_add_explicit(&grpc_of(stream)->calls.of[method][status], 1, memory_order_relaxed);
}

/* Success, and the failures that are the broker's. */
static bool is_listed_from_zero(int code)
{
    return code == MQ__CODE__OK || code == MQ__CODE__TOO_MANY_REQUESTS ||
           code == MQ__CODE__INTERNAL_SERVER_ERROR || code == MQ__CODE__HA_NOT_AVAILABLE ||
           code == MQ__CODE__MASTER_PERSISTENCE_TIMEOUT ||
           code == MQ__CODE__SLAVE_PERSISTENCE_TIMEOUT;
}

struct call_names grpc_name_call(size_t method, size_t status)
{
    bool is_served = method < COUNT_OF(METHODS);
    struct call_names names = {.method = is_served ? METHODS[method]->name : "other"};
    if (status < GRPC_STATUS_COUNT) {
        names.status = GRPC_STATUSES[status];
    } else if (status - GRPC_STATUS_COUNT < mq__code__descriptor.n_values) {
        const ProtobufCEnumValue *code = &mq__code__descriptor.values[status - GRPC_STATUS_COUNT];
        names.status = code->name;
        names.is_listed_from_zero = is_served && is_listed_from_zero(code->value);
    }
    return names;
}

static void cancel_leases(struct session *session, int32_t stream_id)
{
    for (struct sdk_client *each = session->state; each; each = each->hh.next)
        leases_forget_answer(each, stream_id);
}

static void end_clients(struct session *session)
{
    while (session->state) {
        leases_forget_all(session->state);
        sdk_client_end(session->state);
    }
}

void grpc_init(struct grpc *grpc, struct context *context, struct origins *origins,
               struct peers *peers, int64_t connection_limit)
{
    *grpc = (struct grpc){.sessions = {.reactor = context->reactor,
                                       .origins = origins,
                                       .connection_limit = connection_limit,
                                       .find_kind = find_kind,
                                       .count = count_call,
                                       .vouch = call_vouch,
                                       .on_cancel = cancel_leases,
                                       .on_end = end_clients},
                          .context = context,
                          .peers = peers};
}

void grpc_tick(struct grpc *grpc)
{
    sessions_tick(&grpc->sessions);
    leases_renew(grpc);
}

void grpc_free(struct grpc *grpc)
{
    sessions_free(&grpc->sessions);
    signer_free(&grpc->signer);
    incoming_free(&grpc->incoming);
}
