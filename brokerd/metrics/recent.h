/* recent: the latest part of a distribution that only grows, found by subtracting an old copy.
 * A zeroed one is ready. Threads: any. */
#pragma once

#include "brokerd/metrics/traffic.h"

enum {
    RECENT_SAMPLE_SECONDS = 10,
    RECENT_SAMPLES = 7 /* So the oldest is 60 to 70 seconds old. */
};

struct recent {
    pthread_mutex_t mutex;
    struct distribution samples[RECENT_SAMPLES];
    size_t oldest;
};

/* Call every RECENT_SAMPLE_SECONDS. */
void recent_sample(struct recent *recent, const struct distribution *whole);
/* What `whole` has gained since the oldest sample. */
struct distribution recent_part(struct recent *recent, const struct distribution *whole);
