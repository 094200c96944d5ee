/* workers: syncs by plain system calls on threads, which start as they are needed. Each finished
 * job signals the eventfd. */
#pragma once

#include "flushd/engine/engine.h"

struct workers;

struct workers *workers_open(size_t thread_limit, int event_fd);
void workers_close(struct workers *workers);

void workers_submit(struct workers *workers, struct sync_job *job);
/* A finished job, or NULL. */
struct sync_job *workers_reap(struct workers *workers);
