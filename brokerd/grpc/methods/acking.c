/* acking: the calls by which a consumer says what is to become of a message that it has received.
 */
#include "brokerd/grpc/methods/forwarding.h"
#include "brokerd/grpc/methods/leases.h"
#include "brokerd/grpc/methods/methods.h"
#include "brokerd/grpc/methods/parts.h"
#include "brokerd/grpc/wire/plain_answers.h"
#include "brokerd/ops/ack.h"
#include "brokerd/ops/send_back.h"
#include "brokerd/store/record_at.h"
#include "common/record/properties.h"

#define NO_HANDLE "that is no receipt handle of Gantry's"

static bool is_of_pulls_retries(ProtobufCBinaryData handle)
{
    struct receipt receipt;
    return receipt_parse(slice_of_field(handle), &receipt) && receipt.form == RETRY_OF_PULLS;
}

static bool acks_pulls_retries(const void *message)
{
    const Mq__AckMessageRequest *request = message;
    for (size_t i = 0; i < request->n_entries; i++)
        if (!is_of_pulls_retries(request->entries[i]->receipt_handle))
            return false;
    return request->n_entries > 0;
}

static bool changes_pulls_retry(const void *message)
{
    const Mq__ChangeInvisibleDurationRequest *request = message;
    return is_of_pulls_retries(request->receipt_handle);
}

static bool forwards_pulls_retry(const void *message)
{
    const Mq__ForwardMessageToDeadLetterQueueRequest *request = message;
    return is_of_pulls_retries(request->receipt_handle);
}

static void answer_acks(struct stream *stream, struct parts *parts)
{
    const struct part *first = &parts->all[0];
    uint8_t space[PLAIN_ANSWER_MAX];
    struct writer w = writer_over(space, sizeof space);
    if (parts->count == 1 && first->code == MQ__CODE__OK &&
        plain_ack_answer_write(&w, buffer_slice(&first->id), buffer_slice(&first->handle))) {
        stream_answer_packed(stream, writer_slice(&w), MQ__CODE__OK);
        return;
    }
    AUTO_ARENA(arena);
    Mq__AckMessageResponse response = MQ__ACK_MESSAGE_RESPONSE__INIT;
    response.status = parts_status(&arena, parts);
    response.entries = ARENA_POINTERS(&arena, parts->count);
    for (; response.n_entries < parts->count; response.n_entries++) {
        const struct part *part = &parts->all[response.n_entries];
        Mq__AckMessageResultEntry *entry = ARENA_NEW(&arena, mq__ack_message_result_entry);
        entry->status = status_of(&arena, part->code, part->remark);
        entry->message_id = field_of_text(&arena, buffer_slice(&part->id));
        entry->receipt_handle = field_of_text(&arena, buffer_slice(&part->handle));
        response.entries[response.n_entries] = entry;
    }
    stream_answer(stream, &response);
}

/* `receipt` is NULL if the entry's handle is none. */
static void ack_part(struct grpc_call *call, struct caller caller, struct sdk_client *client,
                     const struct receipt *receipt)
{
    const Mq__AckMessageRequest *request = call->request;
    const Mq__AckMessageEntry *entry = request->entries[caller.token];
    struct part *part = part_of(caller);
    part->id.size = part->handle.size = 0;
    buffer_add(&part->id, slice_of_field(entry->message_id));
    buffer_add(&part->handle, slice_of_field(entry->receipt_handle));
    if (!receipt) {
        caller_refuse(caller, REFUSAL_STALE_HANDLE, NO_HANDLE);
    } else if (!slice_is(receipt->broker, call->settings->broker_name)) {
        caller_refuse(caller, REFUSAL_STALE_HANDLE, "the handles of one call are of one broker");
    } else {
        struct pop_event ack =
            receipt_event(call->arena, receipt, name_of(request->topic), name_of(request->group));
        leases_remove(client, &ack);
        op_ack(call->context, caller, &ack, 1);
    }
}

