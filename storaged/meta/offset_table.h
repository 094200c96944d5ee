/* offset_table: gantry/offsets, the mapped file that carries consumer offsets over a crash.
 *
 * A commit is one store to the mapping, so the page cache has it at once. After a sealed header
 * and two digests come the rows:
 *
 *   value 8 (48 bits, and 16 that check them), CRC-32 of the rest 4, queue id 4, key size 4, key
 *
 * padded to 8 bytes, with the value in the machine's byte order. The first bad row ends the table.
 * The digests are of the consumerOffset.json that Gantry wrote last, and of the one it is writing:
 * any other has been edited, or written by RocketMQ, and wins over the table.
 * Threads: one at a time adds and stores; one sets the digests and syncs. */
#pragma once

#include <stdatomic.h>

#include "common/bytes/slice.h"
#include "common/error/error.h"

#define OFFSET_VALUE_MAX ((INT64_C(1) << 48) - 1)

struct offset_table {
    char *path;
    int fd;
    uint8_t *data; /* NULL while there is no usable file. */
    size_t size;
    size_t used;
};

typedef _Atomic uint64_t offset_cell;

struct offset_row {
    struct slice key;
    uint32_t queue_id;
    offset_cell *cell;
};

/* Maps the file if it is there and sound, and changes nothing. Close it whatever the result. */
MUST_USE bool offset_table_open(struct offset_table *table, const char *own_folder,
                                struct error *err);
void offset_table_close(struct offset_table *table);

/* Call until it is false, before any row is added. */
MUST_USE bool offset_table_next(struct offset_table *table, struct offset_row *out);
/* Clears whatever follows the rows that were read. */
void offset_table_seal_end(struct offset_table *table);

/* Replaces the file with one that has no rows. */
MUST_USE bool offset_table_reset(struct offset_table *table, uint64_t digest, struct error *err);

/* NULL if there is no room on the disk. */
offset_cell *offset_table_add(struct offset_table *table, struct slice key, uint32_t queue_id,
                              int64_t value);

void offset_cell_store(offset_cell *cell, int64_t value);
/* False if the cell is damaged. */
MUST_USE bool offset_cell_load(const offset_cell *cell, int64_t *out);

bool offset_table_knows(const struct offset_table *table, uint64_t digest);
void offset_table_set_digests(struct offset_table *table, uint64_t written, uint64_t being_written);
MUST_USE bool offset_table_sync(struct offset_table *table, struct error *err);
