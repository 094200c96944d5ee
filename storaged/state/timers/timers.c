#include "storaged/state/timers/timers.h"

#include "common/clock/clock.h"
#include "common/log/log.h"
#include "storaged/read/lookup.h"
#include "storaged/state/timers/firings.h"
#include "storaged/state/timers/timer_files.h"
#include "storaged/store/disk/store_file.h"

enum {
    LOOK_INTERVAL_MS = 200, /* While a timer waits: the clock may be set. */
    WRITE_WAIT_MS = 2,
    SPILL_COUNT = 65536,
    LISTED_MIN = 256,
};

/* Tickets are told from the times that recalls bring by this bit. */
#define FIRST_TICKET (UINT64_C(1) << 63)
#define TICKET_JUMP  (UINT64_C(1) << 24) /* Far more than a round has. */

struct timers_view {
    struct marks marks;
    int64_t earliest_ms;
    uint64_t queue_end;
    uint64_t low_water;
    struct runs runs[ENTRY_KIND_COUNT];
    uint64_t least_open_id; /* Runs from here on may be being written, or be begun after this. */
};

struct timers {
    struct store *store;
    struct timer_table table;
    uint64_t ticket;
    uint64_t wanted_until; /* By retention. */
    bool is_leaving;

    /* In this order, so that what a build keeps writing shares no cache line with the above. */
    struct firing_note notes[FIRINGS_PER_ROUND];
    struct bookmarks bookmarks;
    struct firings firings;
    size_t listed_max; /* Of those in memory. */
    bool has_listed;
    uint64_t spills_listed;
    int64_t first_in_runs_ms; /* No timer is due earlier that was in a run at that listing. */

    int64_t ended_until; /* Retention's: a place in the timers' queue. */

    /* The checkpointer's. */
    struct timers_view exported;
    bool has_exact_files;
};

/* So that what a crash has left behind is removed like any old run. */
static bool number_after_files(struct pile_site *site, struct error *err)
{
    AUTO_NAMES struct names names = {0};
    if (!folder_list(site->folder, &names, err))
        return false;
    VECTOR_EACH(name, &names.all) {
        uint64_t id = 0;
        if (numbered_name_parse(*name, &id))
            site->next_run_id = MAX(site->next_run_id, id + 1);
    }
    return true;
}

static bool open_timers(void *self, struct store *store, struct rows *changes, struct error *err)
{
    struct timers *timers = self;
    timers->store = store;
    timers->ticket = FIRST_TICKET;
    timers->listed_max = LISTED_MIN;
    /* In proportion to the log's files, so that a small store goes the same ways as a large one. */
    timer_table_open(&timers->table, store->own_folder, changes,
                     MIN(store->log.file_size / KIB, (uint64_t)SPILL_COUNT));
    return number_after_files(&timers->table.site, err);
}

static void load_row(void *self, struct slice key, struct slice value)
{
    timer_table_load_row(&((struct timers *)self)->table, key, value);
}

static bool end_rows(void *self)
{
    return timer_table_end_rows(&((struct timers *)self)->table);
}

static bool import_files(void *self, uint64_t *from, struct error *err)
{
    struct timers *timers = self;
    return timer_files_import(timers->store, &timers->table, from, err);
}

static bool begin(void *self, bool was_at_rest)
{
    (void)was_at_rest;
    struct timers *timers = self;
    timers->table.delivered = 0;
    timers->has_exact_files = timer_files_are_exact(timers->store);
    return timers->has_exact_files;
}

static void leave(void *self)
{
    ((struct timers *)self)->is_leaving = true;
}

static bool hand_back(void *self, struct error *err)
{
    struct timers *timers = self;
    return timer_files_write_exact(timers->store, &timers->table, err);
}

static void close_timers(void *self)
{
    struct timers *timers = self;
    timer_table_close(&timers->table);
    walk_free(&timers->firings.timers);
    walk_free(&timers->firings.tombstones);
}

static enum ruling check(const void *self, uint64_t subject, const struct record *first)
{
    (void)first;
    const struct timers *timers = self;
    bool holds =
        subject & FIRST_TICKET ? subject == timers->ticket : clock_wall_ms() < (int64_t)subject;
    return holds ? RULING_STORE : RULING_SUPERSEDED;
}

static void apply(void *self, const struct record *record)
{
    struct timers *timers = self;
    struct timer_table *table = &timers->table;
    struct timer timer;
    bool is_known = store_role(timers->store).kind == ROLE_MASTER &&
                    firings_find_delivered(&timers->firings, timers->ticket, record, &timer);
    int64_t effect_ms = timer_table_apply(table, record, is_known ? &timer : NULL);
    pile_relieve(&table->timers, table->log_end);
    pile_relieve(&table->tombstones, table->log_end);
    if (timers->is_leaving && (record->prepared_offset & SOURCE_POPS) &&
        timer_parse(record->properties, &timer))
        VECTOR_PUSH(&table->for_rocketmq.all,
                    (struct entry){timer.due_ms, record->stamp.commitlog_offset, record->size});
    if (record->prepared_offset & SOURCE_TIMER)
        timers->ticket++;
    else if (effect_ms <= timers->firings.now_ms || record_is_deletion(record))
        timers->ticket += TICKET_JUMP;
}

