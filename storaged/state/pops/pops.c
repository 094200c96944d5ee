#include "storaged/state/pops/pops.h"

#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/record/name.h"
#include "storaged/state/pops/claims.h"
#include "storaged/state/pops/legacy.h"
#include "storaged/state/pops/offers.h"
#include "storaged/state/pops/order_file.h"
#include "storaged/state/pops/table.h"
#include "storaged/store/disk/folder.h"
#include "storaged/store/disk/pressure.h"
#include "storaged/store/meta/pop_floors.h"

#define STANDING_ROW "?" /* No cursor's key is that short. */

enum {
    /* After its deadline, so that a consumer which is there gets it before retention does. */
    HOLD_BEYOND_MS = 3600 * 1000
};

struct pops_view {
    uint64_t oldest_log_offset;
    int64_t held_until_ms; /* 0 if nothing is hidden. */
    char group[GROUP_NAME_MAX + 1];
    bool has_legacy;
};

static bool open_pops(void *self, struct store *store, struct rows *changes, struct error *err)
{
    (void)err;
    *(struct pops *)self = (struct pops){.store = store, .cursors.changes = changes};
    return true;
}

static void close_pops(void *self)
{
    struct pops *pops = self;
    cursors_free(&pops->cursors);
    outbox_free(&pops->outbox);
}

static void report_standing(struct pops *pops)
{
    struct writer w = rows_begin(pops->cursors.changes, SLICE(STANDING_ROW), 3);
    write_u8(&w, (uint8_t)pops->legacy);
    write_u8(&w, pops->has_followed);
    write_u8(&w, pops->is_partial);
}

static void set_legacy(struct pops *pops, enum legacy_state legacy)
{
    pops->legacy = legacy;
    report_standing(pops);
}

static void set_followed(struct pops *pops, bool has_followed, bool is_partial)
{
    if (pops->has_followed == has_followed && pops->is_partial == is_partial)
        return;
    pops->has_followed = has_followed;
    pops->is_partial = is_partial;
    report_standing(pops);
}

static void load_row(void *self, struct slice key, struct slice value)
{
    struct pops *pops = self;
    struct reader r = reader_over(value);
    if (!slice_is(key, STANDING_ROW)) {
        cursors_load_row(&pops->cursors, key, value);
        return;
    }
    pops->legacy = (enum legacy_state)read_u8(&r);
    pops->has_followed = read_u8(&r);
    pops->is_partial = read_u8(&r);
}

static bool end_rows(void *self)
{
    cursors_sort(&((struct pops *)self)->cursors);
    return true;
}

/* Of Gantry's own pops the offsets say all that is safe to know: a part of the claims would hide
 * what they leave out. */
static bool import_files(void *self, uint64_t *from, struct error *err)
{
    (void)err;
    struct pops *pops = self;
    *from = pops->store->log.written;
    set_followed(pops, false, !pops_is_master(pops) && *from > pops->store->log.min);
    if (legacy_may_exist(pops->store))
        set_legacy(pops, pops->store->lock.last_was_unclean ? LEGACY_OF_DEATH : LEGACY_OF_STOP);
    return true;
}

static bool inherit(void *self, struct error *err)
{
    struct pops *pops = self;
    return !pops_is_master(pops) || !pops->legacy ||
           legacy_collect(pops->store, pops->legacy == LEGACY_OF_DEATH, &pops->outbox, err);
}

/* By hand, since the clean stop that wrote it. */
static bool has_edited_offset(struct store *store, const struct cursor *cursor)
{
    struct reader_place place = cursor->place;
    int64_t offset = -1;
    return !offsets_get(&store->offsets, place.topic, place.group, place.queue_id, &offset) ||
           ((uint64_t)offset != cursor_floor(cursor) && (uint64_t)offset != cursor->next);
}

/* Its master may have had messages hidden before the first claim that it has seen. */
static bool may_lack_hidden(const struct pops *pops, const struct cursor *cursor)
{
    struct reader_place place = cursor->place;
    int64_t offset = -1;
    return pops->is_partial &&
           offsets_get(&pops->store->offsets, place.topic, place.group, place.queue_id, &offset) &&
           (uint64_t)offset < cursor->known_from;
}

/* The messages have expired, or were given up by a repair, and others will get their offsets. */
static bool is_beyond_queue(struct store *store, struct reader_place place, uint64_t offset)
{
    const struct queue *queue = queue_find(&store->queues, place.topic, place.queue_id);
    return offset > (queue ? queue_length(queue) : 0);
}

static bool begin(void *self, bool was_at_rest)
{
    struct pops *pops = self;
    struct store *store = pops->store;
    if (!pops_is_master(pops))
        return false;
    for (struct cursor *each = pops->cursors.by_key; each && !pops->legacy; each = each->hh.next) {
        if (may_lack_hidden(pops, each) || is_beyond_queue(store, each->place, each->next) ||
            (was_at_rest && !pops->has_followed && has_edited_offset(store, each)))
            pops_forget(pops, each, 0);
        pops_commit(store, each, cursor_floor(each));
    }
    set_followed(pops, false, false);
    pops->marks = revive_marks_at_end(store);
    /* The last, for the checkpoints of a stop that was cut short. */
    pops->moves_marks = pops->legacy || revive_marks_stored(store).are_stored ||
                        (pops->cursors.hiding && legacy_may_exist(store));
    pops->has_stale_files = pops->moves_marks || order_file_exists(store);
    return pops->legacy || (pops->has_stale_files && pops->cursors.hiding);
}

