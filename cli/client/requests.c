#include "cli/client/requests.h"

#include "cli/client/entries.h"
#include "common/clock/clock.h"
#include "common/config/built_in_topics.h"
#include "common/log/log.h"
#include "common/record/name.h"

struct frame_writer request_send(struct client *client, const struct outgoing *message)
{
    struct frame_writer w = client_begin(client, message->is_batch ? REQUEST_SEND_BATCH_MESSAGE
                                                                   : REQUEST_SEND_MESSAGE_V2);
    frame_add_text(&w, "a", "gantry");
    frame_add_text(&w, "b", message->topic);
    frame_add_text(&w, "c", DEFAULT_TOPIC);
    frame_add_text(&w, "d", message->is_replay ? "1" : "4");
    frame_add_number(&w, "e", message->queue_id);
    frame_add_number(&w, "f", message->sys_flag);
    frame_add_number(&w, "g", message->born_ms > 0 ? message->born_ms : clock_wall_ms());
    frame_add_number(&w, "h", message->flag);
    frame_add_slice(&w, "i", message->properties);
    frame_add_text(&w, "j", "0");
    frame_add_text(&w, "k", "false");
    if (message->is_replay)
        frame_add_number(&w, "l", INT32_MAX);
    frame_add_text(&w, "m", message->is_batch ? "true" : "false");
    buffer_add(frame_begin_body(&w), message->body);
    return w;
}

struct frame_writer request_about_queue(struct client *client, enum request_code code,
                                        const char *topic, int64_t queue_id)
{
    struct frame_writer w = client_begin(client, (int32_t)code);
    frame_add_text(&w, "topic", topic);
    frame_add_number(&w, "queueId", queue_id);
    return w;
}

struct frame_writer request_pull(struct client *client, const struct wanted *wanted)
{
    return request_pull_some(client, wanted, 32);
}

struct frame_writer request_pull_some(struct client *client, const struct wanted *wanted,
                                      int64_t count)
{
    struct frame_writer w =
        request_about_queue(client, REQUEST_PULL_MESSAGE, wanted->topic, wanted->queue_id);
    frame_add_text(&w, "consumerGroup", wanted->group ? wanted->group : TOOLS_GROUP);
    frame_add_number(&w, "queueOffset", wanted->offset);
    frame_add_number(&w, "maxMsgNums", count);
    frame_add_number(&w, "sysFlag",
                     PULL_FLAG_SUBSCRIPTION | (wanted->hold_ms > 0 ? PULL_FLAG_SUSPEND : 0));
    frame_add_text(&w, "commitOffset", "0");
    frame_add_number(&w, "suspendTimeoutMillis", wanted->hold_ms);
    frame_add_text(&w, "subscription", wanted->tags ? wanted->tags : "*");
    frame_add_text(&w, "subVersion", "0");
    frame_add_text(&w, "expressionType", "TAG");
    return w;
}

struct frame_writer request_topic_update(struct client *client, const char *topic, int64_t queues)
{
    struct frame_writer w = client_begin(client, REQUEST_UPDATE_AND_CREATE_TOPIC);
    frame_add_text(&w, "topic", topic);
    frame_add_text(&w, "defaultTopic", DEFAULT_TOPIC);
    frame_add_number(&w, "readQueueNums", queues);
    frame_add_number(&w, "writeQueueNums", queues);
    frame_add_number(&w, "perm", PERMISSION_READ_WRITE);
    frame_add_text(&w, "topicFilterType", "SINGLE_TAG");
    frame_add_text(&w, "topicSysFlag", "0");
    frame_add_text(&w, "order", "false");
    return w;
}

bool request_create_topic(struct client *client, const char *topic, int64_t queues,
                          struct error *err)
{
    struct frame_writer w = request_topic_update(client, topic, queues);
    return client_call_ok(client, &w, err);
}

const char *const TOPIC_ATTRIBUTES[] = {"message.type", "dedup.seconds", "dedup.property",
                                        "reserve.time", NULL};

bool request_put_topic(struct client *client, const char *topic, struct slice config,
                       struct error *err)
{
    static const char *const fields[] = {"readQueueNums",   "writeQueueNums", "perm",
                                         "topicFilterType", "topicSysFlag",   "order"};
    struct frame_writer w = client_begin(client, REQUEST_UPDATE_AND_CREATE_TOPIC);
    frame_add_text(&w, "topic", topic);
    frame_add_text(&w, "defaultTopic", DEFAULT_TOPIC);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct json_reader r = json_find(config, fields[i]);
        frame_add_slice(&w, fields[i], json_read_string(&r).raw);
    }
    AUTO_BUFFER struct buffer attributes = {0};
    for (const char *const *name = TOPIC_ATTRIBUTES; *name; name++) {
        struct slice value = json_find_string(config, *name).raw;
        if (value.size > 0)
            buffer_printf(&attributes, "%s+%s=%.*s", attributes.size > 0 ? "," : "", *name,
                          SLICE_ARG(value));
    }
    if (attributes.size > 0)
        frame_add_slice(&w, "attributes", buffer_slice(&attributes));
    return client_call_ok(client, &w, err);
}

struct slice topic_type_in(struct slice config)
{
    struct slice type = json_find_string(json_find_raw(config, "attributes"), "message.type").raw;
    return type.size > 0 ? type : SLICE("-");
}

bool request_check_topic(const char *topic, struct error *err)
{
    if (topic_name_is_valid(slice_of_text(topic)))
        return true;
    error_set(err, ERROR_INVALID, "'%s' cannot be a topic's name", ESCAPED(slice_of_text(topic)));
    return error_remedy(err, "Use up to %d %s.", TOPIC_NAME_MAX, NAME_CHARACTERS);
}

