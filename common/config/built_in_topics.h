/* built_in_topics: the topics that a broker has without being told (TopicConfigManager). An entry
 * in topics.json overrides one. */
#pragma once

#include "common/config/settings.h"
#include "common/remoting/codes.h"

#define DEFAULT_TOPIC     "TBW102" /* The template for topics that a send creates. */
#define SCHEDULE_TOPIC    "SCHEDULE_TOPIC_XXXX"
#define HALF_TOPIC        "RMQ_SYS_TRANS_HALF_TOPIC"
#define OP_TOPIC          "RMQ_SYS_TRANS_OP_HALF_TOPIC"
#define ABANDONED_TOPIC   "TRANS_CHECK_MAX_TIME_TOPIC"
#define TRACE_TOPIC       "RMQ_SYS_TRACE_TOPIC" /* Unless msgTraceTopicName says otherwise. */
#define TRANSACTION_GROUP "CID_RMQ_SYS_TRANS"   /* Its offsets are the progress in those two. */
#define TOOLS_GROUP       "TOOLS_CONSUMER"      /* Built into every broker. */

#define RETRY_PREFIX       "%RETRY%"
#define DEAD_LETTER_PREFIX "%DLQ%"

struct built_in_topic {
    char name[160];
    uint32_t queue_count;
    uint32_t permission;
};

struct built_in_topics {
    struct built_in_topic all[12];
    size_t count;
};

struct built_in_topics built_in_topics_of(const struct settings *settings);

/* Built in, or one that RocketMQ makes for its own use. */
bool topic_is_brokers_own(const struct settings *settings, struct slice name);
