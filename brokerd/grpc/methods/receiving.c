/* receiving: ReceiveMessage, which is a pop of any of the topic's queues on this broker. */
#include "brokerd/filter/tags.h"
#include "brokerd/grpc/methods/forwarding.h"
#include "brokerd/grpc/methods/leases.h"
#include "brokerd/grpc/methods/methods.h"
#include "brokerd/grpc/methods/policies.h"
#include "brokerd/grpc/methods/routes.h"
#include "brokerd/net/limits.h"
#include "brokerd/ops/pop.h"
#include "common/clock/clock.h"
#include "common/record/properties.h"

enum {
    HOLD_DEFAULT_MS = 20000,
    HOLD_MAX_MS = 60000, /* Well within the time after which a silent connection is closed. */
    DEADLINE_MARGIN_MS = 1500,
    /* A simple consumer asks one broker after the other, so none may keep it for long. */
    HOLD_AMONG_MANY_MS = 1000,
    POLL_MS = 200,
    FIELDS_SIZE = 128, /* About what a message has more than its record. */
};

/* The stream's state. */
struct receiving {
    struct sdk_client *client; /* Its origin is held. */
    int64_t until_ms;
    bool renews;
    bool has_popped;  /* Messages, of which none was for the answer. */
    bool awaits_room; /* It has given back a message for want of that. */
    size_t topic_size;
    struct buffer names; /* The topic, and then the group. */
};

static struct slice topic_of(const struct receiving *receiving)
{
    return slice_part(buffer_slice(&receiving->names), 0, receiving->topic_size);
}

static struct slice group_of(const struct receiving *receiving)
{
    return slice_from(buffer_slice(&receiving->names), receiving->topic_size);
}

static void release(struct stream *stream)
{
    AUTO_FREE struct receiving *receiving = stream->state;
    if (!receiving)
        return;
    origin_release(&receiving->client->origin);
    buffer_free(&receiving->names);
}

/* A small record can become a large answer, for which the pop has not asked for room. */
static bool may_inflate(const struct stream *stream)
{
    return !stream_is_congested(&stream->origin) &&
           budget_fits(&stream->sessions->reactor->output_budget, BUDGET_MODEST, 0);
}

/* One answer in the making. */
struct delivery {
    struct stream *stream;
    struct receiving *receiving;
    const struct popped *popped;
    int64_t attempts_max;
    size_t allowance; /* For bodies that are inflated. */
    size_t count;
    bool is_full;
};

static void add_to_answer(struct delivery *delivery, struct arena *arena, Mq__Message *message)
{
    Mq__ReceiveMessageResponse first = MQ__RECEIVE_MESSAGE_RESPONSE__INIT;
    Mq__ReceiveMessageResponse response = MQ__RECEIVE_MESSAGE_RESPONSE__INIT;
    if (delivery->count++ == 0) {
        const struct popped *popped = delivery->popped;
        stream_expect(delivery->stream, popped->records->bytes.size + popped->count * FIELDS_SIZE);
        first.status = status_of(arena, MQ__CODE__OK, "");
        stream_add(delivery->stream, &first);
    }
    response.message = message;
    stream_add(delivery->stream, &response);
}

static void make_dead_letter(const struct delivery *delivery, ProtobufCBinaryData handle,
                             int64_t attempts)
{
    Mq__Resource topic = MQ__RESOURCE__INIT;
    Mq__Resource group = MQ__RESOURCE__INIT;
    Mq__ForwardMessageToDeadLetterQueueRequest request =
        MQ__FORWARD_MESSAGE_TO_DEAD_LETTER_QUEUE_REQUEST__INIT;
    topic.name = field_of(topic_of(delivery->receiving));
    group.name = field_of(group_of(delivery->receiving));
    request.topic = &topic;
    request.group = &group;
    request.receipt_handle = handle;
    request.delivery_attempt = (int32_t)MIN(attempts, INT32_MAX);
    stream_begin_own(delivery->stream, &FORWARD_TO_DEAD_LETTERS.kind, &request);
}

/* NULL if it is to wait for the next answer. */
static Mq__Message *prepare(struct delivery *delivery, struct arena *arena, struct record record)
{
    bool has_whole_allowance = delivery->allowance == WIRE_SIZE_MAX;
    if ((record.sys_flag & SYS_FLAG_COMPRESSED) && !may_inflate(delivery->stream))
        delivery->is_full = delivery->receiving->awaits_room = true;
    if (delivery->is_full)
        return NULL;
    struct slice origin = delivery->popped->form == RETRY_OF_PULLS
                              ? properties_find(record.properties, SLICE("RETRY_TOPIC"))
                              : SLICE("");
    record.topic = topic_name_is_portable(origin) ? origin : topic_of(delivery->receiving);
    Mq__Message *message = message_of_record(
        arena, &record, stream_metadata(delivery->stream, METADATA_LANGUAGE), &delivery->allowance);
    delivery->is_full = !message_is_plain(message) && !has_whole_allowance;
    return delivery->is_full ? NULL : message;
}

