/* handlers: one for each row of routes.c. */
#pragma once

#include "brokerd/request/errand.h"

/* tables.c */
void handle_update_topic(struct request *request);
void handle_get_topic(struct request *request);
void handle_get_all_topics(struct request *request);
void handle_get_system_topics(struct request *request);
void handle_update_group(struct request *request);
void handle_get_group(struct request *request);
void handle_get_all_groups(struct request *request);
void handle_get_broker_config(struct request *request);

/* removal.c */
void run_delete_topic(struct errand *errand);
void run_delete_group(struct errand *errand);
void run_delete_expired_log(struct errand *errand);
void run_clean_expired_queues(struct errand *errand);
void run_clean_unused_topics(struct errand *errand);

/* queues.c */
void run_get_topic_stats(struct errand *errand);
void run_query_time_span(struct errand *errand);
void run_query_consume_queue(struct errand *errand);

/* progress.c */
void run_get_consume_stats(struct errand *errand);
void run_get_broker_consume_stats(struct errand *errand);
void run_query_topic_consumers(struct errand *errand);

/* offsets.c */
void run_get_all_consumer_offsets(struct errand *errand);
void run_get_all_delay_offsets(struct errand *errand);
void run_query_correction_offsets(struct errand *errand);
void run_clone_group_offsets(struct errand *errand);

/* reset.c */
void handle_reset_offsets(struct request *request);

/* connections.c */
void run_get_consumer_connections(struct errand *errand);
void run_get_producer_connections(struct errand *errand);
void run_get_all_producers(struct errand *errand);

/* relay.c */
void run_get_consumer_running_info(struct errand *errand);
void run_consume_directly(struct errand *errand);
void run_get_consumer_status(struct errand *errand);

/* runtime.c */
void run_get_runtime_info(struct errand *errand);

/* rates.c */
void handle_view_stats(struct request *request);

/* status.c */
void handle_status(struct request *request);
