#include "common/ring/ring.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "common/file/fd.h"
#include "common/ring/shared_memory.h"
#include "common/thread/thread.h"
#include "tests/common/checks.h"
#include "tests/support/random.h"

enum {
    ENTRY_MAX = 3000
};

static struct ring writing;
static struct ring reading;
static struct error err;

static void open_both_sides(void)
{
    MUST(ring_create(&writing, "test", 1, &err));
    MUST(ring_attach(&reading, writing.fd, &err));
}

static void close_both_sides(void)
{
    ring_close(&reading);
    ring_close(&writing);
}

TestSuite(ring, .init = open_both_sides, .fini = close_both_sides);

static bool put(struct ring *ring, struct slice bytes)
{
    struct writer w;
    if (!ring_reserve(ring, bytes.size, &w))
        return false;
    write_slice(&w, bytes);
    ring_commit(ring, &w);
    return true;
}

static void expect_next(struct ring *ring, struct slice wanted)
{
    struct ring_entry entry;
    cr_assert_eq(ring_peek(ring, ring_head(ring), &entry), RING_ENTRY);
    expect_bytes(slice_of(entry.data, entry.size), wanted);
    ring_consume(ring, entry.next);
}

/* The same number always gives the same entry. */
static struct slice numbered_entry(uint64_t number, uint8_t storage[ENTRY_MAX])
{
    struct random random = random_seeded(number);
    size_t size = random_below(&random, number % 4 == 0 ? ENTRY_MAX : 20);
    random_fill(&random, storage, size);
    return slice_of(storage, size);
}

Test(ring, an_entry_is_invisible_until_it_is_published)
{
    struct ring_entry entry;
    cr_assert(put(&writing, SLICE("first")));
    cr_assert_eq(ring_peek(&reading, 0, &entry), RING_EMPTY);
    cr_assert(ring_publish(&writing));
    cr_assert_not(ring_publish(&writing));
    expect_next(&reading, SLICE("first"));
}

Test(ring, the_promised_size_fits_at_any_position_and_more_than_the_capacity_never_does)
{
    struct writer w;
    cr_assert(put(&writing, SLICE("shift")));
    ring_publish(&writing);
    cr_assert_not(ring_reserve(&writing, writing.capacity - 8, &w));
    expect_next(&reading, SLICE("shift"));
    cr_assert(ring_reserve(&writing, writing.capacity - 8, &w));
    cr_assert_not(ring_reserve(&writing, writing.capacity - 7, &w));
    cr_assert_not(ring_reserve(&writing, SIZE_MAX, &w));
}

Test(ring, a_reclaiming_writer_keeps_consumed_entries_until_it_frees_them)
{
    writing.reclaims = true;
    while (put(&writing, SLICE("answer")))
        ring_publish(&writing);
    expect_next(&reading, SLICE("answer"));
    cr_assert_not(put(&writing, SLICE("later")));
    ring_reclaim(&writing, ring_head(&writing));
    cr_assert(put(&writing, SLICE("later")));
}

static void replace(struct ring *ring, int fd)
{
    ring_close(ring);
    MUST(ring_attach(ring, fd, &err));
}

Test(ring, published_entries_arrive_once_and_in_order_while_either_side_is_replaced)
{
    AUTO_CLOSE int fd = dup(writing.fd);
    struct random random = random_seeded(1);
    uint8_t storage[ENTRY_MAX];
    uint64_t committed = 0, published = 0, consumed = 0;
    for (int step = 0; step < 20000; step++) {
        uint64_t action = random_below(&random, 100);
        if (action < 48) {
            committed += put(&writing, numbered_entry(committed, storage));
        } else if (action < 60) {
            ring_publish(&writing);
            published = committed;
        } else if (action == 60) {
            replace(&writing, fd);
            committed = published;
        } else if (action == 61) {
            replace(&reading, fd);
        } else if (consumed < published) {
            expect_next(&reading, numbered_entry(consumed++, storage));
        } else {
            struct ring_entry entry;
            cr_assert_eq(ring_peek(&reading, ring_head(&reading), &entry), RING_EMPTY);
        }
    }
    cr_assert_gt(ring_head(&reading), 10 * reading.capacity);
}

enum {
    THREADED_ENTRIES = 10000
};

static void *write_entries(void *ring)
{
    uint8_t storage[ENTRY_MAX];
    for (uint64_t number = 0; number < THREADED_ENTRIES; number++) {
        while (!put(ring, numbered_entry(number, storage)))
            sched_yield();
        ring_publish(ring);
    }
    return NULL;
}

