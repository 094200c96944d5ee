/* routes: the requests of admin tools and other brokers. */
#include "brokerd/admin/handlers.h"
#include "brokerd/request/route.h"

const struct route ADMIN_ROUTES[] = {
    ROUTE(UPDATE_AND_CREATE_TOPIC, ON_BROKER, handle_update_topic),
    ROUTE(GET_ALL_TOPIC_CONFIG, ON_BROKER, handle_get_all_topics),
    ROUTE(UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, ON_BROKER, handle_update_group),
    ROUTE(GET_ALL_SUBSCRIPTIONGROUP_CONFIG, ON_BROKER, handle_get_all_groups),
    ROUTE(GET_BROKER_CONFIG, ON_BROKER, handle_get_broker_config),
    ROUTE(GANTRY_STATUS, ON_BROKER | ON_NAMESRV, handle_status),
    {0},
};
