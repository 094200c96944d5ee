/* apply: carries a plan out. Each step can be interrupted, and the next start then comes to the
 * same plan or a safer one. */
#pragma once

#include "storaged/store/recovery/plan.h"

/* Syncs what the last run may have renamed or made without living to sync it. What is acknowledged
 * from now on rests on those names: a topic's entry, or the log's newest file. */
MUST_USE bool apply_to_names(struct store *store, struct error *err);
/* Cuts the log, replaces stale marks, and marks the store as Gantry's and as running. */
MUST_USE bool apply_to_log(struct store *store, const struct plan *plan, struct error *err);
/* The journals of derived state, for a log that has changed behind their back: all but
 * the one of that name. */
MUST_USE bool apply_remove_state(const struct store *store, const char *spared, struct error *err);
MUST_USE bool apply_to_index(struct store *store, const struct plan *plan, struct error *err);
/* After replay: makes topics and offsets agree with the queues. */
MUST_USE bool apply_to_metadata(struct store *store, struct error *err);

/* Last: takes up the role that the store was reopened for, and begins a new master's epoch. */
MUST_USE bool apply_role(struct store *store, struct error *err);

/* Reads can do without some of the writes above, so a full disk only postpones those. This does
 * them, beside the store's threads. The log must not grow until it has succeeded. */
MUST_USE bool apply_postponed(struct store *store, struct error *err);

/* On a store that has been stopped cleanly: makes its empty log begin where `next` says. */
MUST_USE bool apply_next_start(struct store *store, struct error *err);
