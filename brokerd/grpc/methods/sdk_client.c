#include "brokerd/grpc/methods/sdk_client.h"

#include <ctype.h>

#include "brokerd/filter/tags.h"
#include "brokerd/grpc/methods/leases.h"
#include "brokerd/grpc/wire/handles.h"
#include "brokerd/net/limits.h"
#include "brokerd/ops/join.h"
#include "common/clock/clock.h"
#include "common/json/writer.h"
#include "common/remoting/frame.h"

enum {
    CLIENTS_PER_CONNECTION = 1024,
    FORGOTTEN_AFTER_MS = 120000,
    CLIENT_BYTES = 512,
    USED_TOPICS_MAX = 1024,
    USED_TOPIC_BYTES = 128,
    ADRIFT_FOR_MS = 20000, /* Python's heartbeats are 10 s apart, and its routes 30 s. */
};

static struct buffer key_of(const struct grpc_call *call)
{
    struct buffer key = {0};
    buffer_add_text(&key, stream_metadata(call->stream, METADATA_CLIENT_ID));
    buffer_add_u8(&key, 0);
    buffer_add(&key, call->principal.access_key);
    return key;
}

static bool has_key_of(const struct sdk_client *client, const struct grpc_call *call)
{
    struct slice key = slice_of(client->hh.key, client->hh.keylen);
    return slice_is(slice_split(&key, 0), stream_metadata(call->stream, METADATA_CLIENT_ID)) &&
           slice_equals(key, call->principal.access_key);
}

struct sdk_client *sdk_client_find(const struct grpc_call *call)
{
    struct sdk_client *all = call->stream->session->state;
    struct sdk_client *client = all; /* Nearly every connection has just one. */
    if (all && !has_key_of(all, call)) {
        AUTO_BUFFER struct buffer key = key_of(call);
        HASH_FIND(hh, all, key.data, (unsigned)key.size, client);
    }
    if (client)
        client->heard_ms = clock_boot_ms();
    return client;
}

static void ask_about_transaction(struct sdk_client *client, const struct record *half)
{
    AUTO_ARENA(arena);
    Mq__RecoverOrphanedTransactionCommand check = MQ__RECOVER_ORPHANED_TRANSACTION_COMMAND__INIT;
    Mq__TelemetryCommand command = MQ__TELEMETRY_COMMAND__INIT;
    check.message =
        message_of_record(&arena, half, stream_metadata(client->telemetry, METADATA_LANGUAGE),
                          &(size_t){WIRE_SIZE_MAX});
    check.transaction_id = transaction_id_write(
        &arena,
        (struct transaction_id){half->stamp.commitlog_offset, half->stamp.queue_offset,
                                slice_of_text(client->grpc->context->settings->broker_name)});
    command.status = status_of(&arena, MQ__CODE__OK, "");
    command.recover_orphaned_transaction_command = &check;
    stream_add(client->telemetry, &command);
}

/* Its queues are not shared out, so it has no use for a notice to rebalance. A question that is not
 * put is not counted. */
static void notify(struct connection *connection, struct client_line line,
                   const struct notice *notice)
{
    if (notice->kind != NOTICE_CHECK_TRANSACTION)
        return;
    struct sdk_client *client = session_of(connection)->state;
    while (client && client->line.client != line.client)
        client = client->hh.next;
    if (client && client->telemetry && !stream_is_congested(&client->telemetry->origin))
        ask_about_transaction(client, &notice->message);
}

static const struct protocol ON_ITS_BEHALF = {
    .refuse = lease_note_refusal, .acked = lease_note_change, .notify = notify};

static void forget_the_silent(struct session *session, int64_t now_ms)
{
    for (struct sdk_client *each = session->state, *next; each; each = next) {
        next = each->hh.next;
        if (!each->telemetry && !each->leases && now_ms - each->heard_ms > FORGOTTEN_AFTER_MS)
            sdk_client_end(each);
    }
}

static bool has_room(struct session *session, size_t bytes, int64_t now_ms)
{
    if (HASH_COUNT((struct sdk_client *)session->state) >= CLIENTS_PER_CONNECTION)
        forget_the_silent(session, now_ms);
    return HASH_COUNT((struct sdk_client *)session->state) < CLIENTS_PER_CONNECTION &&
           connection_may_keep(session->connection, bytes);
}

static void renew_permit(struct sdk_client *client, const struct principal *principal)
{
    struct permit permit = permit_issue(principal);
    permit_free(&client->permit);
    client->permit = permit;
}

