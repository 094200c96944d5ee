#include "brokerd/metrics/recent.h"

#include "common/thread/thread.h"

void recent_sample(struct recent *recent, const struct distribution *whole)
{
    WITH_LOCK(&recent->mutex);
    recent->samples[recent->oldest] = *whole;
    recent->oldest = (recent->oldest + 1) % RECENT_SAMPLES;
}

struct distribution recent_part(struct recent *recent, const struct distribution *whole)
{
    WITH_LOCK(&recent->mutex);
    const struct distribution *old = &recent->samples[recent->oldest];
    struct distribution part = {.total = whole->total - MIN(old->total, whole->total)};
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        part.counts[i] = whole->counts[i] - MIN(old->counts[i], whole->counts[i]);
        part.count += part.counts[i];
    }
    return part;
}