/* Checkpoints that cannot be filed would make the stop unclean. */
static bool has_room_to_leave(const struct pops *pops)
{
    if (!pops->cursors.hiding ||
        disk_free_bytes(disk_measure(pops->store->root)) >= MIB + pops->cursors.hidden_count * KIB)
        return true;
    log_warn("the disk is full, so RocketMQ would repeat some popped messages of this store");
    return false;
}

static void leave(void *self)
{
    struct pops *pops = self;
    if (!pops->is_leaving && !pops->legacy && has_room_to_leave(pops)) {
        pops->is_leaving = true;
        pops->left_at = pops->store->log.written;
        pops->marks_to_leave = revive_marks_at_end(pops->store);
        for (const struct cursor *each = pops->cursors.hiding; each; each = each->next_hiding)
            if (!each->is_ordered && !each->is_reset)
                revive_add_checkpoints(&pops->outbox, pops->store->settings, each);
    }
}

static bool save_floors(const struct pops *pops, struct error *err)
{
    AUTO_BUFFER struct buffer floors = {0};
    pop_floors_begin(&floors, pops->left_at);
    for (const struct cursor *each = pops->cursors.hiding; each; each = each->next_hiding)
        pop_floors_add(&floors,
                       (struct group_offset){each->place.topic, each->place.group,
                                             each->place.queue_id, (int64_t)cursor_floor(each)});
    return pop_floors_save(pops->store->state_folder, buffer_slice(&floors), err);
}

/* RocketMQ's offset is past all that it has popped, unless that was in order. */
static bool hand_back(void *self, struct error *err)
{
    struct pops *pops = self;
    if (!pops->is_leaving || !pops->cursors.hiding)
        return pop_floors_save(pops->store->state_folder, SLICE(""), err);
    if (outbox_size(&pops->outbox) > 0)
        return error_set(err, ERROR_SYSTEM,
                         "the log took no more records, so RocketMQ would repeat some popped "
                         "messages of this store");
    if (!save_floors(pops, err))
        return false;
    revive_marks_commit(pops->store, &pops->marks_to_leave);
    for (const struct cursor *each = pops->cursors.hiding; each; each = each->next_hiding)
        if (!each->is_ordered)
            pops_commit(pops->store, each, each->next);
    return order_file_write(pops->store, &pops->cursors, err);
}

static bool wants(const struct record *record)
{
    return record_is_pop(record) || record_is_deletion(record) || revive_wants(record);
}

static enum ruling check(const void *self, uint64_t subject, const struct record *first)
{
    struct pops *pops = (struct pops *)self; /* Only for its scratch. */
    struct deletions *deletions = &pops->store->deletions;
    if (outbox_has_made(first))
        return outbox_allows(&pops->outbox, subject) ? RULING_STORE : RULING_SUPERSEDED;
    if (pops->legacy && pops_is_master(pops))
        return RULING_LATER;
    for (struct pop_events events = pop_events_of(first); pop_events_next(&events);) {
        const struct pop_event *event = &events.event;
        if (!claims_allow(&pops->cursors, pops->store, event) ||
            (event->kind == POP_CLAIM && deletions_may_cover(deletions, subject) &&
             deletions_cover_topic(deletions, event->topic, subject)))
            return RULING_SUPERSEDED;
    }
    return RULING_STORE;
}

static void end_legacy(struct pops *pops)
{
    set_legacy(pops, LEGACY_NONE);
    for (struct cursor *each = pops->cursors.by_key; each; each = each->hh.next)
        if (each->is_known)
            cursors_note_change(&pops->cursors, each);
}

static void drop_if_beyond_queue(struct pops *pops, struct reader_place place)
{
    struct cursor *cursor = cursors_find(&pops->cursors, place);
    if (!cursor || !is_beyond_queue(pops->store, place, cursor->next))
        return;
    cursors_remove(&pops->cursors, cursor);
    set_followed(pops, true, true); /* What it had hidden goes with it. */
}

/* A slave may have missed the legacy's end, before which no claim is stored. */
static void apply_events(struct pops *pops, const struct record *record)
{
    pops_follow_clock(pops);
    set_followed(pops, pops->has_followed || !pops_is_master(pops), pops->is_partial);
    for (struct pop_events events = pop_events_of(record); pop_events_next(&events);) {
        const struct pop_event *event = &events.event;
        if (pops->legacy && (event->kind == POP_INHERITED || event->kind == POP_CLAIM))
            end_legacy(pops);
        if (event->kind == POP_INHERITED)
            continue;
        claims_apply(&pops->cursors, event, record->stamp.store_time_ms);
        if (event->kind == POP_CLAIM && !pops_is_master(pops))
            drop_if_beyond_queue(pops, place_of_event(event));
        if (pops->watches)
            offers_note_event(pops->store, &pops->cursors, pops->watches, event,
                              record->stamp.store_time_ms);
    }
}

