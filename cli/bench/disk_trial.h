/* disk_trial: appends groups of records to a scratch file, and syncs each through flushd's engine.
 *
 * The file has no name, so nothing is left behind. Like the log, it has its space reserved ahead.
 */
#pragma once

#include "cli/bench/histogram.h"
#include "common/config/settings.h"

enum {
    DISK_TRIAL_DEPTH_MAX = 8 /* The engine's threads run no more syncs at once. */
};

struct disk_trial {
    enum flush_engine engine;
    bool is_direct; /* Each write is then padded to whole blocks. */
    int64_t group;  /* Records that share a write and a sync. */
    int64_t depth;  /* Groups on their way at once. */
    int64_t record_size;
    int64_t duration_ms;

    int64_t elapsed_ns;
    struct histogram latency; /* From a group's write to the end of its sync. */
};

/* ERROR_UNSUPPORTED if the kernel lacks that engine, or the file system direct writes. */
MUST_USE bool disk_trial_run(struct disk_trial *trial, const char *folder, struct error *err);
