/* ledger: the model of what was sent and what the broker promised about it, and the checker that
 * holds a store to that. */
#pragma once

#include "tests/harness/wire.h"

enum {
    LEDGER_TOPICS_MAX = 64,
    LEDGER_QUEUES = 2,
    LEDGER_PRODUCERS = 3,
};

#define LEDGER_GROUP "ledger"

enum fate {
    FATE_UNKNOWN, /* Sent, and not answered. */
    FATE_PLACED,  /* Acknowledged or consumed, at the place below. */
    FATE_ABSENT,  /* Refused, or found lost: it must never be served. */
};

/* A message's number is its index. */
struct ledger_message {
    enum fate fate;
    uint8_t topic;
    uint8_t queue_id;
    uint8_t producer; /* Counts up with each new connection, and wraps. */
    bool follows_in_batch;
    bool is_durable;
    uint64_t queue_offset;
    uint64_t log_offset;
};

struct ledger_queue {
    int64_t committed;  /* The last commit that was acknowledged; -1 for none. */
    int64_t committing; /* The last that was sent. */
};

struct ledger {
    VECTOR(struct ledger_message) messages;
    struct ledger_queue queues[LEDGER_TOPICS_MAX][LEDGER_QUEUES];
    size_t topic_count;
    bool is_sync;
    uint64_t log_file_size;
    char violation[512]; /* The first one; empty if there is none. */
};

void ledger_init(struct ledger *ledger, bool is_sync, uint64_t log_file_size);
void ledger_free(struct ledger *ledger);

const char *ledger_topic(size_t topic);
void ledger_write_body(size_t number, struct buffer *out);
void ledger_write_properties(size_t number, struct buffer *out);

void ledger_violate(struct ledger *ledger, const char *format, ...) PRINTF_LIKE(2, 3);

void ledger_place(struct ledger *ledger, size_t number, uint64_t queue_offset, uint64_t log_offset);
/* Checks a record that a consumer got, and places its message. Returns its number. */
size_t ledger_witness(struct ledger *ledger, const struct record *record, size_t topic,
                      size_t queue_id, int64_t queue_offset);

enum disaster {
    PROCESSES_DIED, /* Everything placed must be there, batches whole, and commits kept. */
    POWER_FAILED,   /* Only what was durable must be, but what is there is a prefix of the log. */
};

/* Reads the whole store through the broker, and leaves the ledger saying what is there. */
void ledger_check(struct ledger *ledger, struct rig *rig, enum disaster disaster);
