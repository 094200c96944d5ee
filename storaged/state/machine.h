/* machine: one kind of state that is a function of the log, such as the open transactions.
 *
 * Its table changes in `apply`, which is the same call live, on a slave and in replay. It reports
 * each change as a row, and is given its rows again at a start; state.h keeps those. What comes
 * from outside the log is a hint (state_call), which may only move a table forward, and may be
 * lost.
 *
 * The table belongs to the append loop, so it has no lock. Other threads see it in two ways:
 * through the work that `due` lists for the scheduler, and through a small view of how it stood at
 * a durable offset. Every function but `open`, `wants` and `apply` may be NULL. */
#pragma once

#include "storaged/state/round.h"
#include "storaged/store/meta/rows.h"

#define NEVER_DUE INT64_MAX

/* A copy names its source in its prepared offset, which no client can set: as a log offset, if it
 * decides a transaction, or else under one of these bits, which no log offset has. */
#define SOURCE_DELAYED (UINT64_C(1) << 62)
#define SOURCE_RENEWED (UINT64_C(1) << 61)
#define SOURCE_TIMER   (UINT64_C(1) << 60)
#define SOURCE_POPS    (UINT64_C(1) << 59) /* With no offset. The next bit is DEDUP_MARK. */

enum ruling {
    RULING_STORE,
    RULING_SUPERSEDED,
    RULING_DELETED, /* It would bring back a message of a deleted topic. */
    RULING_REPEAT,  /* Of what is stored, and shown, already. It is answered as a success. */
    RULING_LATER,   /* After the machine's own appends. It holds up its ring until then. */
};

struct state_counter {
    const char *field; /* In the status's JSON. */
    const char *metric;
    const char *help;
    bool is_gauge;
    uint64_t value;
};

struct state_counters {
    VECTOR(struct state_counter) all;
};

struct machine {
    const char *name; /* Of its journal. */
    uint32_t version; /* Of its rows. */
    size_t size;      /* Of `self`, which begins zeroed. */
    size_t view_size;
    /* Its rows hold even where a repair has given up their records, so its journal is spared. The
     * whole log is then applied to them once more. */
    bool outlives_repair;

    /* At a start, in this order. */
    /* Changes no file. `changes` is where its rows are to go. */
    bool (*open)(void *self, struct store *store, struct rows *changes, struct error *err);
    /* For each saved change, oldest first. An empty value deletes. */
    row_fn *load_row;
    /* After the last. False if files of its own that the rows name are gone: it is then closed,
     * and opened again without rows. */
    bool (*end_rows)(void *self);
    /* Where there are no rows: makes the table from RocketMQ's files. The log is then applied from
     * `*from`, which it may move, though the files may have had some of that. */
    bool (*import_files)(void *self, uint64_t *from, struct error *err);
    /* The table has reached the log's end. Reads what else RocketMQ has left for it. */
    bool (*inherit)(void *self, struct error *err);
    /* Next. With `was_at_rest`, the table is as a clean stop saved and
     * exported it. True if it must be saved and exported before the log grows. */
    bool (*begin)(void *self, bool was_at_rest);
    /* At a master's clean stop, on the append loop: makes the records due that RocketMQ needs. It
     * may be called again. */
    void (*leave)(void *self);
    bool works_while_leaving; /* Otherwise what is due from then on waits for the next start. */
    /* At a clean stop, after the last export: writes what RocketMQ needs beyond that. */
    bool (*hand_back)(void *self, struct error *err);
    void (*close)(void *self);

    /* On the append loop. None may wait for anything. */
    /* Asked of every record, so it must be cheap. */
    bool (*wants)(const struct record *record);
    /* Whether a conditional append may be stored. Changes nothing. */
    enum ruling (*check)(const void *self, uint64_t subject, const struct record *first);
    /* The record has its stamp. */
    void (*apply)(void *self, const struct record *record);
    /* On a master, after any change and at the monotonic time that it last returned. If that time
     * is not after `now_ms`, it has listed work for `build`. All that was built before has been
     * applied or refused by then, and `build` does not run meanwhile. */
    int64_t (*due)(void *self, int64_t now_ms);
    /* Retention wants the log before that offset. Only a hint. */
    void (*make_way)(void *self, uint64_t log_offset);
    /* Fills the view, and returns how many rows the table has. */
    uint64_t (*capture)(void *self, void *view);
    /* After a capture: whether it needs another, even if no record comes. */
    bool (*is_unsettled)(const void *self);

    /* On the scheduler's thread: makes the appends for the work that `due` has listed. It uses that
     * list, and not the table. */
    bool (*build)(void *self, struct round *round, struct error *err);
    /* On the checkpointer's, once the rows are saved: brings RocketMQ's files up to the view. */
    bool (*export_files)(void *self, const void *view, struct error *err);
    /* On retention's: if something that waits lies before `end`, appends what, to complete "held
     * by". It does not use the table. */
    bool (*find_holder)(void *self, const void *view, uint64_t end, struct buffer *out,
                        struct error *err);
    /* On any. It reads only atomics of the table. */
    void (*count)(const void *self, struct state_counters *out);
};
