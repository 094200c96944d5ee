#include "storaged/state/commits/commits.h"

#include "common/clock/clock.h"

enum {
    RECORD_NOTES_SIZE = 2 * KIB /* With one more, they fit in the smallest log file. */
};

struct logged {
    uint64_t ticket;
    uint64_t log_end;
};

struct commits {
    struct store *store;
    struct buffer taken;
    size_t position;     /* In that: the notes before it are in the log, */
    uint64_t ticket;     /* up to this one. */
    size_t listed_size;  /* Of those that follow, and are on their way. */
    struct slice listed; /* The same, for `build`. */
    VECTOR(struct logged) unconfirmed;
    atomic_bool has_unsynced;
};

static bool open_commits(void *self, struct store *store, struct rows *changes, struct error *err)
{
    (void)changes;
    (void)err;
    ((struct commits *)self)->store = store;
    return true;
}

static void close_commits(void *self)
{
    struct commits *commits = self;
    buffer_free(&commits->taken);
    VECTOR_FREE(&commits->unconfirmed);
}

static void apply(void *self, const struct record *record)
{
    struct commits *commits = self;
    if (commits->store->is_slave) {
        store_take_offset_notes(commits->store, record);
        commits->has_unsynced = true;
    } else if (commits->listed_size > 0) {
        commits->position += commits->listed_size;
        commits->ticket += commits->listed_size;
        commits->listed_size = 0;
        VECTOR_PUSH(
            &commits->unconfirmed,
            (struct logged){commits->ticket, record->stamp.commitlog_offset + record->size});
    }
}

static int64_t due(void *self, int64_t now_ms)
{
    struct commits *commits = self;
    if (commits->position == commits->taken.size) {
        buffer_free(&commits->taken);
        commits->taken = offset_notes_take(&commits->store->offsets.notes);
        commits->position = 0;
    }
    struct slice rest = slice_from(buffer_slice(&commits->taken), commits->position);
    struct reader r = reader_over(rest);
    while (r.rest.size > 0 && rest.size - r.rest.size < RECORD_NOTES_SIZE)
        ASSERT(offset_note_read(&r, &(struct offset_note){0}));
    commits->listed_size = rest.size - r.rest.size;
    commits->listed = slice_part(rest, 0, commits->listed_size);
    return rest.size > 0 ? now_ms : NEVER_DUE;
}

static bool build(void *self, struct round *round, struct error *err)
{
    (void)err;
    round_add(round, 0, NULL,
              &(struct record){.sys_flag = SYS_FLAG_TRANSACTION_ROLLBACK,
                               .born_time_ms = clock_wall_ms(),
                               .topic = SLICE(COMMIT_TOPIC),
                               .body = ((struct commits *)self)->listed});
    return true;
}

/* No replay will bring these records again. */
static bool export_files(void *self, const void *view, struct error *err)
{
    (void)view;
    struct commits *commits = self;
    if (!atomic_exchange(&commits->has_unsynced, false) ||
        offsets_sync(&commits->store->offsets, err))
        return true;
    commits->has_unsynced = true;
    return false;
}

const struct machine COMMITS = {
    .name = "commits",
    .size = sizeof(struct commits),
    .open = open_commits,
    .close = close_commits,
    .wants = record_has_offset_notes,
    .apply = apply,
    .due = due,
    .build = build,
    .export_files = export_files,
};

void commits_tend(struct state *state)
{
    struct table *table = &state->tables[MACHINE_COMMITS];
    struct commits *commits = table->self;
    struct store *store = state->store;
    struct offset_notes *notes = &store->offsets.notes;
    if (notes->added > commits->ticket)
        table->due_ms = 0;
    size_t count = 0;
    while (count < commits->unconfirmed.count &&
           commits->unconfirmed.items[count].log_end <= store_promised_offset(store))
        notes->confirmed = commits->unconfirmed.items[count++].ticket;
    VECTOR_DROP_FRONT(&commits->unconfirmed, count);
    if (count > 0)
        wakeup_all(&store->log.progress);
}
