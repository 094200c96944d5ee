#include "common/hash/table.h"

#include <sys/random.h>
#include <xxhash.h>

static XXH64_hash_t seed;

__attribute__((constructor)) static void choose_seed(void)
{
    ASSERT(getrandom(&seed, sizeof seed, 0) == sizeof seed);
}

unsigned table_hash(const void *key, size_t size)
{
    return (unsigned)XXH3_64bits_withSeed(key, size, seed);
}