struct sdk_client *sdk_client_obtain(const struct grpc_call *call)
{
    static _Atomic uint32_t last_number;
    struct session *session = call->stream->session;
    struct connection *connection = session->connection;
    struct sdk_client *client = sdk_client_find(call);
    if (client) {
        renew_permit(client, &call->principal);
        return client;
    }
    AUTO_BUFFER struct buffer key = key_of(call);
    if (!has_room(session, CLIENT_BYTES + key.size, clock_boot_ms())) {
        call_refuse(call, MQ__CODE__TOO_MANY_REQUESTS,
                    "a connection has at most %d clients, within connectionMemoryLimit",
                    CLIENTS_PER_CONNECTION);
        return NULL;
    }
    client = memory_zeroed(1, sizeof *client + key.size);
    memcpy(client->key, key.data, key.size);
    client->origin = origin_of(&ON_ITS_BEHALF, session->sessions->origins, connection);
    client->grpc = grpc_of(call->stream);
    client->session = session;
    client->permit = permit_issue(&call->principal);
    client->line = (struct client_line){connection->reactor, connection->id, &ON_ITS_BEHALF, 0,
                                        1 + last_number++ % UINT32_MAX};
    client->heard_ms = clock_boot_ms();
    connection_charge(connection, CLIENT_BYTES + key.size);
    connection_keep(connection, CLIENT_BYTES + key.size);
    struct sdk_client *all = session->state;
    HASH_ADD_KEYPTR(hh, all, client->key, (unsigned)key.size, client);
    session->state = all;
    return client;
}

void sdk_client_end(struct sdk_client *client)
{
    struct connection *connection = client->origin.connection;
    struct sdk_client *all = client->session->state;
    op_disconnect(client->grpc->context, &client->origin, client->line);
    if (client->telemetry)
        client->telemetry->state = NULL;
    connection->kept -= CLIENT_BYTES + client->hh.keylen;
    connection_refund(connection, CLIENT_BYTES + client->hh.keylen);
    ASSERT(all);
    HASH_DEL(all, client);
    client->session->state = all;
    sdk_client_forget_settings(client);
    sdk_client_forget_use(client);
    permit_free(&client->permit);
    client->origin.is_closed = true;
    origin_release(&client->origin);
}

void sdk_client_subscribe(struct sdk_client *client, struct slice topic,
                          const Mq__FilterExpression *filter)
{
    if (client->subscriptions.size > 0)
        buffer_add_u8(&client->subscriptions, ',');
    struct json_writer w = json_writer_over(&client->subscriptions, JSON_COMPACT);
    json_begin_object(&w);
    json_field_slice(&w, "topic", topic);
    json_field_slice(&w, "subString", filter ? slice_of_field(filter->expression) : SLICE("*"));
    json_field_text(&w, "expressionType",
                    filter && filter->type == MQ__FILTER_TYPE__SQL ? SQL_TYPE : "TAG");
    json_end_object(&w);
}

void sdk_client_forget_use(struct sdk_client *client)
{
    client->origin.connection->kept -= client->used_bytes;
    connection_refund(client->origin.connection, client->used_bytes);
    client->used_bytes = 0;
    texts_free(&client->used_topics);
}

void sdk_client_forget_settings(struct sdk_client *client)
{
    if (client->group)
        sdk_client_forget_use(client);
    free(TAKE(client->group));
    buffer_free(&client->subscriptions);
    texts_free(&client->topics);
}

static bool is_among(const struct texts *topics, struct slice topic)
{
    VECTOR_EACH(each, &topics->all)
        if (slice_is(topic, *each))
            return true;
    return false;
}

/* False if it is no news, or there is no room. */
static bool note_use(struct sdk_client *client, struct slice topic, size_t more_bytes)
{
    struct connection *connection = client->origin.connection;
    size_t bytes = USED_TOPIC_BYTES + 2 * topic.size + more_bytes;
    if (client->topics.all.count + client->used_topics.all.count >= USED_TOPICS_MAX ||
        is_among(&client->topics, topic) || is_among(&client->used_topics, topic) ||
        !connection_may_keep(connection, bytes))
        return false;
    connection_charge(connection, bytes);
    connection_keep(connection, bytes);
    client->used_bytes += bytes;
    VECTOR_PUSH(&client->used_topics.all, slice_copy(topic));
    return true;
}

/* Without a stream it could not be asked, and would only take the turn of one that can. */
void sdk_client_note_transaction(struct sdk_client *client, struct slice topic)
{
    if (client && client->telemetry && !client->group)
        note_use(client, topic, 0);
}

void sdk_client_note_receive(struct sdk_client *client, const Mq__ReceiveMessageRequest *request)
{
    const Mq__FilterExpression *filter = request->filter_expression;
    struct slice topic = name_of(request->message_queue->topic);
    struct slice group = name_of(request->group);
    bool is_of_group =
        client->group ? slice_is(group, client->group) : !sdk_client_has_role(client);
    if (client->telemetry || !is_of_group ||
        !note_use(client, topic, filter ? filter->expression.len : 0))
        return;
    if (!client->group)
        client->group = slice_copy(group);
    client->is_pushed = request->auto_renew;
    sdk_client_subscribe(client, topic, filter);
}

void sdk_client_note_heartbeat(struct sdk_client *client, const struct grpc_call *call)
{
    const Mq__HeartbeatRequest *request = call->request;
    if (!client->telemetry && name_of(request->group).size == 0 && call_is_from(call, "PYTHON"))
        client->adrift_until_ms = client->heard_ms + ADRIFT_FOR_MS;
}

