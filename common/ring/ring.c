#include "common/ring/ring.h"

#include <assert.h>
#include <errno.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "common/file/fd.h"
#include "common/memory/memory.h"
#include "common/ring/shared_memory.h"

enum {
    HEADER_SIZE = 65536, /* A whole number of pages on every architecture. */
    CACHE_LINE_PAIR = 2 * CACHE_LINE,
    SIZE_PREFIX = 8,
    PREFETCH_MAX = 2048,
    ENTRY_HEAD = 3 * CACHE_LINE, /* What a reader looks at first. */
};

struct ring_shared {
    alignas(CACHE_LINE_PAIR) _Atomic uint64_t tail;
    alignas(CACHE_LINE_PAIR) _Atomic uint64_t head;
    alignas(CACHE_LINE_PAIR) _Atomic char note[RING_NOTE_SIZE];
};

static_assert(offsetof(struct ring_shared, head) == 128, "the layout is shared between releases");
static_assert(offsetof(struct ring_shared, note) == 256, "the layout is shared between releases");

static size_t footprint(size_t entry_size)
{
    return SIZE_PREFIX + ((entry_size + 7) & ~(size_t)7);
}

static uint8_t *byte_at(const struct ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->capacity - 1));
}

/* The lines were last in the other side's core. Where the next entry lies is a guess: that it is
 * as large as this one. */
static void prefetch(const struct ring *ring, uint64_t position, size_t size)
{
    for (size_t at = 0; at < size && at < PREFETCH_MAX; at += CACHE_LINE)
        __builtin_prefetch(byte_at(ring, position + at), true);
}

