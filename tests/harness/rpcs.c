#include "tests/harness/rpcs.h"

static const char *kept(const void *data, size_t size)
{
    char *text = arena_take(test_arena(), size + 1);
    text[size] = 0;
    return size > 0 ? memcpy(text, data, size) : text;
}

ProtobufCBinaryData mq_bytes(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

const char *mq_text(ProtobufCBinaryData bytes)
{
    return kept(bytes.data, bytes.len);
}

Mq__Resource *mq_resource(const char *name)
{
    Mq__Resource *resource = MQ_NEW(mq__resource);
    resource->name = mq_bytes(name);
    return resource;
}

Mq__Duration *mq_duration(int64_t ms)
{
    Mq__Duration *duration = MQ_NEW(mq__duration);
    duration->seconds = ms / 1000;
    duration->nanos = (int32_t)(ms % 1000 * 1000000);
    return duration;
}

Mq__Message *mq_message(const char *topic, const char *body)
{
    static unsigned count;
    Mq__Message *message = MQ_NEW(mq__message);
    Mq__SystemProperties *system = message->system_properties = MQ_NEW(mq__system_properties);
    message->topic = mq_resource(topic);
    message->body = mq_bytes(body);
    system->message_id = mq_bytes(scratch_path("01%032X", ++count));
    system->message_type = MQ__MESSAGE_TYPE__NORMAL;
    system->body_encoding = MQ__ENCODING__IDENTITY;
    system->born_timestamp = mq_duration(clock_wall_ms());
    return message;
}

void mq_add_property(Mq__Message *message, const char *key, const char *value)
{
    Mq__UserPropertiesEntry **all = ARENA_POINTERS(test_arena(), message->n_user_properties + 1);
    for (size_t i = 0; i < message->n_user_properties; i++)
        all[i] = message->user_properties[i];
    Mq__UserPropertiesEntry *entry = MQ_NEW(mq__user_properties_entry);
    entry->key = mq_bytes(key);
    entry->value = mq_bytes(value);
    all[message->n_user_properties++] = entry;
    message->user_properties = all;
}

Mq__ReceiveMessageRequest *mq_receive(const char *group, const char *topic, int64_t hold_ms)
{
    Mq__ReceiveMessageRequest *request = MQ_NEW(mq__receive_message_request);
    request->group = mq_resource(group);
    request->message_queue = MQ_NEW(mq__message_queue);
    request->message_queue->topic = mq_resource(topic);
    request->filter_expression = MQ_NEW(mq__filter_expression);
    request->filter_expression->type = MQ__FILTER_TYPE__TAG;
    request->filter_expression->expression = mq_bytes("*");
    request->batch_size = 32;
    request->invisible_duration = mq_duration(60000);
    request->long_polling_timeout = mq_duration(hold_ms);
    return request;
}

Mq__AckMessageRequest *mq_ack(const char *group, Mq__Message *const *messages, size_t count)
{
    Mq__AckMessageRequest *request = MQ_NEW(mq__ack_message_request);
    request->group = mq_resource(group);
    request->topic = messages[0]->topic;
    request->entries = ARENA_POINTERS(test_arena(), count);
    request->n_entries = count;
    for (size_t i = 0; i < count; i++) {
        request->entries[i] = MQ_NEW(mq__ack_message_entry);
        request->entries[i]->message_id = messages[i]->system_properties->message_id;
        request->entries[i]->receipt_handle = messages[i]->system_properties->receipt_handle;
    }
    return request;
}

static void *list_of(void *only)
{
    void **list = ARENA_POINTERS(test_arena(), 1);
    *list = only;
    return list;
}

Mq__TelemetryCommand *mq_settings(const char *group, const char *topic)
{
    Mq__TelemetryCommand *command = MQ_NEW(mq__telemetry_command);
    Mq__Settings *settings = command->settings = MQ_NEW(mq__settings);
    if (!group) {
        settings->client_type = MQ__CLIENT_TYPE__PRODUCER;
        settings->publishing = MQ_NEW(mq__publishing);
        settings->publishing->topics = list_of(mq_resource(topic));
        settings->publishing->n_topics = 1;
        return command;
    }
    Mq__SubscriptionEntry *entry = MQ_NEW(mq__subscription_entry);
    entry->topic = mq_resource(topic);
    entry->expression = mq_receive(group, topic, 0)->filter_expression;
    settings->client_type = MQ__CLIENT_TYPE__SIMPLE_CONSUMER;
    settings->subscription = MQ_NEW(mq__subscription);
    settings->subscription->group = mq_resource(group);
    settings->subscription->subscriptions = list_of(entry);
    settings->subscription->n_subscriptions = 1;
    return command;
}

static void await_success(struct rpc *rpc)
{
    if (rpc_await(rpc) != 0)
        cr_assert_fail("the call has ended with gRPC status %d (%s), and reset %u", rpc->status,
                       rpc->remark ? rpc->remark : "", rpc->reset);
}

void *rpc_answer(struct rpc *rpc, const ProtobufCMessageDescriptor *type)
{
    await_success(rpc);
    void *answer = rpc_next(rpc, type);
    if (!answer || rpc->in.size > 0)
        cr_assert_fail("the call has not had one %s", type->short_name);
    return answer;
}

const Mq__Status *rpc_status(struct rpc *rpc)
{
    const Mq__StatusOnly *answer = RPC_NEXT(rpc, mq__status_only);
    if (!answer)
        await_success(rpc);
    if (!answer || !answer->status)
        cr_assert_fail("the call has had no status");
    return answer->status;
}

const struct received *rpc_received(struct rpc *rpc)
{
    struct received *received = arena_take(test_arena(), sizeof *received);
    *received = (struct received){.status = rpc_status(rpc)};
    await_success(rpc);
    for (const Mq__ReceiveMessageResponse *each;
         (each = RPC_NEXT(rpc, mq__receive_message_response)) && each->message;) {
        ASSERT(received->count < COUNT_OF(received->all));
        received->all[received->count++] = each->message;
    }
    return received;
}

const Mq__QueryRouteResponse *grpc_route(struct channel *channel, const char *topic)
{
    Mq__QueryRouteRequest request = MQ__QUERY_ROUTE_REQUEST__INIT;
    Mq__Address *address = MQ_NEW(mq__address);
    address->host = mq_bytes("localhost");
    address->port = 8081;
    request.topic = mq_resource(topic);
    request.endpoints = MQ_NEW(mq__endpoints);
    request.endpoints->scheme = MQ__ADDRESS_SCHEME__DOMAIN_NAME;
    request.endpoints->addresses = list_of(address);
    request.endpoints->n_addresses = 1;
    return RPC_ANSWER(rpc_start(channel, "QueryRoute", &request), mq__query_route_response);
}

struct rpc *grpc_start_send(struct channel *channel, Mq__Message **messages, size_t count)
{
    Mq__SendMessageRequest request = MQ__SEND_MESSAGE_REQUEST__INIT;
    request.messages = messages;
    request.n_messages = count;
    return rpc_start(channel, "SendMessage", &request);
}

const Mq__SendMessageResponse *grpc_try_send(struct channel *channel, Mq__Message *message)
{
    return RPC_ANSWER(grpc_start_send(channel, &message, 1), mq__send_message_response);
}

const Mq__SendResultEntry *grpc_send(struct channel *channel, Mq__Message *message)
{
    const Mq__SendMessageResponse *answer = grpc_try_send(channel, message);
    ASSERT_STATUS(answer->status, OK);
    ASSERT(answer->n_entries == 1);
    return answer->entries[0];
}

const struct received *grpc_receive(struct channel *channel,
                                    const Mq__ReceiveMessageRequest *request)
{
    return rpc_received(rpc_start(channel, "ReceiveMessage", request));
}

Mq__Message *grpc_receive_one(struct channel *channel, const Mq__ReceiveMessageRequest *request)
{
    const struct received *received = NULL;
    AWAIT((received = grpc_receive(channel, request))->status->code != MQ__CODE__MESSAGE_NOT_FOUND);
    ASSERT_STATUS(received->status, OK);
    cr_assert_eq(received->count, 1, "%zu messages have come", received->count);
    return received->all[0];
}

static bool has_unread(const struct channel *channel, const char *text)
{
    char bytes[4096];
    ssize_t size = recv(channel->fd, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    return size > 0 && memmem(bytes, (size_t)size, text, strlen(text)) &&
           memmem(bytes, (size_t)size, "\x01\x05\0\0\0", 5); /* The frame of its trailers. */
}

void grpc_cancel_too_late(struct channel *channel, const Mq__ReceiveMessageRequest *request,
                          const char *text)
{
    channel->is_deaf = true;
    struct rpc *rpc = rpc_start(channel, "ReceiveMessage", request);
    AWAIT(has_unread(channel, text));
    rpc_cancel(rpc);
    channel_flush(channel);
    channel->is_deaf = false;
    cr_assert(channel_sync(channel));
}

const Mq__Status *grpc_ack(struct channel *channel, const char *group, Mq__Message *message)
{
    return rpc_status(rpc_start(channel, "AckMessage", mq_ack(group, &message, 1)));
}

const Mq__Status *grpc_change(struct channel *channel, const char *group, Mq__Message *message,
                              int64_t invisible_ms)
{
    Mq__ChangeInvisibleDurationRequest request = MQ__CHANGE_INVISIBLE_DURATION_REQUEST__INIT;
    request.group = mq_resource(group);
    request.topic = message->topic;
    request.receipt_handle = message->system_properties->receipt_handle;
    request.invisible_duration = mq_duration(invisible_ms);
    const Mq__ChangeInvisibleDurationResponse *answer =
        RPC_ANSWER(rpc_start(channel, "ChangeInvisibleDuration", &request),
                   mq__change_invisible_duration_response);
    if (answer->status->code == MQ__CODE__OK)
        message->system_properties->receipt_handle = answer->receipt_handle;
    return answer->status;
}

const Mq__Status *grpc_forward(struct channel *channel, const char *group, Mq__Message *message)
{
    Mq__ForwardMessageToDeadLetterQueueRequest request =
        MQ__FORWARD_MESSAGE_TO_DEAD_LETTER_QUEUE_REQUEST__INIT;
    request.group = mq_resource(group);
    request.topic = message->topic;
    request.receipt_handle = message->system_properties->receipt_handle;
    request.message_id = message->system_properties->message_id;
    return rpc_status(rpc_start(channel, "ForwardMessageToDeadLetterQueue", &request));
}

const Mq__Status *grpc_decide(struct channel *channel, const char *topic,
                              const Mq__SendResultEntry *sent, bool commits)
{
    Mq__EndTransactionRequest request = MQ__END_TRANSACTION_REQUEST__INIT;
    request.topic = mq_resource(topic);
    request.message_id = sent->message_id;
    request.transaction_id = sent->transaction_id;
    request.resolution =
        commits ? MQ__TRANSACTION_RESOLUTION__COMMIT : MQ__TRANSACTION_RESOLUTION__ROLLBACK;
    return rpc_status(rpc_start(channel, "EndTransaction", &request));
}

const Mq__RecallMessageResponse *grpc_recall(struct channel *channel, const char *topic,
                                             ProtobufCBinaryData handle)
{
    Mq__RecallMessageRequest request = MQ__RECALL_MESSAGE_REQUEST__INIT;
    request.topic = mq_resource(topic);
    request.recall_handle = handle;
    return RPC_ANSWER(rpc_start(channel, "RecallMessage", &request), mq__recall_message_response);
}

/* The two requests are the same on the wire. */
const Mq__Status *grpc_tell(struct channel *channel, const char *method, const char *group)
{
    Mq__HeartbeatRequest request = MQ__HEARTBEAT_REQUEST__INIT;
    request.group = group ? mq_resource(group) : NULL;
    return rpc_status(rpc_start(channel, method, &request));
}

struct rpc *grpc_introduce(struct channel *channel, const Mq__TelemetryCommand *settings)
{
    struct rpc *rpc = rpc_begin(channel, "Telemetry", NULL);
    rpc_write(rpc, settings);
    ASSERT_STATUS(rpc_status(rpc), OK);
    return rpc;
}
