#include <criterion/criterion.h>

#include "brokerd/catalog/route_cache.h"

static struct topic_route *parse(const char *json)
{
    struct topic_route *route = NULL;
    return topic_route_parse(slice_of_text(json), &route, &(struct error){0}) ? route : NULL;
}

Test(routes, list_brokers_by_name_and_their_addresses_by_id)
{
    AUTO_ROUTE struct topic_route *route = parse(
        "{\"brokerDatas\":["
        "{\"brokerName\":\"b\",\"brokerAddrs\":{2:\"[::1]:3\",\"0\":\"localhost:1\",1:\"bad\"}},"
        "{\"brokerName\":\"a\",\"brokerAddrs\":{1:\"localhost:4\"}},"
        "{\"brokerName\":\"without queues\",\"brokerAddrs\":{0:\"localhost:5\"}}],"
        "\"queueDatas\":["
        "{\"brokerName\":\"b\",\"perm\":6,\"readQueueNums\":3,\"writeQueueNums\":2},"
        "{\"brokerName\":\"a\",\"perm\":4,\"readQueueNums\":9999999999,\"writeQueueNums\":-1}]}");
    cr_assert_eq(route->brokers.count, 2);
    const struct broker_route *a = topic_route_find(route, "a");
    const struct broker_route *b = topic_route_find(route, "b");
    cr_assert_eq(a, route->brokers.items);
    cr_assert(a->read_queues == TOPIC_QUEUES_MAX && a->write_queues == 0 && a->permission == 4);
    cr_assert_null(broker_route_master(a));
    cr_assert(b->read_queues == 3 && b->write_queues == 2 && b->addresses.count == 2);
    cr_assert_str_eq(broker_route_master(b)->host, "localhost");
    cr_assert_eq(b->addresses.items[1].broker_id, 2);
    cr_assert_str_eq(b->addresses.items[1].address.host, "::1");
}

Test(routes, remember_a_master_for_30_s_from_when_it_is_first_missed)
{
    AUTO_ROUTE struct topic_route *whole =
        parse("{\"brokerDatas\":[{\"brokerName\":\"a\",\"brokerAddrs\":{0:\"localhost:1\"}}],"
              "\"queueDatas\":[{\"brokerName\":\"a\",\"perm\":6,\"writeQueueNums\":2}]}");
    const int64_t missed_ms = 3600000; /* Nobody has asked for an hour. */
    AUTO_ROUTE struct topic_route *missed = topic_route_follow(NULL, whole, missed_ms);
    AUTO_ROUTE struct topic_route *later = topic_route_follow(NULL, missed, missed_ms + 30000);
    cr_assert(later->departed.count == 1 && later->departed.items[0].write_queues == 2);
    cr_assert_null(topic_route_follow(NULL, later, missed_ms + 30001));
}

Test(routes, that_are_cut_short_or_no_routes_are_refused)
{
    cr_assert_null(parse("{\"brokerDatas\":[],\"queueDatas\":[{\"brokerName\":\"a\"},"));
    cr_assert_null(parse("{}"));
}

Test(routes, of_ever_more_topics_take_no_more_memory)
{
    struct catalog catalog = {.settings = &(struct settings){.namesrv_addr = "localhost:1"}};
    struct catalog_client client = {.shared = &catalog};
    struct route_cache cache = {0};
    route_cache_close(&cache); /* So nothing is fetched or parked. */
    for (int i = 0; i < 100000; i++) {
        AUTO_FREE char *topic = text_format("%0120d", i);
        struct topic_route *route = NULL;
        cr_assert_eq(route_cache_obtain(&cache, &client, NULL, slice_of_text(topic), &route),
                     ROUTE_UNAVAILABLE);
    }
    cr_assert_lt(cache.bytes, 17 * MIB);
    route_cache_free(&cache);
}