static void deliver(struct delivery *delivery, const struct record *record, uint32_t tries)
{
    AUTO_ARENA(arena);
    const struct popped *popped = delivery->popped;
    struct receiving *receiving = delivery->receiving;
    struct sdk_client *client = receiving->client;
    bool is_retry = popped->form != RETRY_NONE;
    struct receipt receipt = {.queue_id = popped->queue_id,
                              .queue_offset = record->stamp.queue_offset,
                              .log_offset = record->stamp.commitlog_offset,
                              .pop_ms = popped->pop_ms,
                              .form = popped->form,
                              .is_ordered = popped->is_ordered,
                              .broker =
                                  slice_of_text(client->grpc->context->settings->broker_name)};
    struct pop_event ack =
        receipt_event(&arena, &receipt, topic_of(receiving), group_of(receiving));
    /* A count that came with the message is of another group's tries, unless this one's retries. */
    int64_t attempt = 1 + (int64_t)(is_retry ? record->reconsume_times : tries);
    if (attempt > delivery->attempts_max) {
        make_dead_letter(delivery, receipt_write(&arena, &receipt), attempt - 1);
        return;
    }
    Mq__Message *message = prepare(delivery, &arena, *record);
    if (!message) {
        leases_give_back(client, ack);
        return;
    }
    message->system_properties->receipt_handle = receipt_write(&arena, &receipt);
    message->system_properties->delivery_attempt = (int32_t)attempt;
    message->system_properties->invisible_duration = duration_of(&arena, popped->invisible_ms);
    add_to_answer(delivery, &arena, message);
    if (receiving->renews)
        leases_add(client, &ack, receipt.log_offset,
                   slice_of_field(message->system_properties->message_id), delivery->stream->id);
}

static void answer_nothing(struct stream *stream)
{
    method_answer_status(stream, MQ__CODE__MESSAGE_NOT_FOUND, "no new message");
}

static void on_popped(struct caller caller, const struct popped *popped)
{
    struct stream *stream = stream_of(caller);
    struct receiving *receiving = stream->state;
    struct context *context = grpc_of(stream)->context;
    bool is_gone = stream->origin.is_closed || receiving->client->origin.is_closed;
    struct delivery delivery = {.stream = stream,
                                .receiving = receiving,
                                .popped = popped,
                                .attempts_max = policy_attempts(context, group_of(receiving)),
                                .allowance = WIRE_SIZE_MAX,
                                .is_full = is_gone};
    struct slice rest = popped->count > 0 ? buffer_slice(&popped->records->bytes) : SLICE("");
    struct record record;
    for (size_t i = 0; i < popped->count && record_parse(rest, &record) == RECORD_SOUND; i++) {
        deliver(&delivery, &record, popped->messages[i].tries);
        rest = slice_from(rest, record.size);
    }
    if (delivery.count > 0) {
        AUTO_ARENA(arena);
        Mq__ReceiveMessageResponse last = MQ__RECEIVE_MESSAGE_RESPONSE__INIT;
        last.delivery_timestamp = duration_of(&arena, clock_wall_ms());
        stream_answer(stream, &last);
    } else if (popped->count > 0 && !is_gone) {
        receiving->has_popped = true;
        stream_run_again(stream);
    } else {
        answer_nothing(stream);
    }
}

static int64_t end_of_hold_ms(const struct stream *stream, const Mq__ReceiveMessageRequest *request)
{
    bool has_deadline = stream->deadline_ms != INT64_MAX;
    int64_t allowed_ms = has_deadline ? stream->deadline_ms - stream->begun_ms : INT64_MAX;
    int64_t hold_ms = request->long_polling_timeout ? duration_ms(request->long_polling_timeout)
                      : has_deadline                ? allowed_ms
                                                    : HOLD_DEFAULT_MS;
    hold_ms = MIN(hold_ms, allowed_ms - MIN(DEADLINE_MARGIN_MS, allowed_ms / 2));
    return stream->begun_ms + MIN(hold_ms, HOLD_MAX_MS);
}

