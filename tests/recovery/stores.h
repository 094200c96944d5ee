/* stores: stores in a known state, and ways to damage them. */
#pragma once

#include "tests/harness/wire.h"

enum {
    LOG_FILE_SIZE = 16384, /* With SMALL_FILES. */
    EARLY_COUNT = 50,
    LATE_COUNT = 500,
};

enum history {
    GANTRY_STOPPED,
    GANTRY_KILLED,
    ROCKETMQ_STOPPED, /* These two are Gantry's without its own files and mark. */
    ROCKETMQ_KILLED,
    HISTORY_COUNT,
};

/* A stopped broker whose log has the numbered messages of Early/0 and then, over several files,
 * those of Late/0. All is synced. Group g is at 40 in Early/0. */
struct rig *rig_with_history(enum history history);
/* Makes the store look as if RocketMQ had run last. */
void disown(struct rig *rig);

/* The broker serves all of that, and goes on from there. */
void assert_history_is_served(struct rig *rig);

/* From the queue's files, which must have SMALL_FILES' size. */
struct record_place {
    uint64_t offset;
    uint32_t size;
};

struct record_place place_of(const struct rig *rig, const char *topic, int queue_offset);

void overwrite(const char *path, uint64_t position, struct slice bytes);
void log_overwrite(const struct rig *rig, uint64_t offset, struct slice bytes);
void log_zero(const struct rig *rig, uint64_t offset, size_t size);
