/* poller: waits for a few descriptors, each known by a small number. */
#pragma once

#include <stdint.h>

#include "common/error/error.h"

/* The poller is a descriptor: close it. Sources are numbered from 0 to 63. */
MUST_USE bool poller_open(int *poller, struct error *err);
MUST_USE bool poller_watch(int poller, int fd, unsigned source, struct error *err);
/* For a doorbell, which is never read. */
MUST_USE bool poller_watch_edges(int poller, int fd, unsigned source, struct error *err);
void poller_forget(int poller, int fd);

/* Returns the set of sources that are ready, perhaps empty. A timeout of -1 is none. */
uint64_t poller_wait(int poller, int timeout_ms);

static inline bool poller_has(uint64_t ready, unsigned source)
{
    return (ready >> source) & 1;
}

/* True once `fd` is readable; false at the timeout, or as soon as `stop_fd` is readable. Either
 * descriptor may be -1. */
bool wait_readable(int fd, int stop_fd, int timeout_ms);
