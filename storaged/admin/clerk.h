/* clerk: answers the control requests that may wait for the disk, one after the other on a thread
 * of its own, so that the link stays quick for the rest. It lasts as long as one link.
 * Threads: the main thread calls. */
#pragma once

#include "common/link/link.h"
#include "storaged/serve/crew.h"

struct chore;

struct clerk {
    const struct service *service;
    struct crew *crew;
    struct link *link;

    struct worker worker;
    pthread_mutex_t mutex;
    struct chore *waiting;
};

/* Fill the first three fields before. Takes the parcel's message, unless it is none of the clerk's.
 */
MUST_USE bool clerk_take(struct clerk *clerk, struct parcel *parcel);
/* Finishes what it has taken. */
void clerk_stop(struct clerk *clerk);
