#include "storaged/state/pops/legacy.h"

#include "common/clock/clock.h"
#include "common/record/name.h"
#include "common/record/timer.h"
#include "storaged/state/pops/claims.h"
#include "storaged/state/pops/order_file.h"
#include "storaged/state/pops/retry_copies.h"
#include "storaged/state/pops/revive.h"

/* What RocketMQ had dealt with in one revive queue. Timers fire in the order of their slots, once
 * they have been taken in, which is in the order of the log. */
struct horizon {
    int64_t slot_ms;
    int64_t parked_ms;
};

/* A group's last pops in one queue, which RocketMQ's saved offset may lack. */
struct last_pops {
    UT_hash_handle hh;
    uintptr_t cursor;
    int64_t latest_ms;
    uint64_t until; /* The offset after their messages. */
};

struct legacy {
    struct store *store;
    struct outbox *out;
    bool has_died;
    int64_t offset_age_ms; /* How far RocketMQ's saved offsets may be behind. */
    struct revive_marks marks;
    struct horizon horizons[REVIVE_QUEUE_COUNT];
    /* Only an ordered one has its `next`. A message's log offset is its checkpoint's, if Gantry's.
     */
    struct cursors found;
    struct last_pops *last_pops;
    int64_t latest_ms; /* Of all those. */

    struct browser browser;
    struct revive_note note;
};

static void legacy_free(struct legacy *legacy)
{
    cursors_free(&legacy->found);
    TABLE_FREE(legacy->last_pops, free);
    browser_close(&legacy->browser);
    revive_note_free(&legacy->note);
}

bool legacy_may_exist(struct store *store)
{
    struct revive_marks stored = revive_marks_stored(store);
    struct revive_marks end = revive_marks_at_end(store);
    bool may_exist = end.in_timers > stored.in_timers || order_file_exists(store);
    for (size_t id = 0; id < REVIVE_QUEUE_COUNT; id++)
        may_exist |= end.in_revive[id] > stored.in_revive[id];
    return may_exist;
}

static struct last_pops *last_pops_of(struct legacy *legacy, const struct cursor *cursor)
{
    uintptr_t key = (uintptr_t)cursor;
    struct last_pops *last = NULL;
    HASH_FIND(hh, legacy->last_pops, &key, sizeof key, last);
    if (last)
        return last;
    last = NEW(struct last_pops);
    last->cursor = key;
    HASH_ADD(hh, legacy->last_pops, cursor, sizeof key, last);
    return last;
}

/* Older ones do not count: the group may have been reset since. */
static void note_pop(struct legacy *legacy, const struct cursor *cursor)
{
    const struct revive_note *note = &legacy->note;
    struct last_pops *last = last_pops_of(legacy, cursor);
    if (note->pop_ms + legacy->offset_age_ms < last->latest_ms)
        return;
    if (note->pop_ms > last->latest_ms + legacy->offset_age_ms)
        last->until = 0;
    last->latest_ms = MAX(last->latest_ms, note->pop_ms);
    legacy->latest_ms = MAX(legacy->latest_ms, note->pop_ms);
    VECTOR_EACH(offset, &note->offsets)
        last->until = MAX(last->until, *offset + 1);
}

static bool was_dealt_with(const struct legacy *legacy, const struct record *record)
{
    struct horizon horizon = legacy->horizons[legacy->note.revive_queue];
    struct timer timer;
    return slice_is(record->topic, TIMER_TOPIC) && timer_parse(record->properties, &timer) &&
           timer.slot_ms < horizon.slot_ms && record->stamp.store_time_ms < horizon.parked_ms;
}

/* Of two checkpoints of a message, the later is from a change of its time. */
static void take_checkpoint(struct legacy *legacy, const struct record *record)
{
    const struct revive_note *note = &legacy->note;
    struct cursor *cursor = cursors_obtain(&legacy->found, note->place);
    /* Gantry's are in another order, and it moves the offset only once all are written. */
    bool is_own = outbox_has_made(record);
    if (!is_own)
        note_pop(legacy, cursor);
    if (was_dealt_with(legacy, record))
        return;
    VECTOR_EACH(offset, &note->offsets) {
        struct hidden *hidden = cursor_find(cursor, *offset);
        if (hidden && hidden->pop_ms > note->pop_ms)
            continue;
        hidden = hidden ? hidden : cursor_add(&legacy->found, cursor, *offset);
        hidden->pop_ms = note->pop_ms;
        hidden->deadline_ms = note->pop_ms + note->invisible_ms;
        hidden->start_offset = note->start_offset;
        hidden->revive_queue = note->revive_queue;
        hidden->tries = !note->is_suspended;
        hidden->log_offset = is_own ? record->stamp.commitlog_offset : 0;
    }
}

