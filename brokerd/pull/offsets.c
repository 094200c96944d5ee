/* offsets: the requests that ask for one number about a queue, or commit one. */
#include "brokerd/request/handlers.h"
#include "brokerd/store/asks.h"

static void answer_with(struct ask *ask, const char *name, int64_t value)
{
    respond_number(ask->caller, name, value);
    ask_free(ask);
}

static void on_max(struct ask *ask, const struct reply *reply)
{
    answer_with(ask, "offset", reply->max_offset);
}

static void on_min(struct ask *ask, const struct reply *reply)
{
    answer_with(ask, "offset", reply->min_offset);
}

static void on_offset(struct ask *ask, const struct reply *reply)
{
    answer_with(ask, "offset", reply->value);
}

static void on_time(struct ask *ask, const struct reply *reply)
{
    answer_with(ask, "timestamp", reply->value);
}

static void on_stored_offset(struct ask *ask, const struct reply *reply)
{
    if (reply->status == REPLY_OK) {
        on_offset(ask, reply);
        return;
    }
    respond_error(ask->caller, RESPONSE_QUERY_NOT_FOUND,
                  "the group has no offset in this queue yet");
    ask_free(ask);
}

/* As in RocketMQ, a new group starts at 0 in a young queue, whatever its consumeFromWhere. */
static void on_stored_offset_or_zero(struct ask *ask, const struct reply *reply)
{
    if (reply->status == REPLY_NOT_FOUND && reply->value)
        answer_with(ask, "offset", 0);
    else
        on_stored_offset(ask, reply);
}

static void on_committed(struct ask *ask, const struct reply *reply)
{
    (void)reply;
    respond_ok(ask->caller);
    ask_free(ask);
}

static struct query about_queue(struct request *request, enum query_kind kind)
{
    return (struct query){.kind = kind,
                          .topic = request_topic(request, "topic"),
                          .queue_id = (uint32_t)request_i32(request, "queueId")};
}

static void submit(struct request *request, const struct ask_kind *kind, struct query query)
{
    if (request_is_complete(request))
        ask_submit(ask_new(sizeof(struct ask), kind, request->caller, &query));
}

void handle_get_max_offset(struct request *request)
{
    static const struct ask_kind kind = {.on_reply = on_max};
    submit(request, &kind, about_queue(request, QUERY_BOUNDS));
}

void handle_get_min_offset(struct request *request)
{
    static const struct ask_kind kind = {.on_reply = on_min};
    submit(request, &kind, about_queue(request, QUERY_BOUNDS));
}

void handle_get_earliest_time(struct request *request)
{
    static const struct ask_kind kind = {.on_reply = on_time};
    submit(request, &kind, about_queue(request, QUERY_EARLIEST_TIME));
}

void handle_search_offset(struct request *request)
{
    static const struct ask_kind kind = {.on_reply = on_offset};
    struct query query = about_queue(request, QUERY_OFFSET_BY_TIME);
    struct slice boundary = frame_text(request->frame, "boundaryType");
    query.begin_ms = request_i64(request, "timestamp");
    if (boundary.size > 0)
        query.flags =
            slice_is_ignoring_case(boundary, "UPPER") ? QUERY_AT_OR_BEFORE : QUERY_AT_OR_AFTER;
    submit(request, &kind, query);
}

void handle_query_consumer_offset(struct request *request)
{
    static const struct ask_kind strict = {.on_reply = on_stored_offset, .fails_by_closing = true};
    static const struct ask_kind lenient = {.on_reply = on_stored_offset_or_zero,
                                            .fails_by_closing = true};
    struct query query = about_queue(request, QUERY_CONSUMER_OFFSET);
    query.name = request_group(request, "consumerGroup");
    bool is_strict =
        slice_is_ignoring_case(frame_text(request->frame, "setZeroIfNotFound"), "false");
    submit(request, is_strict ? &strict : &lenient, query);
}

/* The answer waits for a read behind the commit. Unlike the commit, that is safe to repeat. */
void handle_update_consumer_offset(struct request *request)
{
    static const struct ask_kind kind = {.on_reply = on_committed};
    struct query query = about_queue(request, QUERY_CONSUMER_OFFSET);
    query.name = request_group(request, "consumerGroup");
    int64_t offset = request_i64(request, "commitOffset");
    if (!request_is_complete(request))
        return;
    /* Clients send -1 for a queue that they have not read yet. */
    if (offset >= 0)
        asks_commit(request->caller, query.topic, query.name, query.queue_id, offset);
    if (!request->caller.is_one_way)
        submit(request, &kind, query);
}
