/* view: a read-only mapping of a file, for copying many small pieces without a call for each.
 *
 * It is only ever a short cut: whatever it cannot do fails, and the caller then reads the file. A
 * page that cannot be read fails the copy, where it would end the process with SIGBUS. Threads:
 * any, between opening and closing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/memory/memory.h"

struct view {
    uint8_t *bytes; /* NULL: the file could not be mapped. */
    size_t size;
};

struct view view_open(int fd, size_t size);
void view_close(struct view *view);

/* Whether they are all in the page cache, or were a few milliseconds ago. */
MUST_USE bool view_is_cached(const struct view *view, size_t position, size_t size, int64_t now_ms);
/* Only a speed-up, for a piece that is about to be copied. */
void view_prefetch(const struct view *view, size_t position, size_t size);
MUST_USE bool view_copy(const struct view *view, size_t position, size_t size, void *to);

/* Empties the page tables, which would otherwise grow with all that was ever read, and make the
 * process slow to die. The view stays usable. */
void view_trim(const struct view *view);
