#include "storaged/state/timers/table.h"

#include "common/record/deletion.h"
#include "common/record/properties.h"
#include "common/stats/buckets.h"
#include "storaged/state/machine.h"

#define PROGRESS_ROW "progress" /* The three offsets, then the marks. */
#define IMPORT_ROW   "import"   /* `seen_from`, then `fired_before`. */

enum {
    JOBS_AT_ONCE = 3 /* A spill must not wait for merges. */
};

void timer_table_open(struct timer_table *table, const char *own_folder, struct rows *changes,
                      size_t spill_count)
{
    table->site.folder = text_format("%s/timers", own_folder);
    table->site.changes = changes;
    table->site.pool = pool_of("timer-files", JOBS_AT_ONCE);
    table->site.spill_count = spill_count;
    table->timers = (struct pile){.kind = ENTRY_TIMER, .site = &table->site};
    table->tombstones = (struct pile){.kind = ENTRY_TOMBSTONE, .site = &table->site};
}

void timer_table_close(struct timer_table *table)
{
    table->site.is_closing = true;
    pool_close(&table->site.pool);
    pile_free(&table->timers);
    pile_free(&table->tombstones);
    topic_counts_free(&table->counts);
    VECTOR_FREE(&table->for_rocketmq.all);
    free(table->site.folder);
}

void timer_table_load_row(struct timer_table *table, struct slice key, struct slice value)
{
    if (pile_load_row(&table->timers, key, value) ||
        pile_load_row(&table->tombstones, key, value) ||
        topic_counts_load_row(&table->counts, key, value))
        return;
    struct reader r = reader_over(value);
    if (slice_is(key, IMPORT_ROW)) {
        table->seen_from = read_be64(&r);
        table->site.marks.fired_before = entry_read(&r);
        return;
    }
    table->log_end = read_be64(&r);
    table->queue_end = read_be64(&r);
    table->low_water = read_be64(&r);
    marks_read(&table->site.marks, read_rest(&r));
}

bool timer_table_end_rows(struct timer_table *table)
{
    topic_counts_capture(&table->counts, NULL);
    return pile_end_rows(&table->timers) && pile_end_rows(&table->tombstones);
}

bool timer_table_wants(const struct record *record)
{
    return (record->prepared_offset & SOURCE_TIMER) ||
           slice_equals(record->topic, SLICE(TIMER_TOPIC)) || record_is_deletion(record) ||
           properties_find(record->properties, SLICE(TIMER_FIRED)).size > 0;
}

static bool add(struct timer_table *table, struct pile *pile, struct entry entry)
{
    bool is_live = !marks_cover(&table->site.marks, pile->kind, entry);
    if (is_live)
        pile_add(pile, entry);
    return is_live;
}

static void count(struct timer_table *table, struct slice topic, int change)
{
    if (change < 0 || topic_name_is_valid(topic))
        topic_counts_add(&table->counts, topic, change);
}

static void drop_ended(struct timer_table *table)
{
    pile_drop_ended(&table->timers);
    pile_drop_ended(&table->tombstones);
}

enum {
    PERIOD_MS = 10000
};

static void count_delivery(struct timer_table *table, int64_t store_time_ms)
{
    int64_t period = store_time_ms / PERIOD_MS;
    struct delivery_count *lately = &table->delivered_lately[period & 1];
    if (lately->period != period) {
        lately->count = 0;
        lately->period = period;
    }
    counter_add(&lately->count, 1);
    counter_add(&table->delivered, 1);
}

uint64_t timer_table_delivered_lately(const struct timer_table *table, int64_t now_ms)
{
    int64_t period = now_ms / PERIOD_MS - 1;
    const struct delivery_count *lately = &table->delivered_lately[period & 1];
    return lately->period == period ? lately->count : 0;
}

