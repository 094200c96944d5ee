/* other_keys: what to say about a key that has no row in keys.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A switch for something that Gantry lacks. Ignoring it would risk data or security. */
struct refused_key {
    const char *name;
    const char *accepted; /* The one value that means "off", in any case. Empty always does. */
    const char *feature;
};

extern const struct refused_key REFUSED_KEYS[];
extern const size_t REFUSED_KEY_COUNT;

const struct refused_key *refused_key_find(const char *name);

/* A key of RocketMQ 4.9 or 5 that has no effect on Gantry. */
bool key_is_inert(const char *name);

/* The known key that `name` most likely is a slip for, or NULL. The caller frees it. */
char *key_nearest(const char *name);
