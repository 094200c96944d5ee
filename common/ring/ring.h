/* ring: variable-size entries from one writer to one reader, through shared memory.
 *
 * Positions count bytes since the ring was made and never wrap. The data is mapped twice in a row,
 * so every entry is contiguous. An entry is 8-byte aligned and preceded by its size.
 *
 * Invariants:
 *   - head <= tail <= head + capacity. The writer alone stores tail, the reader alone head.
 *   - Entries from head to tail stay as they are until the reader consumes them, so a successor
 *     to either side attaches and carries on from the two positions.
 *   - Whatever the peer stores, a call here stays within the mapping: a position or size is
 *     copied once and the copy is checked.
 * Threads: one at a time on each side. */
#pragma once

#include "common/bytes/writer.h"
#include "common/error/error.h"

enum {
    RING_NOTE_SIZE = 768
};

struct ring_shared;

struct ring {
    struct ring_shared *shared; /* NULL if closed. */
    uint8_t *data;
    size_t capacity;
    int fd; /* The creator's, to send to the peer; -1 in an attached ring. */

    uint64_t write_position; /* Writer: the end of what was added, published or not. */
    uint64_t free_position;  /* Writer: everything before this may be overwritten. */
    bool reclaims;           /* Writer: only ring_reclaim advances free_position. */
    uint64_t seen_tail;      /* The last tail read, which spares the shared cache line. */
};

struct ring_entry {
    uint8_t *data;
    size_t size;
    uint64_t next; /* The position of the following entry. */
};

enum ring_state {
    RING_ENTRY,
    RING_EMPTY,
    RING_DAMAGED
};

/* Makes a ring that holds at least `min_capacity` bytes of entries. */
MUST_USE bool ring_create(struct ring *ring, const char *name, size_t min_capacity,
                          struct error *err);
/* Maps a peer's ring. The descriptor stays the caller's. */
MUST_USE bool ring_attach(struct ring *ring, int fd, struct error *err);
/* Does nothing to a zeroed or closed ring. */
void ring_close(struct ring *ring);

/* The writer's side. */

/* Room for an entry of at most `size` bytes, or false if the ring is too full. */
MUST_USE bool ring_reserve(struct ring *ring, size_t size, struct writer *out);
/* Adds what was written to the reserved room as an entry. The reader cannot see it yet. */
void ring_commit(struct ring *ring, const struct writer *entry);
/* Shows the reader every committed entry, and returns whether any was new. */
bool ring_publish(struct ring *ring);
/* For a writer that set `reclaims` because it reads answers out of consumed entries: frees those
 * before `position`, which is at most the head. */
void ring_reclaim(struct ring *ring, uint64_t position);

/* For a writer that is in the reader's thread: if the ring is empty, moves all positions on to its
 * next start, so that a large ring goes on using the same few pages. True if it has moved them. */
bool ring_rewind(struct ring *ring);

/* The reader's side. */

/* The published entry at `position`: the head, or the `next` of an earlier entry. */
MUST_USE enum ring_state ring_peek(struct ring *ring, uint64_t position, struct ring_entry *out);
/* A speed-up for a reader that is at the entry from `position` to `next`: fetches the rest of the
 * following one, or its end if it is large, and the start of the one after. */
void ring_look_ahead(const struct ring *ring, uint64_t position, uint64_t next);
/* Gives the entries before `position` back to the writer. */
void ring_consume(struct ring *ring, uint64_t position);
/* Leaves the writer a line of text, such as why entries are being refused. */
void ring_set_note(struct ring *ring, const char *text);

/* Either side. The writer may also peek at its own entries until it reclaims them. */

uint64_t ring_head(const struct ring *ring);
uint64_t ring_tail(const struct ring *ring);
void ring_get_note(const struct ring *ring, char out[RING_NOTE_SIZE]);
