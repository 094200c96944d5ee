#include "brokerd/catalog/topic_route.h"

#include "brokerd/net/port.h"
#include "common/json/reader.h"

enum {
    DEPARTED_FOR_MS = 30000
};

static struct topic_route *route_new(void)
{
    return topic_route_hold(NEW(struct topic_route));
}

static void add_broker(struct topic_route *route, char *name, int64_t read_queues,
                       int64_t write_queues, int64_t permission)
{
    struct broker_route broker = {
        .read_queues = (int32_t)MAX(0, MIN(read_queues, TOPIC_QUEUES_MAX)),
        .write_queues = (int32_t)MAX(0, MIN(write_queues, TOPIC_QUEUES_MAX)),
        .permission = (int32_t)(permission & INT32_MAX)};
    broker.name = name;
    VECTOR_PUSH(&route->brokers, broker);
}

static void add_address(struct broker_route *broker, int64_t id, struct slice text)
{
    struct broker_address added = {.broker_id = id};
    if (id >= 0 && address_parse(text, &added.address, &(struct error){0}))
        VECTOR_PUSH(&broker->addresses, added);
}

struct topic_route *topic_route_of_this_broker(const struct settings *settings, struct topic topic)
{
    struct topic_route *route = route_new();
    add_broker(route, text_copy(settings->broker_name), topic.read_queues, topic.write_queues,
               topic.permission);
    add_address(route->brokers.items, settings->broker_id,
                slice_of_text(main_port_address(settings).text));
    return route;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct broker_route *)a)->name, ((const struct broker_route *)b)->name);
}

static int compare_ids(const void *a, const void *b)
{
    const struct broker_address *first = a;
    const struct broker_address *second = b;
    return (first->broker_id > second->broker_id) - (first->broker_id < second->broker_id);
}

const struct broker_route *topic_route_find(const struct topic_route *route, const char *name)
{
    return route->brokers.count == 0
               ? NULL
               : bsearch(&(struct broker_route){.name = (char *)name}, route->brokers.items,
                         route->brokers.count, sizeof(struct broker_route), compare_names);
}

static void read_addresses(struct topic_route *route, struct slice broker_data)
{
    AUTO_FREE char *name = json_string_copy(json_find_string(broker_data, "brokerName"));
    struct broker_route *broker = (struct broker_route *)topic_route_find(route, name);
    if (!broker || broker->addresses.count > 0)
        return;
    struct json_reader r = json_find(broker_data, "brokerAddrs");
    json_enter_object(&r);
    for (struct json_string id; json_next_field(&r, &id);)
        add_address(broker, slice_to_i64_or(id.raw, -1), json_read_string(&r).raw);
    VECTOR_SORT(&broker->addresses, compare_ids);
}

bool topic_route_parse(struct slice json, struct topic_route **out, struct error *err)
{
    AUTO_ROUTE struct topic_route *route = route_new();
    struct json_reader queues = json_find(json, "queueDatas");
    for (json_enter_array(&queues); json_next_item(&queues);) {
        struct slice data = json_skip(&queues);
        add_broker(route, json_string_copy(json_find_string(data, "brokerName")),
                   json_find_i64(data, "readQueueNums", 0),
                   json_find_i64(data, "writeQueueNums", 0), json_find_i64(data, "perm", 0));
    }
    VECTOR_SORT(&route->brokers, compare_names);
    struct json_reader brokers = json_find(json, "brokerDatas");
    for (json_enter_array(&brokers); json_next_item(&brokers);)
        read_addresses(route, json_skip(&brokers));
    if (queues.problem || brokers.problem)
        return error_set(err, ERROR_MALFORMED, "the route does not parse: %s",
                         queues.problem ?: brokers.problem);
    *out = TAKE(route);
    return true;
}

static void note_if_departed(struct topic_route *route, const struct broker_route *old,
                             int64_t missed_ms)
{
    const struct broker_route *present = topic_route_find(route, old->name);
    if (!broker_route_master(old) || (present && broker_route_master(present)))
        return;
    struct broker_route copy = {.name = text_copy(old->name),
                                .write_queues = old->write_queues,
                                .permission = old->permission,
                                .missed_ms = missed_ms};
    VECTOR_PUSH(&copy.addresses, old->addresses.items[0]);
    VECTOR_PUSH(&route->departed, copy);
}

struct topic_route *topic_route_follow(struct topic_route *route, const struct topic_route *before,
                                       int64_t now_ms)
{
    if (!before)
        return route;
    route = route ? route : route_new();
    VECTOR_EACH(old, &before->brokers)
        note_if_departed(route, old, now_ms);
    VECTOR_EACH(old, &before->departed)
        if (now_ms - old->missed_ms <= DEPARTED_FOR_MS)
            note_if_departed(route, old, old->missed_ms);
    if (route->brokers.count + route->departed.count == 0)
        topic_route_release(&route);
    return route;
}

static void free_broker(struct broker_route *broker)
{
    free(broker->name);
    VECTOR_FREE(&broker->addresses);
}

static size_t bytes_of(const struct broker_route *broker)
{
    return strlen(broker->name) + broker->addresses.capacity * sizeof(struct broker_address);
}

struct topic_route *topic_route_hold(struct topic_route *route)
{
    if (route)
        route->holds++;
    return route;
}

void topic_route_release(struct topic_route **route)
{
    struct topic_route *released = TAKE(*route);
    if (!released || --released->holds > 0)
        return;
    VECTOR_EACH(broker, &released->brokers)
        free_broker(broker);
    VECTOR_EACH(broker, &released->departed)
        free_broker(broker);
    VECTOR_FREE(&released->brokers);
    VECTOR_FREE(&released->departed);
    free(released);
}

size_t topic_route_bytes(const struct topic_route *route)
{
    if (!route)
        return 0;
    size_t bytes = sizeof *route + (route->brokers.capacity + route->departed.capacity) *
                                       sizeof(struct broker_route);
    VECTOR_EACH(broker, &route->brokers)
        bytes += bytes_of(broker);
    VECTOR_EACH(broker, &route->departed)
        bytes += bytes_of(broker);
    return bytes;
}
