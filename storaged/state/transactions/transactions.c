#include "storaged/state/transactions/transactions.h"

#include "common/config/built_in_topics.h"
#include "common/log/log.h"
#include "common/record/properties.h"
#include "storaged/state/transactions/closings.h"
#include "storaged/state/transactions/transaction_files.h"

enum {
    /* The producer of a younger half may yet name it unasked. */
    RENEWAL_AGE_MIN_MS = 15 * 60 * 1000,
    HALVES_PER_CALL = 4096,
};

struct transactions {
    struct store *store;
    struct ledger ledger;
    struct closings closings;
    uint64_t expiring_until; /* The halves before this log offset are marked so. */
    uint64_t wanted_until;   /* By retention. */

    /* The checkpointer's. */
    struct queue_ends exported;
    bool has_removed_old_list;
};

struct transactions_view {
    struct queue_ends needed_from;
    uint64_t oldest_log_offset; /* UINT64_MAX if none is open. */
    uint32_t oldest_size;
};

static int64_t age_ms_of(const struct transactions *transactions, const struct half *half)
{
    return log_clock_age_ms(&transactions->store->clock, half->log_offset, half->stored_ms);
}

static void follow_master(void *self, void *unused)
{
    (void)unused;
    struct transactions *transactions = self;
    ledger_pass(&transactions->ledger, transaction_offsets_get(transactions->store).halves);
}

static bool open_transactions(void *self, struct store *store, struct rows *changes,
                              struct error *err)
{
    (void)err;
    struct transactions *transactions = self;
    transactions->store = store;
    transactions->ledger.halves.changes = changes;
    return true;
}

static void load_row(void *self, struct slice key, struct slice value)
{
    halves_load_row(&((struct transactions *)self)->ledger.halves, key, value);
}

static bool import_files(void *self, uint64_t *from, struct error *err)
{
    *from = MAX(*from, ((struct transactions *)self)->store->log.min);
    struct transactions *transactions = self;
    return transaction_files_import(transactions->store, &transactions->ledger, err);
}

static uint64_t length_of(struct store *store, struct slice topic)
{
    const struct queue *queue = queue_find(&store->queues, topic, 0);
    return queue ? queue_length(queue) : 0;
}

static bool begin(void *self, bool was_at_rest)
{
    (void)was_at_rest;
    struct transactions *transactions = self;
    struct store *store = transactions->store;
    struct ledger *ledger = &transactions->ledger;
    ledger->halves.ends =
        (struct queue_ends){length_of(store, SLICE(HALF_TOPIC)), length_of(store, SLICE(OP_TOPIC))};
    if (store->copied_until > 0)
        follow_master(self, NULL);
    ledger->committed = ledger->rolled_back = ledger->abandoned = 0;
    /* A power cut may have parted a commit from its op record. */
    if (ledger->halves.open_count > ledger->halves.undecided_count)
        closings_note(&transactions->closings, (struct span){0, store->log.written});
    return false;
}

static void close_transactions(void *self)
{
    struct transactions *transactions = self;
    VECTOR_FREE(&transactions->ledger.halves.all);
    VECTOR_FREE(&transactions->closings.listed);
}

static enum ruling check(const void *self, uint64_t subject, const struct record *first)
{
    const struct transactions *transactions = self;
    struct deletions *deletions = &transactions->store->deletions;
    uint64_t log_offset = subject & ~SUBJECT_DECIDED;
    if (deletions_may_cover(deletions, log_offset) &&
        deletions_cover_topic(deletions, record_destination(first), log_offset))
        return RULING_DELETED;
    const struct half *half = halves_at(&transactions->ledger.halves, log_offset);
    if (half && half->is_decided == (subject != log_offset))
        return RULING_STORE;
    const struct decision *same = ledger_find_repeated(&transactions->ledger, subject, first);
    if (!same)
        return RULING_SUPERSEDED;
    return same->until <= store_shown_offset(transactions->store) ? RULING_REPEAT : RULING_LATER;
}

static void apply(void *self, const struct record *record)
{
    ledger_apply(&((struct transactions *)self)->ledger, record);
}

/* True if there are more. */
static bool mark_expiring(struct transactions *transactions)
{
    size_t seen = 0;
    if (transactions->expiring_until >= transactions->wanted_until)
        return false;
    HALVES_EACH(half, &transactions->ledger.halves, transactions->expiring_until) {
        if (half->log_offset >= transactions->wanted_until ||
            age_ms_of(transactions, half) < RENEWAL_AGE_MIN_MS)
            break;
        if (seen++ == HALVES_PER_CALL)
            return true;
        half->is_expiring = true;
        transactions->expiring_until = half->log_offset + 1;
        closings_note(&transactions->closings,
                      (struct span){half->log_offset, half->log_offset + 1});
    }
    transactions->wanted_until = 0;
    return false;
}

static int64_t due(void *self, int64_t now_ms)
{
    struct transactions *transactions = self;
    bool marks_more = mark_expiring(transactions);
    bool has_listed = closings_list(&transactions->closings, &transactions->ledger.halves,
                                    &transactions->store->deletions);
    return has_listed || marks_more ? now_ms : NEVER_DUE;
}

static void make_way(void *self, uint64_t log_offset)
{
    ((struct transactions *)self)->wanted_until = log_offset;
}

