/* ack_batches: gathers what consumers say about popped messages, so that all of one turn share a
 * record.
 *
 * A batch is stored whole or not at all. If one of its words is stale, each request is tried alone.
 * Threads: the reactor's. */
#pragma once

#include "brokerd/store/store_client.h"
#include "common/record/pop.h"

struct ack_batch;

/* Fill the first field. */
struct ack_batches {
    struct store_client *store;
    struct ack_batch *unsent; /* Oldest first. */
    bool is_ring_full;
};

/* The events of one request. It is answered `acked`, refused, or parked. `lacks_queue`: one
 * names a queue that its topic does not have now, which a refusal then says. */
void ack_batches_add(struct ack_batches *batches, struct caller caller,
                     const struct pop_event *events, size_t count, bool lacks_queue);
/* Moves them to the append ring, as far as that has room. */
void ack_batches_send(struct ack_batches *batches);
void ack_batches_free(struct ack_batches *batches);