static void handle_ack(struct grpc_call *call)
{
    const Mq__AckMessageRequest *request = call->request;
    struct stream *stream = call->stream;
    if (!call_check_reader(call, name_of(request->topic), name_of(request->group)) ||
        !parts_obtain(call, request->n_entries, answer_acks))
        return;
    struct receipt receipt;
    bool is_read = receipt_parse(slice_of_field(request->entries[0]->receipt_handle), &receipt);
    if (!call_is_for_here(call, name_of(request->topic), is_read ? receipt.broker : SLICE("")))
        return;
    struct sdk_client *client = sdk_client_find(call);
    for (; stream->step < request->n_entries; stream->step++) {
        if (stream->step > 0)
            is_read = receipt_parse(slice_of_field(request->entries[stream->step]->receipt_handle),
                                    &receipt);
        ack_part(call, (struct caller){&stream->origin, stream->step}, client,
                 is_read ? &receipt : NULL);
        if (stream->origin.parking)
            return;
    }
}

static void on_acked(struct caller caller, const struct acked *acked)
{
    part_end_stored(caller, acked->durability);
}

const struct method ACK_MESSAGE = {
    .kind = {.protocol = {STREAM_CALLS, .refuse = part_refuse, .acked = on_acked},
             .request_max = REQUEST_MAX,
             .run = method_run,
             .release = parts_release},
    .name = "AckMessage",
    .request = &mq__ack_message_request__descriptor,
    .needs = {READER_NEEDS("topic")},
    .needs_no_topic = acks_pulls_retries,
    .handle = handle_ack};

/* The one message that a call is about. */
struct named {
    struct slice topic;
    struct slice group;
    struct receipt receipt;
    struct pop_event ack;
};

/* Fill the first two fields. If false, it has answered. */
static bool read_named(struct grpc_call *call, ProtobufCBinaryData handle, struct named *named)
{
    if (!call_check_reader(call, named->topic, named->group))
        return false;
    if (!receipt_parse(slice_of_field(handle), &named->receipt))
        return call_refuse(call, MQ__CODE__INVALID_RECEIPT_HANDLE, NO_HANDLE);
    named->ack = receipt_event(call->arena, &named->receipt, named->topic, named->group);
    return call_is_for_here(call, named->topic, named->receipt.broker);
}

/* Its state is the receipt. */
static void handle_change(struct grpc_call *call)
{
    const Mq__ChangeInvisibleDurationRequest *request = call->request;
    struct named named = {.topic = name_of(request->topic), .group = name_of(request->group)};
    if (!read_named(call, request->receipt_handle, &named))
        return;
    if (!call->stream->state)
        call->stream->state = NEW(struct receipt);
    named.receipt.broker = slice_of_text(call->settings->broker_name);
    *(struct receipt *)call->stream->state = named.receipt;
    leases_remove(sdk_client_find(call), &named.ack);
    named.ack.flags |= request->suspend ? POP_UNCOUNTED : 0;
    op_change_invisible_time(call->context, call->caller, named.ack,
                             duration_ms(request->invisible_duration));
}

static void on_changed(struct caller caller, const struct acked *acked)
{
    AUTO_ARENA(arena);
    struct receipt *receipt = stream_of(caller)->state;
    Mq__ChangeInvisibleDurationResponse response = MQ__CHANGE_INVISIBLE_DURATION_RESPONSE__INIT;
    const char *remark = NULL;
    Mq__Code code = code_of_durability(acked->durability, &remark);
    receipt->pop_ms = acked->pop_ms;
    response.status = status_of(&arena, code, remark);
    response.receipt_handle = receipt_write(&arena, receipt);
    stream_answer(stream_of(caller), &response);
}

static void free_state(struct stream *stream)
{
    free(stream->state);
}

