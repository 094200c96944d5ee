/* fetch: turns a reply's extents into checked records. Those in the page cache are read at once,
 * and the others by a helper. Threads: the reactor's. */
#pragma once

#include "brokerd/store/asks.h"

/* Gets the reply, without its extents, and the sound records. Owns the ask. */
typedef void fetch_done_fn(struct ask *ask, const struct reply *reply, struct slice records);

/* Takes the ask. If it cannot be served now it is deferred or failed, and `done` is not called. */
void fetch_records(struct ask *ask, const struct reply *reply, fetch_done_fn *done);
