/* offset_rows: the consumer offsets, as gantry/offsets has them and as storaged shares them.
 *
 * storaged keeps the file's bytes in shared memory, and brokerd reads them there when storaged does
 * not answer. The rows begin at OFFSET_ROWS_AT:
 *
 *   cell 8, CRC-32 of the rest 4, queue id 4, key size 4, key: "topic@group"
 *
 * padded to 8 bytes. A cell is a value of 48 bits and 16 that check them, in the machine's byte
 * order. The first bad row ends the table, and of two with one key the later counts.
 *
 * Invariant: within a generation rows never move or go, and only their cells change.
 * Threads: one at a time writes; any may read. */
#pragma once

#include <stdatomic.h>

#include "common/bytes/slice.h"
#include "common/error/error.h"
#include "common/memory/memory.h"

/* The value of an offset that has been removed, and the highest that a cell holds. */
#define OFFSET_FORGOTTEN ((INT64_C(1) << 48) - 1)
/* A commit in this queue only says that the group reads the topic, which a broadcast group, or one
 * that keeps its own offsets, shows in no other way. */
#define QUEUE_OF_READERS (UINT32_C(1) << 31)
/* One in this queue plus another's id says that a slave has taken a commit there itself, which its
 * master has yet to hear of. */
#define QUEUES_OF_OWN (QUEUE_OF_READERS | UINT32_C(1) << 24)
/* One in this queue has the low 47 bits of the log's end when the group began to pop the topic. */
#define QUEUE_OF_BEGINNING (QUEUE_OF_READERS | UINT32_C(2) << 24)

enum {
    OFFSET_ROWS_AT = 40,
    OFFSET_ROWS_SIZE_MAX = 1024 * MIB, /* Only the pages in use take memory. */
};

struct offset_rows {
    _Atomic uint64_t generation; /* Odd while the rows are being replaced. */
    _Atomic uint64_t size;       /* Of `bytes`. Stored with release, loaded with acquire. */
    uint8_t bytes[];
};

struct offset_row {
    struct slice key;
    uint32_t queue_id;
    size_t position;
};

MUST_USE bool offset_rows_create(int *out_fd, struct offset_rows **out, struct error *err);
/* Read-only. The descriptor stays the caller's. */
MUST_USE bool offset_rows_attach(int fd, struct offset_rows **out, struct error *err);
/* Does nothing to NULL. */
void offset_rows_close(struct offset_rows *rows);

/* Reads the row at *position, if there is a sound one, and moves on. */
MUST_USE bool offset_rows_next(const struct offset_rows *rows, size_t *position,
                               struct offset_row *out);
/* Returns its position, or 0 if there is no room. */
size_t offset_rows_add(struct offset_rows *rows, struct slice key, uint32_t queue_id,
                       int64_t value);

/* Begins a new generation with the bytes of `others`, which has no more of them. */
void offset_rows_replace(struct offset_rows *rows, const struct offset_rows *others);

void offset_rows_set(struct offset_rows *rows, size_t position, int64_t value);
/* False if the cell is damaged. */
MUST_USE bool offset_rows_get(const struct offset_rows *rows, size_t position, int64_t *out);
