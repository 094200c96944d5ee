#include "brokerd/grpc/methods/call_needs.h"

static const ProtobufCFieldDescriptor *field_named(const ProtobufCMessage *message,
                                                   struct slice name)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    for (size_t i = 0; i < type->n_fields; i++)
        if (slice_is(name, type->fields[i].name))
            return &type->fields[i];
    UNREACHABLE();
}

/* `message` is NULL if it is absent, and a Resource where the path ends.
 * NOLINTNEXTLINE(misc-no-recursion): the path bounds it. */
static bool meet_along(const struct principal *principal, const struct call_need *need,
                       const ProtobufCMessage *message, struct slice path, struct error *err)
{
    if (!message || path.size == 0) {
        struct slice name = name_of((const Mq__Resource *)message);
        return (need->is_optional && name.size == 0) ||
               access_judge(principal, &(struct need){need->kind, name, need->rule}, 1, err);
    }
    const ProtobufCFieldDescriptor *field = field_named(message, slice_split(&path, '.'));
    const void *member = (const char *)message + field->offset;
    const void *count = (const char *)message + field->quantifier_offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return meet_along(principal, need, *(ProtobufCMessage *const *)member, path, err);
    for (size_t i = 0; i < *(const size_t *)count; i++)
        if (!meet_along(principal, need, (*(ProtobufCMessage * *const *)member)[i], path, err))
            return false;
    return true;
}

bool call_needs_are_met(const struct grpc_call *call, struct error *err)
{
    const struct method *method = (const struct method *)call->stream->kind;
    const struct call_need *needs = method->needs;
    ASSERT(needs[0].path);
    bool ok = access_judge(&call->principal, NULL, 0, err);
    for (size_t i = 0; ok && i < CALL_NEEDS_MAX && needs[i].path; i++)
        ok = meet_along(&call->principal, &needs[i], call->request, slice_of_text(needs[i].path),
                        err) ||
             (needs[i].kind == NEED_TOPIC && method->needs_no_topic &&
              method->needs_no_topic(call->request));
    return ok;
}
