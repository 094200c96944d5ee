#include "brokerd/remoting/request/request.h"

#include "common/json/reader.h"
#include "common/log/log.h"
#include "common/record/name.h"

static void require(struct request *request, const char *name, bool is_good)
{
    if (!is_good && !request->bad_field)
        request->bad_field = name;
}

struct slice request_text(struct request *request, const char *name)
{
    struct slice text = frame_text(request->frame, name);
    require(request, name, text.size > 0);
    return text;
}

int64_t request_i64(struct request *request, const char *name)
{
    int64_t number = 0;
    bool is_good = frame_number(request->frame, name, &number);
    require(request, name, is_good);
    return is_good ? number : 0;
}

int32_t request_i32(struct request *request, const char *name)
{
    int64_t number = request_i64(request, name);
    require(request, name, number == (int32_t)number);
    return (int32_t)number;
}

struct slice request_topic(struct request *request, const char *name)
{
    struct slice topic = frame_text(request->frame, name);
    require(request, name, topic_name_is_valid(topic) && !name_is_lmq(topic));
    return topic;
}

struct slice request_group(struct request *request, const char *name)
{
    struct slice group = frame_text(request->frame, name);
    require(request, name, group_name_is_valid(group) && !name_is_lmq(group));
    return group;
}

bool request_log_offset_in(const struct request *request, struct slice id, int64_t *out)
{
    return message_id_offset(id, out) ||
           request_refuse(request, RESPONSE_SYSTEM_ERROR, "\"%s\" is not an offset message id",
                          ESCAPED(id));
}

struct sender request_sender(const struct request *request)
{
    const struct origin *origin = request->caller.origin;
    const struct connection *connection = origin->connection;
    return (struct sender){{connection->reactor, connection->id, origin->protocol,
                            caller_encoding(request->caller), 0},
                           request->principal.access_key,
                           &connection->peer,
                           request->principal.standing.password_id};
}

bool request_check_fields(const struct request *request, struct error *err)
{
    if (!request->bad_field)
        return true;
    struct slice value = frame_text(request->frame, request->bad_field);
    if (value.size == 0)
        return error_set(err, ERROR_INVALID, "the request lacks the field %s", request->bad_field);
    if (name_is_lmq(value))
        return error_set(err, ERROR_UNSUPPORTED, "%s: " LITE_REFUSAL, ESCAPED(value));
    return error_set(err, ERROR_INVALID,
                     "the field %s cannot be \"%s\": numbers are decimal, a topic is up to %d %s"
                     ", and a group up to %d %s",
                     request->bad_field, ESCAPED(value), TOPIC_NAME_MAX, NAME_CHARACTERS,
                     GROUP_NAME_MAX, GROUP_NAME_CHARACTERS);
}

bool request_is_complete(const struct request *request)
{
    struct error err;
    return request_check_fields(request, &err) ||
           request_refuse(request, RESPONSE_SYSTEM_ERROR, "%s", err.message);
}

bool request_check_json_body(struct request *request)
{
    enum {
        JSON_BODY_MAX = 4 * MIB
    };
    struct json_reader r = json_reader_over(request->frame->body);
    struct error err;
    if (request->frame->body.size > JSON_BODY_MAX)
        return request_refuse(request, RESPONSE_SYSTEM_ERROR, "the body has over %d bytes",
                              JSON_BODY_MAX);
    if (json_peek(&r) != JSON_OBJECT)
        json_fail(&r, "expected an object");
    json_skip(&r);
    return json_finish(&r, &err) ||
           request_refuse(request, RESPONSE_SYSTEM_ERROR, "bad body: %s", err.message);
}

static void answer_with(const struct request *request, struct reading *body)
{
    struct frame_writer w = respond_begin(request->caller, RESPONSE_SUCCESS, SLICE(""));
    respond_end_with(request->caller, &w, buffer_slice(&body->shared.bytes), &body->shared);
}

void request_answer(const struct request *request, struct slice body)
{
    struct origin *origin = request->caller.origin;
    struct readings *readings = &request->context->store.readings;
    if (body.size <= BUDGET_FREE || body.size > FRAME_SIZE_MAX - KIB) {
        respond_body(request->caller, body);
        return;
    }
    unsigned hash = table_hash(body.data, body.size);
    struct slice key = slice_of(&hash, sizeof hash);
    struct reading *found = readings_find(readings, key);
    bool is_same = found && slice_equals(buffer_slice(&found->shared.bytes), body);
    if (!origin_take_room_or_park(origin, is_same ? 0 : body.size))
        return;
    if (is_same) {
        answer_with(request, found);
        return;
    }
    struct reading *made = readings_add(readings, body.size);
    buffer_add(&made->shared.bytes, body);
    if (!found)
        reading_offer(made, key);
    answer_with(request, made);
    shared_bytes_release(&made->shared);
    connection_settle(origin->connection); /* Or it would count twice. */
}
