#include "storaged/state/timers/firings.h"

#include <inttypes.h>

#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/record/properties.h"
#include "common/record/readdress.h"
#include "storaged/read/lookup.h"
#include "storaged/state/machine.h"

enum {
    /* Between two rounds only one of two threads has work; during one, other machines wait. */
    ROUND_SHARE = 8 * MIB,
    ROUND_MS = 15,
    READ_AHEAD = 128 * KIB,
    NEAR = 4 * KIB,
    /* A disk that is filling would otherwise move the same timers round and round. */
    ROLL_AGE_MIN_MS = 15 * 60 * 1000,
};

void parked_close(struct parked *parked)
{
    log_handle_close(&parked->file);
    buffer_free(&parked->bytes);
}

/* Timers that were sent one after the other are mostly due in that order, too. */
static bool read_ahead(struct parked *parked, struct commit_log *log, uint64_t offset, size_t size)
{
    struct buffer *bytes = &parked->bytes;
    uint64_t end = parked->bytes_from + bytes->size;
    uint64_t limit = MIN((uint64_t)log->written, commit_log_base_of(log, offset) + log->file_size);
    if (offset < parked->bytes_from || offset > end + NEAR || offset + size > limit ||
        size > READ_AHEAD || offset < log->min)
        return false;
    if (offset + size > end) {
        size_t wanted = MIN(limit - offset, MIN(MAX(2 * bytes->size, size), (size_t)READ_AHEAD));
        bytes->size = 0;
        if (!commit_log_read(log, &parked->file, offset, buffer_reserve(bytes, wanted), wanted,
                             &(struct error){0}))
            return false;
        parked->bytes_from = offset;
        bytes->size = wanted;
    }
    return record_check(slice_part(buffer_slice(bytes), offset - parked->bytes_from, size), offset,
                        &parked->record) == RECORD_SOUND;
}

static bool read_record(struct parked *parked, struct commit_log *log, uint64_t offset, size_t size,
                        struct error *err)
{
    if (read_ahead(parked, log, offset, size))
        return true;
    parked->bytes_from = offset;
    return commit_log_read_record(log, &parked->file, offset, size, &parked->bytes, &parked->record,
                                  err);
}

bool parked_read(struct parked *parked, struct store *store, uint64_t log_offset, size_t size,
                 struct error *err)
{
    return read_record(parked, &store->log, log_offset, size, err) &&
           (timer_parse(parked->record.properties, &parked->timer) ||
            error_set(err, ERROR_DAMAGED, "the record at offset %" PRIu64 " has no time",
                      log_offset));
}

static bool waits(const struct marks *marks, const struct timer *timer, uint64_t log_offset)
{
    return !timer->is_tombstone && !timer_is_for_revive(timer) &&
           !marks_had_fired(marks, log_offset, timer->slot_ms) &&
           !marks_cover(marks, ENTRY_TIMER, (struct entry){timer->due_ms, log_offset, 0});
}

bool timer_find_waiting(struct store *store, const struct marks *marks, uint64_t end,
                        int64_t *queue_offset, struct parked *out, bool *out_found,
                        struct error *err)
{
    struct queue_cursor cursor = {store, SLICE(TIMER_TOPIC), 0, end, *queue_offset};
    *out_found = false;
    for (struct queue_entry entry; queue_cursor_next(&cursor, &entry, err);) {
        if (entry.size == 0)
            return true;
        *queue_offset = cursor.next - 1;
        if (entry.log_offset < marks->rolled_until)
            continue;
        if (parked_read(out, store, entry.log_offset, entry.size, err))
            *out_found = waits(marks, &out->timer, entry.log_offset);
        else if (err->code != ERROR_DAMAGED)
            return false;
        if (*out_found)
            return true;
    }
    return false;
}

struct building {
    struct firings *firings;
    struct round *round;
    uint64_t ring_end;
    int64_t until_ms;
    struct parked parked;
    struct buffer properties;
    struct buffer times; /* The two properties of the last delivery, */
    int64_t taken_in_ms; /* and the first one's value. */
};

static void building_free(struct building *building)
{
    parked_close(&building->parked);
    buffer_free(&building->properties);
    buffer_free(&building->times);
}

static bool has_room(const struct building *building)
{
    const struct round *round = building->round;
    return !round->is_full && round->ring->write_position < building->ring_end &&
           (round->added == 0 || clock_coarse_ms() < building->until_ms);
}

