#include "storaged/state/restore.h"

#include <inttypes.h>

#include "common/log/log.h"
#include "storaged/store/disk/progress.h"
#include "storaged/store/log/log_tail.h"
#include "storaged/store/log/scanner.h"

#define NOT_FOLLOWING UINT64_MAX

static bool fits_log(const struct rows_file *file, struct commit_log *log, uint64_t log_end,
                     bool *out, struct error *err)
{
    uint32_t fingerprint = 0;
    *out =
        !rows_file_is_empty(file) && file->last.offset >= log->min && file->last.offset <= log_end;
    if (*out && !resume_point_fingerprint(log, file->last.offset, &fingerprint, err))
        return false;
    *out &= fingerprint == file->last.fingerprint;
    return true;
}

static bool load_rows(struct table *table, struct store *store, const struct rows *rows,
                      bool *out_is_whole, struct error *err)
{
    const struct machine *machine = table->machine;
    if (machine->load_row)
        rows_each(rows, machine->load_row, table->self);
    *out_is_whole = !machine->end_rows || machine->end_rows(table->self);
    if (*out_is_whole)
        return true;
    machine->close(table->self);
    memset(table->self, 0, machine->size);
    return machine->open(table->self, store, &table->changes, err);
}

static bool load_table(struct restore *restore, enum machine_id id, const struct plan *plan,
                       struct error *err)
{
    struct store *store = restore->state->store;
    struct table *table = &restore->state->tables[id];
    AUTO_ROWS struct rows rows = {0};
    if (!table->machine->open(table->self, store, &table->changes, err) ||
        (store->lock.last_was_gantry && !rows_file_read(&table->file, &rows, err)))
        return false;

    uint64_t saved_at = table->file.last.offset;
    uint64_t vouched_at = 0;
    bool is_listed = resume_point_find_table(&store->resume, table->machine->name, &vouched_at);
    bool is_vouched = is_listed && saved_at >= vouched_at && saved_at <= plan->end;
    bool is_spared = store->resume.lacks_state && table->machine->outlives_repair;
    bool is_usable = is_vouched || is_spared;
    if (!is_usable && !fits_log(&table->file, &store->log, plan->end, &is_usable, err))
        return false;
    if (is_usable && !load_rows(table, store, &rows, &is_usable, err))
        return false;
    is_vouched &= is_usable;
    if (is_listed && !is_vouched)
        log_warn("%s is missing or damaged; making it again from the log",
                 table->file.journal.path);

    uint64_t from = is_usable ? saved_at : plan->replay_from;
    if (is_spared || (!is_usable && store->resume.lacks_state && table->machine->load_row &&
                      !table->machine->import_files))
        from = store->log.min;
    if (is_vouched)
        from = MAX(from, plan->replay_from);
    restore->tables[id].is_vouched = is_vouched;
    restore->tables[id].needs_import = !is_usable;
    restore->tables[id].from = from;
    table->applied_until = is_usable && from >= plan->replay_from ? from : NOT_FOLLOWING;
    restore->state->changed_until = MAX(restore->state->changed_until, from);
    return true;
}

static bool load(void *restore, const struct plan *plan, struct error *err)
{
    for (enum machine_id id = 0; id < MACHINE_COUNT; id++)
        if (!load_table(restore, id, plan, err))
            return false;
    return true;
}

static void follow(void *restore, const struct record *record)
{
    state_apply(((struct restore *)restore)->state, record);
}

static bool import_table(struct table *table, uint64_t *from, struct error *err)
{
    return rows_file_remove(&table->file, err) &&
           (!table->machine->import_files || table->machine->import_files(table->self, from, err));
}

static bool follow_from(struct state *state, uint64_t from, uint64_t end, struct error *err)
{
    AUTO_SCANNER struct scanner scanner = scanner_over(&state->store->log, from, end, SCAN_LENGTHS);
    struct progress progress = progress_begin("deriving state from the log", from, end);
    for (struct scan_item item; scanner_next_record(&scanner, &item, err);
         progress_reach(&progress, scanner.position)) {
        if (item.kind != SCAN_RECORD)
            return true;
        state_apply(state, &item.record);
    }
    return false;
}

/* For the tables that could not follow the replay. */
static bool catch_up(struct restore *restore, uint64_t end, struct error *err)
{
    struct state *state = restore->state;
    uint64_t from = end;
    for (enum machine_id id = 0; id < MACHINE_COUNT; id++) {
        struct table *table = &state->tables[id];
        if (restore->tables[id].needs_import) {
            if (!import_table(table, &restore->tables[id].from, err))
                return false;
            state->changed_until = MAX(state->changed_until, state->store->log.durable);
        }
        table->applied_until =
            table->applied_until == NOT_FOLLOWING ? restore->tables[id].from : end;
        from = MIN(from, table->applied_until);
    }
    return follow_from(state, from, end, err);
}

static bool begin(void *context, const struct plan *plan, struct error *err)
{
    struct restore *restore = context;
    struct state *state = restore->state;
    struct store *store = state->store;
    if (!catch_up(restore, plan->end, err))
        return false;
    bool must_save = plan->path != RECOVERY_RESUME;
    for (enum machine_id id = 0; id < MACHINE_COUNT; id++) {
        struct table *table = &state->tables[id];
        bool was_at_rest = restore->tables[id].is_vouched && !store->lock.last_was_unclean;
        if (table->machine->inherit && !table->machine->inherit(table->self, err))
            return false;
        must_save |= table->machine->begin && table->machine->begin(table->self, was_at_rest);
    }
    if (must_save && store->log.durable < store->log.written &&
        !log_tail_make_durable(&store->log, err))
        return false;
    uint64_t offset = state_capture(state);
    if (offset <= store->log.durable)
        state_settle(state);
    return !must_save || state_save(state, offset, err);
}

struct follower restore_follower(struct restore *restore)
{
    return (struct follower){restore, load, follow, begin};
}
