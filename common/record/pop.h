/* pop: the records by which a group takes messages out of one queue for a time, and gives word of
 * them. Like those of deletion.h, they are rolled-back transactions under no legal topic.
 *
 * A body is a run of events. Its numbers are varints:
 *
 *   kind and flags 1, unless POP_SAME_NAMES: 1 + topic and 1 + group, queue id, time of the pop
 * less the record's born time (zigzag), those fields that the kind has, size of the items + items
 *
 * An item of a claim or a legacy is a `struct claimed`, and any other a queue offset. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/bytes/reader.h"
#include "common/record/record.h"

#define POP_TOPIC "gantry:pop"

enum pop_kind {
    POP_CLAIM = 1, /* Hides its messages from its record's store time on. */
    POP_ACK,
    POP_CHANGE, /* Likewise hides one anew. */
    /* These are storaged's. */
    POP_FORGET,    /* The group has been given an offset in the queue, or has been deleted. */
    POP_LEGACY,    /* RocketMQ has popped up to `until`, and has hidden the item if there is one. */
    POP_INHERITED, /* All the legacy is in the log. It names no queue. */
    POP_KIND_COUNT,
};

enum pop_flag {
    POP_ORDERED = 0x10,
    /* A claim of messages that were hidden before. Its `from` and `until` are the digest of their
     * tries as they were offered. Any other has all from `from` to `until` that the group wants. */
    POP_AGAIN = 0x20,
    POP_UNCOUNTED = 0x40,   /* The message's next delivery, or this one, is no further try. */
    POP_OF_DELETION = 0x40, /* Instead, on a POP_FORGET. */
    POP_SAME_NAMES = 0x80,  /* As the event before. Only in the encoding. */
};

struct pop_event {
    enum pop_kind kind;
    uint8_t flags;
    uint32_t queue_id;
    struct slice topic;
    struct slice group;
    int64_t pop_ms; /* Wall time. It tells the deliveries of a message apart. */
    int64_t invisible_ms;
    int64_t new_pop_ms; /* Of a change. */
    uint64_t from;      /* Of a legacy: the start offset in its handle. */
    uint64_t until;
    uint64_t attempt;     /* A hash of an ordered pop's id, or 0. */
    uint32_t tries;       /* Of a legacy, */
    uint8_t revive_queue; /* as is this part of its handle. */
    struct slice items;
};

uint64_t pop_attempt_of(struct slice id);

/* Begin with 0, and go through the messages in order. */
static inline uint32_t tries_digest_add(uint32_t digest, uint32_t tries)
{
    return digest * 1000003 + tries;
}

struct claimed {
    uint64_t queue_offset;
    uint64_t log_offset;
    uint32_t size; /* 0: it is not to be delivered any more. */
};

void claimed_write(struct buffer *items, struct claimed claimed);
struct claimed claimed_read(struct reader *items);

/* A record in the making. It is empty whenever its body is. */
struct pop_draft {
    struct buffer body;
    int64_t born_ms;
    size_t names_at;
};

void pop_draft_add(struct pop_draft *draft, const struct pop_event *event);
/* It borrows the body. */
struct record pop_draft_record(const struct pop_draft *draft);

static inline bool record_is_pop(const struct record *record)
{
    return (record->sys_flag & SYS_FLAG_TRANSACTION_MASK) == SYS_FLAG_TRANSACTION_ROLLBACK &&
           slice_equals(record->topic, SLICE(POP_TOPIC));
}

struct pop_events {
    struct reader rest;
    int64_t born_ms;
    struct pop_event event; /* The last that was taken. */
};

static inline struct pop_events pop_events_of(const struct record *record)
{
    return (struct pop_events){.rest = reader_over(record->body), .born_ms = record->born_time_ms};
}

/* False at the end, or at what is no event. */
MUST_USE bool pop_events_next(struct pop_events *events);
