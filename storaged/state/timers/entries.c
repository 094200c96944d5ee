#include "storaged/state/timers/entries.h"

#include <xxhash.h>

#include "common/log/log.h"

struct entry timer_name(const struct timer *timer, uint64_t log_offset)
{
    uint64_t seed = XXH3_64bits(timer->topic.data, timer->topic.size);
    return (struct entry){timer_second_of(timer->slot_ms),
                          XXH3_64bits_withSeed(timer->key.data, timer->key.size, seed), log_offset};
}

void entry_write(struct writer *w, struct entry entry)
{
    write_be64(w, (uint64_t)entry.at_ms);
    write_be64(w, entry.id);
    write_be64(w, entry.extra);
}

struct entry entry_read(struct reader *r)
{
    struct entry entry = {.at_ms = (int64_t)read_be64(r)};
    entry.id = read_be64(r);
    entry.extra = read_be64(r);
    return entry;
}

static bool implies(struct entry mark, struct entry other)
{
    return mark.extra >= other.extra && !entry_is_before(mark, other);
}

void marks_add(struct marks *marks, struct entry mark)
{
    size_t kept = 0;
    for (size_t i = 0; i < marks->count; i++)
        if (implies(marks->all[i], mark))
            return;
    for (size_t i = 0; i < marks->count; i++)
        if (!implies(mark, marks->all[i]))
            marks->all[kept++] = marks->all[i];
    if (kept == MARKS_MAX) {
        log_warn("the clock has gone back %d times in a row; some timers may come twice",
                 MARKS_MAX);
        kept--;
    }
    marks->all[kept] = mark;
    marks->count = kept + 1;
}

struct entry marks_floor(const struct marks *marks, enum entry_kind kind, uint64_t log_offset)
{
    struct entry floor = {.at_ms = -1};
    for (size_t i = 0; i < marks->count; i++)
        if (marks->all[i].extra >= log_offset && entry_is_before(floor, marks->all[i]))
            floor = marks->all[i];
    return kind == ENTRY_TIMER ? floor
                               : (struct entry){.at_ms = floor.at_ms - TIMER_SLOT_MS_MAX - 1};
}

bool marks_cover(const struct marks *marks, enum entry_kind kind, struct entry entry)
{
    uint64_t log_offset = entry_log_offset(kind, entry);
    return (kind == ENTRY_TIMER && log_offset < marks->rolled_until) ||
           !entry_is_before(marks_floor(marks, kind, log_offset + 1), entry);
}

void marks_write(const struct marks *marks, struct buffer *out)
{
    struct writer w = buffer_extend(out, sizeof marks->rolled_until + marks->count * ENTRY_SIZE);
    write_be64(&w, marks->rolled_until);
    for (size_t i = 0; i < marks->count; i++)
        entry_write(&w, marks->all[i]);
}

void marks_read(struct marks *marks, struct slice bytes)
{
    struct reader r = reader_over(bytes);
    marks->rolled_until = read_be64(&r);
    for (marks->count = 0; r.rest.size > 0 && marks->count < MARKS_MAX;)
        marks->all[marks->count++] = entry_read(&r);
}
