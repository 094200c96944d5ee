/* offset: one group's place in one queue, as offsets.c and offset_compaction.c share it. */
#pragma once

#include <stdatomic.h>

#include "common/hash/name_index.h"
#include "common/hash/table.h"

/* A forgotten offset keeps its row until consumerOffset.json lacks it too. */
enum fate {
    FATE_STAYS,
    FATE_GOES,    /* It was forgotten before the save in progress. */
    FATE_RETURNS, /* It has been committed again since. */
};

struct offset {
    UT_hash_handle hh;
    struct name_link of_topic;
    struct name_link of_group;
    _Atomic int64_t value;
    int64_t pulled;         /* Where the next pull begins. In memory only. */
    int64_t puller_seen_ms; /* Since boot. See offsets_have_puller. */
    uint64_t rewind;        /* The number of its last change that must be synced. */
    uint64_t logged_end;    /* On a slave: just past the start of the record that last set it. */
    enum fate fate;
    bool has_moved_back;
    uint32_t row; /* Its position in the table, or 0 if it has none. */
    uint32_t queue_id;
    char name[]; /* topic@group. With the queue id before it, it is the key. */
};

static inline struct slice offset_name(const struct offset *offset)
{
    return slice_of(offset->name, offset->hh.keylen - sizeof offset->queue_id);
}
