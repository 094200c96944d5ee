/* context: what the operations of one network thread work with.
 *
 * An operation takes its context, its caller and arguments that borrow from the input. It answers
 * through the caller's protocol, arranges to answer later, or parks the origin and is run again. So
 * it must change nothing before it parks that it could not change twice. Threads: that thread. */
#pragma once

#include "brokerd/access/access_cache.h"
#include "brokerd/catalog/route_cache.h"
#include "brokerd/clients/clients.h"
#include "brokerd/ops/ack_batches.h"
#include "brokerd/ops/checker.h"
#include "brokerd/ops/pop_turns.h"
#include "brokerd/ops/rotations.h"
#include "brokerd/store/store_client.h"

struct context {
    const struct settings *settings;
    struct host store_host;   /* Goes into each record and message id. */
    uint64_t in_memory_bytes; /* A consumer further from the log's end counts as slow. */
    struct reactor *reactor;
    struct clients *clients;
    struct checker *checker;
    struct route_cache *routes;

    struct catalog_client catalog;
    struct store_client store;
    struct access_cache access;
    struct tallies tallies;
    struct pop_turns pop_turns;
    struct ack_batches acks;
    struct rotations rotations;

    /* Scratch. */
    struct pop_draft claim;
    struct buffer properties;
    struct buffer marked_properties;
    struct buffer text;
};

/* Once its connections have closed. */
void context_free(struct context *context);