static uint64_t capture(void *self, void *out)
{
    struct transactions *transactions = self;
    struct halves *halves = &transactions->ledger.halves;
    struct transactions_view *view = out;
    if (transactions->store->is_slave)
        follow_master(self, NULL);
    const struct half *oldest = halves_from(halves, 0);
    *view = oldest ? (struct transactions_view){{oldest->queue_offset, oldest->op_from},
                                                oldest->log_offset,
                                                oldest->size}
                   : (struct transactions_view){halves->ends, UINT64_MAX, 0};
    return halves_finish_rows(halves);
}

static bool build(void *self, struct round *round, struct error *err)
{
    return closings_build(&((struct transactions *)self)->closings, round, err);
}

/* A slave has its master's offsets. */
static bool export_files(void *self, const void *in, struct error *err)
{
    struct transactions *transactions = self;
    const struct transactions_view *view = in;
    if (!transactions->store->is_slave &&
        memcmp(&view->needed_from, &transactions->exported, sizeof view->needed_from) != 0)
        transaction_offsets_set(transactions->store, view->needed_from);
    transactions->exported = view->needed_from;
    if (!transactions->has_removed_old_list)
        transactions->has_removed_old_list =
            transaction_files_remove_old_list(transactions->store, err);
    return transactions->has_removed_old_list;
}

static bool find_holder(void *self, const void *in, uint64_t end, struct buffer *out,
                        struct error *err)
{
    struct store *store = ((struct transactions *)self)->store;
    const struct transactions_view *view = in;
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    AUTO_BUFFER struct buffer bytes = {0};
    struct record record;
    if (view->oldest_log_offset >= end)
        return true;
    bool is_read = commit_log_read_record(&store->log, &file, view->oldest_log_offset,
                                          view->oldest_size, &bytes, &record, err);
    buffer_printf(
        out, "an undecided transaction of producer group %s",
        ESCAPED(is_read ? properties_find(record.properties, SLICE("PGROUP")) : SLICE("?")));
    return true;
}

static void count(const void *self, struct state_counters *out)
{
    const struct ledger *ledger = &((const struct transactions *)self)->ledger;
    const struct state_counter counters[] = {
        {"transactionsUndecided", "rocketmq_half_messages", "Undecided transactions.", true,
         ledger->halves.undecided_count},
        {"transactionsCommitted", "rocketmq_commit_messages_total", "Transactions committed.",
         false, ledger->committed},
        {"transactionsRolledBack", "rocketmq_rollback_messages_total", "Transactions rolled back.",
         false, ledger->rolled_back},
        {"transactionsAbandoned", "gantry_abandoned_messages_total",
         "Transactions that were never decided.", false, ledger->abandoned},
    };
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        VECTOR_PUSH(&out->all, counters[i]);
}

const struct machine TRANSACTIONS = {
    .name = "transactions",
    .version = 1,
    .size = sizeof(struct transactions),
    .view_size = sizeof(struct transactions_view),
    .open = open_transactions,
    .load_row = load_row,
    .import_files = import_files,
    .begin = begin,
    .close = close_transactions,
    .wants = record_is_transactional,
    .check = check,
    .apply = apply,
    .due = due,
    .make_way = make_way,
    .capture = capture,
    .build = build,
    .export_files = export_files,
    .find_holder = find_holder,
    .count = count,
};

static void take_checks(void *self, void *argument)
{
    struct transactions *transactions = self;
    struct due_checks *out = argument;
    const struct settings *settings = transactions->store->settings;
    size_t seen = 0;
    out->count = 0;
    HALVES_EACH(half, &transactions->ledger.halves, out->from) {
        out->from = half->log_offset;
        if (seen++ == HALVES_PER_CALL || out->count == CHECKS_PER_TAKING)
            return;
        int64_t immunity_ms = half->immunity_s >= 0 ? half->immunity_s * INT64_C(1000)
                                                    : settings->transaction_time_out_ms;
        if (half->is_decided || age_ms_of(transactions, half) < immunity_ms)
            continue;
        half->is_given_up = half->checks >= settings->transaction_check_max;
        half->is_asked = !half->is_given_up;
        if (half->is_given_up)
            closings_note(&transactions->closings,
                          (struct span){half->log_offset, half->log_offset + 1});
        else
            out->checks[out->count++] =
                (struct due_check){half->log_offset, half->size, half->checks + 1};
    }
    out->from = UINT64_MAX;
}

void transactions_take_checks(struct state *state, struct due_checks *checks)
{
    state_call(state, MACHINE_TRANSACTIONS, take_checks, checks);
}

struct unknown {
    const uint64_t *log_offsets;
    size_t count;
};

static void count_checks(void *self, void *argument)
{
    struct halves *halves = &((struct transactions *)self)->ledger.halves;
    const struct unknown *unknown = argument;
    for (size_t i = 0; i < unknown->count; i++) {
        struct half *half = halves_at(halves, unknown->log_offsets[i]);
        if (half && half->is_asked) {
            half->is_asked = false;
            halves_count_check(halves, half);
        }
    }
}

void transactions_count_checks(struct state *state, const uint64_t *log_offsets, size_t count)
{
    for (size_t done = 0; done < count; done += HALVES_PER_CALL)
        state_call(state, MACHINE_TRANSACTIONS, count_checks,
                   &(struct unknown){log_offsets + done, MIN(count - done, HALVES_PER_CALL)});
}

void transactions_follow_master(struct state *state)
{
    state_call(state, MACHINE_TRANSACTIONS, follow_master, NULL);
}
