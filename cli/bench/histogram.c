#include "cli/bench/histogram.h"

#include "common/memory/memory.h"

#define STEPS (UINT64_C(1) << HISTOGRAM_STEP_BITS)

/* Like a floating-point number: how far the value is shifted, then its leading bits. */
static uint64_t bucket_of(uint64_t value)
{
    if (value < STEPS)
        return value;
    uint64_t shift = (uint64_t)(63 - HISTOGRAM_STEP_BITS - __builtin_clzll(value));
    return shift * STEPS + (value >> shift);
}

static int64_t bucket_top(uint64_t bucket)
{
    if (bucket < STEPS)
        return (int64_t)bucket;
    uint64_t shift = bucket / STEPS - 1;
    return (int64_t)(((bucket - shift * STEPS + 1) << shift) - 1);
}

void histogram_add_many(struct histogram *histogram, int64_t duration_ns, uint64_t count)
{
    ASSERT(duration_ns >= 0);
    histogram->buckets[bucket_of((uint64_t)duration_ns)] += count;
    histogram->count += count;
    histogram->sum_ns += (double)duration_ns * (double)count;
    histogram->max_ns = MAX(histogram->max_ns, duration_ns);
}

int64_t histogram_percentile_ns(const struct histogram *histogram, double percent)
{
    double rank = (double)histogram->count * percent / 100;
    uint64_t seen = 0;
    for (uint64_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen > 0 && (double)seen >= rank)
            return MIN(bucket_top(bucket), histogram->max_ns);
    }
    return histogram->max_ns;
}

int64_t histogram_mean_ns(const struct histogram *histogram)
{
    return histogram->count ? (int64_t)(histogram->sum_ns / (double)histogram->count) : 0;
}
