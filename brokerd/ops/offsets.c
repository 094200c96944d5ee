#include "brokerd/ops/offsets.h"

static void answer_with(struct pending_query *pending, int64_t offset)
{
    pending->caller.origin->protocol->offset(pending->caller, offset);
    pending_query_free(pending);
}

static void on_max(struct pending_query *pending, const struct reply *reply)
{
    answer_with(pending, reply->max_offset);
}

static void on_min(struct pending_query *pending, const struct reply *reply)
{
    answer_with(pending, reply->min_offset);
}

static void on_offset(struct pending_query *pending, const struct reply *reply)
{
    answer_with(pending, reply->value);
}

static void on_committed(struct pending_query *pending, const struct reply *reply)
{
    (void)reply;
    caller_done(pending->caller);
    pending_query_free(pending);
}

static void submit(struct context *context, struct caller caller,
                   const struct pending_query_kind *kind, const struct query *query)
{
    pending_query_submit(
        pending_query_new(&context->store, sizeof(struct pending_query), kind, caller, query));
}

void op_find_offset(struct context *context, struct caller caller, struct queue_name queue,
                    enum queue_place place, int64_t time_ms)
{
    static const struct {
        struct pending_query_kind kind;
        enum query_kind query;
        uint32_t flags;
    } SEARCHES[] = {
        [PLACE_FIRST] = {{.on_reply = on_min}, QUERY_BOUNDS, 0},
        [PLACE_END] = {{.on_reply = on_max}, QUERY_BOUNDS, 0},
        [PLACE_NEAREST_TO_TIME] = {{.on_reply = on_offset}, QUERY_OFFSET_BY_TIME, 0},
        [PLACE_AT_OR_AFTER_TIME] = {{.on_reply = on_offset},
                                    QUERY_OFFSET_BY_TIME,
                                    QUERY_AT_OR_AFTER},
        [PLACE_AT_OR_BEFORE_TIME] = {{.on_reply = on_offset},
                                     QUERY_OFFSET_BY_TIME,
                                     QUERY_AT_OR_BEFORE},
    };
    struct query query = {.kind = SEARCHES[place].query,
                          .flags = SEARCHES[place].flags,
                          .topic = queue.topic,
                          .queue_id = queue.id,
                          .begin_ms = time_ms};
    submit(context, caller, &SEARCHES[place].kind, &query);
}

/* Clients take an error, and some take silence, for "no offset", and start at the queue's end. So
 * this request never fails, and does not wait long for storaged. */
struct offset_query {
    struct pending_query pending;
    struct reactor_timer timer;
    bool may_start_at_zero;
    bool has_waited;
};

enum {
    OFFSET_WAIT_MS = 100,
    /* Only storaged knows whether a new group starts at 0. */
    NEW_GROUP_WAIT_MS = 1400,
};

/* As in RocketMQ, a new group starts at 0 in a young queue, whatever its consumeFromWhere. */
static void answer_offset(struct pending_query *pending, int64_t offset, bool is_young)
{
    if (offset >= 0 || (is_young && ((struct offset_query *)pending)->may_start_at_zero)) {
        answer_with(pending, MAX(offset, 0));
        return;
    }
    caller_refuse(pending->caller, REFUSAL_NO_OFFSET, "the group has no offset in this queue yet");
    pending_query_free(pending);
}

static void on_stored_offset(struct pending_query *pending, const struct reply *reply)
{
    answer_offset(pending, reply->status == REPLY_OK ? reply->value : -1, reply->value);
}

/* Where a group has no offset, a commit that still waits may be a position in a deleted topic,
 * which storaged will ignore. */
static int64_t foresee_offset(const struct offset_query *asked)
{
    const struct query *query = &asked->pending.query;
    struct store_client *client = asked->pending.client;
    bool has_none = offset_view_find(&client->store->link.offsets, query->topic, query->name,
                                     query->queue_id) < 0;
    return has_none && asked->may_start_at_zero ? -1
                                                : pending_queries_foresee_offset(client, query);
}

/* To take the queue for a young one skips nothing. */
static void answer_without_store(struct pending_query *pending)
{
    answer_offset(pending, foresee_offset((struct offset_query *)pending), true);
}

static void on_store_late(void *argument)
{
    struct offset_query *asked = argument;
    int64_t offset = foresee_offset(asked);
    if (offset < 0 && asked->may_start_at_zero && !asked->has_waited) {
        asked->has_waited = true;
        reactor_timer_start(&asked->timer, asked->timer.reactor, NEW_GROUP_WAIT_MS, on_store_late,
                            asked);
        return;
    }
    pending_query_withdraw(&asked->pending);
    answer_offset(&asked->pending, offset, true);
}

static void stop_waiting(struct pending_query *pending)
{
    reactor_timer_stop(&((struct offset_query *)pending)->timer);
}

void op_query_offset(struct context *context, struct caller caller, struct queue_name queue,
                     struct slice group, bool may_start_at_zero)
{
    static const struct pending_query_kind kind = {
        .on_reply = on_stored_offset, .on_failure = answer_without_store, .release = stop_waiting};
    struct query query = {.kind = QUERY_CONSUMER_OFFSET,
                          .flags = QUERY_BEGINS_ANEW,
                          .topic = queue.topic,
                          .queue_id = queue.id,
                          .name = group};
    struct offset_query *asked =
        pending_query_new(&context->store, sizeof *asked, &kind, caller, &query);
    asked->may_start_at_zero = may_start_at_zero;
    reactor_timer_start(&asked->timer, context->reactor, OFFSET_WAIT_MS, on_store_late, asked);
    pending_query_submit(&asked->pending);
}

void op_commit_offset(struct context *context, struct caller caller, struct queue_name queue,
                      struct slice group, int64_t offset, struct commit_terms terms)
{
    static const struct pending_query_kind kind = {.on_reply = on_committed};
    struct query query = {.kind = QUERY_COMMIT_OFFSET,
                          .flags = terms.is_handed_back ? QUERY_HANDS_BACK
                                   : terms.confirms     ? QUERY_IS_DELIBERATE
                                                        : 0,
                          .topic = queue.topic,
                          .queue_id = queue.id,
                          .name = group,
                          .offset = offset};
    pending_queries_put_commit(&context->store, caller, &query);
    query.kind = QUERY_CONFIRM_OFFSET;
    if (terms.confirms)
        submit(context, caller, &kind, &query);
}