static bool map_twice(struct ring *ring, int fd, size_t capacity, struct error *err)
{
    size_t span = HEADER_SIZE + 2 * capacity;
    uint8_t *base = mmap(NULL, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return error_from_errno(err, errno, "map a ring of %zu bytes", capacity);

    int access = PROT_READ | PROT_WRITE;
    int flags = MAP_SHARED | MAP_FIXED;
    if (mmap(base, HEADER_SIZE + capacity, access, flags, fd, 0) == MAP_FAILED ||
        mmap(base + HEADER_SIZE + capacity, capacity, access, flags, fd, HEADER_SIZE) ==
            MAP_FAILED) {
        int failure = errno;
        munmap(base, span);
        return error_from_errno(err, failure, "map a ring of %zu bytes", capacity);
    }
    *ring = (struct ring){.shared = (struct ring_shared *)base,
                          .data = base + HEADER_SIZE,
                          .capacity = capacity,
                          .fd = -1};
    return true;
}

bool ring_create(struct ring *ring, const char *name, size_t min_capacity, struct error *err)
{
    size_t capacity = HEADER_SIZE;
    while (capacity < footprint(min_capacity))
        capacity *= 2;

    AUTO_CLOSE int fd = -1;
    if (!shared_memory_create(name, HEADER_SIZE + capacity, &fd, err) ||
        !map_twice(ring, fd, capacity, err))
        return false;
    ring->fd = take_fd(&fd);
    return true;
}

bool ring_attach(struct ring *ring, int fd, struct error *err)
{
    size_t size = 0;
    if (!shared_memory_size(fd, &size, err))
        return false;
    size_t capacity = size - HEADER_SIZE;
    if (size < 2 * (size_t)HEADER_SIZE || (capacity & (capacity - 1)) != 0)
        return error_set(err, ERROR_MALFORMED, "%zu bytes is not the size of a ring", size);
    if (!map_twice(ring, fd, capacity, err))
        return false;

    uint64_t head = ring_head(ring);
    uint64_t tail = ring_tail(ring);
    if ((head | tail) % 8 != 0 || head > tail) {
        ring_close(ring);
        return error_set(err, ERROR_MALFORMED, "the ring's positions are damaged");
    }
    ring->free_position = ring->seen_tail = head;
    ring->write_position = tail;
    return true;
}

void ring_close(struct ring *ring)
{
    if (!ring->shared)
        return;
    munmap(ring->shared, HEADER_SIZE + 2 * ring->capacity);
    close_fd(&ring->fd);
    ring->shared = NULL;
}

uint64_t ring_head(const struct ring *ring)
{
    /* Acquire, pairs with ring_consume: the reader is done with the bytes before it. */
    return atomic_load_explicit(&ring->shared->head, memory_order_acquire);
}

uint64_t ring_tail(const struct ring *ring)
{
    /* Acquire, pairs with ring_publish: the entries before it are whole. */
    return atomic_load_explicit(&ring->shared->tail, memory_order_acquire);
}

static bool has_room(const struct ring *ring, size_t size)
{
    uint64_t used = ring->write_position - ring->free_position;
    return used <= ring->capacity && size <= ring->capacity &&
           footprint(size) <= ring->capacity - used;
}

bool ring_reserve(struct ring *ring, size_t size, struct writer *out)
{
    if (!has_room(ring, size) && !ring->reclaims)
        ring->free_position = ring_head(ring);
    if (!has_room(ring, size))
        return false;
    *out = writer_over(byte_at(ring, ring->write_position) + SIZE_PREFIX, size);
    return true;
}

void ring_commit(struct ring *ring, const struct writer *entry)
{
    uint8_t *prefix = byte_at(ring, ring->write_position);
    ASSERT(entry->data == prefix + SIZE_PREFIX);
    atomic_store_explicit((_Atomic uint64_t *)prefix, entry->size, memory_order_relaxed);
    ring->write_position += footprint(entry->size);
    prefetch(ring, ring->write_position, entry->size);
}

bool ring_publish(struct ring *ring)
{
    if (atomic_load_explicit(&ring->shared->tail, memory_order_relaxed) == ring->write_position)
        return false;
    /* Release, pairs with ring_tail. If we die before this store, the entries were never sent. */
    atomic_store_explicit(&ring->shared->tail, ring->write_position, memory_order_release);
    return true;
}

void ring_reclaim(struct ring *ring, uint64_t position)
{
    ASSERT(ring->reclaims && position >= ring->free_position && position <= ring->write_position);
    ring->free_position = position;
}

bool ring_rewind(struct ring *ring)
{
    uint64_t position = ring->write_position;
    if ((position & (ring->capacity - 1)) == 0 || ring_head(ring) != position)
        return false;
    ring->write_position = ring->free_position = (position | (ring->capacity - 1)) + 1;
    ring_publish(ring);
    ring_consume(ring, ring->write_position);
    return true;
}

enum ring_state ring_peek(struct ring *ring, uint64_t position, struct ring_entry *out)
{
    if (position >= ring->seen_tail)
        ring->seen_tail = ring_tail(ring);
    uint64_t waiting = ring->seen_tail - position;
    if (waiting == 0)
        return RING_EMPTY;
    if (waiting > ring->capacity || position % 8 != 0)
        return RING_DAMAGED;

    uint8_t *prefix = byte_at(ring, position);
    uint64_t size = atomic_load_explicit((_Atomic uint64_t *)prefix, memory_order_relaxed);
    if (size > waiting || footprint(size) > waiting)
        return RING_DAMAGED;
    *out = (struct ring_entry){prefix + SIZE_PREFIX, size, position + footprint(size)};
    return RING_ENTRY;
}

void ring_look_ahead(const struct ring *ring, uint64_t position, uint64_t next)
{
    uint64_t after_next = next + (next - position);
    size_t size = MIN(next - position, PREFETCH_MAX);
    if (after_next < ring->seen_tail)
        prefetch(ring, after_next + ENTRY_HEAD - size, size);
}

void ring_consume(struct ring *ring, uint64_t position)
{
    /* Release, pairs with ring_head. */
    atomic_store_explicit(&ring->shared->head, position, memory_order_release);
}

/* The note is only for people to read, so a reader that races with a change may see a mixture. */
void ring_set_note(struct ring *ring, const char *text)
{
    size_t length = strnlen(text, RING_NOTE_SIZE - 1);
    for (size_t i = 0; i < length; i++)
        atomic_store_explicit(&ring->shared->note[i], text[i], memory_order_relaxed);
    atomic_store_explicit(&ring->shared->note[length], '\0', memory_order_relaxed);
}

void ring_get_note(const struct ring *ring, char out[RING_NOTE_SIZE])
{
    for (size_t i = 0; i < RING_NOTE_SIZE - 1; i++)
        out[i] = atomic_load_explicit(&ring->shared->note[i], memory_order_relaxed);
    out[RING_NOTE_SIZE - 1] = '\0';
}
