/* entries: what the timers' table keeps of a parked record, and how it knows that one has ended.
 *
 * Timers end in the order of their keys: the one that ends is always the least of all that are in
 * the log before it. So one mark says that all up to a key have ended, and no entry has to be found
 * and removed. There is more than one mark only while a timer that came later was due earlier. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/bytes/reader.h"
#include "common/record/timer.h"
#include "storaged/state/entries.h"

enum entry_kind {
    ENTRY_TIMER,
    ENTRY_TOMBSTONE,
    ENTRY_KIND_COUNT,
};

/* An entry has for
 *
 *   a timer       its due time, its log offset, its size
 *   a tombstone   its second, the hash of the topic and key that it cancels, and its log offset,
 *                 perhaps with CANCELS_EARLIER */

/* It stands for a copy that RocketMQ made of the timer, and spares those that follow in the log. */
#define CANCELS_EARLIER (UINT64_C(1) << 63)

enum {
    ENTRY_SIZE = 24,
    MARKS_MAX = 32,
};

static inline uint64_t entry_log_offset(enum entry_kind kind, struct entry entry)
{
    return kind == ENTRY_TIMER ? entry.id : entry.extra & ~CANCELS_EARLIER;
}

/* Tombstones go by this, which no change of timerPrecisionMs moves. */
static inline int64_t timer_second_of(int64_t slot_ms)
{
    return slot_ms - slot_ms % TIMER_SLOT_MS_MAX;
}

/* What a tombstone for the timer at that log offset is looked for with. */
struct entry timer_name(const struct timer *timer, uint64_t log_offset);

void entry_write(struct writer *w, struct entry entry);
struct entry entry_read(struct reader *r);

/* A zeroed one has nothing ended. */
struct marks {
    uint64_t rolled_until; /* The timers before this log offset have ended, or are parked anew. */
    size_t count;
    /* The timers before the log offset in `extra` have ended, up to and with that key. */
    struct entry all[MARKS_MAX];
    /* From an import: those before the log offset in `extra` had fired, if their slot is before
     * that time. They were never in the table. It is not among what marks_write writes. */
    struct entry fired_before;
};

static inline bool marks_had_fired(const struct marks *marks, uint64_t log_offset, int64_t slot_ms)
{
    return log_offset < marks->fired_before.extra && slot_ms < marks->fired_before.at_ms;
}

void marks_add(struct marks *marks, struct entry mark);
/* A tombstone has ended once its slot is over. */
bool marks_cover(const struct marks *marks, enum entry_kind kind, struct entry entry);
/* The greatest key up to which all entries before that log offset have ended. */
struct entry marks_floor(const struct marks *marks, enum entry_kind kind, uint64_t log_offset);

void marks_write(const struct marks *marks, struct buffer *out);
void marks_read(struct marks *marks, struct slice bytes);
