/* requests: the requests that several commands make, as RocketMQ's Java client words them. */
#pragma once

#include "common/config/built_in_topics.h"
#include "common/json/reader.h"
#include "common/remoting/client.h"

struct outgoing {
    const char *topic;
    int64_t queue_id;
    struct slice properties;
    struct slice body;
    uint32_t sys_flag;
    bool is_batch;
    bool is_replay; /* For a retry topic, whatever the group's limit on retries. */
    int32_t flag;
    int64_t born_ms; /* 0: now. */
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
/* Those that the commands set. The list ends with NULL. */
extern const char *const TOPIC_ATTRIBUTES[];
/* Creates or changes it, with all its settings as JSON. An attribute to set is among the fields. */
MUST_USE bool request_put_topic(struct client *client, const char *topic, struct slice config,
                                struct error *err);

/* What follows waits for the answer. A slice of it lasts until the client's next one. */

MUST_USE bool request_check_topic(const char *topic, struct error *err);

/* A request with one field, or with none if `name` is NULL, that must succeed. */
MUST_USE bool request_simply(struct client *client, enum request_code code, const char *name,
                             const char *value, struct error *err);

/* The topic's settings as JSON, or an empty slice if the broker does not have it. */
MUST_USE bool request_topic_config(struct client *client, const char *topic, struct slice *out,
                                   struct error *err);

/* The `offset` that the request is answered with; -1 if the answer is that there is none. */
MUST_USE bool request_offset(struct client *client, struct frame_writer *request, int64_t *out,
                             struct error *err);

/* Of the first message that was stored at or after that time. RocketMQ 4 gives the nearest. */
MUST_USE bool request_offset_at(struct client *client, const char *topic, int64_t queue_id,
                                int64_t time_ms, int64_t *out, struct error *err);

/* How many timer messages wait for the topic. 0 from a broker that will not say: RocketMQ 4 has
 * none, and RocketMQ 5 shows them only to an admin. */
MUST_USE bool request_timer_count(struct client *client, const char *topic, int64_t *out,
                                  struct error *err);

struct group_queue {
    const char *group;
    const char *topic;
    int64_t queue_id;
};

MUST_USE bool request_group_offset(struct client *client, struct group_queue queue, int64_t *out,
                                   struct error *err);
MUST_USE bool request_commit(struct client *client, struct group_queue queue, int64_t offset,
                             struct error *err);
/* The same, for more fields. */
struct frame_writer request_commit_begin(struct client *client, struct group_queue queue,
                                         int64_t offset);

/* The answer has each of the topic's queues, and from Gantry their sizes. */
MUST_USE bool request_topic_stats(struct client *client, const char *topic, struct error *err);

/* Walks the offsetTable of an answer, whose keys are objects:
 *
 *     for (struct queue_walk walk = queue_walk_over(body); queue_walk_next(&walk);) */
struct queue_walk {
    struct json_reader reader;
    struct slice queue; /* An object with topic and queueId. */
    struct slice value;
};

struct queue_walk queue_walk_over(struct slice body);
bool queue_walk_next(struct queue_walk *walk);

/* How far one offset of such a value is past another; never negative. */
int64_t offset_distance(struct slice value, const char *from, const char *to);
/* Of a group in one queue. Gantry gives them, with gantryDetails, without what has been deleted. */
int64_t lag_in_queue(struct slice value);
int64_t in_flight_in_queue(struct slice value);

/* Its message.type, or "-". */
struct slice topic_type_in(struct slice config);

/* How many messages the topic's queues hold. */
MUST_USE bool request_message_count(struct client *client, const char *topic, int64_t from_queue,
                                    int64_t *out, struct error *err);
