/* handlers: one for each row of routes.c. */
#pragma once

#include "brokerd/request/request.h"

void handle_get_route(struct request *request);
void handle_get_cluster_info(struct request *request);
void handle_get_topic_list(struct request *request);
void handle_get_cluster_topics(struct request *request);
