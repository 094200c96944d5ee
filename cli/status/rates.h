/* rates: what a broker did between two of its status reports. */
#pragma once

#include "common/bytes/slice.h"

/* A figure that the reports do not give is negative. */
struct rates {
    int64_t messages_in; /* These four are per second. */
    int64_t bytes_in;
    int64_t messages_out;
    int64_t bytes_out;
    int64_t send_p50_us; /* These three are upper bounds, and powers of two. */
    int64_t send_p99_us;
    int64_t sync_p99_us;
    int64_t consumer_lag; /* These two are as of the later report. */
    int64_t unsynced_bytes;
};

/* Either report may be empty. A process that restarted in between has counted from zero. */
struct rates rates_between(struct slice before, struct slice after, int64_t elapsed_ms);
