/* pursuit: tells when one offset that follows another has fallen behind for too long.
 *
 * Lag is judged by time and not by size: a gigabyte that is synced within a second is no news, and
 * one record that has waited for a minute is. It does no I/O. Threads: one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PURSUIT_REPEAT_MS = 60000
};

/* Starts zeroed. */
struct pursuit {
    uint64_t target;  /* Where the leader was, */
    int64_t since_ms; /* and when. */
    bool is_late;
    int64_t reported_ms;
};

enum pursuit_news {
    PURSUIT_NO_NEWS,
    PURSUIT_LATE, /* Again each PURSUIT_REPEAT_MS. */
    PURSUIT_CAUGHT_UP
};

enum pursuit_news pursuit_update(struct pursuit *pursuit, uint64_t leader, uint64_t follower,
                                 int64_t patience_ms, int64_t now_ms);
