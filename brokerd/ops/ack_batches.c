#include "brokerd/ops/ack_batches.h"

#include <utlist.h>

enum {
    GATHERED_SIZE = 2 * KIB /* It fits in the smallest log file. */
};

struct acker {
    struct caller caller; /* Held. */
    size_t event_count;
    bool lacks_queue;
};

struct ack_batch {
    struct append_listener listener;
    struct ack_batches *batches;
    struct ack_batch *prev;
    struct ack_batch *next;
    bool is_closed;
    int64_t begun_ms;
    struct pop_draft draft;
    VECTOR(struct acker) ackers;
};

static void free_batch(struct ack_batch *batch)
{
    VECTOR_EACH(acker, &batch->ackers)
        caller_release(acker->caller);
    VECTOR_FREE(&batch->ackers);
    buffer_free(&batch->draft.body);
    free(batch);
}

static void on_done(struct append_listener *listener, const struct stamp *stamp);

static struct ack_batch *begin_batch(struct ack_batches *batches)
{
    struct ack_batch *batch = NEW(struct ack_batch);
    batch->listener.done = on_done;
    batch->batches = batches;
    batch->begun_ms = batches->store->reactor->now_ms;
    DL_APPEND(batches->unsent, batch);
    return batch;
}

static void split(const struct ack_batch *batch)
{
    struct record record = pop_draft_record(&batch->draft);
    struct pop_events events = pop_events_of(&record);
    VECTOR_EACH(acker, &batch->ackers) {
        struct ack_batch *alone = begin_batch(batch->batches);
        alone->is_closed = true;
        VECTOR_PUSH(&alone->ackers, (struct acker){caller_hold(acker->caller), acker->event_count,
                                                   acker->lacks_queue});
        for (size_t i = 0; i < acker->event_count && pop_events_next(&events); i++)
            pop_draft_add(&alone->draft, &events.event);
    }
}

static void answer(const struct ack_batch *batch, const struct stamp *stamp)
{
    struct record record = pop_draft_record(&batch->draft);
    struct pop_events events = pop_events_of(&record);
    const struct pop_event *event = &events.event;
    VECTOR_EACH(acker, &batch->ackers) {
        for (size_t i = 0; i < acker->event_count; i++)
            ASSERT(pop_events_next(&events));
        bool is_ordered = event->flags & POP_ORDERED;
        int64_t since_pop_ms = is_ordered ? stamp->store_time_ms - event->new_pop_ms : 0;
        acker->caller.origin->protocol->acked(
            acker->caller, &(struct acked){.durability = batch->listener.durability,
                                           .is_change = event->kind == POP_CHANGE,
                                           .is_ordered = is_ordered,
                                           .pop_ms = event->new_pop_ms,
                                           .invisible_ms = since_pop_ms + event->invisible_ms});
    }
}

static void refuse(const struct ack_batch *batch)
{
    VECTOR_EACH(acker, &batch->ackers) {
        if (batch->listener.state == APPEND_SUPERSEDED && acker->lacks_queue)
            caller_refuse(acker->caller, REFUSAL_HANDLE_OF_NO_QUEUE, "the topic has no such queue");
        else if (batch->listener.state == APPEND_SUPERSEDED)
            caller_refuse(acker->caller, REFUSAL_STALE_HANDLE,
                          "the handle is stale: its message has been acknowledged or popped "
                          "again, or the group has been reset");
        else
            caller_refuse(acker->caller, REFUSAL_NOT_STORED,
                          "it could not be stored, so the message will come again; see `gantry "
                          "status`");
    }
}

static void on_done(struct append_listener *listener, const struct stamp *stamp)
{
    struct ack_batch *batch = (struct ack_batch *)listener;
    if (stamp)
        answer(batch, stamp);
    else if (listener->state == APPEND_SUPERSEDED && batch->ackers.count > 1)
        split(batch);
    else
        refuse(batch);
    free_batch(batch);
}

void ack_batches_add(struct ack_batches *batches, struct caller caller,
                     const struct pop_event *events, size_t count, bool lacks_queue)
{
    if (batches->is_ring_full) {
        caller.origin->parking = PARKED_FOR_RING;
        return;
    }
    bool is_open = batches->unsent && !batches->unsent->prev->is_closed;
    struct ack_batch *batch = is_open ? batches->unsent->prev : begin_batch(batches);
    for (size_t i = 0; i < count; i++)
        pop_draft_add(&batch->draft, &events[i]);
    VECTOR_PUSH(&batch->ackers, (struct acker){caller_hold(caller), count, lacks_queue});
    batch->is_closed = batch->draft.body.size >= GATHERED_SIZE;
}

void ack_batches_send(struct ack_batches *batches)
{
    for (struct ack_batch *batch; (batch = batches->unsent);) {
        struct record record = pop_draft_record(&batch->draft);
        struct append_terms terms = {
            .condition = append_if(MACHINE_POPS, 0), .waits = true, .listener = &batch->listener};
        bool is_sent =
            pending_appends_try(batches->store, batch->ackers.items[0].caller, &record, &terms);
        if (!is_sent && !pending_append_is_overdue(batches->store, false, batch->begun_ms))
            break;
        DL_DELETE(batches->unsent, batch);
        if (!is_sent)
            on_done(&batch->listener, NULL);
    }
    batches->is_ring_full = batches->unsent;
}

void ack_batches_free(struct ack_batches *batches)
{
    for (struct ack_batch *batch = TAKE(batches->unsent), *next; batch; batch = next) {
        next = batch->next;
        on_done(&batch->listener, NULL);
    }
}