static void apply(void *self, const struct record *record)
{
    struct pops *pops = self;
    struct cursors *cursors = &pops->cursors;
    if (outbox_has_made(record))
        outbox_note_applied(&pops->outbox, record);
    if (record_is_pop(record)) {
        apply_events(pops, record);
    } else if (record_is_deletion(record)) {
        for (struct name_link *link; (link = name_index_first(&cursors->by_topic, record->body));)
            cursors_remove(cursors, CONTAINER_OF(link, struct cursor, of_topic));
    } else if (!outbox_has_made(record) && pops->legacy != LEGACY_OF_DEATH &&
               !(pops->watches && pops_is_master(pops))) {
        /* The master is RocketMQ, and the cursors are behind it from here on. */
        while (cursors->by_key)
            cursors_remove(cursors, cursors->by_key);
        set_legacy(pops, LEGACY_OF_DEATH);
    }
}

static int64_t due(void *self, int64_t now_ms)
{
    return outbox_list(&((struct pops *)self)->outbox) ? now_ms : NEVER_DUE;
}

static bool build(void *self, struct round *round, struct error *err)
{
    (void)err;
    outbox_build(&((struct pops *)self)->outbox, round);
    return true;
}

static uint64_t capture(void *self, void *out)
{
    struct pops *pops = self;
    struct pops_view *view = out;
    pops_follow_clock(pops);
    for (struct cursor *each = pops->cursors.hiding, *next; each; each = next) {
        next = each->next_hiding;
        cursor_drop_expired(&pops->cursors, each, pops->store->log.min);
    }
    /* Until the legacy is whole, the offsets are needed to find it again. */
    for (const struct cursor *cursor; (cursor = cursors_report_next(&pops->cursors));)
        if (pops_is_master(pops) && !pops->legacy)
            pops_commit(pops->store, cursor, cursor_floor(cursor));

    int64_t wall_ms = clock_wall_ms();
    const struct cursor *oldest = NULL;
    *view = (struct pops_view){.has_legacy = pops->legacy};
    for (const struct cursor *each = pops->cursors.hiding; each; each = each->next_hiding) {
        if (each->latest_deadline_ms + HOLD_BEYOND_MS < wall_ms)
            continue;
        view->held_until_ms = MAX(view->held_until_ms, each->latest_deadline_ms + HOLD_BEYOND_MS);
        if (!oldest || each->hidden->log_offset < oldest->hidden->log_offset)
            oldest = each;
    }
    if (oldest) {
        view->oldest_log_offset = oldest->hidden->log_offset;
        memcpy(view->group, oldest->place.group.data, oldest->place.group.size);
    }
    return 1 + HASH_COUNT(pops->cursors.by_key) + pops->cursors.hidden_count;
}

/* From here on RocketMQ would go by the offsets alone, so those must be saved first. On a full disk
 * that waits, and RocketMQ would meanwhile repeat some messages. */
static bool export_files(void *self, const void *view, struct error *err)
{
    struct pops *pops = self;
    if (!pops->has_stale_files || ((const struct pops_view *)view)->has_legacy)
        return true;
    if (pops->moves_marks)
        revive_marks_commit(pops->store, &pops->marks);
    pops->has_stale_files = !offsets_save(&pops->store->offsets, err) ||
                            !order_file_remove(pops->store, err) ||
                            !pop_floors_save(pops->store->state_folder, SLICE(""), err);
    return !pops->has_stale_files || error_is_lack_of_room(err);
}

static bool find_holder(void *self, const void *in, uint64_t end, struct buffer *out,
                        struct error *err)
{
    (void)self;
    (void)err;
    const struct pops_view *view = in;
    if (view->held_until_ms > clock_wall_ms() && view->oldest_log_offset < end)
        buffer_printf(out, "a message that group %s has popped and not acknowledged",
                      ESCAPED(slice_of_text(view->group)));
    return true;
}

static void count(const void *self, struct state_counters *out)
{
    VECTOR_PUSH(&out->all,
                (struct state_counter){"poppedUnacknowledged", "gantry_popped_messages",
                                       "Messages that are popped and not acknowledged.", true,
                                       ((const struct pops *)self)->cursors.hidden_count});
}

const struct machine POPS = {
    .name = "pops",
    .version = 1,
    .size = sizeof(struct pops),
    .view_size = sizeof(struct pops_view),
    .open = open_pops,
    .load_row = load_row,
    .end_rows = end_rows,
    .import_files = import_files,
    .inherit = inherit,
    .begin = begin,
    .leave = leave,
    .works_while_leaving = true,
    .hand_back = hand_back,
    .close = close_pops,
    .wants = wants,
    .check = check,
    .apply = apply,
    .due = due,
    .capture = capture,
    .build = build,
    .export_files = export_files,
    .find_holder = find_holder,
    .count = count,
};