Test(ring, a_reader_on_another_thread_sees_every_entry_whole)
{
    /* One mapping for both, because ThreadSanitizer goes by address. */
    struct ring same_mapping = writing;
    pthread_t writer = thread_start("writer", write_entries, &writing);
    uint8_t storage[ENTRY_MAX];
    for (uint64_t number = 0; number < THREADED_ENTRIES; number++) {
        while (ring_head(&same_mapping) == ring_tail(&same_mapping))
            sched_yield();
        expect_next(&same_mapping, numbered_entry(number, storage));
    }
    thread_join(writer);
}

static uint64_t hostile_number(struct random *random)
{
    const uint64_t edges[] = {0, writing.capacity, 2 * writing.capacity, UINT64_C(1) << 63};
    uint64_t edge = edges[random_below(random, COUNT_OF(edges))];
    uint64_t distance = random_below(random, 2) ? random_below(random, 33) - 16
                                                : random_below(random, writing.capacity) & ~7ULL;
    return edge + distance;
}

static bool is_mapped(const struct ring *ring, const uint8_t *data, size_t size)
{
    size_t start = (uintptr_t)data - (uintptr_t)ring->data;
    return start <= 2 * ring->capacity && size <= 2 * ring->capacity - start;
}

Test(ring, damaged_positions_and_sizes_never_lead_outside_the_mapping)
{
    struct random random = random_seeded(2);
    int entries = 0, refusals = 0;
    for (int round = 0; round < 50000; round++) {
        uint64_t head = hostile_number(&random), size = hostile_number(&random);
        struct ring forger = writing;
        forger.write_position = hostile_number(&random);
        ring_publish(&forger);
        ring_consume(&forger, head);
        memcpy(writing.data + head % writing.capacity, &size, sizeof size);

        struct ring_entry entry;
        struct ring victim = reading;
        enum ring_state state = ring_peek(&victim, head, &entry);
        entries += state == RING_ENTRY;
        refusals += state == RING_DAMAGED;
        if (state == RING_ENTRY)
            cr_assert(is_mapped(&victim, entry.data, entry.size));
        struct writer w;
        if (ring_reserve(&forger, size, &w))
            cr_assert(is_mapped(&forger, w.data, w.capacity));
    }
    cr_assert(entries > 100 && refusals > 100, "%d entries, %d refusals", entries, refusals);
}

Test(ring, attaching_refuses_a_head_beyond_the_tail)
{
    struct ring ring;
    ring_consume(&reading, 8);
    cr_assert_not(ring_attach(&ring, writing.fd, &err));
    expect_error(&err, ERROR_MALFORMED, "positions are damaged");
}

Test(ring, attaching_refuses_memory_of_the_wrong_size_or_that_could_shrink)
{
    struct ring ring;
    AUTO_CLOSE int small = -1;
    MUST(shared_memory_create("small", 4096, &small, &err));
    cr_assert_not(ring_attach(&ring, small, &err));
    expect_error(&err, ERROR_MALFORMED, "not the size of a ring");

    AUTO_CLOSE int unsealed = memfd_create("unsealed", MFD_CLOEXEC);
    cr_assert_eq(ftruncate(unsealed, 128 * KIB), 0);
    cr_assert_not(ring_attach(&ring, unsealed, &err));
    cr_assert_eq(ftruncate(writing.fd, 0), -1);
}

Test(ring, a_long_note_is_cut_short_and_a_later_one_replaces_it)
{
    char text[2 * RING_NOTE_SIZE] = "", note[RING_NOTE_SIZE];
    memset(text, 'x', sizeof text - 1);
    ring_set_note(&reading, text);
    ring_get_note(&writing, note);
    cr_assert_eq(strlen(note), RING_NOTE_SIZE - 1);
    ring_set_note(&reading, "disk full");
    ring_get_note(&writing, note);
    cr_assert_str_eq(note, "disk full");
}

Test(ring, goes_back_to_its_start_only_when_it_is_empty)
{
    cr_assert(!ring_rewind(&writing));
    cr_assert(put(&writing, SLICE("first")));
    cr_assert(!ring_rewind(&writing));
    ring_publish(&writing);
    cr_assert(!ring_rewind(&writing));
    expect_next(&reading, SLICE("first"));

    cr_assert(ring_rewind(&writing));
    cr_assert_eq(ring_head(&reading), reading.capacity);
    cr_assert_eq(ring_peek(&reading, ring_head(&reading), &(struct ring_entry){0}), RING_EMPTY);
    cr_assert(put(&writing, SLICE("second")));
    ring_publish(&writing);
    expect_next(&reading, SLICE("second"));
}
