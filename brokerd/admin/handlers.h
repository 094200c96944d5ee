/* handlers: one for each row of routes.c. */
#pragma once

#include "brokerd/request/request.h"

void handle_update_topic(struct request *request);
void handle_get_all_topics(struct request *request);
void handle_update_group(struct request *request);
void handle_get_all_groups(struct request *request);
void handle_get_broker_config(struct request *request);
void handle_status(struct request *request);
