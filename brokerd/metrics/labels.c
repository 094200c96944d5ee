#include "brokerd/metrics/labels.h"

#include <stdio.h>
#include <strings.h>

#include "common/config/built_in_topics.h"
#include "common/memory/memory.h"

/* TopicValidator.isSystemTopic, which also takes any name that starts with rmq_sys_. */
static const char *const SYSTEM_TOPICS[] = {
    DEFAULT_TOPIC,    SCHEDULE_TOPIC,  HALF_TOPIC,           OP_TOPIC,
    ABANDONED_TOPIC,  "BenchmarkTest", "OFFSET_MOVED_EVENT", "RMQ_SYS_TRACE_TOPIC",
    "SELF_TEST_TOPIC"};

/* MQVersion counts a snapshot and a release for each three digits from there on. */
enum {
    VERSION_4_0_0_SNAPSHOT = 212,
    VERSION_5_9_9 = 611
};

bool label_is_system_topic(const char *topic)
{
    for (size_t i = 0; i < COUNT_OF(SYSTEM_TOPICS); i++)
        if (strcmp(topic, SYSTEM_TOPICS[i]) == 0)
            return true;
    return slice_starts_with(slice_of_text(topic), SLICE("rmq_sys_"));
}

bool label_is_system_group(const char *group)
{
    return strncasecmp(group, "CID_RMQ_SYS_", strlen("CID_RMQ_SYS_")) == 0;
}

struct version_label label_of_version(int32_t version)
{
    struct version_label label;
    if (version < VERSION_4_0_0_SNAPSHOT || version > VERSION_5_9_9) {
        (void)snprintf(label.text, sizeof label.text, "%d", version);
        return label;
    }
    int digits = 400 + (version - VERSION_4_0_0_SNAPSHOT) / 2;
    (void)snprintf(label.text, sizeof label.text, "v%d_%d_%d%s", digits / 100, digits / 10 % 10,
                   digits % 10, version % 2 == 0 ? "_snapshot" : "");
    return label;
}
