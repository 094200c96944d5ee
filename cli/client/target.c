#include "cli/client/target.h"

#include "common/config/built_in_topics.h"
#include "common/json/reader.h"

enum {
    NEW_TOPIC_QUEUES = 4
};

void routes_free(struct routes *routes)
{
    VECTOR_FREE(&routes->all);
}

bool target_connect(struct client *client, const struct address *address, struct error *err)
{
    return client_connect(client, address, err) ||
           error_remedy(err,
                        "Start a broker with `gantry run`, or say where it is with -b, -n or -c.");
}

static void ignore_report(void *context, bool is_warning, const char *line)
{
    (void)context;
    (void)is_warning;
    (void)line;
}

bool settings_load_quietly(struct settings *settings, const char *path, struct error *err)
{
    return settings_load(settings, path, &(struct settings_options){.report = ignore_report}, err);
}

static bool address_from_settings(const char *path, struct address *out, struct error *err)
{
    struct settings settings;
    struct host bound;
    if (!settings_load_quietly(&settings, path, err))
        return false;
    bool is_everywhere = host_from_ip(settings.bind_address, 0, &bound) && host_is_wildcard(&bound);
    out->port = (uint16_t)settings.listen_port;
    bool ok = address_parse_host(slice_of_text(is_everywhere ? "127.0.0.1" : settings.bind_address),
                                 out, err);
    settings_free(&settings);
    return ok;
}

static bool connect_to_name_server(const char *list, struct client *client, struct error *err)
{
    __attribute__((cleanup(address_list_free))) struct address_list servers = {0};
    if (!address_parse_list(slice_of_text(list), &servers, err))
        return false;
    error_set(err, ERROR_INVALID, "the list of name servers is empty");
    VECTOR_EACH(server, &servers.addresses)
        if (target_connect(client, server, err))
            return true;
    return false;
}

static bool master_of(struct slice broker_data, struct address *out)
{
    struct json_string address = json_find_string(json_find_raw(broker_data, "brokerAddrs"), "0");
    return address_parse(address.raw, out, &(struct error){0});
}

bool target_find_broker(const struct target *target, struct address *out, struct error *err)
{
    if (target->settings_path && !target->broker)
        return address_from_settings(target->settings_path, out, err);
    if (target->broker || !target->name_servers)
        return address_parse(slice_of_text(target->broker ? target->broker : "127.0.0.1:10911"),
                             out, err);

    AUTO_CLIENT struct client client = CLIENT_NONE;
    if (!connect_to_name_server(target->name_servers, &client, err))
        return false;
    struct frame_writer w = client_begin(&client, REQUEST_GET_BROKER_CLUSTER_INFO);
    if (!client_call_ok(&client, &w, err))
        return false;
    struct json_reader r = json_find(client.frame.body, "brokerAddrTable");
    size_t count = 0;
    json_enter_object(&r);
    for (struct json_string name; json_next_field(&r, &name);)
        count += master_of(json_skip(&r), out);
    if (count == 1)
        return true;
    error_set(err, ERROR_INVALID, "%s knows %zu brokers", client.peer.text, count);
    return error_remedy(err, "Name one with -b.");
}

static struct route route_of(struct slice json, bool is_template)
{
    struct route route = {.read_queues = json_find_i64(json, "readQueueNums", 0),
                          .write_queues = json_find_i64(json, "writeQueueNums", 0)};
    if (is_template)
        route.write_queues = MIN(route.write_queues, NEW_TOPIC_QUEUES);
    return route;
}

static void read_routes(struct slice body, bool is_template, struct routes *out)
{
    struct json_reader queues = json_find(body, "queueDatas");
    json_enter_array(&queues);
    while (json_next_item(&queues)) {
        struct slice queue_data = json_skip(&queues);
        struct route route = route_of(queue_data, is_template);
        struct json_reader brokers = json_find(body, "brokerDatas");
        json_enter_array(&brokers);
        while (json_next_item(&brokers)) {
            struct slice broker_data = json_skip(&brokers);
            if (json_string_equals(json_find_string(broker_data, "brokerName"),
                                   json_find_string(queue_data, "brokerName")) &&
                master_of(broker_data, &route.address))
                VECTOR_PUSH(&out->all, route);
        }
    }
}

static bool ask_name_server(const char *list, const char *topic, bool may_create,
                            struct routes *out, struct error *err)
{
    AUTO_CLIENT struct client client = CLIENT_NONE;
    if (!connect_to_name_server(list, &client, err))
        return false;
    for (int attempt = 0; attempt <= may_create && out->all.count == 0; attempt++) {
        struct frame_writer w = client_begin(&client, REQUEST_GET_ROUTEINFO_BY_TOPIC);
        frame_add_text(&w, "topic", attempt ? DEFAULT_TOPIC : topic);
        if (!client_call(&client, &w, err))
            return false;
        if (client.frame.head.code != RESPONSE_SUCCESS &&
            client.frame.head.code != RESPONSE_TOPIC_NOT_EXIST)
            return client_refused(&client, err);
        read_routes(client.frame.body, attempt, out);
    }
    return true;
}

static bool ask_broker(const struct target *target, const char *topic, bool may_create,
                       struct routes *out, struct error *err)
{
    AUTO_CLIENT struct client client = CLIENT_NONE;
    struct address address;
    if (!target_find_broker(target, &address, err) || !target_connect(&client, &address, err))
        return false;
    struct frame_writer w = client_begin(&client, REQUEST_GET_ALL_TOPIC_CONFIG);
    if (!client_call_ok(&client, &w, err))
        return error_remedy(err, "With very many topics, go through a name server with -n.");
    struct slice table = json_find_raw(client.frame.body, "topicConfigTable");
    for (int attempt = 0; attempt <= may_create && out->all.count == 0; attempt++) {
        struct slice config = json_find_raw(table, attempt ? DEFAULT_TOPIC : topic);
        struct route route = route_of(config, attempt);
        route.address = address;
        if (config.size > 0)
            VECTOR_PUSH(&out->all, route);
    }
    return true;
}

bool target_find_routes(const struct target *target, const char *topic, bool may_create,
                        struct routes *out, struct error *err)
{
    const char *list = target->name_servers ? target->name_servers : getenv("NAMESRV_ADDR");
    bool is_direct = target->broker || target->settings_path || !list || !list[0];
    if (!(is_direct ? ask_broker(target, topic, may_create, out, err)
                    : ask_name_server(list, topic, may_create, out, err)))
        return false;
    if (out->all.count > 0)
        return true;
    error_set(err, ERROR_INVALID, "the topic %s does not exist", topic);
    return error_remedy(err, may_create ? "Create it, or set autoCreateTopicEnable=true."
                                        : "Check the name, or send to it first.");
}
