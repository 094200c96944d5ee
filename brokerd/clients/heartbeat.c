/* heartbeat: the requests by which clients come, go and find each other. */
#include <stdio.h>

#include "brokerd/catalog/change.h"
#include "brokerd/net/reactor.h"
#include "brokerd/pull/sql.h"
#include "brokerd/pull/tags.h"
#include "brokerd/request/handlers.h"
#include "common/log/log.h"
#include "common/record/name.h"

/* The group, and the retry topic that its consumers and the admin tools look for. False if the
 * request is parked. */
static bool create_for_group(struct request *request, struct slice name, struct group *out)
{
    enum presence presence = request_find_group(request, name, out);
    if (presence != PRESENT) {
        *out = group_of_json(SLICE(""));
        return presence == ABSENT;
    }
    AUTO_FREE char *retry_name = text_format("%s%.*s", RETRY_PREFIX, SLICE_ARG(name));
    struct topic topic = {out->retry_queues, out->retry_queues, PERMISSION_READ_WRITE, 0, false};
    return !topic_name_is_valid(slice_of_text(retry_name)) ||
           request_find_topic(request, slice_of_text(retry_name), &topic, &topic) != BEING_CREATED;
}

/* Without a member it only checks and creates. */
static bool visit_groups(struct request *request, struct member *member)
{
    struct json_reader r = json_find(request->frame->body, "consumerDataSet");
    json_enter_array(&r);
    while (json_next_item(&r)) {
        struct slice data = json_skip(&r);
        AUTO_BUFFER struct buffer scratch = {0};
        struct slice name = json_string_value(json_find_string(data, "groupName"), &scratch);
        struct group group;
        if (!group_name_is_valid(name))
            return request_refuse(request, RESPONSE_SYSTEM_ERROR,
                                  "\"%s\" is not a group name: use 1 to %d %s", ESCAPED(name),
                                  GROUP_NAME_MAX, NAME_CHARACTERS);
        if (!create_for_group(request, name, &group))
            return false;
        if (!member)
            continue;
        struct subscriptions subscriptions = subscriptions_parse(data);
        member->bytes = data.size;
        consumers_join(&request->broker->consumers, name, member, &subscriptions,
                       group.notifies_members);
    }
    return true;
}

static void join_producer_groups(struct request *request, struct member *member)
{
    struct json_reader r = json_find(request->frame->body, "producerDataSet");
    json_enter_array(&r);
    while (json_next_item(&r)) {
        AUTO_BUFFER struct buffer scratch = {0};
        struct slice name =
            json_string_value(json_find_string(json_skip(&r), "groupName"), &scratch);
        member->bytes = sizeof *member + strlen(member->client_id) + name.size;
        if (group_name_is_valid(name))
            producers_join(&request->broker->producers, name, member);
    }
}

static struct client_line line_of(const struct request *request)
{
    return (struct client_line){request->reactor, request->caller.connection->id,
                                request->caller.encoding};
}

/* Subscriptions count towards the connection's memory. */
static void recount(struct request *request)
{
    struct connection *connection = request->caller.connection;
    connection_refund(connection, connection->subscription_bytes);
    connection->subscription_bytes =
        consumers_bytes_of(&request->broker->consumers, line_of(request)) +
        producers_bytes_of(&request->broker->producers, line_of(request));
    connection_charge(connection, connection->subscription_bytes);
}

static bool check_room(struct request *request)
{
    size_t room = (size_t)request->settings->connection_memory_limit / 2;
    return request->caller.connection->subscription_bytes + request->frame->body.size <= room ||
           request_refuse(
               request, RESPONSE_SYSTEM_ERROR,
               "this connection's subscriptions would take over half of connectionMemoryLimit");
}

void handle_heartbeat(struct request *request)
{
    if (!request_check_json_body(request) || !check_room(request))
        return;
    AUTO_FREE char *client_id =
        json_string_copy(json_find_string(request->frame->body, "clientID"));
    struct member member = {.line = line_of(request),
                            .client_id = client_id,
                            .address = request->caller.connection->peer,
                            .language = request->frame->head.language,
                            .version = request->frame->head.version,
                            .heard_ms = request->reactor->now_ms};
    (void)snprintf(member.access_key, sizeof member.access_key, "%.*s",
                   SLICE_ARG(frame_text(request->frame, FIELD_ACCESS_KEY)));
    if (!client_id[0] || strlen(client_id) > CLIENT_ID_MAX)
        respond_error(request->caller, RESPONSE_SYSTEM_ERROR,
                      "a heartbeat needs a clientID of 1 to %d bytes", CLIENT_ID_MAX);
    else if (visit_groups(request, NULL) && visit_groups(request, &member)) {
        join_producer_groups(request, &member);
        respond_ok(request->caller);
    }
    recount(request);
}

void handle_unregister_client(struct request *request)
{
    consumers_leave(&request->broker->consumers, frame_text(request->frame, "consumerGroup"),
                    line_of(request));
    producers_leave(&request->broker->producers, frame_text(request->frame, "producerGroup"),
                    line_of(request));
    recount(request);
    respond_ok(request->caller);
}

void handle_get_consumer_list(struct request *request)
{
    struct slice group = request_group(request, "consumerGroup");
    if (!request_is_complete(request))
        return;
    AUTO_BUFFER struct buffer body = {0};
    struct json_writer w = json_writer_over(&body, JSON_COMPACT);
    json_begin_object(&w);
    json_key(&w, "consumerIdList");
    json_begin_array(&w);
    size_t count = consumers_write_ids(&request->broker->consumers, group, &w);
    json_end_array(&w);
    json_end_object(&w);
    if (count > 0)
        respond_body(request->caller, buffer_slice(&body));
    else
        respond_error(request->caller, RESPONSE_SYSTEM_ERROR, "no consumer for this group, %.*s",
                      SLICE_ARG(group));
}

void handle_check_client_config(struct request *request)
{
    if (!request_check_json_body(request))
        return;
    struct slice subscription = json_find_raw(request->frame->body, "subscriptionData");
    struct slice type = json_find_string(subscription, "expressionType").raw;
    AUTO_BUFFER struct buffer scratch = {0};
    struct selector *selector = NULL;
    if (expression_type_is_tag(type) ||
        sql_compile(request, type,
                    json_string_value(json_find_string(subscription, "subString"), &scratch),
                    &selector))
        respond_ok(request->caller);
    selector_release(selector);
}
