/* routes: the requests that the embedded name server answers. */
#include "brokerd/namesrv/handlers.h"
#include "brokerd/request/route.h"

const struct route NAMESRV_ROUTES[] = {
    ROUTE(GET_ROUTEINFO_BY_TOPIC, ON_NAMESRV, handle_get_route),
    ROUTE(GET_BROKER_CLUSTER_INFO, ON_NAMESRV, handle_get_cluster_info),
    ROUTE(GET_ALL_TOPIC_LIST_FROM_NAMESERVER, ON_NAMESRV, handle_get_topic_list),
    ROUTE(GET_TOPICS_BY_CLUSTER, ON_NAMESRV, handle_get_cluster_topics),
    {0},
};
