/* offset_notes: the consumer offsets that are to go through the log, for the slaves.
 *
 * Slaves copy all offsets now and then, and one that lags only repeats messages. But a group that
 * has none, or one from before it was moved back, would skip some. So under a controller those are
 * noted here, as is any commit that is to be answered. Without one, so are the resets and moves
 * back, and where a group's pops begin or are forgotten. Each note is
 *
 *   queue id 4, offset 8, 2 + "topic@group"
 *
 * One without a name only shows that the group still follows this master. Threads: any. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/bytes/buffer.h"
#include "common/bytes/reader.h"
#include "common/error/error.h"
#include "common/record/record.h"

#define COMMIT_TOPIC "gantry:commit"

static inline bool record_has_offset_notes(const struct record *record)
{
    return (record->sys_flag & SYS_FLAG_TRANSACTION_MASK) == SYS_FLAG_TRANSACTION_ROLLBACK &&
           slice_equals(record->topic, SLICE(COMMIT_TOPIC));
}

struct offset_note {
    struct slice name;
    uint32_t queue_id;
    int64_t value;
};

/* Starts zeroed. */
struct offset_notes {
    atomic_bool are_kept;
    pthread_mutex_t mutex;
    struct buffer untaken;
    _Atomic uint64_t added;     /* In bytes, of all time. A note's ticket is where it ends. */
    _Atomic uint64_t confirmed; /* The last ticket that no election can undo. */
};

/* Returns its ticket; or UINT64_MAX if the log has taken none for too long. */
uint64_t offset_notes_add(struct offset_notes *notes, struct offset_note note);
/* All that have been added since the last call. */
MUST_USE struct buffer offset_notes_take(struct offset_notes *notes);
/* False at the end, or at one that is cut short. */
MUST_USE bool offset_note_read(struct reader *r, struct offset_note *out);

/* For whoever has waited for a ticket in vain. */
extern const struct error NOT_CONFIRMED;
