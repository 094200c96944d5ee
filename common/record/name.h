/* name: which topic and group names are legal, and those that RocketMQ gives a meaning.
 *
 * A topic's name becomes a folder's, so nothing reaches a path without passing here. Topics follow
 * TopicValidator. Groups need not, for neither RocketMQ 4.9 nor the C++ client and Go's producers
 * check them. A group's name reaches a path only behind the prefix of its retry or dead-letter
 * topic, and only if it has no slash. */
#pragma once

#include "common/bytes/slice.h"

enum {
    TOPIC_NAME_MAX =
        127, /* Of a topic that a client makes or sends to: every client can read it. */
    GROUP_NAME_MAX = 255,
};

#define DEFAULT_TOPIC     "TBW102" /* The template for topics that a send creates. */
#define SCHEDULE_TOPIC    "SCHEDULE_TOPIC_XXXX"
#define TIMER_TOPIC       "rmq_sys_wheel_timer"
#define HALF_TOPIC        "RMQ_SYS_TRANS_HALF_TOPIC"
#define OP_TOPIC          "RMQ_SYS_TRANS_OP_HALF_TOPIC"
#define ABANDONED_TOPIC   "TRANS_CHECK_MAX_TIME_TOPIC"
#define TRACE_TOPIC       "RMQ_SYS_TRACE_TOPIC" /* Unless msgTraceTopicName says otherwise. */
#define TRANSACTION_GROUP "CID_RMQ_SYS_TRANS"   /* Its offsets are the progress in those two. */
#define REVIVE_PREFIX     "rmq_sys_REVIVE_LOG_" /* And the cluster. RocketMQ's state of pops. */
#define REVIVE_GROUP      "CID_RMQ_SYS_REVIVE_GROUP"
#define TOOLS_GROUP       "TOOLS_CONSUMER" /* Built into every broker. */

#define RETRY_PREFIX       "%RETRY%"
#define DEAD_LETTER_PREFIX "%DLQ%"
#define LMQ_PREFIX         "%LMQ%" /* Of a light message queue, which is what a lite topic is. */

#define LITE_REFUSAL "Gantry has no lite topics or light message queues (LMQ); use a plain topic"

#define TAG_KEY_PREFIX "T#" /* Makes a tag a key of the index. */

#define NAME_CHARACTERS       "letters, digits and _ - % |"
#define GROUP_NAME_CHARACTERS "bytes, without control characters"

/* A store may hold such a topic. Its name may be as long as a record allows. */
bool topic_name_is_valid(struct slice name);
/* Valid, and within TOPIC_NAME_MAX. */
bool topic_name_is_portable(struct slice name);
/* Portable, or a valid retry or dead-letter topic, which RocketMQ 5 lets be longer. */
bool topic_name_may_be_given(struct slice name);
bool group_name_is_valid(struct slice name);

static inline bool name_is_lmq(struct slice name)
{
    return slice_starts_with(name, SLICE(LMQ_PREFIX));
}

/* Takes the topic from the front of "topic@group", and leaves the group. */
struct slice name_split_topic(struct slice *topic_at_group);

/* RocketMQ copies the popped messages that come again to a topic for their group and topic. */
enum retry_form {
    RETRY_NONE,
    RETRY_V1,       /* %RETRY%group_topic */
    RETRY_V2,       /* %RETRY%group+topic */
    RETRY_OF_PULLS, /* %RETRY%group, which consumers that pull have for all their topics. */
};

/* Empty if no topic can have that name. */
struct slice name_pop_retries(struct slice group, struct slice topic, enum retry_form form,
                              uint8_t space[UINT8_MAX]);
/* The topic that such a name of the group is made of, or else the name itself. */
struct slice name_before_retries(struct slice topic, struct slice group);
/* As a client tells it. */
enum retry_form name_retry_form(struct slice topic);
