/* vector: a growable array of any type. A zeroed one is empty.
 *
 *     VECTOR(uint64_t) offsets = {0};
 *     VECTOR_PUSH(&offsets, 7);
 *     VECTOR_EACH(offset, &offsets)
 *         total += *offset;
 *     VECTOR_FREE(&offsets);
 *
 * The macros evaluate their vector argument more than once. */
#pragma once

#include <string.h>

#include "common/memory/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

static inline void *vector_with_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    *capacity = MAX(4, *capacity * 2);
    return memory_resize(items, *capacity, item_size);
}

#define VECTOR_PUSH(vector, ...)                                                                   \
    ((vector)->items = vector_with_room((vector)->items, (vector)->count, &(vector)->capacity,     \
                                        sizeof(__typeof__(*(vector)->items))),                     \
     (vector)->items[(vector)->count] = (__VA_ARGS__), (void)(vector)->count++)

#define VECTOR_LAST(vector) ((vector)->items[(vector)->count - 1])

#define VECTOR_EACH(item, vector)                                                                  \
    for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count;     \
         item++)

static inline void vector_drop_front(void *items, size_t *count, size_t dropped, size_t item_size)
{
    ASSERT(dropped <= *count);
    *count -= dropped;
    if (dropped > 0 && *count > 0)
        memmove(items, (char *)items + dropped * item_size, *count * item_size);
}

#define VECTOR_DROP_FRONT(vector, dropped)                                                         \
    vector_drop_front((vector)->items, &(vector)->count, dropped,                                  \
                      sizeof(__typeof__(*(vector)->items)))

#define VECTOR_SORT(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)  \
         : (void)0)

#define VECTOR_FREE(vector)                                                                        \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))
