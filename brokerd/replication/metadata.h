/* metadata: a slave's periodic copy of its master's topics, groups, consumer offsets and delay
 * offsets, on a thread of its own. It copies only while the log is being followed, since offsets
 * mean nothing without it. */
#pragma once

#include "common/log/trouble.h"
#include "common/thread/worker.h"

struct broker;

struct metadata_copier {
    struct broker *broker;
    struct trouble trouble;
    struct worker worker; /* Wake it for a copy now. */
};

/* Fill the first field before. */
void metadata_copier_start(struct metadata_copier *copier);
void metadata_copier_stop(struct metadata_copier *copier);
