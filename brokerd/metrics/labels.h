/* labels: label values that RocketMQ derives from a name or a number. */
#pragma once

#include "common/bytes/slice.h"

bool label_is_system_topic(const char *topic);
bool label_is_system_group(const char *group);

struct version_label {
    char text[32];
};

/* Such as v4_9_8. One from before 4.0.0 or after 5.9.9 is shown as its number. */
struct version_label label_of_version(int32_t version);
