/* ordering: the requests by which orderly consumers lock and unlock queues. */

#include "brokerd/net/reactor.h"
#include "brokerd/request/handlers.h"
#include "common/json/reader.h"
#include "common/record/name.h"

/* False if it is no queue that could be consumed. */
static bool make_key(struct buffer *key, const char *group, struct slice queue)
{
    AUTO_FREE char *topic = json_string_copy(json_find_string(queue, "topic"));
    key->size = 0;
    buffer_printf(key, "%s %s %d", group, topic, (int32_t)json_find_i64(queue, "queueId", 0));
    return topic_name_is_valid(slice_of_text(topic));
}

/* Without `granted` it unlocks. */
static bool change_locks(struct request *request, struct json_writer *granted)
{
    if (!request_check_json_body(request))
        return false;
    struct slice body = request->frame->body;
    AUTO_FREE char *group = json_string_copy(json_find_string(body, "consumerGroup"));
    AUTO_FREE char *client_id = json_string_copy(json_find_string(body, "clientId"));
    if (!group_name_is_valid(slice_of_text(group)) || !client_id[0] ||
        strlen(client_id) > CLIENT_ID_MAX)
        return request_refuse(request, RESPONSE_SYSTEM_ERROR,
                              "the body needs a consumerGroup, and a clientId of 1 to %d bytes",
                              CLIENT_ID_MAX);

    struct locks *locks = &request->broker->locks;
    int64_t now_ms = request->reactor->now_ms;
    AUTO_BUFFER struct buffer key = {0};
    struct json_reader r = json_find(body, "mqSet");
    json_enter_array(&r);
    while (json_next_item(&r)) {
        struct slice queue = json_skip(&r);
        if (!make_key(&key, group, queue))
            continue;
        if (!granted)
            locks_release(locks, buffer_slice(&key), client_id);
        else if (locks_take(locks, buffer_slice(&key), client_id, now_ms,
                            now_ms - request->settings->lock_max_live_time_ms))
            json_write_raw(granted, queue);
    }
    return true;
}

void handle_lock_queues(struct request *request)
{
    AUTO_BUFFER struct buffer body = {0};
    struct json_writer w = json_writer_over(&body, JSON_COMPACT);
    json_begin_object(&w);
    json_key(&w, "lockOKMQSet");
    json_begin_array(&w);
    if (!change_locks(request, &w))
        return;
    json_end_array(&w);
    json_end_object(&w);
    respond_body(request->caller, buffer_slice(&body));
}

void handle_unlock_queues(struct request *request)
{
    if (change_locks(request, NULL))
        respond_ok(request->caller);
}