bool request_simply(struct client *client, enum request_code code, const char *name,
                    const char *value, struct error *err)
{
    struct frame_writer w = client_begin(client, (int32_t)code);
    if (name)
        frame_add_text(&w, name, value);
    return client_call_ok(client, &w, err);
}

bool request_topic_config(struct client *client, const char *topic, struct slice *out,
                          struct error *err)
{
    struct frame_writer w = client_begin(client, REQUEST_GET_TOPIC_CONFIG);
    frame_add_text(&w, "topic", topic);
    if (!client_call(client, &w, err))
        return false;
    int32_t code = client->frame.head.code;
    *out = code == RESPONSE_SUCCESS ? client->frame.body : (struct slice){0};
    if (code == RESPONSE_SUCCESS || code == RESPONSE_TOPIC_NOT_EXIST)
        return true;
    /* RocketMQ 4.9 gives only the whole table, and 5.0 fails for a topic that it lacks. */
    struct error later;
    client_refused(client, err);
    return entries_find(client, &TOPIC_TABLE, topic, out,
                        code == RESPONSE_REQUEST_CODE_NOT_SUPPORTED ? err : &later);
}

bool request_offset(struct client *client, struct frame_writer *request, int64_t *out,
                    struct error *err)
{
    *out = -1;
    return client_call(client, request, err) &&
           (client->frame.head.code == RESPONSE_QUERY_NOT_FOUND ||
            frame_number(&client->frame, "offset", out) || client_refused(client, err));
}

bool request_offset_at(struct client *client, const char *topic, int64_t queue_id, int64_t time_ms,
                       int64_t *out, struct error *err)
{
    struct frame_writer w =
        request_about_queue(client, REQUEST_SEARCH_OFFSET_BY_TIMESTAMP, topic, queue_id);
    frame_add_number(&w, "timestamp", time_ms);
    frame_add_text(&w, "boundaryType", "LOWER");
    return request_offset(client, &w, out, err);
}

bool request_group_offset(struct client *client, struct group_queue queue, int64_t *out,
                          struct error *err)
{
    struct frame_writer w =
        request_about_queue(client, REQUEST_QUERY_CONSUMER_OFFSET, queue.topic, queue.queue_id);
    frame_add_text(&w, "consumerGroup", queue.group);
    frame_add_text(&w, "setZeroIfNotFound", "false");
    return request_offset(client, &w, out, err);
}

struct frame_writer request_commit_begin(struct client *client, struct group_queue queue,
                                         int64_t offset)
{
    struct frame_writer w =
        request_about_queue(client, REQUEST_UPDATE_CONSUMER_OFFSET, queue.topic, queue.queue_id);
    frame_add_text(&w, "consumerGroup", queue.group);
    frame_add_number(&w, "commitOffset", offset);
    return w;
}

bool request_commit(struct client *client, struct group_queue queue, int64_t offset,
                    struct error *err)
{
    struct frame_writer w = request_commit_begin(client, queue, offset);
    return client_call_ok(client, &w, err);
}

struct queue_walk queue_walk_over(struct slice body)
{
    struct queue_walk walk = {.reader = json_find(body, "offsetTable")};
    json_enter_object(&walk.reader);
    return walk;
}

bool queue_walk_next(struct queue_walk *walk)
{
    struct json_string key;
    if (!json_next_field(&walk->reader, &key))
        return false;
    walk->queue = key.raw;
    walk->value = json_skip(&walk->reader);
    return true;
}

int64_t offset_distance(struct slice value, const char *from, const char *to)
{
    int64_t low = json_find_i64(value, from, 0);
    int64_t high = json_find_i64(value, to, 0);
    return low >= 0 && high > low ? high - low : 0;
}

int64_t lag_in_queue(struct slice value)
{
    return MAX(
        json_find_i64(value, "lag", offset_distance(value, "consumerOffset", "brokerOffset")), 0);
}

int64_t in_flight_in_queue(struct slice value)
{
    return MAX(
        json_find_i64(value, "inFlight", offset_distance(value, "consumerOffset", "pullOffset")),
        0);
}

bool request_timer_count(struct client *client, const char *topic, int64_t *out, struct error *err)
{
    struct frame_writer w = client_begin(client, REQUEST_GET_TIMER_METRICS);
    frame_add_text(&w, "topic", topic);
    if (!client_call(client, &w, err))
        return false;
    struct slice counts = json_find_raw(client->frame.body, "timingCount");
    *out = json_find_i64(json_find_raw(counts, topic), "count", 0);
    return true;
}

bool request_topic_stats(struct client *client, const char *topic, struct error *err)
{
    struct frame_writer w = client_begin(client, REQUEST_GET_TOPIC_STATS_INFO);
    frame_add_text(&w, "topic", topic);
    frame_add_text(&w, FIELD_WITH_SIZES, "true");
    return client_call_ok(client, &w, err);
}

bool request_message_count(struct client *client, const char *topic, int64_t from_queue,
                           int64_t *out, struct error *err)
{
    *out = 0;
    if (!request_topic_stats(client, topic, err))
        return false;
    for (struct queue_walk walk = queue_walk_over(client->frame.body); queue_walk_next(&walk);)
        if (json_find_i64(walk.queue, "queueId", 0) >= from_queue)
            *out += MIN(offset_distance(walk.value, "minOffset", "maxOffset"), INT64_MAX - *out);
    return true;
}