static void take_acks(struct legacy *legacy)
{
    const struct revive_note *note = &legacy->note;
    struct cursor *cursor = cursors_find(&legacy->found, note->place);
    VECTOR_EACH(offset, &note->offsets) {
        struct hidden *hidden = cursor ? cursor_find(cursor, *offset) : NULL;
        if (hidden && hidden->pop_ms == note->pop_ms)
            cursor_remove(&legacy->found, cursor, hidden);
    }
}

static void visit_checkpoint(void *context, const struct record *record)
{
    struct legacy *legacy = context;
    if (revive_note_parse(&legacy->note, record) && legacy->note.is_checkpoint)
        take_checkpoint(legacy, record);
}

static void visit_ack(void *context, const struct record *record)
{
    struct legacy *legacy = context;
    if (revive_note_parse(&legacy->note, record) && !legacy->note.is_checkpoint)
        take_acks(legacy);
}

static void visit_either(void *context, const struct record *record)
{
    struct legacy *legacy = context;
    if (!revive_note_parse(&legacy->note, record))
        return;
    if (legacy->note.is_checkpoint)
        take_checkpoint(legacy, record);
    else
        take_acks(legacy);
}

/* From the last record that was dealt with in each revive queue. */
static bool find_horizons(struct legacy *legacy, struct slice topic, struct error *err)
{
    for (uint32_t id = 0; id < REVIVE_QUEUE_COUNT; id++) {
        const struct record *record = NULL;
        struct timer timer;
        if (!browser_read(&legacy->browser, (struct reader_place){.topic = topic, .queue_id = id},
                          legacy->marks.in_revive[id] - 1, &record, err))
            return false;
        if (record && timer_parse(record->properties, &timer))
            legacy->horizons[id] =
                (struct horizon){timer.slot_ms, MIN(timer.slot_ms, record->born_time_ms)};
    }
    return true;
}

static bool walk_revive(struct legacy *legacy, struct slice topic, browser_visit_fn *visit,
                        struct error *err)
{
    for (uint32_t id = 0; id < REVIVE_QUEUE_COUNT; id++)
        if (!browser_walk(&legacy->browser, (struct reader_place){.topic = topic, .queue_id = id},
                          legacy->marks.in_revive[id], visit, legacy, err))
            return false;
    return true;
}

/* In this order each ack is met after its checkpoint. */
static bool read_notes(struct legacy *legacy, struct error *err)
{
    AUTO_FREE char *name = revive_topic_of(legacy->store->settings);
    struct slice topic = slice_of_text(name);
    return find_horizons(legacy, topic, err) && walk_revive(legacy, topic, visit_checkpoint, err) &&
           browser_walk(&legacy->browser, (struct reader_place){.topic = SLICE(TIMER_TOPIC)},
                        legacy->marks.in_timers, visit_either, legacy, err) &&
           walk_revive(legacy, topic, visit_ack, err);
}

/* Both are -1 if there is none. */
struct bounds {
    int64_t offset; /* The group's. */
    int64_t length;
};

static struct bounds bounds_of(struct store *store, struct reader_place place)
{
    WITH_LOCK(&store->queues.mutex);
    const struct queue *queue = queue_find(&store->queues, place.topic, place.queue_id);
    return queue
               ? (struct bounds){cursor_position(store, NULL, place), (int64_t)queue_length(queue)}
               : (struct bounds){-1, -1};
}

/* -1 if the group begins anew there. An ordered queue's offset is that of its first hidden message.
 */
static int64_t find_next(struct legacy *legacy, const struct cursor *cursor, struct bounds bounds)
{
    const struct last_pops *last = last_pops_of(legacy, cursor);
    int64_t next = bounds.offset;
    if (bounds.length < 0)
        return -1;
    if (legacy->has_died && last->until > 0 &&
        last->latest_ms + legacy->offset_age_ms >= legacy->latest_ms)
        next = MAX(next, (int64_t)MIN(last->until, (uint64_t)bounds.length));
    if (cursor->is_ordered && cursor->hidden)
        next = MAX(next, (int64_t)MIN(cursor->next, (uint64_t)bounds.length));
    return next;
}

