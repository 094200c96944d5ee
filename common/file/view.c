#include "common/file/view.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE_SIZE_MIN = 4 * KIB,
    PREFETCH_MAX = 2 * KIB, /* The processor finds the rest by itself. */
    STRETCH = 256 * KIB,    /* A multiple of any size of page. */
    TRUSTED_MS = 10,
};

/* Stretches that were wholly cached. The readers of a topic's queues all ask about the same. */
static _Thread_local struct sighting {
    const uint8_t *stretch;
    int64_t at_ms;
} sightings[64];

static _Thread_local sigjmp_buf *volatile way_out; /* Set while this thread copies. */
static struct sigaction earlier_action;

static void on_bus_error(int number)
{
    if (way_out)
        siglongjmp(*way_out, 1);
    sigaction(number, &earlier_action, NULL);
    raise(number);
}

/* Without SA_NODEFER the jump would leave the signal blocked. */
static void catch_bus_errors(void)
{
    struct sigaction action = {.sa_handler = on_bus_error, .sa_flags = SA_NODEFER};
    sigaction(SIGBUS, &action, &earlier_action);
}

struct view view_open(int fd, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_bus_errors);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    return bytes == MAP_FAILED ? (struct view){0} : (struct view){bytes, size};
}

void view_close(struct view *view)
{
    if (view->bytes)
        munmap(view->bytes, view->size);
    *view = (struct view){0};
}

static bool holds(const struct view *view, size_t position, size_t size)
{
    return view->bytes && position <= view->size && size <= view->size - position;
}

/* Of the pages of the stretch at `start`, about those from `position` to `end`. */
static bool is_cached_in(const struct view *view, size_t start, size_t position, size_t end,
                         int64_t now_ms)
{
    struct sighting *seen = &sightings[start / STRETCH % COUNT_OF(sightings)];
    if (seen->stretch == view->bytes + start && now_ms - seen->at_ms < TRUSTED_MS)
        return true;
    unsigned char pages[STRETCH / PAGE_SIZE_MIN];
    size_t page_size = (size_t)getpagesize(), size = MIN(view->size - start, STRETCH);
    if (mincore(view->bytes + start, size, pages) != 0)
        return false;
    bool is_whole = true;
    for (size_t i = 0, at = start; at < start + size; i++, at += page_size) {
        if (!(pages[i] & 1) && at < end && at + page_size > position)
            return false;
        is_whole &= pages[i] & 1;
    }
    if (is_whole)
        *seen = (struct sighting){view->bytes + start, now_ms};
    return true;
}

bool view_is_cached(const struct view *view, size_t position, size_t size, int64_t now_ms)
{
    bool is_cached = holds(view, position, size);
    for (size_t at = position - position % STRETCH; is_cached && at < position + size;
         at += STRETCH)
        is_cached = is_cached_in(view, at, position, position + size, now_ms);
    return is_cached;
}

void view_prefetch(const struct view *view, size_t position, size_t size)
{
    size_t wanted = holds(view, position, size) ? MIN(size, PREFETCH_MAX) : 0;
    for (size_t at = 0; at < wanted; at += CACHE_LINE)
        __builtin_prefetch(view->bytes + position + at);
}

bool view_copy(const struct view *view, size_t position, size_t size, void *to)
{
    sigjmp_buf failure;
    if (!holds(view, position, size))
        return false;
    if (sigsetjmp(failure, false) != 0) {
        way_out = NULL;
        return false;
    }
    way_out = &failure;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(to, view->bytes + position, size);
    atomic_signal_fence(memory_order_seq_cst);
    way_out = NULL;
    return true;
}

void view_trim(const struct view *view)
{
    if (view->bytes)
        madvise(view->bytes, view->size, MADV_DONTNEED);
}
