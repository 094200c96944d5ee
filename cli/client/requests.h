/* requests: the two requests that several commands make, as RocketMQ's Java client words them. */
#pragma once

#include "common/remoting/client.h"

#define TOOLS_GROUP "TOOLS_CONSUMER" /* Built into every broker. */

struct outgoing {
    const char *topic;
    int64_t queue_id;
    struct slice properties;
    struct slice body;
    uint32_t sys_flag;
    bool is_batch;
};

/* These leave the frame open, for client_call or frame_end. */
struct frame_writer request_send(struct client *client, const struct outgoing *message);

struct wanted {
    const char *topic;
    int64_t queue_id;
    int64_t offset;
    const char *group; /* NULL: the tools' own. */
    const char *tags;  /* NULL: all. */
    int64_t hold_ms;
};

struct frame_writer request_pull(struct client *client, const struct wanted *wanted);
/* For up to `count` messages, and not the usual 32. */
struct frame_writer request_pull_some(struct client *client, const struct wanted *wanted,
                                      int64_t count);

/* Begins a request with the fields topic and queueId. */
struct frame_writer request_about_queue(struct client *client, enum request_code code,
                                        const char *topic, int64_t queue_id);

/* Creates a topic or changes it. The first only writes the request. */
struct frame_writer request_topic_update(struct client *client, const char *topic, int64_t queues);
MUST_USE bool request_create_topic(struct client *client, const char *topic, int64_t queues,
                                   struct error *err);
