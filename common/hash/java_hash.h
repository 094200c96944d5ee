/* java_hash: String.hashCode of UTF-8 text, which RocketMQ stores for tags and keys. */
#pragma once

#include "common/bytes/slice.h"

/* Continues `hash` over the text's UTF-16 units. Malformed bytes count as U+FFFD, as in Java. */
int32_t java_hash_extend(int32_t hash, struct slice utf8);

static inline int32_t java_hash(struct slice utf8)
{
    return java_hash_extend(0, utf8);
}
