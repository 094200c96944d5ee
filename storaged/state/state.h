/* state: the machines' tables, and their way to the disk. It knows none of the machines.
 *
 * A checkpoint captures first and saves later, so the append loop only ever swaps a buffer:
 *
 *   capture   takes each table's changes and view, and with them a log offset that they are as of.
 *   settle    once the log is durable there, shows those views to retention.
 *   save      appends the changes to the journals. After a failure they are kept for the next.
 *
 * Threads: each call says. */
#pragma once

#include "common/thread/mailbox.h"
#include "common/thread/wakeup.h"
#include "storaged/state/delivery_counts.h"
#include "storaged/state/machine.h"

struct table {
    const struct machine *machine;
    void *self;

    /* The append loop's. */
    struct rows changes;
    uint64_t applied_until; /* Records before this are not applied again. */
    uint64_t applied_count;
    int64_t due_ms; /* When to ask `due`. */

    /* The checkpointer's. */
    struct rows captured;
    uint64_t row_count;
    void *captured_view;
    struct rows_file file;

    void *settled_view; /* Under the view mutex. */
};

struct state {
    struct store *store;
    struct table tables[MACHINE_COUNT];
    struct delivery_counts deliveries; /* A master's own: none that are replayed or copied. */

    uint64_t changed_until;  /* The append loop's: the tables are as of any offset from here on. */
    atomic_bool has_changed; /* Since the last capture. */
    uint64_t captured_until; /* The checkpointer's: `changed_until` at the last capture. */

    atomic_bool is_leaving; /* See state_leave. */
    atomic_bool has_left;   /* The scheduler's: the log has all that the machines had to leave. */

    pthread_mutex_t view_mutex;
    bool has_settled;

    pthread_mutex_t call_mutex; /* The append loop never takes it. */
    struct mailbox *loop;       /* NULL while there is none. */
    struct wakeup answered;
};

/* `machines` has one for each id. */
void state_init(struct state *state, struct store *store, const struct machine *const *machines);
void state_close(struct state *state);

/* The append loop's, or start-up's. */

bool state_wants(const struct state *state, const struct record *record);
enum ruling state_check(const struct state *state, struct append_condition condition,
                        const struct record *first);
/* For each record that is added to the log, in order and with its stamp. */
void state_apply(struct state *state, const struct record *record);

/* As state_call. */
void state_give(struct state *state, enum machine_id id, void (*call)(void *self, void *argument),
                void *argument);
/* Asks a table's `due`, and keeps the answer. */
int64_t state_ask_due(struct state *state, struct table *table, int64_t now_ms);

/* For whoever starts and stops the append loop: its mailbox before it starts, and NULL after. */
void state_set_loop(struct state *state, struct mailbox *loop);

/* The checkpointer's. */

/* Returns the offset that the capture is as of: the durable one, or a later one that must become
 * durable first. */
uint64_t state_capture(struct state *state);
void state_settle(struct state *state);
/* Also exports, and lists the journals in the store's resume point. */
MUST_USE bool state_save(struct state *state, uint64_t offset, struct error *err);

/* After the last save of a clean stop. A failure is logged. */
void state_hand_back(struct state *state);

/* For any thread but the append loop. */

/* Runs `call` on the append loop with the machine's `self`, and waits for that. It must be brief.
 */
void state_call(struct state *state, enum machine_id id, void (*call)(void *self, void *argument),
                void *argument);
/* Copies the machine's view as of the durable log. False until there is one. */
MUST_USE bool state_view(struct state *state, enum machine_id id, void *out);
/* At a clean stop, once brokerd appends no more: has the machines write their last records. It
 * gives up if the log takes nothing. The store must be opened again before another brokerd is
 * served. */
void state_leave(struct state *state);
/* Retention wants the log before that offset. */
void state_make_way(struct state *state, uint64_t log_offset);
/* Appends what still needs the log before `end`, which is before the resume point, if anything
 * does. After ERROR_DAMAGED, wake the queue rebuilder. */
MUST_USE bool state_find_holder(struct state *state, uint64_t end, struct buffer *out,
                                struct error *err);
void state_count(const struct state *state, struct state_counters *out);

#define STATE_EACH(table, state)                                                                   \
    for (__auto_type table = &(state)->tables[0]; table < (state)->tables + MACHINE_COUNT; table++)
