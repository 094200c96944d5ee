#include "brokerd/stats/tallies.h"

void tallies_init(struct tallies *tallies, struct stats *stats)
{
    *tallies = (struct tallies){.stats = stats};
    tallies->all_puts = tallies_obtain(tallies, SERIES_ALL_PUTS, SLICE(""), SLICE(""));
    tallies->all_gets = tallies_obtain(tallies, SERIES_ALL_GETS, SLICE(""), SLICE(""));
    tallies->all_misses = tallies_obtain(tallies, SERIES_ALL_MISSES, SLICE(""), SLICE(""));
}

void tallies_free(struct tallies *tallies)
{
    TABLE_FREE(tallies->by_key, free);
    VECTOR_FREE(&tallies->changed);
    buffer_free(&tallies->key);
}

struct tally *tallies_obtain(struct tallies *tallies, enum series_kind kind, struct slice topic,
                             struct slice group)
{
    series_key(&tallies->key, kind, topic, group);
    struct slice key = buffer_slice(&tallies->key);
    struct tally *tally = NULL;
    HASH_FIND(hh, tallies->by_key, key.data, (unsigned)key.size, tally);
    if (!tally) {
        tally = memory_zeroed(1, sizeof *tally + key.size);
        tally->series = stats_obtain(tallies->stats, key);
        memcpy(tally->key, key.data, key.size);
        HASH_ADD_KEYPTR(hh, tallies->by_key, tally->key, (unsigned)key.size, tally);
    }
    return tally;
}

void tallies_share(struct tallies *tallies)
{
    VECTOR_EACH(tally, &tallies->changed) {
        series_add((*tally)->series, (*tally)->unshared);
        (*tally)->unshared = (struct amounts){0};
    }
    tallies->changed.count = 0;
}
