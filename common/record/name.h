/* name: which topic and group names are legal (TopicValidator).
 *
 * A topic's name becomes a folder's, so nothing reaches a path without passing here. */
#pragma once

#include "common/bytes/slice.h"

enum {
    GROUP_NAME_MAX = 255
};

#define NAME_CHARACTERS "letters, digits and _ - % |"

bool topic_name_is_valid(struct slice name);
bool group_name_is_valid(struct slice name);
