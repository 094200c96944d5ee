/* assignment: deals out a topic's queues, on all brokers, to a member of a group.
 *
 * The client asks any one broker, so each must deal as RocketMQ's does (QueryAssignmentProcessor).
 * Queues count by broker name and then by id, and members by client id. Only the asker's share is
 * worked out. An answer without a list tells the client to keep what it has. */
#include "brokerd/catalog/request_modes.h"
#include "brokerd/remoting/messaging/handlers.h"
#include "common/log/log.h"
#include "common/record/name.h"

enum {
    ANSWER_MAX = FRAME_SIZE_MAX - 64 * KIB,
    ALL_QUEUES = -1,
};

struct dealing {
    const char *topic;
    const struct topic_route *route;
    size_t queue_count;
    struct group_mode mode;
    bool is_by_circle;
    struct member_rank rank;
    struct json_writer w;
};

/* Of the places in the list of all queues. */
struct share {
    size_t first;
    size_t step;
    size_t end;
};

static size_t readable_queues(const struct broker_route *broker)
{
    return broker->permission & PERMISSION_READ ? (size_t)broker->read_queues : 0;
}

static void write_queue(struct dealing *dealing, const char *broker, int64_t queue_id)
{
    struct json_writer *w = &dealing->w;
    json_begin_object(w);
    json_key(w, "messageQueue");
    json_begin_object(w);
    json_field_text(w, "brokerName", broker);
    json_field_i64(w, "queueId", queue_id);
    json_field_text(w, "topic", dealing->topic);
    json_end_object(w);
    json_field_text(w, "mode", request_mode_name(dealing->mode.mode));
    json_end_object(w);
}

static void write_share(struct dealing *dealing, struct share share)
{
    const struct broker_route *broker = dealing->route->brokers.items;
    size_t before = 0;
    for (size_t place = share.first; place < share.end && dealing->w.out->size <= ANSWER_MAX;
         place += share.step) {
        while (place >= before + readable_queues(broker))
            before += readable_queues(broker++);
        write_queue(dealing, broker->name, (int64_t)(place - before));
    }
}

static struct share share_of(const struct dealing *dealing, size_t member)
{
    size_t each = dealing->queue_count / dealing->rank.count;
    size_t spare = dealing->queue_count % dealing->rank.count;
    size_t first = member * each + MIN(member, spare);
    return dealing->is_by_circle ? (struct share){member, dealing->rank.count, dealing->queue_count}
                                 : (struct share){first, 1, first + each + (member < spare)};
}

static void write_members_queues(struct dealing *dealing)
{
    struct member_rank rank = dealing->rank;
    bool pops = dealing->mode.mode == MODE_POP;
    int64_t others = pops ? dealing->mode.shared_with : 0;
    if (pops && (others <= 0 || (size_t)others >= rank.count - 1)) {
        VECTOR_EACH(broker, &dealing->route->brokers)
            if (readable_queues(broker) > 0)
                write_queue(dealing, broker->name, ALL_QUEUES);
    } else if (rank.is_member && pops && rank.count > dealing->queue_count) {
        size_t place = rank.index % dealing->queue_count;
        write_share(dealing, (struct share){place, 1, place + 1});
    } else if (rank.is_member) {
        for (size_t i = 0; i <= (size_t)others; i++)
            write_share(dealing, share_of(dealing, (rank.index + i) % rank.count));
    }
}

/* False if there is nothing to deal by. */
static bool prepare_for_member(struct request *request, const char *group, struct dealing *dealing)
{
    struct slice body = request->frame->body;
    struct json_string strategy = json_find_string(body, "strategyName");
    AUTO_FREE char *client_id = json_string_copy(json_find_string(body, "clientId"));
    dealing->is_by_circle = json_string_is(strategy, "AVG_BY_CIRCLE");
    if (!dealing->is_by_circle && !json_string_is(strategy, "AVG")) {
        static struct log_limit limit;
        if (log_limit_allows(&limit))
            log_warn("group %s gets no queues: the broker knows AVG and AVG_BY_CIRCLE, and not the "
                     "strategy %s. Use one of those, or let the client rebalance",
                     group, ESCAPED(strategy.raw));
        return false;
    }
    dealing->rank =
        consumers_rank(&request->context->clients->consumers, slice_of_text(group), client_id);
    return dealing->rank.count > 0 && dealing->queue_count > 0;
}

static void write_assignments(struct request *request, const char *group, struct dealing *dealing)
{
    bool is_broadcast =
        json_string_is(json_find_string(request->frame->body, "messageModel"), "BROADCASTING");
    VECTOR_EACH(broker, &dealing->route->brokers)
        dealing->queue_count += readable_queues(broker);
    if (!is_broadcast && !prepare_for_member(request, group, dealing))
        return;
    dealing->mode = request_modes_find(request->context->catalog.shared, dealing->topic, group);
    json_key(&dealing->w, "messageQueueAssignments");
    json_begin_array(&dealing->w);
    if (is_broadcast)
        write_share(dealing, (struct share){0, 1, dealing->queue_count});
    else
        write_members_queues(dealing);
    json_end_array(&dealing->w);
}

void handle_query_assignment(struct request *request)
{
    struct context *context = request->context;
    if (!request_check_json_body(request))
        return;
    AUTO_FREE char *topic = json_string_copy(json_find_string(request->frame->body, "topic"));
    AUTO_FREE char *group =
        json_string_copy(json_find_string(request->frame->body, "consumerGroup"));
    if (!topic_name_is_valid(slice_of_text(topic)) || !group_name_is_valid(slice_of_text(group))) {
        respond_error(request->caller, RESPONSE_SYSTEM_ERROR,
                      "the body needs a valid topic and consumerGroup");
        return;
    }
    /* An error would make the Java client stop asking, and pull for good. */
    AUTO_ROUTE struct topic_route *route = NULL;
    if (route_cache_obtain(context->routes, &context->catalog, request->caller.origin,
                           slice_of_text(topic), &route) == ROUTE_BEING_FETCHED)
        return;
    AUTO_BUFFER struct buffer answer = {0};
    struct dealing dealing = {topic, route, .w = json_writer_over(&answer, JSON_COMPACT)};
    json_begin_object(&dealing.w);
    if (route && route->brokers.count > 0)
        write_assignments(request, group, &dealing);
    json_end_object(&dealing.w);
    if (answer.size > ANSWER_MAX)
        respond_error(request->caller, RESPONSE_SYSTEM_ERROR,
                      "the client's queues are more than a frame holds; let the client rebalance");
    else
        request_answer(request, buffer_slice(&answer));
}
