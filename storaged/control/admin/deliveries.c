#include "storaged/control/admin/deliveries.h"

#include "common/link/messages.h"
#include "common/memory/memory.h"
#include "common/thread/thread.h"

enum {
    TOPICS_PER_ANSWER = 256
};

void deliveries_free(struct deliveries *deliveries)
{
    VECTOR_EACH(total, &deliveries->taken)
        free(*total);
    VECTOR_FREE(&deliveries->taken);
}

void deliveries_take(struct deliveries *deliveries, struct state *state, uint64_t number)
{
    if (number == deliveries->number)
        return;
    deliveries->number = number;
    deliveries_free(deliveries);
    WITH_LOCK(&state->store->queues.mutex);
    for (struct delivery_total *total; deliveries->taken.count < TOPICS_PER_ANSWER &&
                                       (total = delivery_counts_take(&state->deliveries));)
        VECTOR_PUSH(&deliveries->taken, total);
}

bool deliveries_send(struct deliveries *deliveries, struct state *state, struct link *link,
                     const Pb__Control *request, struct error *err)
{
    deliveries_take(deliveries, state, request->take_deliveries->number);
    struct delivery_total *const *taken = deliveries->taken.items;
    size_t count = deliveries->taken.count;
    AUTO_FREE Pb__Delivered **topics = messages_new(&pb__delivered__descriptor, count);
    for (size_t i = 0; i < count; i++) {
        topics[i]->topic = taken[i]->topic;
        topics[i]->messages = taken[i]->messages;
        topics[i]->bytes = taken[i]->bytes;
    }
    Pb__Deliveries answer = PB__DELIVERIES__INIT;
    answer.topics = topics;
    answer.n_topics = count;
    answer.has_more = count == TOPICS_PER_ANSWER;
    Pb__Control control = CONTROL(DELIVERIES, deliveries, &answer);
    control.id = request->id;
    return link_send(link, &control, NULL, 0, err);
}
