#include "storaged/state/timers/timer_files.h"

#include "common/clock/clock.h"
#include "storaged/read/lookup.h"
#include "storaged/state/timers/firings.h"
#include "storaged/state/timers/timer_log.h"
#include "storaged/store/disk/progress.h"
#include "storaged/store/disk/store_file.h"

#define CHECK_FILE "config/timercheck"
#define LOG_FOLDER "timerlog"
#define WHEEL_FILE "timerwheel"

enum {
    CHECK_FILE_SIZE = 4096,
    WINDOW_SLOTS = 172800, /* RocketMQ's timerRollWindowSlot: it files no timer further ahead. */
};

/* The timers before that offset in their queue have fired, if their slot is before that time. */
struct check {
    int64_t read_ms;
    int64_t queue_offset;
};

static char *path_in(const struct store *store, const char *name)
{
    return text_format("%s/%s", store->root, name);
}

static bool read_check(const struct store *store, struct check *out, struct error *err)
{
    AUTO_FREE char *path = path_in(store, CHECK_FILE);
    AUTO_BUFFER struct buffer bytes = {0};
    if (path_exists(path) && !file_read_all(path, MIB, &bytes, err))
        return false;
    struct reader r = reader_over(buffer_slice(&bytes));
    out->read_ms = (int64_t)read_be64(&r);
    read_be64(&r);
    int64_t own_offset = (int64_t)read_be64(&r);
    int64_t masters_offset = (int64_t)read_be64(&r);
    out->queue_offset = MAX(MIN(own_offset, masters_offset), 0);
    return true;
}

/* In place, so that it works on a full disk. One sector holds all that is not zero. */
static bool write_check(const struct store *store, struct check check, struct error *err)
{
    AUTO_FREE char *path = path_in(store, CHECK_FILE);
    uint8_t bytes[4 * sizeof(int64_t)];
    struct writer w = writer_over(bytes, sizeof bytes);
    write_be64(&w, (uint64_t)check.read_ms);
    write_be64(&w, 0); /* RocketMQ then builds its whole wheel from timerlog/. */
    write_be64(&w, (uint64_t)check.queue_offset);
    write_be64(&w, (uint64_t)check.queue_offset);
    return file_create_sized(path, CHECK_FILE_SIZE, writer_slice(&w), 0, err) &&
           path_sync(path, err) && path_sync_parent(path, err);
}

/* The start of the last log file that was begun before that time. */
static bool find_file_before(struct commit_log *log, int64_t time_ms, uint64_t *out,
                             struct error *err)
{
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    for (*out = commit_log_base_of(log, log->written); *out > log->min; *out -= log->file_size) {
        struct record_head head = {0};
        if (*out < log->written && !commit_log_read_head(log, &file, *out, &head, err))
            return false;
        if (head.size > 0 && head.store_time_ms < time_ms)
            break;
    }
    return true;
}

/* Applies those before `until` in the log, and notes the first that waits. */
static bool read_parked(struct store *store, struct timer_table *table, uint64_t until,
                        struct error *err)
{
    AUTO_PARKED struct parked parked = PARKED_NONE;
    struct queue_stretch stretch = {0};
    struct progress progress =
        progress_begin("reading the timers", store->log.min, store->log.written);
    do {
        if (!lookup_stretch(store, SLICE(TIMER_TOPIC), 0, stretch.from + (int64_t)stretch.count,
                            SIZE_MAX, &stretch, err))
            return err->code == ERROR_DAMAGED && error_remedy(err, REPAIR_REMEDY);
        for (size_t i = 0; i < stretch.count; i++) {
            struct queue_entry entry = stretch.entries[i];
            if (!queue_entry_is_message(entry))
                continue;
            progress_reach(&progress, entry.log_offset);
            bool is_read = parked_read(&parked, store, entry.log_offset, entry.size, err);
            if (!is_read && err->code != ERROR_DAMAGED)
                return false;
            if (is_read && entry.log_offset < until)
                timer_table_apply(table, &parked.record, NULL);
            if (entry.log_offset < until && pile_is_empty(&table->timers))
                table->low_water = table->queue_end;
        }
    } while (stretch.count > 0);
    return true;
}

/* Whatever has ended a timer that the check does not cover lies after its time or its offset. */
bool timer_files_import(struct store *store, struct timer_table *table, uint64_t *from,
                        struct error *err)
{
    struct check check;
    struct queue_entry first_uncovered;
    table->seen_from = store->log.min;
    table->is_newly_imported = true;
    if (!queue_find(&store->queues, SLICE(TIMER_TOPIC), 0))
        return true;
    if (!read_check(store, &check, err) ||
        !queue_cursor_next(
            &(struct queue_cursor){store, SLICE(TIMER_TOPIC), 0, UINT64_MAX, check.queue_offset},
            &first_uncovered, err) ||
        !find_file_before(&store->log, check.read_ms, from, err))
        return false;
    uint64_t covered_until =
        first_uncovered.size > 0 ? first_uncovered.log_offset : store_shown_offset(store);
    *from = MIN(MIN(*from, covered_until), store->log.durable);
    table->site.marks.fired_before = (struct entry){.at_ms = check.read_ms, .extra = covered_until};
    return read_parked(store, table, *from, err);
}

bool timer_files_are_exact(const struct store *store)
{
    AUTO_FREE char *wheel = path_in(store, WHEEL_FILE);
    AUTO_FREE char *folder = path_in(store, LOG_FOLDER);
    AUTO_NAMES struct names names = {0};
    return path_exists(wheel) || !folder_list(folder, &names, &(struct error){0}) ||
           names.all.count > 0;
}