const struct method CHANGE_INVISIBLE_DURATION = {
    .kind = {METHOD_KIND(.acked = on_changed), .release = free_state},
    .name = "ChangeInvisibleDuration",
    .request = &mq__change_invisible_duration_request__descriptor,
    .needs = {READER_NEEDS("topic")},
    .needs_no_topic = changes_pulls_retry,
    .handle = handle_change};

/* Or a made-up handle would show its maker any message of the log. */
static bool check_record(struct grpc_call *call, const struct named *named)
{
    struct record record;
    if (!record_at(&call->context->store, call->caller, (int64_t)named->receipt.log_offset,
                   &record))
        return false;
    /* Two groups can have the same name for their retry topics. */
    struct slice owner = named->receipt.form == RETRY_NONE
                             ? SLICE("")
                             : properties_find(record.properties, SLICE("ORIGIN_GROUP"));
    return (slice_equals(record.topic, named->ack.topic) &&
            (owner.size == 0 || slice_equals(owner, named->group)) &&
            record.queue_id == named->receipt.queue_id &&
            record.stamp.queue_offset == named->receipt.queue_offset) ||
           call_refuse(call, MQ__CODE__INVALID_RECEIPT_HANDLE,
                       "the handle is of no message of that topic");
}

static ProtobufCBinaryData handle_of_dead_letter(const struct grpc_call *call)
{
    const Mq__ForwardMessageToDeadLetterQueueRequest *request = call->request;
    struct receipt receipt;
    if (request->receipt_handle.len > 0 ||
        !leases_find_ordered(sdk_client_find(call), slice_of_field(request->message_id), &receipt))
        return request->receipt_handle;
    receipt.broker = slice_of_text(call->settings->broker_name);
    return receipt_write(call->arena, &receipt);
}

/* Its state is the client, if there is one, whose origin is held. */
static void handle_forward(struct grpc_call *call)
{
    const Mq__ForwardMessageToDeadLetterQueueRequest *request = call->request;
    struct named named = {.topic = name_of(request->topic), .group = name_of(request->group)};
    if (!read_named(call, handle_of_dead_letter(call), &named) || !check_record(call, &named))
        return;
    struct sdk_client *client = call->stream->state ? NULL : sdk_client_find(call);
    if (client) {
        origin_hold(&client->origin);
        call->stream->state = client;
    }
    op_send_back(call->context, call->caller,
                 &(struct send_back_args){.group = named.group,
                                          .log_offset = (int64_t)named.receipt.log_offset,
                                          .delay_level = -1,
                                          .deliveries = request->delivery_attempt,
                                          .ack = &named.ack});
}

static void release_client(struct stream *stream)
{
    struct sdk_client *client = stream->state;
    if (client)
        origin_release(&client->origin);
}

/* The first record names the message. */
static void on_forwarded(struct caller caller, const struct stored *stored)
{
    struct record first;
    ASSERT(record_parse(stored->records, &first) == RECORD_SOUND);
    struct pop_events events = pop_events_of(&first);
    ASSERT(pop_events_next(&events));
    leases_remove(stream_of(caller)->state, &events.event);
    method_answer_durability(stream_of(caller), stored->durability);
}

/* With a stale handle the message is done with, or is another consumer's. An SDK would repeat the
 * call for ever unless it succeeds. */
static void on_forward_refused(struct caller caller, enum refusal cause, const char *remark)
{
    if (cause == REFUSAL_STALE_HANDLE)
        method_done(caller);
    else
        method_refuse(caller, cause, remark);
}

const struct method FORWARD_TO_DEAD_LETTERS = {
    .kind = {.protocol = {STREAM_CALLS, .refuse = on_forward_refused, .stored = on_forwarded},
             .request_max = REQUEST_MAX,
             .run = method_run,
             .release = release_client},
    .name = "ForwardMessageToDeadLetterQueue",
    .request = &mq__forward_message_to_dead_letter_queue_request__descriptor,
    .needs = {READER_NEEDS("topic")},
    .needs_no_topic = forwards_pulls_retry,
    .handle = handle_forward};
