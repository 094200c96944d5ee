#include "storaged/state/timers/walk.h"

#include "storaged/state/machine.h"

static const struct entry END = {.at_ms = INT64_MAX};

struct walk_source {
    bool has_begun;
    uint64_t position; /* After `head`. */
    struct entry head;
    struct run_reader reader;
};

void walk_free(struct walk *walk)
{
    VECTOR_FREE(&walk->memory.all);
    free(TAKE(walk->sources));
    walk->memory_position = 0;
}

static struct walk_source *source_at(struct walk *walk, size_t index)
{
    if (!walk->sources)
        walk->sources = memory_zeroed(walk->runs.count, sizeof *walk->sources);
    struct walk_source *source = &walk->sources[index];
    source->reader.folder = walk->folder;
    source->reader.run = walk->runs.all[index];
    return source;
}

static bool advance(const struct walk *walk, struct walk_source *source, struct error *err)
{
    while (source->position < source->reader.run.count) {
        if (!run_reader_get(&source->reader, source->position++, &source->head, err))
            return false;
        if (!marks_cover(&walk->marks, walk->kind, source->head))
            return true;
    }
    source->head = END;
    return true;
}

static bool begin(struct walk *walk, size_t index, struct error *err)
{
    struct walk_source *source = source_at(walk, index);
    const struct run *run = &source->reader.run;
    struct bookmarks unused = {0};
    __auto_type bookmark = &(walk->bookmarks ? walk->bookmarks : &unused)->all[index];
    source->has_begun = true;
    source->position = bookmark->position;
    if ((bookmark->id_after != run->id + 1 &&
         !run_reader_seek(&source->reader, marks_floor(&walk->marks, walk->kind, run->until),
                          &source->position, err)) ||
        !advance(walk, source, err))
        return false;
    bookmark->id_after = run->id + 1;
    bookmark->position = source->position - (source->head.at_ms != END.at_ms);
    return true;
}

bool walk_next(struct walk *walk, struct entry *out, struct error *err)
{
    const struct entries *memory = &walk->memory;
    while (walk->memory_position < memory->all.count &&
           marks_cover(&walk->marks, walk->kind, memory->all.items[walk->memory_position]))
        walk->memory_position++;
    *out =
        walk->memory_position < memory->all.count ? memory->all.items[walk->memory_position] : END;
    struct walk_source *least = NULL;
    for (size_t i = 0; i < walk->runs.count; i++) {
        if (!entry_is_before(walk->runs.all[i].first, *out))
            continue;
        if (!(walk->sources && walk->sources[i].has_begun) && !begin(walk, i, err))
            return false;
        struct walk_source *source = &walk->sources[i];
        if (entry_is_before(source->head, *out)) {
            least = source;
            *out = source->head;
        }
    }
    walk->memory_position += !least;
    return !least || advance(walk, least, err);
}

static bool has_key_of(struct entry a, struct entry b)
{
    return a.at_ms == b.at_ms && a.id == b.id;
}

/* `*until` is one past the log offset of the latest that reaches the timer. */
static void note_tombstone(struct entry tombstone, struct entry timer, uint64_t *until)
{
    uint64_t log_offset = entry_log_offset(ENTRY_TOMBSTONE, tombstone);
    if (!(tombstone.extra & CANCELS_EARLIER) || timer.extra < log_offset)
        *until = MAX(*until, log_offset + 1);
}

static void find_in_memory(const struct entries *memory, struct entry timer, uint64_t *until)
{
    size_t low = 0;
    for (size_t high = memory->all.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (entry_is_before(memory->all.items[middle], timer))
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < memory->all.count && has_key_of(memory->all.items[low], timer); low++)
        note_tombstone(memory->all.items[low], timer, until);
}

static bool find_in_run(struct run_reader *reader, struct entry timer, uint64_t *until,
                        struct error *err)
{
    uint64_t position = 0;
    if (entry_is_before(timer, reader->run.first))
        return true;
    if (!run_reader_seek(reader, timer, &position, err))
        return false;
    for (struct entry tombstone; position < reader->run.count; position++) {
        if (!run_reader_get(reader, position, &tombstone, err))
            return false;
        if (!has_key_of(tombstone, timer))
            break;
        note_tombstone(tombstone, timer, until);
    }
    return true;
}

/* Where it was before its last roll. RocketMQ's rolls do not say. */
static uint64_t origin_of(const struct record *parked, const struct timer *timer)
{
    if (parked->prepared_offset & SOURCE_TIMER)
        return parked->prepared_offset & ~(SOURCE_TIMER | SOURCE_RENEWED);
    return timer->is_rolled ? 0 : parked->stamp.commitlog_offset;
}

/* Before the log's start the deletions are forgotten, so a tombstone there may be of another topic
 * of that name. It counts only for a timer that was there before it. */
static bool counts(struct store *store, uint64_t tombstone_offset, const struct record *parked,
                   const struct timer *timer)
{
    return !deletions_cover_topic(&store->deletions, timer->topic, tombstone_offset) &&
           (tombstone_offset >= store->log.min || tombstone_offset > origin_of(parked, timer));
}

bool walk_cancels(struct walk *walk, struct store *store, const struct record *parked,
                  const struct timer *timer, bool *out, struct error *err)
{
    *out = false;
    if (timer->key.size == 0 || (walk->memory.all.count == 0 && walk->runs.count == 0))
        return true;
    struct entry name = timer_name(timer, parked->stamp.commitlog_offset);
    uint64_t until = 0;
    find_in_memory(&walk->memory, name, &until);
    for (size_t i = 0; i < walk->runs.count; i++)
        if (!find_in_run(&source_at(walk, i)->reader, name, &until, err))
            return false;
    *out = until > 0 && counts(store, until - 1, parked, timer);
    return true;
}

bool walk_may_have_slot(const struct walk *walk, int64_t slot_ms)
{
    const struct entries *memory = &walk->memory;
    bool may = memory->all.count > 0 && memory->all.items[0].at_ms <= slot_ms &&
               slot_ms <= VECTOR_LAST(&memory->all).at_ms;
    for (size_t i = 0; i < walk->runs.count; i++)
        may |= walk->runs.all[i].first.at_ms <= slot_ms && slot_ms <= walk->runs.all[i].last.at_ms;
    return may;
}
