/* admin: what the tests of admin requests share. */
#pragma once

#include "tests/harness/wire.h"

/* The body of a request that must succeed. It lasts as long as the test. */
#define BODY_OF(client, code, ...) body_of_success(ask(client, REQUEST_##code, NULL, __VA_ARGS__))
const char *body_of_success(const struct frame *answer);

#define ASSERT_REFUSED(answer, code, words)                                                        \
    do {                                                                                           \
        const struct frame *answer_ = (answer);                                                    \
        ASSERT_CODE(answer_, RESPONSE_##code);                                                     \
        ASSERT_CONTAINS(text_of(answer_->head.remark), words);                                     \
    } while (0)

/* How a queue of topic T is spelled as a key, with its colon. */
#define QUEUE_OF_T(id) "{\"brokerName\":\"broker-a\",\"queueId\":" #id ",\"topic\":\"T\"}:"

void make_topic(struct client *client, const char *name, int queue_count);
void make_group(struct client *client, const char *name);
/* When that message was stored. */
int64_t store_time_of(struct client *client, const char *topic, int queue_id, int64_t offset);
/* Sends a message that is stored in a later millisecond than any before it. */
void send_later(struct client *client, const char *topic, int queue_id);
