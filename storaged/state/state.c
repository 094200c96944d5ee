#include "storaged/state/state.h"

#include "common/log/log.h"
#include "common/service/crash_point.h"

enum {
    LEAVE_PATIENCE_MS = 1000
};

void state_init(struct state *state, struct store *store, const struct machine *const *machines)
{
    *state = (struct state){.store = store, .has_changed = true};
    STATE_EACH(table, state) {
        const struct machine *machine = table->machine = *machines++;
        table->self = memory_zeroed(1, machine->size);
        table->captured_view = memory_zeroed(1, MAX(machine->view_size, 1));
        table->settled_view = memory_zeroed(1, MAX(machine->view_size, 1));
        rows_file_init(&table->file, store->state_folder, machine->name, machine->version);
    }
}

void state_close(struct state *state)
{
    STATE_EACH(table, state) {
        if (table->machine->close)
            table->machine->close(table->self);
        rows_free(&table->changes);
        rows_free(&table->captured);
        rows_file_close(&table->file);
        free(table->self);
        free(table->captured_view);
        free(table->settled_view);
    }
    delivery_counts_free(&state->deliveries);
}

bool state_wants(const struct state *state, const struct record *record)
{
    STATE_EACH(table, state)
        if (table->machine->wants(record))
            return true;
    return false;
}

enum ruling state_check(const struct state *state, struct append_condition condition,
                        const struct record *first)
{
    const struct table *table = &state->tables[condition.machine];
    return table->machine->check ? table->machine->check(table->self, condition.subject, first)
                                 : RULING_STORE;
}

/* One table's change may give another work, as a deletion does. */
static void note_change(struct state *state, uint64_t log_offset)
{
    state->changed_until = MAX(state->changed_until, log_offset);
    /* A capture that finds this false has read the durable offset before, and the log under this
     * change becomes durable only afterwards, by a store that releases this one. */
    atomic_store_explicit(&state->has_changed, true, memory_order_relaxed);
    STATE_EACH(table, state)
        table->due_ms = 0;
}

void state_apply(struct state *state, const struct record *record)
{
    STATE_EACH(table, state) {
        if (record->stamp.commitlog_offset < table->applied_until || !table->machine->wants(record))
            continue;
        table->machine->apply(table->self, record);
        table->applied_count++;
        note_change(state, record->stamp.commitlog_offset + record->size);
    }
}

/* A change that no record makes may rest on anything that is in the log by now, so it is not saved
 * before that is durable. */
static void note_hints(struct state *state, const struct table *table, uint64_t rows_before)
{
    if (table->changes.count != rows_before)
        note_change(state, state->store->log.written);
}

int64_t state_ask_due(struct state *state, struct table *table, int64_t now_ms)
{
    uint64_t rows_before = table->changes.count;
    int64_t due_ms = table->machine->due ? table->machine->due(table->self, now_ms) : NEVER_DUE;
    note_hints(state, table, rows_before);
    return table->due_ms = due_ms;
}

struct call {
    struct task task;
    struct state *state;
    void (*run)(struct call *call);
    atomic_bool is_done;
};

static void finish_call(struct task *task)
{
    struct call *call = (struct call *)task;
    struct state *state = call->state;
    call->run(call);
    call->is_done = true;
    wakeup_all(&state->answered);
}

static void run_on_loop(struct call *call)
{
    struct state *state = call->state;
    call->task.finish = finish_call;
    pthread_mutex_lock(&state->call_mutex);
    if (state->loop)
        mailbox_post(state->loop, &call->task);
    else
        finish_call(&call->task);
    pthread_mutex_unlock(&state->call_mutex);
    WAIT_UNTIL(&state->answered, -1, call->is_done);
}

void state_set_loop(struct state *state, struct mailbox *loop)
{
    WITH_LOCK(&state->call_mutex);
    if (state->loop)
        mailbox_deliver(state->loop);
    state->loop = loop;
}

struct hint {
    struct call call;
    enum machine_id id;
    void (*give)(void *self, void *argument);
    void *argument;
};

void state_give(struct state *state, enum machine_id id, void (*call)(void *self, void *argument),
                void *argument)
{
    struct table *table = &state->tables[id];
    uint64_t rows_before = table->changes.count;
    call(table->self, argument);
    table->due_ms = 0;
    note_hints(state, table, rows_before);
}

static void give_hint(struct call *call)
{
    const struct hint *hint = (struct hint *)call;
    state_give(call->state, hint->id, hint->give, hint->argument);
}

void state_call(struct state *state, enum machine_id id, void (*call)(void *self, void *argument),
                void *argument)
{
    struct hint hint = {{.state = state, .run = give_hint}, id, call, argument};
    run_on_loop(&hint.call);
}

struct way {
    struct call call;
    uint64_t log_offset;
};

static void make_way(struct call *call)
{
    STATE_EACH(table, call->state) {
        if (table->machine->make_way) {
            table->machine->make_way(table->self, ((struct way *)call)->log_offset);
            table->due_ms = 0;
        }
    }
}

