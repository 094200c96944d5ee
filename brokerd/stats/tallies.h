/* tallies: what one reactor has counted. Threads: the reactor's, but any may read the counters. */
#pragma once

#include "brokerd/stats/stats.h"

struct tally {
    UT_hash_handle hh;
    struct series *series;
    struct amounts unshared;
    uint8_t key[];
};

enum {
    ROUTES_MAX = 128,
    RESPONSE_CODES_COUNTED = 256
};

struct tallies {
    struct stats *stats;
    struct tally *by_key;
    VECTOR(struct tally *) changed;
    struct buffer key; /* Scratch. */
    struct tally *all_puts;
    struct tally *all_gets;
    struct tally *all_misses;

    /* The counters. */
    _Atomic uint64_t requests[ROUTES_MAX]; /* By the index that route_at takes. */
    _Atomic uint64_t responses[RESPONSE_CODES_COUNTED];
    struct buckets send_time_us; /* From the turn that read a send to the one that answered it. */
    struct buckets message_size;
};

void tallies_init(struct tallies *tallies, struct stats *stats);
void tallies_free(struct tallies *tallies);

/* It lasts as long as the tallies. */
struct tally *tallies_obtain(struct tallies *tallies, enum series_kind kind, struct slice topic,
                             struct slice group);

static inline void tallies_count(struct tallies *tallies, struct tally *tally, uint64_t messages,
                                 uint64_t bytes)
{
    if (tally->unshared.calls++ == 0)
        VECTOR_PUSH(&tallies->changed, tally);
    tally->unshared.messages += messages;
    tally->unshared.bytes += bytes;
}

/* Adds what was counted since the last call to the series. */
void tallies_share(struct tallies *tallies);
