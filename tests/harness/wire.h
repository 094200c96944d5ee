/* wire: requests and their answers, for tests. An answer lasts until the client's next one. */
#pragma once

#include "cli/client/requests.h"
#include "tests/harness/rig.h"

/* `fields` is "name=value" pairs separated by spaces, after printf. */
const struct frame *ask(struct client *client, int32_t code, const char *body, const char *fields,
                        ...) PRINTF_LIKE(4, 5);
/* Only sends it. */
void tell(struct client *client, int32_t code, const char *body, const char *fields, ...)
    PRINTF_LIKE(4, 5);
const struct frame *call(struct client *client, struct frame_writer request);
const struct frame *receive(struct client *client);
/* Until the broker closes the connection. */
void await_closed(struct client *client);

#define ASSERT_CODE(frame, expected)                                                               \
    do {                                                                                           \
        const struct frame_head *head_ = &(frame)->head;                                           \
        cr_assert_eq(head_->code, expected, "code %d (%.*s), not %s", head_->code,                 \
                     SLICE_ARG(head_->remark), #expected);                                         \
    } while (0)

/* The answer must be a success if it lacks the field. */
int64_t number_in(const struct frame *frame, const char *name);
const char *text_of(struct slice slice);

/* `properties` is "name=value" pairs separated by semicolons. */
const struct frame *try_send(struct client *client, const char *topic, int queue_id,
                             const char *body, const char *properties);
/* Must be stored. Returns its log offset. */
uint64_t send_text(struct client *client, const char *topic, int queue_id, const char *body);
/* The bodies are "<topic>-<number>" padded to 100 bytes, and so is the key, without the padding. */
void send_numbered(struct client *client, const char *topic, int queue_id, int from, int to);
uint64_t log_offset_in(const struct frame *send_response);

const struct frame *pull(struct client *client, struct wanted wanted);

/* The records of an answer, which last as long as it does. */
struct records {
    struct record all[64];
    size_t count;
};

const struct records *records_in(const struct frame *frame);

/* Every body in the queue, up to its first space, each followed by a space. */
const char *bodies_of(struct client *client, const char *topic, int queue_id);
/* The queue holds exactly what send_numbered sent, at the offsets of those numbers. */
void assert_numbered(struct client *client, const char *topic, int queue_id, int count);
/* How many records the index finds that really have the key. */
size_t count_by_key(struct client *client, const char *topic, const char *key);

int64_t max_offset(struct client *client, const char *topic, int queue_id);
void commit_offset(struct client *client, const char *group, const char *topic, int queue_id,
                   int64_t offset);
/* -1 if there is none. */
int64_t stored_offset(struct client *client, const char *group, const char *topic, int queue_id);

/* Joins the group, subscribed to the topic. Notices that come first are passed over. */
void heartbeat(struct client *client, const char *id, const char *group, const char *topic,
               const char *tags, int64_t version);
/* The fields of a push consumer's pull, which relies on its heartbeat. */
#define PUSH_PULL                                                                                  \
    "consumerGroup=%s topic=%s queueId=0 queueOffset=%d maxMsgNums=32 sysFlag=0 subVersion=%d"
