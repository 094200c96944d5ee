/* holes: which entries of a queue are missing from its files, and the filling of them. */
#pragma once

#include "storaged/queue/queue_files.h"

struct holes {
    uint64_t from; /* From the first hole to just past the last; empty if there is none. */
    uint64_t to;
    uint64_t log_from; /* The missing messages lie at or after this. */
};

/* Reads every filed entry. Takes the table's mutex itself, as does the next. */
MUST_USE bool holes_find(struct queue_table *table, const struct queue *queue, struct holes *out,
                         struct error *err);

/* Gives the missing messages up. Holes before the first entry move the queue's start; the others
 * become fillers. */
MUST_USE bool holes_abandon(struct queue_table *table, struct queue *queue, struct holes holes,
                            struct names *unsynced, struct error *err);
