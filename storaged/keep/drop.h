/* drop: empties queues for good, so that their topic can begin again at offset 0.
 *
 * Appends to them are refused meanwhile. The log is filed up to their last record, and only then
 * does a resume point leave them out: no replay can bring their messages back. The files go last,
 * and any that a crash leaves are cleared when the queue is next used. */
#pragma once

#include "storaged/keep/keeper.h"

struct drop {
    VECTOR(struct queue *) queues;
};

/* These only stop appends to the queues. Each drop must then be finished. */
MUST_USE bool drop_add_topic(struct drop *drop, struct store *store, struct slice topic,
                             struct error *err);
void drop_add_queue(struct drop *drop, struct store *store, struct slice topic, uint32_t queue_id);
/* On the thread that uses the catalogs: the queues of topics that do not exist. */
void drop_add_unused(struct drop *drop, struct store *store);

/* Blocks, and frees the drop. */
MUST_USE bool drop_finish(struct drop *drop, struct keeper *keeper, struct error *err);
