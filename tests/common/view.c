#include "common/file/view.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static int file_with_text_at(off_t position)
{
    int fd = memfd_create("view", 0);
    cr_assert_eq(ftruncate(fd, MIB), 0);
    cr_assert_eq(pwrite(fd, "text", 5, position), 5);
    return fd;
}

Test(view, copies_what_is_cached_and_nothing_beyond_its_end)
{
    struct view view = view_open(file_with_text_at(65534), MIB);
    char text[5];
    cr_assert(view_is_cached(&view, 65534, 5, 0));
    cr_assert_not(view_is_cached(&view, MIB - 4, 5, 0));
    cr_assert_not(view_copy(&view, MIB - 4, 5, text));
    view_trim(&view);
    cr_assert(view_copy(&view, 65534, 5, text));
    cr_assert_str_eq(text, "text");
    view_close(&view);
    cr_assert_not(view_is_cached(&view, 65534, 5, 0) || view_copy(&view, 65534, 5, text));
}

Test(view, notices_a_page_that_has_left_the_cache_and_minds_only_those_asked_about)
{
    int fd = file_with_text_at(0);
    struct view view = view_open(fd, MIB);
    static const char zeros[MIB];
    size_t hole = 576 * KIB, hole_size = 64 * KIB;
    cr_assert_eq(pwrite(fd, zeros, MIB, 0), MIB);
    cr_assert(view_is_cached(&view, 0, MIB, 0));
    cr_assert_eq(
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)hole, (off_t)hole_size),
        0);
    cr_assert(view_is_cached(&view, 0, MIB, 1), "the kernel is not asked again at once");

    cr_assert(view_is_cached(&view, 0, hole, 100));
    cr_assert(view_is_cached(&view, hole + hole_size, MIB - hole - hole_size, 100));
    cr_assert_not(view_is_cached(&view, 0, hole + 1, 100));
    cr_assert_not(view_is_cached(&view, hole + hole_size - 1, 2, 100));
}

Test(view, fails_each_copy_of_a_page_that_is_gone)
{
    int fd = file_with_text_at(65534);
    struct view view = view_open(fd, MIB);
    char text[5];
    cr_assert_eq(ftruncate(fd, 65536), 0);
    cr_assert_not(view_is_cached(&view, 65534, 5, 0));
    for (int i = 0; i < 3; i++)
        cr_assert_not(view_copy(&view, 65534, 5, text));
    cr_assert(view_copy(&view, 65534, 2, text));
}

Test(view, leaves_any_other_bus_error_fatal, .signal = SIGBUS)
{
    signal(SIGBUS, SIG_DFL);
    cr_assert_not_null(view_open(file_with_text_at(0), MIB).bytes);
    raise(SIGBUS);
}
