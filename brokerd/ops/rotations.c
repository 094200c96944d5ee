#include "brokerd/ops/rotations.h"

#include <xxhash.h>

uint32_t rotations_next(struct rotations *rotations, enum rotation_kind kind, struct slice topic,
                        struct slice group)
{
    uint64_t hash = XXH3_64bits_withSeed(topic.data, topic.size, kind);
    if (group.size > 0)
        hash = XXH3_64bits_withSeed(group.data, group.size, hash);
    struct rotation *rotation = &rotations->all[hash % ROTATIONS_KEPT];
    uint32_t owner = (uint32_t)(hash >> 32) | 1;
    if (rotation->owner != 0 && rotation->owner != owner)
        rotation->count =
            (uint32_t)XXH3_64bits_withSeed(&hash, sizeof hash, ++rotations->evictions);
    rotation->owner = owner;
    return rotation->count++;
}
