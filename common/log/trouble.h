/* trouble: a failure that is being retried. It is logged when it begins and when it ends, and
 * meanwhile can be quoted to clients. A zeroed one is clear. Threads: any. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/bytes/buffer.h"
#include "common/error/error.h"

struct trouble {
    atomic_bool present; /* A hint that spares the mutex. */
    pthread_mutex_t mutex;
    struct error cause;
};

void trouble_set(struct trouble *trouble, const struct error *cause);
/* `activity` completes "... works again". */
void trouble_clear(struct trouble *trouble, const char *activity);
/* If there is trouble, appends its cause and returns true. */
bool trouble_describe(struct trouble *trouble, struct buffer *out);
