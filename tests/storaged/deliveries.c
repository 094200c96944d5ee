/* The counts of deliveries, on their way to brokerd. */
#include "storaged/control/admin/deliveries.h"

#include <criterion/criterion.h>

static void deliver(struct state *state)
{
    delivery_counts_note(&state->deliveries,
                         &(struct record){.topic = SLICE("T"), .prepared_offset = SOURCE_TIMER});
}

Test(deliveries, are_answered_again_until_brokerd_asks_for_the_next)
{
    AUTO_FREE struct store *store = NEW(struct store);
    struct state state = {.store = store};
    struct deliveries deliveries = {0};
    deliver(&state);
    for (int tries = 0; tries < 2; tries++) {
        deliveries_take(&deliveries, &state, 1);
        cr_assert(deliveries.taken.count == 1 && deliveries.taken.items[0]->messages == 1);
        deliver(&state);
    }
    deliveries_take(&deliveries, &state, 2);
    cr_assert(deliveries.taken.count == 1 && deliveries.taken.items[0]->messages == 2);
    deliveries_free(&deliveries);
}