static void end(struct timer_table *table, const struct record *record, const struct timer *timer)
{
    uint64_t source = record->prepared_offset & ~(SOURCE_TIMER | SOURCE_RENEWED);
    bool is_pass = slice_equals(record->topic, SLICE(PASS_TOPIC));
    struct marks *marks = &table->site.marks;
    if (record->prepared_offset & SOURCE_RENEWED) {
        marks->rolled_until = MAX(marks->rolled_until, source + 1);
    } else {
        marks_add(marks, (struct entry){timer->due_ms, source, record->stamp.commitlog_offset});
        if (!is_pass)
            count_delivery(table, record->stamp.store_time_ms);
    }
    if (source >= table->seen_from && !marks_had_fired(marks, source, timer->slot_ms))
        count(table, is_pass ? record->body : timer->topic, -1);
    drop_ended(table);
}

static bool is_rocketmqs_copy(const struct record *record, const struct timer *timer)
{
    return timer->has_fired && slice_equals(timer->topic, record->topic) &&
           timer->slot_ms <= record->stamp.store_time_ms;
}

int64_t timer_table_apply(struct timer_table *table, const struct record *record,
                          const struct timer *delivered)
{
    uint64_t offset = record->stamp.commitlog_offset;
    bool is_parked = slice_equals(record->topic, SLICE(TIMER_TOPIC));
    bool has_source = record->prepared_offset & SOURCE_TIMER;
    struct timer timer;
    if (record_is_deletion(record))
        topic_counts_set(&table->counts, record->body, 0);
    if (is_parked)
        table->queue_end = record->stamp.queue_offset + 1;
    if (delivered)
        timer = *delivered;
    else if (!timer_parse(record->properties, &timer) ||
             !(is_parked || has_source || is_rocketmqs_copy(record, &timer)))
        return INT64_MAX;
    table->log_end = offset + record->size;
    table->has_moved = true;
    if (timer_is_for_revive(&timer))
        return INT64_MAX;
    if (has_source)
        end(table, record, &timer);
    if (has_source && !is_parked)
        return INT64_MAX;

    if (marks_had_fired(&table->site.marks, offset, timer.slot_ms))
        return INT64_MAX;
    if (is_parked && timer.is_tombstone) {
        add(table, &table->tombstones, timer_name(&timer, offset));
        return timer.due_ms;
    }
    bool cancels = !has_source && timer.key.size > 0 && (!is_parked || timer.is_rolled);
    if (cancels)
        add(table, &table->tombstones, timer_name(&timer, offset | CANCELS_EARLIER));
    if (!is_parked)
        return INT64_MAX;
    if (add(table, &table->timers, (struct entry){timer.due_ms, offset, record->size}))
        count(table, timer.topic, 1);
    return timer.due_ms;
}

static void report_import(struct timer_table *table)
{
    struct writer w =
        rows_begin(table->site.changes, SLICE(IMPORT_ROW), sizeof table->seen_from + ENTRY_SIZE);
    write_be64(&w, table->seen_from);
    entry_write(&w, table->site.marks.fired_before);
    table->is_newly_imported = false;
}

static void report_progress(struct timer_table *table)
{
    if (table->is_newly_imported)
        report_import(table);
    AUTO_BUFFER struct buffer value = {0};
    struct writer w = buffer_extend(&value, 3 * sizeof(uint64_t));
    write_be64(&w, table->log_end);
    write_be64(&w, table->queue_end);
    write_be64(&w, table->low_water);
    marks_write(&table->site.marks, &value);
    rows_put(table->site.changes, SLICE(PROGRESS_ROW), buffer_slice(&value));
    table->has_moved = false;
}

void timer_table_pass(struct timer_table *table, uint64_t log_offset, int64_t due_ms)
{
    marks_add(&table->site.marks, (struct entry){due_ms, UINT64_MAX, log_offset});
    report_progress(table);
    drop_ended(table);
}

uint64_t timer_table_capture(struct timer_table *table)
{
    uint64_t row_count = 2 + pile_capture(&table->timers, table->log_end) +
                         pile_capture(&table->tombstones, table->log_end);
    if (timer_table_is_empty(table)) {
        topic_counts_clear(&table->counts);
        table->has_moved |= table->low_water != table->queue_end;
        table->low_water = table->queue_end;
    }
    if (table->has_moved)
        report_progress(table);
    return row_count + topic_counts_capture(&table->counts, table->site.changes);
}
