/* deliveries: hands brokerd the counts of the messages that have come due. Threads: one. */
#pragma once

#include "common/link/link.h"
#include "storaged/state/state.h"

/* The last answer, for which brokerd may have given up waiting. Starts zeroed. */
struct deliveries {
    uint64_t number;
    VECTOR(struct delivery_total *) taken;
};

void deliveries_free(struct deliveries *deliveries);
/* Makes `taken` the answer to the request of that number. */
void deliveries_take(struct deliveries *deliveries, struct state *state, uint64_t number);
MUST_USE bool deliveries_send(struct deliveries *deliveries, struct state *state, struct link *link,
                              const Pb__Control *request, struct error *err);
