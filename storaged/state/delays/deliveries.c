#include "storaged/state/delays/deliveries.h"

#include <inttypes.h>

#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/record/readdress.h"
#include "storaged/read/lookup.h"

enum {
    OFFSET_BITS = 48, /* Of a source. The queue id is above them. */
    /* While a level has messages. Its next may be unsynced yet, and its delay or the clock changed.
     */
    LOOK_INTERVAL_MS = 200,
    LEVEL_SHARE = MIB, /* Of a round. */
};

bool delivery_source(const struct record *record, struct delayed_entry *out)
{
    uint64_t queue_id = (record->prepared_offset ^ SOURCE_DELAYED) >> OFFSET_BITS;
    *out = (struct delayed_entry){(uint32_t)queue_id,
                                  record->prepared_offset % (UINT64_C(1) << OFFSET_BITS)};
    return queue_id < DELAY_LEVELS_MAX;
}

/* The copy that an entry is to be delivered as, which borrows from `bytes`. ERROR_DAMAGED if it
 * never can be. */
static bool read_copy(struct store *store, struct log_handle *file, struct queue_entry entry,
                      struct buffer *bytes, struct record *out, struct error *err)
{
    if (!commit_log_read_record(&store->log, file, entry.log_offset, entry.size, bytes, out, err))
        return false;
    return (readdress_to_real_queue(out) && round_can_hold(store, record_size(out))) ||
           error_set(err, ERROR_DAMAGED, "it names no queue to go to, or is too large");
}

/* One level in one round. */
struct delivery {
    struct round *round;
    struct level_work *work;
    uint32_t queue_id;
    uint64_t progress; /* What the level's will be once the ring is taken. */
    int64_t wait_ms;   /* Until the next look. */
    bool stops;
};

/* The entry holds the due time, unless RocketMQ has put the address of an extension there. If the
 * level has been shortened since, that time would hold up all later messages
 * (correctDeliverTimestamp). */
static bool find_wait(const struct delivery *delivery, struct queue_entry entry, int64_t *out_ms,
                      struct error *err)
{
    struct round *round = delivery->round;
    struct store *store = round->store;
    int64_t delay_ms = settings_delay_ms(store->settings, delivery->queue_id + 1);
    struct record_head head = {0};
    if (entry.tag_code > INT32_MAX &&
        log_clock_correct(&store->clock, entry.log_offset, entry.tag_code) <=
            clock_wall_ms() + delay_ms)
        head.store_time_ms = entry.tag_code - delay_ms;
    else if (!commit_log_read_head(&store->log, &round->file, entry.log_offset, &head, err))
        return false;
    *out_ms = delay_ms - log_clock_age_ms(&store->clock, entry.log_offset, head.store_time_ms);
    return true;
}

/* With an earlier delivery in the ring, a later one or the next round passes over the entry. */
static void pass_over(struct delivery *delivery, uint64_t at, uint64_t *until)
{
    const struct level_work *work = delivery->work;
    if (at == MAX(work->progress, MAX(work->deleted_until, work->lost_until)))
        *until = at + 1;
    delivery->wait_ms = 0;
}

static bool deliver_message(struct delivery *delivery, uint64_t at, struct queue_entry entry,
                            struct error *err)
{
    struct round *round = delivery->round;
    int64_t wait_ms = 0;
    struct record copy;
    if (!find_wait(delivery, entry, &wait_ms, err))
        return false;
    if (wait_ms > 0) {
        delivery->wait_ms = MIN(delivery->wait_ms, wait_ms);
        delivery->stops = true;
        return true;
    }
    if (!read_copy(round->store, &round->file, entry, &round->bytes, &copy, err))
        return false;
    if (deletions_cover(&round->store->deletions, &copy)) {
        pass_over(delivery, at, &delivery->work->deleted_until);
        return true;
    }
    round_aim(round, &copy);
    copy.prepared_offset = SOURCE_DELAYED | (uint64_t)delivery->queue_id << OFFSET_BITS | at;
    delivery->stops = !round_add(round, delivery->progress, NULL, &copy);
    delivery->progress = at + 1;
    delivery->wait_ms = 0;
    return true;
}

static bool deliver_entry(struct delivery *delivery, uint64_t at, struct queue_entry entry,
                          struct error *err)
{
    static struct log_limit limit;
    if (queue_entry_is_message(entry)) {
        if (deliver_message(delivery, at, entry, err))
            return true;
        if (err->code != ERROR_DAMAGED)
            return false;
        if (log_limit_allows(&limit))
            log_error("a message of delay level %u cannot be delivered: %s", delivery->queue_id + 1,
                      err->message);
    }
    pass_over(delivery, at, &delivery->work->lost_until);
    return true;
}

static bool deliver_level(struct delivery *delivery, struct error *err)
{
    struct level_work *work = delivery->work;
    const struct ring *ring = delivery->round->ring;
    uint64_t from = MAX(work->progress, work->lost_until);
    struct queue_stretch stretch;
    if (!lookup_stretch(delivery->round->store, SLICE(SCHEDULE_TOPIC), delivery->queue_id,
                        (int64_t)from, SIZE_MAX, &stretch, err))
        return false;
    if ((uint64_t)stretch.from > from) {
        log_warn("%" PRIu64 " messages of delay level %u expired before they were delivered",
                 (uint64_t)stretch.from - from, delivery->queue_id + 1);
        work->lost_until = (uint64_t)stretch.from;
    }
    uint64_t end = ring->write_position + LEVEL_SHARE;
    for (size_t i = 0; i < stretch.count && !delivery->stops && ring->write_position < end; i++)
        if (!deliver_entry(delivery, (uint64_t)stretch.from + i, stretch.entries[i], err))
            return false;
    return true;
}

/* One level's failure holds up no other. */
bool deliveries_build(struct level_work levels[DELAY_LEVELS_MAX], struct round *round,
                      struct error *err)
{
    bool ok = true;
    for (uint32_t id = 0; id < DELAY_LEVELS_MAX && !round->is_full; id++) {
        struct delivery delivery = {round, &levels[id], id, levels[id].progress, LOOK_INTERVAL_MS,
                                    false};
        struct error failure;
        if (!levels[id].is_listed)
            continue;
        if (!deliver_level(&delivery, &failure)) {
            *err = failure;
            ok = false;
        }
        levels[id].look_ms = clock_monotonic_ms() + delivery.wait_ms;
    }
    return ok;
}

static bool find_waiting(struct queue_cursor cursor, struct buffer *out, struct error *err)
{
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    AUTO_BUFFER struct buffer bytes = {0};
    for (struct queue_entry entry; queue_cursor_next(&cursor, &entry, err);) {
        struct record copy;
        if (entry.size == 0)
            return true;
        if (read_copy(cursor.store, &file, entry, &bytes, &copy, err)) {
            if (deletions_cover(&cursor.store->deletions, &copy))
                continue;
            buffer_printf(out, "a message for topic %s, which waits at delay level %u",
                          ESCAPED(copy.topic), cursor.queue_id + 1);
            return true;
        }
        if (err->code != ERROR_DAMAGED)
            return false;
    }
    return false;
}

bool deliveries_find_holder(struct store *store, const void *view, uint64_t end, struct buffer *out,
                            struct error *err)
{
    const struct delays_view *progress = view;
    for (uint32_t id = 0; id < DELAY_LEVELS_MAX && out->size == 0; id++)
        if (!find_waiting((struct queue_cursor){store, SLICE(SCHEDULE_TOPIC), id, end,
                                                (int64_t)progress->next[id]},
                          out, err))
            return false;
    return true;
}