static void take_findings(struct timers *timers)
{
    struct firings *firings = &timers->firings;
    if (!timers->has_listed)
        return;
    timers->has_listed = false;
    timers->first_in_runs_ms = firings->first_due_ms;
    if (firings->has_rolled_all && firings->roll_until == timers->wanted_until)
        timers->wanted_until = 0;
    /* While those in runs go first, listing more would be in vain. */
    timers->listed_max =
        MIN(LISTED_MIN + 2 * firings->timers.memory_position, (size_t)FIRINGS_PER_ROUND);
    walk_free(&firings->timers);
    walk_free(&firings->tombstones);
}

static void list(struct timers *timers, int64_t wall_ms)
{
    struct firings *firings = &timers->firings;
    struct entries *heap = &timers->table.timers.heap;
    *firings =
        (struct firings){.ticket = timers->ticket,
                         .notes = timers->notes,
                         .now_ms = wall_ms,
                         .timers = pile_walk(&timers->table.timers),
                         .tombstones = pile_walk(&timers->table.tombstones),
                         .roll_until = timers->wanted_until,
                         .roll_from = MAX(firings->roll_from, (int64_t)timers->table.low_water)};
    firings->timers.bookmarks = &timers->bookmarks;
    struct entries *listed = &firings->timers.memory;
    while (heap->all.count > 0 && heap->all.items[0].at_ms <= wall_ms &&
           !(firings->has_more = listed->all.count == timers->listed_max)) {
        struct entry entry = heap_pop(heap);
        if (!marks_cover(&firings->timers.marks, ENTRY_TIMER, entry))
            VECTOR_PUSH(&listed->all, entry);
    }
    VECTOR_EACH(entry, &listed->all)
        heap_push(heap, *entry);
    VECTOR_EACH(tombstone, &timers->table.tombstones.heap.all)
        if (tombstone->at_ms <= wall_ms || firings->roll_until > 0)
            VECTOR_PUSH(&firings->tombstones.memory.all, *tombstone);
    timers->has_listed = true;
    timers->spills_listed = timers->table.timers.spills;
}

static int64_t first_due_ms(const struct timers *timers)
{
    const struct pile *pile = &timers->table.timers;
    int64_t in_memory_ms = pile->heap.all.count > 0 ? pile->heap.all.items[0].at_ms : INT64_MAX;
    bool knows_runs = pile->spills == timers->spills_listed;
    return MAX(pile_earliest_ms(pile),
               knows_runs ? MIN(in_memory_ms, timers->first_in_runs_ms) : 0);
}

static int64_t due(void *self, int64_t now_ms)
{
    struct timers *timers = self;
    bool awaits_write = timers->has_listed && timers->firings.awaits_write;
    take_findings(timers);
    if (pile_is_empty(&timers->table.timers))
        return NEVER_DUE;
    if (awaits_write)
        return now_ms + WRITE_WAIT_MS;
    int64_t wall_ms = clock_wall_ms();
    int64_t wait_ms = first_due_ms(timers) - wall_ms;
    if (wait_ms > 0 && timers->wanted_until == 0)
        return now_ms + MIN(wait_ms, LOOK_INTERVAL_MS);
    list(timers, wall_ms);
    return now_ms;
}

static void make_way(void *self, uint64_t log_offset)
{
    struct timers *timers = self;
    timers->wanted_until = pile_is_empty(&timers->table.timers) ? 0 : log_offset;
}

static uint64_t capture(void *self, void *out)
{
    struct timer_table *table = &((struct timers *)self)->table;
    uint64_t row_count = timer_table_capture(table);
    uint64_t least_open_id =
        MIN(pile_least_open_id(&table->timers), pile_least_open_id(&table->tombstones));
    *(struct timers_view *)out =
        (struct timers_view){.marks = table->site.marks,
                             .earliest_ms = pile_earliest_ms(&table->timers),
                             .queue_end = table->queue_end,
                             .low_water = table->low_water,
                             .runs = {table->timers.runs, table->tombstones.runs},
                             .least_open_id = MIN(least_open_id, table->site.next_run_id)};
    return row_count;
}

static bool is_unsettled(const void *self)
{
    const struct timer_table *table = &((const struct timers *)self)->table;
    return pile_is_unsettled(&table->timers) || pile_is_unsettled(&table->tombstones);
}

static bool build(void *self, struct round *round, struct error *err)
{
    return firings_build(&((struct timers *)self)->firings, round, err);
}