static void add(struct building *building, struct record *record, uint64_t source)
{
    const struct timer *timer = &building->parked.timer;
    size_t place = building->round->added;
    bool is_delivery = record_is_queued(record) && !(source & SOURCE_RENEWED);
    record->prepared_offset = SOURCE_TIMER | source;
    if (place < FIRINGS_PER_ROUND)
        building->firings->notes[place] = (struct firing_note){
            is_delivery ? record->prepared_offset : 0, timer->slot_ms, timer->due_ms};
    round_add(building->round, building->firings->ticket + place, NULL, record);
}

static void add_pass(struct building *building, int64_t due_ms, struct slice topic, uint64_t source)
{
    struct buffer *properties = &building->properties;
    properties->size = 0;
    properties_add_number(properties, SLICE(TIMER_SLOT), due_ms - 1);
    properties_add_number(properties, SLICE(TIMER_DUE), due_ms);
    add(building,
        &(struct record){.sys_flag = SYS_FLAG_TRANSACTION_ROLLBACK,
                         .born_time_ms = building->firings->now_ms,
                         .topic = SLICE(PASS_TOPIC),
                         .body = topic,
                         .properties = buffer_slice(properties)},
        source);
}

/* Its properties stay as they are if there is no room for the new ones. */
static void add_copy(struct building *building, struct record *copy, uint64_t how)
{
    struct slice before = copy->properties;
    copy->keeps_body_crc = true;
    copy->properties = buffer_slice(&building->properties);
    if (copy->properties.size > RECORD_PROPERTIES_ROOM ||
        !round_can_hold(building->round->store, record_size(copy)))
        copy->properties = before;
    add(building, copy, how | copy->stamp.commitlog_offset);
}

/* Timers that were stored together have the same. */
static struct slice times_of(struct building *building, int64_t taken_in_ms)
{
    struct buffer *times = &building->times;
    if (times->size == 0 || building->taken_in_ms != taken_in_ms) {
        times->size = 0;
        building->taken_in_ms = taken_in_ms;
        properties_add_number(times, SLICE(TIMER_TAKEN_IN), taken_in_ms);
        properties_add_number(times, SLICE(TIMER_FIRED), building->firings->now_ms);
    }
    return buffer_slice(times);
}

static void deliver(struct building *building, struct record *copy)
{
    struct buffer *properties = &building->properties;
    properties->size = 0;
    if (building->parked.timer.is_taken_in || building->parked.timer.has_fired ||
        !copy->has_checksum)
        properties_add_all(properties, copy->properties,
                           (const char *[]){TIMER_TAKEN_IN, TIMER_FIRED, NULL});
    else /* Gantry has parked it, so there is nothing to leave out. */
        buffer_add(properties, copy->properties);
    buffer_add_u8(properties, PROPERTY_END);
    buffer_add(properties, times_of(building, copy->stamp.store_time_ms));
    add_copy(building, copy, 0);
}

static void roll(struct building *building, struct record copy)
{
    struct buffer *properties = &building->properties;
    int32_t rolls =
        (int32_t)slice_to_i64_or(properties_find(copy.properties, SLICE(TIMER_ROLLS)), 0);
    properties->size = 0;
    properties_add_all(properties, copy.properties, (const char *[]){TIMER_ROLLS, NULL});
    properties_add_number(properties, SLICE(TIMER_ROLLS), (int64_t)rolls + 1);
    add_copy(building, &copy, SOURCE_RENEWED);
}

static void report_loss(const char *cause)
{
    static struct log_limit limit;
    if (log_limit_allows(&limit))
        log_error("a timer message cannot be delivered: %s", cause);
}

/* Its deletion has failed half way. It takes no appends, and would hold up every other timer. */
static bool is_half_dropped(struct store *store, const struct record *copy)
{
    /* The append loop holds the mutex while it stores what was built before. */
    if (store->queues.half_dropped_count == 0)
        return false;
    WITH_LOCK(&store->queues.mutex);
    const struct queue *queue = queue_find(&store->queues, copy->topic, copy->queue_id);
    return queue && queue->is_half_dropped;
}

