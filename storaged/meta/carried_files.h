/* carried_files: delayOffset.json and consumerFilter.json. Gantry has no use for what they say,
 * but hands them back to RocketMQ sound and in agreement with the queues. */
#pragma once

#include "storaged/meta/config_file.h"
#include "storaged/queue/queue.h"

/* These two change nothing. Close the file whatever the result. */
MUST_USE bool delay_offsets_load(struct config_file *file, const char *root, struct error *err);
MUST_USE bool consumer_filters_load(struct config_file *file, const char *root, struct error *err);

/* After recovery: pulls back progress that is beyond its queue, and restores a damaged file. */
MUST_USE bool delay_offsets_settle(struct config_file *file, struct queue_table *queues,
                                   struct error *err);
MUST_USE bool consumer_filters_settle(struct config_file *file, struct error *err);
