/* pop_sources: the topics and queues in which a pop looks, and their order. */
#pragma once

#include "brokerd/ops/pop.h"
#include "common/record/name.h"

/* The first four are for the query. */
struct pop_source {
    struct slice topic;
    uint32_t flags;
    uint32_t first_queue;
    int64_t queue_count;
    enum retry_form form;
};

/* The topic's own queues, without its name. */
struct pop_source pop_source_of_topic(struct context *context, const struct pop_args *args,
                                      const struct topic *topic, const struct group *group);

enum {
    RETRY_TOPICS_MAX = 3
};

/* Those that RocketMQ, or consumers that pull, have left the group. */
struct retry_topics {
    struct pop_source all[RETRY_TOPICS_MAX];
    size_t count;
    size_t names_size;
    uint8_t names[RETRY_TOPICS_MAX][UINT8_MAX];
};

void pop_sources_find_retries(struct context *context, const struct pop_args *args,
                              struct retry_topics *out);

/* For a pop that has waited: takes up a change in the number of its topic's queues. */
void pop_source_refresh(struct context *context, struct pop_source *source);