static struct pop_event event_at(struct reader_place place)
{
    return (struct pop_event){
        .kind = POP_LEGACY, .queue_id = place.queue_id, .topic = place.topic, .group = place.group};
}

static void add_hidden(struct legacy *legacy, struct pop_event event, const struct hidden *hidden,
                       const struct record *record)
{
    AUTO_BUFFER struct buffer item = {0};
    claimed_write(&item, (struct claimed){hidden->queue_offset, record->stamp.commitlog_offset,
                                          record->size});
    event.pop_ms = hidden->pop_ms;
    event.invisible_ms = hidden->deadline_ms - hidden->pop_ms;
    event.from = hidden->start_offset;
    event.tries = hidden->tries;
    event.revive_queue = hidden->revive_queue;
    event.items = buffer_slice(&item);
    outbox_add_event(legacy->out, &event);
}

/* Otherwise it is of a topic that has been made again. Times are the last resort, for the clock may
 * have gone back. */
static bool was_there_to_pop(const struct record *record, const struct hidden *hidden)
{
    return hidden->log_offset > 0 ? record->stamp.commitlog_offset < hidden->log_offset
                                  : record->stamp.store_time_ms <= hidden->deadline_ms;
}

static bool add_cursor(struct legacy *legacy, struct cursor *cursor, struct error *err)
{
    __attribute__((cleanup(retry_copies_free))) struct retry_copies copies = {0};
    struct bounds bounds = bounds_of(legacy->store, cursor->place);
    int64_t next = find_next(legacy, cursor, bounds);
    if (next < 0)
        return true;
    int64_t due_ms = cursor->hidden ? cursor_first_due(cursor)->deadline_ms : INT64_MAX;
    if (!cursor->is_ordered && due_ms <= clock_wall_ms() &&
        !retry_copies_list(&copies, &legacy->browser, cursor->place, due_ms, err))
        return false;
    struct pop_event event = event_at(cursor->place);
    event.flags = cursor->is_ordered ? POP_ORDERED : 0;
    event.until = (uint64_t)next;
    event.attempt = cursor->attempt;
    outbox_add_event(legacy->out, &event);
    for (const struct hidden *each = cursor->hidden; each && each->queue_offset < event.until;
         each = each->hh.next) {
        const struct record *record = NULL;
        if (cursor->is_ordered && (int64_t)each->queue_offset < bounds.offset)
            continue;
        if (!browser_read(&legacy->browser, cursor->place, (int64_t)each->queue_offset, &record,
                          err))
            return false;
        if (record && (cursor->is_ordered || was_there_to_pop(record, each)) &&
            !retry_copies_include(&copies, record, each->deadline_ms))
            add_hidden(legacy, event, each, record);
    }
    return true;
}

/* RocketMQ gives a group its offset in a retry topic as it makes that, and may have died before it
 * was saved. Without one the topic would not count as the group's. The cursors come after these. */
static void add_retry_topics(struct legacy *legacy, const struct cursor *cursor)
{
    struct retry_places places;
    retry_places_find(&places, cursor->place);
    for (size_t i = 0; i < places.count; i++) {
        struct bounds bounds = bounds_of(legacy->store, places.all[i]);
        struct pop_event event = event_at(places.all[i]);
        if (bounds.length > 0 && bounds.offset < 0)
            outbox_add_event(legacy->out, &event);
    }
}

bool legacy_collect(struct store *store, bool has_died, struct outbox *out, struct error *err)
{
    const struct settings *settings = store->settings;
    __attribute__((cleanup(legacy_free))) struct legacy legacy = {
        .store = store,
        .out = out,
        .has_died = has_died,
        .offset_age_ms =
            settings->flush_consumer_offset_interval_ms + settings->slave_sync_interval_ms,
        .marks = revive_marks_stored(store),
        .browser = browser_of(store)};
    if (!read_notes(&legacy, err) || !order_file_read(store, &legacy.found, err))
        return false;
    cursors_sort(&legacy.found);
    for (const struct cursor *each = legacy.found.by_key; each && has_died; each = each->hh.next)
        if (last_pops_of(&legacy, each)->latest_ms > 0)
            add_retry_topics(&legacy, each);
    for (struct cursor *each = legacy.found.by_key; each; each = each->hh.next)
        if (!add_cursor(&legacy, each, err))
            return false;
    outbox_add_event(out, &(struct pop_event){.kind = POP_INHERITED, .pop_ms = clock_wall_ms()});
    return true;
}
