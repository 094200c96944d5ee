/* tables: the admin requests that read a topic, a group or the settings. */
#include "brokerd/net/grpc_port.h"
#include "brokerd/remoting/admin/handlers.h"
#include "common/config/built_in_topics.h"
#include "common/config/keys.h"
#include "common/json/rewrite.h"
#include "common/record/name.h"

void handle_get_topic(struct request *request)
{
    struct slice name = request_topic(request, "topic");
    AUTO_BUFFER struct buffer json = {0};
    if (!request_is_complete(request))
        return;
    if (catalog_copy_entry(request->context->catalog.shared, PB__TABLE__TABLE_TOPICS, name, &json))
        respond_body(request->caller, buffer_slice(&json));
    else
        respond_error(request->caller, RESPONSE_TOPIC_NOT_EXIST, "topic[%.*s] not exist",
                      SLICE_ARG(name));
}

/* The port is 0 unless this is the master that the name server has said it is. */
void handle_get_grpc_port(struct request *request)
{
    const struct settings *settings = request->settings;
    bool is_meant = request_is_on_master(request) &&
                    slice_is(frame_text(request->frame, "brokerName"), settings->broker_name);
    struct slice name = frame_text(request->frame, "topic");
    struct topic topic;
    bool has_topic =
        topic_name_is_valid(name) && catalog_has_topic(&request->context->catalog, name, &topic);
    struct frame_writer w = respond_begin(request->caller, RESPONSE_SUCCESS, SLICE(""));
    frame_add_number(&w, "port", is_meant ? served_grpc_port(settings) : 0);
    frame_add_text(&w, "isMaster", request_is_on_master(request) ? "true" : "false");
    if (has_topic) {
        frame_add_text(&w, "type", message_type_name(topic.type));
        topic_write_json(frame_begin_body(&w), name, topic, SLICE(""));
    }
    frame_end(&w);
}

void handle_get_system_topics(struct request *request)
{
    const struct settings *settings = request->settings;
    struct built_in_topics topics = built_in_topics_of(settings);
    AUTO_BUFFER struct buffer body = {0};
    struct json_writer w = json_writer_over(&body, JSON_COMPACT);
    json_begin_object(&w);
    json_key(&w, "topicList");
    json_begin_array(&w);
    for (size_t i = 0; i < topics.count; i++)
        json_write_text(&w, topics.all[i].name);
    /* RocketMQ 5 lists it without having it. */
    if (!catalog_has_topic(&request->context->catalog, SLICE("CHECKPOINT_TOPIC"),
                           &(struct topic){0}))
        json_write_text(&w, "CHECKPOINT_TOPIC");
    /* These two names are taken even while they are switched off. */
    if (!settings->auto_create_topic_enable)
        json_write_text(&w, DEFAULT_TOPIC);
    if (!settings->trace_topic_enable || strcmp(settings->msg_trace_topic_name, TRACE_TOPIC) != 0)
        json_write_text(&w, TRACE_TOPIC);
    json_end_array(&w);
    json_end_object(&w);
    respond_body(request->caller, buffer_slice(&body));
}

void handle_get_group(struct request *request)
{
    struct slice name = request_group(request, "group");
    if (!request_is_complete(request))
        return;
    enum presence presence = catalog_obtain_group(&request->context->catalog,
                                                  request->caller.origin, name, &(struct group){0});
    if (presence == ABSENT)
        respond_error(request->caller, RESPONSE_SUBSCRIPTION_GROUP_NOT_EXIST,
                      "No group in this broker: %.*s", SLICE_ARG(name));
    if (presence != PRESENT)
        return;
    AUTO_BUFFER struct buffer json = {0};
    if (!catalog_copy_entry(request->context->catalog.shared, PB__TABLE__TABLE_GROUPS, name, &json))
        group_write_default_json(&json, name);
    AUTO_BUFFER struct buffer whole = {0};
    struct error err;
    if (json_merge(GROUP_DEFAULTS_OF_FIVE, buffer_slice(&json), &whole, &err))
        respond_body(request->caller, buffer_slice(&whole));
    else
        respond_error(request->caller, RESPONSE_SYSTEM_ERROR, "%s", err.message);
}

void handle_get_broker_config(struct request *request)
{
    AUTO_BUFFER struct buffer version = {0};
    buffer_add_text(&version, "{\"counter\":0,\"timestamp\":");
    buffer_add_decimal(&version, request->context->store.store->link.service->process.started_ms);
    buffer_add_u8(&version, '}');
    struct frame_writer w = respond_begin(request->caller, RESPONSE_SUCCESS, SLICE(""));
    frame_add_slice(&w, "version", buffer_slice(&version));
    struct buffer *body = frame_begin_body(&w);
    settings_print(request->settings, SETTINGS_SHOWN, body);
    /* `mqadmin exportConfigs` fails without it. */
    if (!key_find("filterServerNums"))
        buffer_add_text(body, "filterServerNums=0\n");
    frame_end(&w);
}