/* Of the timer that has been read. `how` is SOURCE_RENEWED for a roll. */
static bool end_timer(struct building *building, uint64_t how, struct error *err)
{
    struct store *store = building->round->store;
    const struct record *record = &building->parked.record;
    const struct timer *timer = &building->parked.timer;
    uint64_t offset = record->stamp.commitlog_offset;
    bool is_cancelled = false;
    if (!walk_cancels(&building->firings->tombstones, store, record, timer, &is_cancelled, err))
        return false;
    struct record copy = *record;
    bool is_deliverable = readdress_to_named_queue(&copy, timer->topic, timer->queue_id) &&
                          round_can_hold(store, record_size(how ? record : &copy));
    if (is_deliverable)
        round_aim(building->round, &copy);
    bool is_deleted = deletions_cover(&store->deletions, record) ||
                      (is_deliverable && is_half_dropped(store, &copy));
    if (!is_deliverable)
        report_loss("it names no queue to go to, or is too large");
    if (is_cancelled || is_deleted || !is_deliverable)
        add_pass(building, timer->due_ms, is_deleted ? SLICE("") : timer->topic, how | offset);
    else if (how == SOURCE_RENEWED)
        roll(building, *record);
    else
        deliver(building, &copy);
    return true;
}

static bool fire(struct building *building, struct entry entry, struct error *err)
{
    bool is_read =
        parked_read(&building->parked, building->round->store, entry.id, entry.extra, err);
    if (is_read && building->parked.timer.due_ms == entry.at_ms)
        return end_timer(building, 0, err);
    if (!is_read && err->code != ERROR_DAMAGED)
        return false;
    report_loss(is_read ? "another record is in its place" : err->message);
    add_pass(building, entry.at_ms, SLICE(""), entry.id);
    return true;
}

static bool fire_due(struct building *building, struct error *err)
{
    struct firings *firings = building->firings;
    const struct entries *listed = &firings->timers.memory;
    for (size_t i = 0; i < FIRINGS_PER_ROUND; i++) {
        struct entry entry;
        if (!walk_next(&firings->timers, &entry, err))
            return false;
        if (i == 0)
            firings->first_due_ms = entry.at_ms;
        if (entry.at_ms > firings->now_ms || !has_room(building) ||
            (firings->has_more && entry_is_before(VECTOR_LAST(&listed->all), entry)))
            break;
        firings->awaits_write = entry.id + entry.extra > building->round->store->log.written;
        if (firings->awaits_write)
            break;
        if (!fire(building, entry, err))
            return false;
    }
    return true;
}

static bool roll_old(struct building *building, struct error *err)
{
    struct firings *firings = building->firings;
    struct store *store = building->round->store;
    const struct record *record = &building->parked.record;
    for (int64_t at = firings->roll_from, count = 0; has_room(building); at++, count++) {
        bool is_found = false;
        if (!timer_find_waiting(store, &firings->timers.marks, firings->roll_until, &at,
                                &building->parked, &is_found, err))
            return false;
        if (count == 0)
            firings->roll_from = at;
        /* One that is due goes its own way, and retention asks again. */
        firings->has_rolled_all = !is_found || building->parked.timer.due_ms <= firings->now_ms ||
                                  log_clock_age_ms(&store->clock, record->stamp.commitlog_offset,
                                                   record->stamp.store_time_ms) < ROLL_AGE_MIN_MS;
        if (firings->has_rolled_all)
            return true;
        if (!end_timer(building, SOURCE_RENEWED, err))
            return false;
    }
    return true;
}

bool firings_build(struct firings *firings, struct round *round, struct error *err)
{
    __attribute__((cleanup(building_free))) struct building building = {
        .firings = firings,
        .round = round,
        .ring_end = round->ring->write_position + ROUND_SHARE,
        .until_ms = clock_coarse_ms() + ROUND_MS,
        .parked = PARKED_NONE};
    entries_sort(&firings->tombstones.memory);
    return fire_due(&building, err) && (firings->roll_until == 0 || roll_old(&building, err));
}

bool firings_find_delivered(const struct firings *firings, uint64_t ticket,
                            const struct record *record, struct timer *out)
{
    uint64_t place = ticket - firings->ticket;
    if (!(record->prepared_offset & SOURCE_TIMER) || !firings->notes || place >= FIRINGS_PER_ROUND)
        return false;
    const struct firing_note *note = &firings->notes[place];
    *out = (struct timer){.slot_ms = note->slot_ms, .due_ms = note->due_ms, .topic = record->topic};
    return note->prepared_offset == record->prepared_offset;
}
