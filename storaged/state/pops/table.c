#include "storaged/state/pops/table.h"

#include "common/clock/clock.h"

/* Not into a queue that is being deleted, whose next life would begin at that offset. */
void pops_commit(struct store *store, const struct cursor *cursor, uint64_t offset)
{
    struct reader_place place = cursor->place;
    WITH_LOCK(&store->queues.mutex);
    const struct queue *queue = queue_find(&store->queues, place.topic, place.queue_id);
    if (!cursor->is_reset && queue && !queue->is_doomed && cursor->next <= queue_length(queue))
        offsets_commit(&store->offsets, place.topic, place.group, place.queue_id, (int64_t)offset);
}

void pops_forget(struct pops *pops, struct cursor *cursor, uint8_t flags)
{
    if (!cursor || cursor->is_reset)
        return;
    cursor->is_reset = true;
    outbox_add_event(&pops->outbox, &(struct pop_event){.kind = POP_FORGET,
                                                        .flags = flags,
                                                        .topic = cursor->place.topic,
                                                        .group = cursor->place.group,
                                                        .queue_id = cursor->place.queue_id,
                                                        .pop_ms = clock_wall_ms()});
}

void pops_follow_clock(struct pops *pops)
{
    if (pops->watches)
        cursors_follow_clock(&pops->cursors, pops->store->clock.skew_ms);
}
