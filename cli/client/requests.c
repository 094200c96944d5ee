#include "cli/client/requests.h"

#include "common/clock/clock.h"
#include "common/config/built_in_topics.h"

struct frame_writer request_send(struct client *client, const struct outgoing *message)
{
    struct frame_writer w = client_begin(client, message->is_batch ? REQUEST_SEND_BATCH_MESSAGE
                                                                   : REQUEST_SEND_MESSAGE_V2);
    frame_add_text(&w, "a", "gantry");
    frame_add_text(&w, "b", message->topic);
    frame_add_text(&w, "c", DEFAULT_TOPIC);
    frame_add_text(&w, "d", "4");
    frame_add_number(&w, "e", message->queue_id);
    frame_add_number(&w, "f", message->sys_flag);
    frame_add_number(&w, "g", clock_wall_ms());
    frame_add_text(&w, "h", "0");
    frame_add_slice(&w, "i", message->properties);
    frame_add_text(&w, "j", "0");
    frame_add_text(&w, "k", "false");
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
