#include "brokerd/catalog/entries.h"

#include "common/json/reader.h"
#include "common/memory/memory.h"

enum {
    DEFAULT_QUEUES = 16,
    DEFAULT_RETRY_MAX_TIMES = 16,
};

static int32_t find_count(struct slice json, const char *name, int32_t fallback)
{
    int64_t value = json_find_i64(json, name, fallback);
    return (int32_t)MAX(0, MIN(value, INT32_MAX));
}

struct topic topic_of_json(struct slice json)
{
    return (struct topic){.read_queues = find_count(json, "readQueueNums", DEFAULT_QUEUES),
                          .write_queues = find_count(json, "writeQueueNums", DEFAULT_QUEUES),
                          .permission = find_count(json, "perm", PERMISSION_READ_WRITE),
                          .sys_flag = find_count(json, "topicSysFlag", 0),
                          .is_ordered = json_find_bool(json, "order", false)};
}

struct group group_of_json(struct slice json)
{
    return (struct group){
        .may_consume = json_find_bool(json, "consumeEnable", true),
        .may_broadcast = json_find_bool(json, "consumeBroadcastEnable", true),
        .notifies_members = json_find_bool(json, "notifyConsumerIdsChangedEnable", true),
        .retry_queues = find_count(json, "retryQueueNums", 1),
        .retry_max_times = find_count(json, "retryMaxTimes", DEFAULT_RETRY_MAX_TIMES),
        .broker_id = json_find_i64(json, "brokerId", 0),
        .broker_id_if_slow = json_find_i64(json, "whichBrokerWhenConsumeSlowly", 1)};
}

void topic_write_json(struct buffer *out, struct slice name, struct topic topic,
                      struct slice filter_type)
{
    struct json_writer w = json_writer_over(out, JSON_COMPACT);
    json_begin_object(&w);
    json_field_bool(&w, "order", topic.is_ordered);
    json_field_i64(&w, "perm", topic.permission);
    json_field_i64(&w, "readQueueNums", topic.read_queues);
    json_field_slice(&w, "topicFilterType",
                     filter_type.size > 0 ? filter_type : SLICE("SINGLE_TAG"));
    json_field_slice(&w, "topicName", name);
    json_field_i64(&w, "topicSysFlag", topic.sys_flag);
    json_field_i64(&w, "writeQueueNums", topic.write_queues);
    json_end_object(&w);
}

void group_write_default_json(struct buffer *out, struct slice name)
{
    struct json_writer w = json_writer_over(out, JSON_COMPACT);
    json_begin_object(&w);
    json_field_i64(&w, "brokerId", 0);
    json_field_bool(&w, "consumeBroadcastEnable", true);
    json_field_bool(&w, "consumeEnable", true);
    json_field_bool(&w, "consumeFromMinEnable", true);
    json_field_slice(&w, "groupName", name);
    json_field_bool(&w, "notifyConsumerIdsChangedEnable", true);
    json_field_i64(&w, "retryMaxTimes", DEFAULT_RETRY_MAX_TIMES);
    json_field_i64(&w, "retryQueueNums", 1);
    json_field_i64(&w, "whichBrokerWhenConsumeSlowly", 1);
    json_end_object(&w);
}