static bool names_run(const struct timers_view *view, uint64_t id)
{
    for (size_t kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        for (size_t i = 0; i < view->runs[kind].count; i++)
            if (view->runs[kind].all[i].id == id)
                return true;
    return false;
}

/* A run outlives its row by one export, as a build may still be reading it. */
static bool remove_old_runs(struct timers *timers, const struct timers_view *view,
                            struct error *err)
{
    const char *folder = timers->table.site.folder;
    AUTO_NAMES struct names names = {0};
    if (!folder_list(folder, &names, err))
        return false;
    VECTOR_EACH(name, &names.all) {
        AUTO_FREE char *path = text_format("%s/%s", folder, *name);
        uint64_t id = 0;
        if (numbered_name_parse(*name, &id) && !names_run(view, id) &&
            !names_run(&timers->exported, id) && id < view->least_open_id &&
            !path_remove(path, err))
            return false;
    }
    return true;
}

static bool export_files(void *self, const void *in, struct error *err)
{
    struct timers *timers = self;
    const struct timers_view *view = in;
    if (((timers->has_exact_files || view->low_water != timers->exported.low_water) &&
         !timer_files_set_low_water(timers->store, view->low_water, err)) ||
        !remove_old_runs(timers, view, err))
        return false;
    timers->has_exact_files = false;
    timers->exported = *view;
    return true;
}

static bool find_holder(void *self, const void *in, uint64_t end, struct buffer *out,
                        struct error *err)
{
    struct timers *timers = self;
    const struct timers_view *view = in;
    AUTO_PARKED struct parked parked = PARKED_NONE;
    bool is_found = false;
    timers->ended_until = MAX(timers->ended_until, (int64_t)view->low_water);
    if (!timer_find_waiting(timers->store, &view->marks, end, &timers->ended_until, &parked,
                            &is_found, err))
        return false;
    if (is_found)
        buffer_printf(out, "a timer message for topic %s", ESCAPED(parked.timer.topic));
    return true;
}

static void count(const void *self, struct state_counters *out)
{
    const struct timer_table *table = &((const struct timers *)self)->table;
    const struct state_counter counters[] = {
        {"timersWaiting", "gantry_timer_messages", "Timer messages that wait.", true,
         table->counts.total},
        {"timersDelivered", "gantry_timer_delivered_messages_total",
         "Timer messages that have come due.", false, table->delivered},
        {"timersDeliveredInTenSeconds", .metric = "", .help = "",
         .value = timer_table_delivered_lately(table, clock_wall_ms())},
    };
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        VECTOR_PUSH(&out->all, counters[i]);
}

const struct machine TIMERS = {
    .name = "timers",
    .version = 2,
    .size = sizeof(struct timers),
    .view_size = sizeof(struct timers_view),
    .open = open_timers,
    .load_row = load_row,
    .end_rows = end_rows,
    .import_files = import_files,
    .begin = begin,
    .leave = leave,
    .hand_back = hand_back,
    .close = close_timers,
    .wants = timer_table_wants,
    .check = check,
    .apply = apply,
    .due = due,
    .make_way = make_way,
    .capture = capture,
    .is_unsettled = is_unsettled,
    .build = build,
    .export_files = export_files,
    .find_holder = find_holder,
    .count = count,
};

bool timers_durable_progress(struct state *state, struct timers_progress *out)
{
    struct timers_view view;
    if (!state_view(state, MACHINE_TIMERS, &view))
        return false;
    *out = (struct timers_progress){timer_slot_of(MIN(view.earliest_ms, clock_wall_ms()),
                                                  state->store->settings->timer_precision_ms),
                                    view.queue_end};
    return true;
}

static void take_progress(void *self, void *argument)
{
    const struct entry *mark = argument;
    struct timer_table *table = &((struct timers *)self)->table;
    if (pile_earliest_ms(&table->timers) <= mark->at_ms)
        timer_table_pass(table, MIN(mark->extra, table->log_end), mark->at_ms);
}

void timers_follow_master(struct state *state, struct timers_progress progress)
{
    struct queue_cursor cursor = {state->store, SLICE(TIMER_TOPIC), 0, UINT64_MAX,
                                  (int64_t)progress.queue_offset - 1};
    struct queue_entry last;
    /* A slave that lacks that record may lack the copies too. */
    if (progress.queue_offset > 0 && queue_cursor_next(&cursor, &last, &(struct error){0}) &&
        last.size > 0 && cursor.next == (int64_t)progress.queue_offset)
        state_call(state, MACHINE_TIMERS, take_progress,
                   &(struct entry){.at_ms = progress.read_ms, .extra = last.log_offset + 1});
}

struct visit {
    struct slice topic;
    void (*visit)(void *context, const char *topic, uint64_t count);
    void *context;
};

static void visit_counts(void *self, void *argument)
{
    const struct topic_counts *counts = &((struct timers *)self)->table.counts;
    const struct visit *visit = argument;
    const struct topic_count *each = counts->by_topic;
    if (visit->topic.size > 0)
        HASH_FIND(hh, counts->by_topic, visit->topic.data, (unsigned)visit->topic.size, each);
    for (; each; each = visit->topic.size > 0 ? NULL : each->hh.next)
        if (each->count > 0)
            visit->visit(visit->context, each->topic, each->count);
}

void timers_visit_counts(struct state *state, struct slice topic,
                         void (*visit)(void *context, const char *topic, uint64_t count),
                         void *context)
{
    state_call(state, MACHINE_TIMERS, visit_counts, &(struct visit){topic, visit, context});
}
