/* filter_entry: one topic's entry in consumerFilter.json, as ConsumerFilterManager keeps it.
 *
 * A filter is born when a group subscribes with it, dies when the group no longer does, and is
 * removed a while after that. It does no I/O. */
#pragma once

#include "common/bytes/buffer.h"

struct live_filter {
    char *topic;
    char *group;
    char *expression;
    char *type;
    int64_t version;
};

struct filter_revision {
    const char *topic;
    struct slice saved;             /* Empty if there is no entry. */
    const struct live_filter *live; /* This topic's, sorted by group. */
    size_t live_count;
    int64_t wall_ms;
    int64_t keep_dead_ms;
};

/* True if the entry is to change. Then `out` has the new one, or nothing if it is to go. */
bool filter_entry_revise(const struct filter_revision *revision, struct buffer *out);
