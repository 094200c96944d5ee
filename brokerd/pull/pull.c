/* pull: checks a pull, asks storaged for it, and answers or holds it. */
#include "brokerd/catalog/change.h"
#include "brokerd/net/reactor.h"
#include "brokerd/pull/held.h"
#include "brokerd/pull/tags.h"
#include "brokerd/request/handlers.h"
#include "brokerd/store/fetch.h"
#include "common/log/log.h"

enum {
    HOLD_MAX_MS = 3600 * 1000
};

/* The remarks are RocketMQ's names for the store's verdicts, which clients log. */
static const struct {
    enum response_code code;
    const char *remark;
} OUTCOMES[REPLY_STATUS_COUNT] = {
    [REPLY_OK] = {RESPONSE_SUCCESS, "FOUND"},
    [REPLY_NOT_FOUND] = {RESPONSE_PULL_NOT_FOUND, "OFFSET_FOUND_NULL"},
    [REPLY_NO_MESSAGE_IN_QUEUE] = {RESPONSE_PULL_NOT_FOUND, "NO_MESSAGE_IN_QUEUE"},
    [REPLY_OFFSET_TOO_SMALL] = {RESPONSE_PULL_OFFSET_MOVED, "OFFSET_TOO_SMALL"},
    [REPLY_OFFSET_OVERFLOW_ONE] = {RESPONSE_PULL_NOT_FOUND, "OFFSET_OVERFLOW_ONE"},
    [REPLY_OFFSET_OVERFLOW_BADLY] = {RESPONSE_PULL_OFFSET_MOVED, "OFFSET_OVERFLOW_BADLY"},
    [REPLY_NO_MATCHED_MESSAGE] = {RESPONSE_PULL_RETRY_IMMEDIATELY, "NO_MATCHED_MESSAGE"},
};

static enum response_code code_for(const struct pull *pull, enum reply_status status)
{
    bool is_beyond_empty = status == REPLY_NO_MESSAGE_IN_QUEUE && pull->ask.query.offset != 0;
    return is_beyond_empty ? RESPONSE_PULL_OFFSET_MOVED : OUTCOMES[status].code;
}

static void respond(struct ask *ask, const struct reply *reply, struct slice records)
{
    const struct pull *pull = (struct pull *)ask;
    enum reply_status status = reply->status;
    bool all_were_damaged = status == REPLY_OK && records.size == 0;
    if (all_were_damaged ||
        (status == REPLY_OFFSET_OVERFLOW_ONE && reply->value != pull->first_offset))
        status = REPLY_NO_MATCHED_MESSAGE;
    struct frame_writer w =
        respond_begin(ask->caller, code_for(pull, status), slice_of_text(OUTCOMES[status].remark));
    frame_add_number(&w, "nextBeginOffset", reply->value);
    frame_add_number(&w, "minOffset", reply->min_offset);
    frame_add_number(&w, "maxOffset", reply->max_offset);
    frame_add_number(&w, "suggestWhichBrokerId", pull->suggested_broker_id);
    buffer_add(frame_begin_body(&w), records);
    frame_end(&w);
    ask_free(ask);
}

static void on_reply(struct ask *ask, const struct reply *reply)
{
    struct pull *pull = (struct pull *)ask;
    const struct reactor *reactor = ask->caller.connection->reactor;
    bool may_hold = (ask->query.flags & QUERY_WATCH) && !reactor->is_stopping;
    if (reply->status == REPLY_OK) {
        fetch_records(ask, reply, respond);
    } else if (may_hold && code_for(pull, reply->status) == RESPONSE_PULL_NOT_FOUND) {
        held_add(pull);
    } else if (may_hold && pull->was_held && reply->status == REPLY_NO_MATCHED_MESSAGE &&
               reply->value >= reply->max_offset) {
        ask->query.offset = reply->value; /* Only a match ends the wait. */
        held_add(pull);
    } else {
        respond(ask, reply, SLICE(""));
    }
}

static const struct ask_kind PULL = {.on_reply = on_reply};

static bool check_group(struct request *request, struct slice name, struct group *group)
{
    if (!(request->settings->broker_permission & PERMISSION_READ))
        return request_refuse(request, RESPONSE_NO_PERMISSION,
                              "this broker's brokerPermission forbids pulling");
    enum presence presence = request_find_group(request, name, group);
    if (presence == ABSENT)
        return request_refuse(request, RESPONSE_SUBSCRIPTION_GROUP_NOT_EXIST,
                              "subscription group [%.*s] does not exist; create it, or set "
                              "autoCreateSubscriptionGroup=true",
                              SLICE_ARG(name));
    return presence == PRESENT &&
           (group->may_consume ||
            request_refuse(request, RESPONSE_NO_PERMISSION,
                           "subscription group %.*s has consumeEnable=false", SLICE_ARG(name)));
}

