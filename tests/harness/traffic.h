/* traffic: producers and a consumer that keep a broker busy, and tell the ledger what it says.
 * It never blocks on an answer, so a test can strike between any two steps. */
#pragma once

#include "tests/harness/ledger.h"
#include "tests/support/random.h"

struct awaited {
    int32_t opaque;
    int32_t code; /* The request's. */
    size_t first; /* A send's messages; for the others, the queue as topic * LEDGER_QUEUES + id. */
    size_t count;
    int64_t offset;
};

struct traffic_line {
    struct client client;
    uint8_t producer;
    VECTOR(struct awaited) awaited;
};

struct traffic {
    struct rig *rig;
    struct ledger *ledger;
    struct random *random;
    bool tolerates_failures; /* Otherwise a refusal or a lost connection is a violation. */
    size_t answers;
    struct traffic_line lines[LEDGER_PRODUCERS + 1]; /* The last is the consumer's. */
};

void traffic_open(struct traffic *traffic, struct rig *rig, struct ledger *ledger,
                  struct random *random);
/* Takes the answers that have arrived, and closes the connections. */
void traffic_close(struct traffic *traffic);

/* Sends some more, and takes the answers that come within a millisecond. It connects again where a
 * connection was lost. */
void traffic_step(struct traffic *traffic);
void traffic_run(struct traffic *traffic, size_t answers);
/* Until every send and commit has its answer. */
void traffic_settle(struct traffic *traffic);