/* An address becomes a name, and a name has its letters in the other case. */
Mq__Endpoints *sdk_client_spell_endpoints(const struct grpc_call *call, Mq__Endpoints *own)
{
    const struct sdk_client *client = sdk_client_find(call);
    if (!client || client->telemetry || client->heard_ms >= client->adrift_until_ms)
        return own;
    Mq__Endpoints *other = ARENA_NEW(call->arena, mq__endpoints);
    Mq__Address *address = ARENA_NEW(call->arena, mq__address);
    ProtobufCBinaryData host = own->addresses[0]->host;
    address->port = own->addresses[0]->port;
    address->host = (ProtobufCBinaryData){host.len, arena_take(call->arena, host.len)};
    for (size_t i = 0; i < host.len; i++)
        address->host.data[i] = (uint8_t)(islower(host.data[i]) ? toupper : tolower)(host.data[i]);
    other->scheme = MQ__ADDRESS_SCHEME__DOMAIN_NAME;
    other->addresses = ARENA_POINTERS(call->arena, 1);
    other->addresses[other->n_addresses++] = address;
    return other;
}

static bool has_topics(const struct principal *principal, const struct texts *topics,
                       struct rule rule, struct error *err)
{
    VECTOR_EACH(topic, &topics->all)
        if (!access_judge(principal, &(struct need){NEED_TOPIC, slice_of_text(*topic), rule}, 1,
                          err))
            return false;
    return true;
}

static bool has_rights(const struct sdk_client *client, const struct principal *principal,
                       struct error *err)
{
    struct rule rule = client->group ? RULE_SUB : RULE_PUB;
    struct need group = {NEED_GROUP, slice_of_text(client->group ?: ""), RULE_SUB};
    return access_judge(principal, &group, client->group ? 1 : 0, err) &&
           has_topics(principal, &client->topics, rule, err) &&
           has_topics(principal, &client->used_topics, rule, err);
}

static void review(struct sdk_client *client)
{
    struct principal principal = permit_principal(&client->permit, &client->grpc->context->access);
    struct error err;
    if (has_rights(client, &principal, &err)) {
        renew_permit(client, &principal);
        return;
    }
    access_note_refusal(&principal, "Telemetry", err.message);
    struct stream *telemetry = client->telemetry;
    leases_release_all(client);
    sdk_client_end(client);
    if (telemetry)
        method_answer_status(telemetry, MQ__CODE__UNAUTHORIZED,
                             "ACL: the rights of this client have been withdrawn");
}

void sdk_clients_review(struct grpc *grpc)
{
    for (const struct session *session = grpc->sessions.all; session; session = session->next)
        for (struct sdk_client *each = session->state, *next; each; each = next) {
            next = each->hh.next;
            if (!permit_is_current(&each->permit))
                review(each);
        }
}

/* As a ConsumerData object. */
static struct buffer describe_consumer(const struct sdk_client *client)
{
    struct buffer json = {0};
    buffer_add_text(&json, client->is_pushed ? "{\"consumeType\":\"CONSUME_PASSIVELY\","
                                             : "{\"consumeType\":\"CONSUME_ACTIVELY\",");
    buffer_add_text(&json, "\"consumeFromWhere\":\"CONSUME_FROM_LAST_OFFSET\","
                           "\"subscriptionDataSet\":[");
    buffer_add(&json, buffer_slice(&client->subscriptions));
    buffer_add_text(&json, "]}");
    return json;
}

static void add_producer_groups(struct joined_groups *groups, const struct texts *topics)
{
    VECTOR_EACH(topic, &topics->all)
        VECTOR_PUSH(&groups->all, (struct joined_group){.name = slice_of_text(*topic)});
}

/* A producer is in a group for each of its topics, which is where transactions are asked about. */
void sdk_client_join(struct sdk_client *client, const struct grpc_call *call)
{
    struct join_args args = {
        .sender = {client->line, call->principal.access_key, caller_peer(call->caller),
                   call->principal.standing.password_id},
        .member = &client->origin,
        .client_id = client->key,
        .language =
            language_of_name(slice_of_text(stream_metadata(call->stream, METADATA_LANGUAGE))),
        .version = REMOTING_VERSION,
        .only_pops = true,
        .size = client->subscriptions.size,
        .read_subscriptions = subscriptions_parse};
    struct error err;
    if (call_is_judged(call) && !has_rights(client, &call->principal, &err)) {
        call_deny(call, &err);
        return;
    }
    AUTO_BUFFER struct buffer consumer = {0};
    if (client->group) {
        consumer = describe_consumer(client);
        VECTOR_PUSH(&args.as_consumer.all,
                    (struct joined_group){slice_of_text(client->group), buffer_slice(&consumer)});
    } else {
        add_producer_groups(&args.as_producer, &client->topics);
        add_producer_groups(&args.as_producer, &client->used_topics);
    }
    op_join(call->context, call->caller, &args);
    VECTOR_FREE(&args.as_consumer.all);
    VECTOR_FREE(&args.as_producer.all);
}
