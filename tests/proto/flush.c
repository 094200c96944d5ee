#include "proto/flush.h"

#include "tests/common/checks.h"

static struct flush_channel storaged;
static struct flush_channel flushd;
static int fds[FLUSH_CHANNEL_FDS];
static struct error err;

static void open_channel(void)
{
    MUST(flush_channel_create(&storaged, &err));
    flush_channel_descriptors(&storaged, fds);
    MUST(flush_channel_attach(&flushd, fds, FLUSH_CHANNEL_FDS, &err));
}

static void close_channel(void)
{
    flush_channel_close(&flushd);
    flush_channel_close(&storaged);
}

TestSuite(flush, .init = open_channel, .fini = close_channel);

Test(flush, a_full_ring_refuses_orders_and_loses_none)
{
    uint64_t posted = 0;
    while (flush_note_post(&storaged.orders, (struct flush_note){.offset = posted}))
        posted++;
    cr_assert_gt(posted, 1000);
    struct flush_note note;
    for (uint64_t offset = 0; offset < posted; offset++) {
        cr_assert_eq(flush_note_take(&flushd.orders, &note), RING_ENTRY);
        cr_assert_eq(note.offset, offset);
    }
    cr_assert_eq(flush_note_take(&flushd.orders, &note), RING_EMPTY);
}

Test(flush, a_result_carries_its_errno_back)
{
    struct flush_note note;
    cr_assert(flush_note_post(&flushd.results, (struct flush_note){4096, 5}));
    cr_assert_eq(flush_note_take(&storaged.results, &note), RING_ENTRY);
    cr_assert(note.offset == 4096 && note.system_errno == 5);
}

Test(flush, an_entry_of_another_size_is_damage)
{
    struct writer w;
    cr_assert(ring_reserve(&storaged.orders, 8, &w));
    write_be64(&w, 1);
    ring_commit(&storaged.orders, &w);
    ring_publish(&storaged.orders);
    struct flush_note note;
    cr_assert_eq(flush_note_take(&flushd.orders, &note), RING_DAMAGED);
}

Test(flush, missing_or_misplaced_descriptors_are_refused)
{
    flush_channel_close(&flushd);
    cr_assert_not(flush_channel_attach(&flushd, fds, 0, &err));
    expect_error(&err, ERROR_MALFORMED, "6 descriptors, not 0");
    fds[2] = fds[0];
    cr_assert_not(flush_channel_attach(&flushd, fds, FLUSH_CHANNEL_FDS, &err));
    expect_error(&err, ERROR_MALFORMED, "not the size of a doorbell");
}
