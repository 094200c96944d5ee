/* histogram: counts durations in fixed memory. A zeroed one is empty.
 *
 * A percentile is never below the true one, and less than 1% above it. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 7, /* Each power of two has this many bits of buckets. */
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS) << HISTOGRAM_STEP_BITS,
};

struct histogram {
    uint64_t count;
    int64_t max_ns;
    double sum_ns;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add_many(struct histogram *histogram, int64_t duration_ns, uint64_t count);

static inline void histogram_add(struct histogram *histogram, int64_t duration_ns)
{
    histogram_add_many(histogram, duration_ns, 1);
}

/* The least duration that `percent` of those added do not exceed; 0 if there are none. */
int64_t histogram_percentile_ns(const struct histogram *histogram, double percent);
int64_t histogram_mean_ns(const struct histogram *histogram);