static bool check_queue(struct request *request, struct slice name, int32_t queue_id)
{
    struct topic topic;
    if (request_find_topic(request, name, NULL, &topic) != PRESENT || name.size > RECORD_TOPIC_MAX)
        return request_refuse(request, RESPONSE_TOPIC_NOT_EXIST, "topic[%s] does not exist",
                              ESCAPED(name));
    if (!(topic.permission & PERMISSION_READ))
        return request_refuse(request, RESPONSE_NO_PERMISSION, "topic[%s] does not allow pulling",
                              ESCAPED(name));
    return (queue_id >= 0 && queue_id < topic.read_queues) ||
           request_refuse(request, RESPONSE_SYSTEM_ERROR,
                          "queueId[%d] is illegal: %s has %d read queues", queue_id, ESCAPED(name),
                          topic.read_queues);
}

static bool filter_from_request(struct request *request, struct buffer *hashes)
{
    if (!expression_type_is_tag(frame_text(request->frame, "expressionType")))
        return request_refuse(request, RESPONSE_SYSTEM_ERROR, SQL_REFUSAL);
    return tags_hash(frame_text(request->frame, "subscription"), hashes) ||
           request_refuse(request, RESPONSE_SUBSCRIPTION_PARSE_FAILED,
                          "the subscription names no tag; use * for all");
}

static bool filter_from_heartbeat(struct request *request, struct slice group_name,
                                  const struct group *group, struct slice topic,
                                  struct buffer *hashes)
{
    struct subscription_view found = {.hashes = hashes};
    int64_t version = 0;
    consumers_find_subscription(&request->broker->consumers, group_name, topic, &found);
    if (found.is_broadcast && !group->may_broadcast)
        return request_refuse(request, RESPONSE_NO_PERMISSION,
                              "group %.*s may not consume by broadcast", SLICE_ARG(group_name));
    if (!found.exists)
        return request_refuse(request, RESPONSE_SUBSCRIPTION_NOT_EXIST,
                              "no heartbeat has subscribed group %.*s to %s yet",
                              SLICE_ARG(group_name), ESCAPED(topic));
    if (frame_number(request->frame, "subVersion", &version) && found.version < version)
        return request_refuse(request, RESPONSE_SUBSCRIPTION_NOT_LATEST,
                              "the group's subscription is older than this pull's");
    return found.is_by_tag || request_refuse(request, RESPONSE_SYSTEM_ERROR, SQL_REFUSAL);
}

void handle_pull(struct request *request)
{
    struct slice group_name = request_group(request, "consumerGroup");
    struct query query = {.kind = QUERY_PULL,
                          .topic = request_text(request, "topic"),
                          .queue_id = (uint32_t)request_i32(request, "queueId"),
                          .offset = request_i64(request, "queueOffset"),
                          .max_bytes = FRAME_SIZE_MAX / 2};
    int32_t max_count = request_i32(request, "maxMsgNums");
    int32_t flags = request_i32(request, "sysFlag");
    int64_t commit_offset = flags & PULL_FLAG_COMMIT ? request_i64(request, "commitOffset") : 0;
    int64_t hold_ms = flags & PULL_FLAG_SUSPEND ? request_i64(request, "suspendTimeoutMillis") : 0;

    struct group group;
    struct buffer *hashes = &request->reactor->text;
    hashes->size = 0;
    if (!request_is_complete(request) || !check_group(request, group_name, &group) ||
        !check_queue(request, query.topic, (int32_t)query.queue_id) ||
        !(flags & PULL_FLAG_SUBSCRIPTION
              ? filter_from_request(request, hashes)
              : filter_from_heartbeat(request, group_name, &group, query.topic, hashes)))
        return;
    if (flags & PULL_FLAG_COMMIT)
        asks_commit(request->caller, query.topic, group_name, query.queue_id, commit_offset);

    int64_t max_bytes = 0;
    if (frame_number(request->frame, "maxMsgBytes", &max_bytes) && max_bytes > 0)
        query.max_bytes = (uint32_t)MIN(max_bytes, query.max_bytes);
    if (hold_ms > 0 && !request->settings->long_polling_enable)
        hold_ms = request->settings->short_polling_time_mills;
    query.max_count = (uint32_t)MAX(1, MIN(max_count, 64 * REPLY_EXTENTS_MAX));
    query.flags = hold_ms > 0 ? QUERY_WATCH : 0;
    query.tag_hashes = buffer_slice(hashes);

    struct pull *pull = ask_new(sizeof *pull, &PULL, request->caller, &query);
    pull->first_offset = query.offset;
    pull->hold_until_ms = request->reactor->now_ms + MAX(0, MIN(hold_ms, HOLD_MAX_MS));
    pull->suggested_broker_id = request->settings->slave_read_enable ? group.broker_id : 0;
    ask_submit(&pull->ask);
}