/* If NULL, it has answered or parked the call. */
static struct receiving *begin(struct grpc_call *call, struct slice topic, struct slice group)
{
    const Mq__ReceiveMessageRequest *request = call->request;
    struct stream *stream = call->stream;
    int64_t until_ms = end_of_hold_ms(stream, request);
    size_t broker_count = 1;
    if (!request->auto_renew && !route_count_brokers(call, topic, &broker_count))
        return NULL;
    struct sdk_client *client = sdk_client_obtain(call);
    if (!client)
        return NULL;
    sdk_client_note_receive(client, request);
    struct receiving *receiving = stream->state = NEW(struct receiving);
    origin_hold(&client->origin);
    receiving->client = client;
    receiving->until_ms =
        broker_count > 1 ? MIN(until_ms, stream->begun_ms + HOLD_AMONG_MANY_MS) : until_ms;
    receiving->renews = request->auto_renew;
    receiving->topic_size = topic.size;
    buffer_add(&receiving->names, topic);
    buffer_add(&receiving->names, group);
    return receiving;
}

/* A consumer may start before the first send has made its topic. If false, it has answered or
 * parked the call. */
static bool await_turn(struct grpc_call *call, struct receiving *receiving, int64_t hold_ms)
{
    bool lacks_topic =
        call->settings->auto_create_topic_enable &&
        !catalog_has_topic(&call->context->catalog, topic_of(receiving), &(struct topic){0});
    if (!lacks_topic && (!receiving->awaits_room || may_inflate(call->stream)))
        return true;
    if (hold_ms <= 0)
        answer_nothing(call->stream);
    else if (!connection_may_keep(call->stream->origin.connection, 0))
        call_refuse(call, MQ__CODE__TOO_MANY_REQUESTS, KEEP_REFUSAL);
    else
        stream_pause(call->stream, MIN(hold_ms, POLL_MS));
    return false;
}

static void handle_receive(struct grpc_call *call)
{
    const Mq__ReceiveMessageRequest *request = call->request;
    const Mq__MessageQueue *queue = request->message_queue;
    const Mq__FilterExpression *filter = request->filter_expression;
    struct slice topic = name_of(queue ? queue->topic : NULL);
    struct slice group = name_of(request->group);
    if (!stream_keep(call->stream)) {
        call_refuse(call, MQ__CODE__TOO_MANY_REQUESTS, KEEP_REFUSAL);
        return;
    }
    if (!call_check_reader(call, topic, group) ||
        !call_is_for_here(call, topic,
                          queue && queue->broker ? slice_of_field(queue->broker->name) : SLICE("")))
        return;
    if (request->batch_size < 1) {
        call_refuse(call, MQ__CODE__BAD_REQUEST, "a receive asks for at least one message");
        return;
    }
    struct receiving *receiving =
        call->stream->state ? call->stream->state : begin(call, topic, group);
    int64_t hold_ms = receiving ? receiving->until_ms - call->context->reactor->now_ms : 0;
    if (!receiving || !await_turn(call, receiving, hold_ms))
        return;
    if (receiving->renews && !leases_have_room(receiving->client)) {
        call_refuse(call, MQ__CODE__TOO_MANY_REQUESTS,
                    "there is no memory to keep more messages hidden; raise connectionMemoryLimit");
        return;
    }
    bool is_sql = filter && filter->type == MQ__FILTER_TYPE__SQL;
    op_pop(
        call->context, call->caller,
        &(struct pop_args){
            .principal = &call->principal,
            .group = group,
            .topic = topic,
            .queue_id = -1,
            .max_count = MIN(request->batch_size, POP_MESSAGES_MAX),
            .invisible_ms = receiving->renews ? LEASE_MS : duration_ms(request->invisible_duration),
            .hold_ms = hold_ms,
            .takes_pulls_retries = !slice_starts_with(topic, SLICE(DEAD_LETTER_PREFIX)),
            .yields_to_pulls = true,
            .expression_type = is_sql ? SLICE(SQL_TYPE) : SLICE(""),
            .expression = filter ? slice_of_field(filter->expression) : SLICE(""),
            .is_ordered = policy_is_ordered(call->context, group, topic),
            .attempt = slice_of_field(request->attempt_id),
            .is_new_attempt = receiving->has_popped});
}

const struct method RECEIVE_MESSAGE = {
    .kind = {METHOD_KIND(.popped = on_popped), .release = release},
    .name = "ReceiveMessage",
    .request = &mq__receive_message_request__descriptor,
    .needs = {READER_NEEDS("message_queue.topic")},
    .handle = handle_receive};
