/* load: sends to a broker from one thread, as fast as it answers or at a fixed rate. */
#pragma once

#include "cli/bench/histogram.h"
#include "common/net/address.h"

struct load {
    struct address broker;
    const char *topic;
    int64_t queues;
    int64_t body_size;
    int64_t connections;
    int64_t in_flight;
    int64_t rate; /* Messages a second; 0: no limit. */
    bool uses_binary_headers;

    /* It ends at whichever comes first. 0: no such limit. */
    int64_t duration_ms;
    int64_t message_limit;
    int64_t warm_up_ms; /* Before the duration, and not counted. */

    /* Called between rounds, with the time counted so far. False ends the load at once. */
    bool (*on_round)(void *context, int64_t elapsed_ms);
    void *context;
};

#define LOAD_DEFAULTS                                                                              \
    ((struct load){.topic = "GantryBench",                                                         \
                   .queues = 16,                                                                   \
                   .body_size = 1024,                                                              \
                   .connections = 4,                                                               \
                   .in_flight = 64})

struct load_result {
    int64_t stored;
    int64_t refused;
    char first_refusal[256];
    int64_t elapsed_ns;
    int64_t longest_pause_ns; /* In which sends were waiting and none was answered. */
    struct histogram latency; /* At a fixed rate, from when each send was due. */
};

/* Creates the topic if it has too few queues. */
MUST_USE bool load_run(const struct load *load, struct load_result *out, struct error *err);
