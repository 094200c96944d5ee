/* rotations: whose turn it is among a topic's queues, where a send or a pop leaves that to the
 * broker.
 *
 * Each topic and group has a count of its own. With one for all, a client that sends and pops in a
 * steady rhythm would always meet the same queues. Threads: one. */
#pragma once

#include "common/bytes/slice.h"

enum rotation_kind {
    ROTATION_OF_SENDS,
    ROTATION_OF_MASTERS, /* For the sends that are forwarded. */
    ROTATION_OF_POPS,
    ROTATION_OF_LOOKS,
    ROTATION_OF_PRIORITIES, /* Which pops go by those. */
};

enum {
    ROTATIONS_KEPT = 1024
};

/* Starts zeroed. */
struct rotations {
    struct rotation {
        uint32_t owner;
        uint32_t count;
    } all[ROTATIONS_KEPT];
    uint64_t evictions;
};

/* One more than the last time; or any, if another has had its place meanwhile. */
uint32_t rotations_next(struct rotations *rotations, enum rotation_kind kind, struct slice topic,
                        struct slice group);