void state_make_way(struct state *state, uint64_t log_offset)
{
    struct way way = {{.state = state, .run = make_way}, log_offset};
    run_on_loop(&way.call);
}

static void leave(struct call *call)
{
    call->state->is_leaving = true;
    STATE_EACH(table, call->state) {
        if (table->machine->leave) {
            table->machine->leave(table->self);
            table->due_ms = 0;
        }
    }
}

void state_leave(struct state *state)
{
    struct commit_log *log = &state->store->log;
    /* Under a controller these records would be cut, and the offsets left past hidden messages. */
    if (state->store->is_slave || state->store->settings->enable_controller_mode)
        return;
    run_on_loop(&(struct call){.state = state, .run = leave});
    for (bool goes_on = true; goes_on && !state->has_left;) {
        uint64_t written = log->written;
        goes_on = WAIT_UNTIL(&log->progress, LEAVE_PATIENCE_MS,
                             state->has_left || log->written > written);
    }
}

struct capture {
    struct call call;
    struct rows changes[MACHINE_COUNT];
    uint64_t durable;
};

static void capture_tables(struct call *call)
{
    struct capture *capture = (struct capture *)call;
    struct state *state = call->state;
    bool is_unsettled = false;
    STATE_EACH(table, state) {
        if (table->machine->capture)
            table->row_count = table->machine->capture(table->self, table->captured_view);
        rows_take(&capture->changes[table - state->tables], &table->changes);
        is_unsettled |= table->machine->is_unsettled && table->machine->is_unsettled(table->self);
    }
    state->has_changed = is_unsettled;
    state->captured_until = state->changed_until;
    capture->durable = state->store->log.durable;
}

uint64_t state_capture(struct state *state)
{
    struct capture capture = {{.state = state, .run = capture_tables},
                              .durable = state->store->log.durable};
    if (state->has_changed)
        run_on_loop(&capture.call);
    STATE_EACH(table, state)
        rows_take(&table->captured, &capture.changes[table - state->tables]);
    return MAX(capture.durable, state->captured_until);
}

void state_settle(struct state *state)
{
    WITH_LOCK(&state->view_mutex);
    STATE_EACH(table, state)
        memcpy(table->settled_view, table->captured_view, table->machine->view_size);
    state->has_settled = true;
}

/* A start without a resume point reads the log from a journal's last batch on. So one that has had
 * no changes for a log file's length gets an empty batch. */
static bool needs_batch(const struct table *table, const struct commit_log *log, uint64_t offset)
{
    return table->captured.count > 0 ||
           (!rows_file_is_empty(&table->file) && offset - table->file.last.offset > log->file_size);
}

static bool save_rows(struct table *table, struct commit_log *log, uint64_t offset,
                      struct error *err)
{
    struct rows_mark mark = {.offset = offset};
    if (!needs_batch(table, log, offset))
        return true;
    if (!resume_point_fingerprint(log, offset, &mark.fingerprint, err) ||
        !rows_file_append(&table->file, &table->captured, mark, err))
        return false;
    rows_free(&table->captured);
    CRASH_POINT("storaged.journaled");
    /* It can wait, and a resume point cannot. */
    static struct log_limit limit;
    if (!rows_file_compact(&table->file, table->row_count, err) && log_limit_allows(&limit))
        log_failure(LOG_LEVEL_WARN, err);
    return true;
}

bool state_save(struct state *state, uint64_t offset, struct error *err)
{
    struct store *store = state->store;
    STATE_EACH(table, state)
        if (!save_rows(table, &store->log, offset, err) ||
            (table->machine->export_files &&
             !table->machine->export_files(table->self, table->captured_view, err)))
            return false;
    store->resume.tables.size = 0;
    STATE_EACH(table, state)
        resume_point_add_table(&store->resume, table->machine->name, table->file.last.offset);
    return true;
}

void state_hand_back(struct state *state)
{
    struct error err;
    STATE_EACH(table, state)
        if (table->machine->hand_back && !table->machine->hand_back(table->self, &err))
            log_failure(LOG_LEVEL_WARN, &err);
}

bool state_view(struct state *state, enum machine_id id, void *out)
{
    WITH_LOCK(&state->view_mutex);
    memcpy(out, state->tables[id].settled_view, state->tables[id].machine->view_size);
    return state->has_settled;
}

bool state_find_holder(struct state *state, uint64_t end, struct buffer *out, struct error *err)
{
    for (enum machine_id id = 0; id < MACHINE_COUNT && out->size == 0; id++) {
        const struct machine *machine = state->tables[id].machine;
        AUTO_FREE void *view = memory_zeroed(1, MAX(machine->view_size, 1));
        if (!state_view(state, id, view))
            buffer_add_text(out, "the end of the log, which is yet to be synced");
        else if (machine->find_holder &&
                 !machine->find_holder(state->tables[id].self, view, end, out, err))
            return false;
    }
    return true;
}

void state_count(const struct state *state, struct state_counters *out)
{
    STATE_EACH(table, state)
        if (table->machine->count)
            table->machine->count(table->self, out);
}
