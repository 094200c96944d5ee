/* held_traffic: delayed messages, timers, retries, transactions and pops as a second workload, with
 * its own checker. Like traffic, it never blocks on an answer. The broker needs HELD_SETTINGS. */
#pragma once

#include "tests/harness/pop_traffic.h"

#define HELD_SETTINGS "messageDelayLevel=0s 1s\ntransactionCheckInterval=3600000\n"

enum held_kind {
    HELD_DELAYED,
    HELD_RETRY,
    HELD_TRANSACTION
};
enum decision {
    UNDECIDED = 0,
    COMMIT = 8,
    ROLLBACK = 12
};

/* Its number is its index and its body. */
struct held_message {
    enum held_kind kind;
    bool is_promised; /* Acknowledged, and not yet excused by a power cut. */
    uint64_t log_offset;
    uint64_t queue_offset;
    enum decision promised_decision;
};

struct held_request {
    int32_t opaque;
    size_t number;
    enum decision decision;
};

struct held_traffic {
    struct rig *rig;
    struct ledger *ledger; /* For its violations, and the flush mode. */
    struct random *random;
    struct client client;
    VECTOR(struct held_message) all;
    VECTOR(struct held_request) awaited;
    size_t answers;
    struct pop_traffic pops;
};

void held_traffic_open(struct held_traffic *held_traffic, struct rig *rig, struct ledger *ledger,
                       struct random *random);
void held_traffic_free(struct held_traffic *held_traffic);
/* Sends some more, and takes the answers that come within a millisecond. */
void held_traffic_step(struct held_traffic *held_traffic);
void held_traffic_run(struct held_traffic *held_traffic, size_t answers);

/* Drops the connection. Then holds what was delivered to what the log and the answers say, and
 * commits every transaction that is still open. */
void held_traffic_check(struct held_traffic *held_traffic, enum disaster disaster);

struct half_id {
    uint64_t log_offset;
    uint64_t queue_offset;
};

struct half_id send_half(struct client *client, const char *topic, const char *body);
struct half_id send_half_to(struct client *client, const char *topic, int queue_id,
                            const char *body);
const struct frame *decide(struct client *client, struct half_id half, enum decision decision);

/* A connection that has joined that producer group. */
struct client *producer_online(struct rig *rig, const char *group);
/* The message in the next check, which lasts until the producer's next frame. */
const struct record *next_check(struct client *producer);

static inline struct half_id half_in(const struct record *checked)
{
    return (struct half_id){checked->stamp.commitlog_offset, checked->stamp.queue_offset};
}
