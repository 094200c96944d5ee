/* lookup: answers the queries that read queues and the log.
 *
 * The append loop tries each first, from memory alone. What needs the disk is tried again by a
 * reader. */
#pragma once

#include "storaged/serve/job.h"
#include "storaged/store.h"

enum lookup_result {
    LOOKUP_DONE, /* Also a failure, which is then the answer. */
    LOOKUP_NEEDS_DISK,
    LOOKUP_NEEDS_MENDING, /* It met a hole in `queue`. */
};

struct lookup {
    struct store *store;
    bool may_block;
    uint64_t in_memory_bytes; /* How much of the log's end counts as recent. */
    const struct query *query;
    struct answer *answer;
    struct queue *queue; /* Out: NULL if nothing was ever stored there. */
};

uint64_t lookup_in_memory_bytes(const struct settings *settings);

/* QUERY_CONSUMER_OFFSET comes here only if the group has no offset. */
enum lookup_result lookup_run(struct lookup *lookup);
