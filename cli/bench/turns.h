/* turns: the numbers below a limit that wait for their turn, first come first served.
 *
 * A number is in it at most once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/memory/memory.h"

struct turns {
    size_t *ring;
    bool *is_waiting;
    size_t limit;
    size_t first;
    size_t count;
};

static inline void turns_add(struct turns *turns, size_t number)
{
    if (turns->is_waiting[number])
        return;
    turns->is_waiting[number] = true;
    turns->ring[(turns->first + turns->count++) % turns->limit] = number;
}

static inline size_t turns_take(struct turns *turns)
{
    ASSERT(turns->count > 0);
    size_t number = turns->ring[turns->first];
    turns->first = (turns->first + 1) % turns->limit;
    turns->count--;
    turns->is_waiting[number] = false;
    return number;
}

/* With every number waiting. */
static inline struct turns turns_new(size_t limit)
{
    struct turns turns = {.ring = memory_zeroed(limit, sizeof(size_t)),
                          .is_waiting = memory_zeroed(limit, sizeof(bool)),
                          .limit = limit};
    for (size_t i = 0; i < limit; i++)
        turns_add(&turns, i);
    return turns;
}

static inline void turns_free(struct turns *turns)
{
    free(turns->ring);
    free(turns->is_waiting);
}