/* The wheel's snapshots have its name and an offset. */
static bool remove_in(const char *folder, const char *prefix, struct error *err)
{
    AUTO_NAMES struct names names = {0};
    if (!folder_list(folder, &names, err))
        return false;
    VECTOR_EACH(name, &names.all) {
        AUTO_FREE char *path = text_format("%s/%s", folder, *name);
        if (slice_starts_with(slice_of_text(*name), slice_of_text(prefix)) &&
            !path_remove(path, err))
            return false;
    }
    return true;
}

static int64_t slot_now(const struct store *store)
{
    return timer_slot_of(clock_wall_ms(), store->settings->timer_precision_ms);
}

bool timer_files_set_low_water(const struct store *store, uint64_t queue_offset, struct error *err)
{
    AUTO_FREE char *folder = path_in(store, LOG_FOLDER);
    return write_check(store, (struct check){slot_now(store), (int64_t)queue_offset}, err) &&
           remove_in(store->root, WHEEL_FILE, err) && remove_in(folder, "", err);
}

struct handing {
    struct store *store;
    struct walk timers;
    struct walk tombstones;
    struct parked parked;
    struct timer_log log;
};

static void handing_free(struct handing *handing)
{
    walk_free(&handing->timers);
    walk_free(&handing->tombstones);
    parked_close(&handing->parked);
    timer_log_close(&handing->log);
}

static struct walk walk_through(const struct pile *pile, const struct entries *more)
{
    struct walk walk = pile_walk(pile);
    VECTOR_EACH(entry, &more->all)
        VECTOR_PUSH(&walk.memory.all, *entry);
    VECTOR_EACH(entry, &pile->heap.all)
        VECTOR_PUSH(&walk.memory.all, *entry);
    entries_sort(&walk.memory);
    return walk;
}

/* The record is read only if something could have cancelled it. */
static bool is_wanted(struct handing *handing, struct entry entry, int64_t slot_ms, bool *out,
                      struct error *err)
{
    struct store *store = handing->store;
    struct parked *parked = &handing->parked;
    bool is_cancelled = false;
    *out = true;
    if (!walk_may_have_slot(&handing->tombstones, timer_second_of(slot_ms)) &&
        !deletions_may_cover(&store->deletions, entry.id))
        return true;
    *out = false;
    if (!parked_read(parked, store, entry.id, entry.extra, err))
        return err->code == ERROR_DAMAGED;
    if (!walk_cancels(&handing->tombstones, store, &parked->record, &parked->timer, &is_cancelled,
                      err))
        return false;
    *out = !is_cancelled && !deletions_cover(&store->deletions, &parked->record);
    return true;
}

static bool write_units(struct handing *handing, struct error *err)
{
    int64_t precision_ms = handing->store->settings->timer_precision_ms;
    for (struct entry entry; walk_next(&handing->timers, &entry, err);) {
        if (entry.at_ms == INT64_MAX)
            return true;
        int64_t slot_ms = timer_slot_of(entry.at_ms, precision_ms);
        /* Only the first can be earlier. */
        handing->log.filed_ms = MIN(handing->log.filed_ms, slot_ms);
        int64_t window_end_ms = handing->log.filed_ms + WINDOW_SLOTS * precision_ms;
        struct timer_unit unit = {.slot_ms = MIN(slot_ms, window_end_ms),
                                  .rolls = slot_ms > window_end_ms,
                                  .log_offset = entry.id,
                                  .size = (uint32_t)entry.extra};
        bool wanted = false;
        if (!is_wanted(handing, entry, slot_ms, &wanted, err) ||
            (wanted && !timer_log_add(&handing->log, unit, err)))
            return false;
    }
    return false;
}

/* RocketMQ takes the queue in from after the last unit's record, so that one is the queue's last,
 * in a slot that has passed. */
static bool write_exact(struct store *store, const struct timer_table *table, const char *folder,
                        struct error *err)
{
    __attribute__((cleanup(handing_free))) struct handing handing = {
        .store = store,
        .timers = walk_through(&table->timers, &table->for_rocketmq),
        .tombstones = walk_through(&table->tombstones, &(struct entries){0}),
        .parked = PARKED_NONE,
        .log = timer_log_in(folder, slot_now(store))};
    struct queue_cursor cursor = {store, SLICE(TIMER_TOPIC), 0, UINT64_MAX,
                                  (int64_t)table->queue_end - 1};
    struct queue_entry last;
    if (!write_units(&handing, err) || !queue_cursor_next(&cursor, &last, err))
        return false;
    struct check check = {handing.log.filed_ms, (int64_t)table->queue_end};
    struct timer_unit unit = {.slot_ms = check.read_ms - store->settings->timer_precision_ms,
                              .log_offset = last.log_offset,
                              .size = last.size};
    return timer_log_add(&handing.log, unit, err) && timer_log_finish(&handing.log, err) &&
           write_check(store, check, err);
}

bool timer_files_write_exact(struct store *store, const struct timer_table *table,
                             struct error *err)
{
    AUTO_FREE char *folder = path_in(store, LOG_FOLDER);
    /* With none, the low water is at the queue's end. */
    if (timer_table_is_empty(table) || write_exact(store, table, folder, err))
        return true;
    (void)!timer_files_set_low_water(store, table->low_water, &(struct error){0});
    return error_wrap(err, "RocketMQ would repeat some timer messages of this store");
}
