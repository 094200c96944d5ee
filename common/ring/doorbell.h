/* doorbell: wakes a thread that sleeps on its rings, at no cost while it is awake.
 *
 * The sleeper arms the bell, looks at its rings once more, and only then waits for `event_fd`.
 * A peer publishes its work and then rings. One of them is sure to see the other's store.
 *
 * Wait edge-triggered (EPOLLET, EV_ET) and never read the descriptor: each ring is a new edge.
 * Threads: one sleeper, any number of ringers. */
#pragma once

#include <stdint.h>

#include "common/error/error.h"

struct doorbell {
    _Atomic uint32_t *armed; /* NULL if closed. */
    int memory_fd;           /* The creator's, to send to the peer; otherwise -1. */
    int event_fd;
};

MUST_USE bool doorbell_create(struct doorbell *bell, struct error *err);
/* The descriptors stay the caller's. */
MUST_USE bool doorbell_attach(struct doorbell *bell, int memory_fd, int event_fd,
                              struct error *err);
/* Does nothing to a zeroed or closed bell. */
void doorbell_close(struct doorbell *bell);

void doorbell_arm(struct doorbell *bell);
void doorbell_disarm(struct doorbell *bell);
void doorbell_ring(struct doorbell *bell);
/* Rings even if the bell is not armed: a predecessor may have died between disarming it and
 * waking the sleeper. */
void doorbell_force(struct doorbell *bell);
