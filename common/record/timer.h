/* timer: the records of messages that wait for a time of their own, as RocketMQ 5 writes them.
 *
 * One is parked in TIMER_TOPIC, and names its real queue as in readdress.h. Its TIMER_OUT_MS is its
 * slot: the last multiple of timerPrecisionMs before it is due. A tombstone is a parked record that
 * cancels the timers of its topic and second with the key that it names. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/record/record.h"

#define TIMER_DELAY_SEC  "TIMER_DELAY_SEC"
#define TIMER_DELAY_MS   "TIMER_DELAY_MS"
#define TIMER_DELIVER_MS "TIMER_DELIVER_MS"
#define TIMER_SLOT       "TIMER_OUT_MS"
#define TIMER_DUE        "TIMER_DUE_MS" /* Gantry's, where no other property has the exact time. */
#define TIMER_CANCELS    "TIMER_DEL_UNIQKEY"
#define TIMER_ROLLS      "TIMER_ROLL_TIMES"
#define TIMER_TAKEN_IN   "TIMER_ENQUEUE_MS" /* These two are on a delivered copy. */
#define TIMER_FIRED      "TIMER_DEQUEUE_MS"

enum {
    TIMER_SLOT_MS_MAX = 1000
};

struct timer {
    int64_t slot_ms;
    int64_t due_ms; /* After the slot's start, and at most TIMER_SLOT_MS_MAX. */
    struct slice topic;
    struct slice queue_id; /* As text. */
    struct slice key;      /* Its own, or that which it cancels. May be empty. */
    bool is_tombstone;
    bool is_rolled;
    bool is_taken_in;
    bool has_fired;
};

static inline int64_t timer_slot_of(int64_t due_ms, int64_t precision_ms)
{
    return (due_ms - 1) / precision_ms * precision_ms;
}

/* From the properties of a parked record or a copy. False if they have no slot. */
MUST_USE bool timer_parse(struct slice properties, struct timer *out);

/* Its new properties go in `space`, which must not hold the old ones. */
void readdress_to_timers(struct record *record, int64_t due_ms, int64_t precision_ms,
                         struct buffer *space);
