#include "storaged/state/transactions/ledger.h"

#include <xxhash.h>

#include "common/config/built_in_topics.h"
#include "common/record/properties.h"
#include "common/record/readdress.h"
#include "storaged/state/machine.h"

/* 0 if it has no unique key. */
static uint64_t key_hash_of(const struct record *record)
{
    struct slice key = properties_find(record->properties, SLICE("UNIQ_KEY"));
    return key.size > 0 ? XXH3_64bits(key.data, key.size) : 0;
}

/* RocketMQ appends a half again at each check, and means only the latest copy. */
static void close_earlier_copy(struct halves *halves, const struct half *latest)
{
    HALVES_EACH(half, halves, 0) {
        if (half->key_hash == latest->key_hash && !half->is_closed) {
            halves_close(halves, half);
            return;
        }
    }
}

static int32_t number_in(const struct record *record, struct slice name)
{
    int64_t number = slice_to_i64_or(properties_find(record->properties, name), -1);
    return (int32_t)MAX(-1, MIN(number, INT32_MAX));
}

static void apply_half(struct halves *halves, const struct record *record)
{
    if (record->stamp.queue_offset < halves->ends.halves)
        return;
    int32_t checks = number_in(record, SLICE(CHECK_TIMES));
    struct half half = {.log_offset = record->stamp.commitlog_offset,
                        .queue_offset = record->stamp.queue_offset,
                        .op_from = halves->ends.ops,
                        .key_hash = key_hash_of(record),
                        .stored_ms = record->stamp.store_time_ms,
                        .immunity_s = number_in(record, SLICE(CHECK_IMMUNITY)),
                        .size = record->size,
                        .checks = (uint32_t)MAX(checks, 0)};
    struct half *renewed = halves_at(halves, record->prepared_offset ^ SOURCE_RENEWED);
    if (renewed)
        halves_decide(halves, renewed);
    else if (half.key_hash != 0 && (checks > 0 || number_in(record, SLICE(EARLIER_HALF)) >= 0))
        close_earlier_copy(halves, &half);
    halves_add(halves, half);
    halves->ends.halves = half.queue_offset + 1;
}

static void keep_decision(struct ledger *ledger, const struct half *half,
                          const struct record *record, bool is_commit)
{
    if (half->is_asked || half->checks > 0)
        ledger->decisions[ledger->decision_count++ % DECISIONS_KEPT] = (struct decision){
            half->log_offset, record->stamp.commitlog_offset + record->size, is_commit};
}

const struct decision *ledger_find_repeated(const struct ledger *ledger, uint64_t half_offset,
                                            const struct record *first)
{
    bool is_commit = !slice_is(first->topic, OP_TOPIC);
    if (is_commit && (first->sys_flag & SYS_FLAG_TRANSACTION_MASK) != SYS_FLAG_TRANSACTION_COMMIT)
        return NULL;
    for (size_t i = 0; i < MIN(ledger->decision_count, (size_t)DECISIONS_KEPT); i++)
        if (ledger->decisions[i].half_offset == half_offset)
            return ledger->decisions[i].is_commit == is_commit ? &ledger->decisions[i] : NULL;
    return NULL;
}

/* 5.x lists several halves in one, separated by commas. */
static void apply_op(struct ledger *ledger, const struct record *record)
{
    ledger->halves.ends.ops = record->stamp.queue_offset + 1;
    for (struct slice rest = record->body; rest.size > 0;) {
        struct half *half = halves_at_queue_offset(
            &ledger->halves, (uint64_t)slice_to_i64_or(slice_split(&rest, ','), -1));
        if (half && !half->is_decided) {
            ledger->rolled_back++;
            keep_decision(ledger, half, record, false);
        }
        if (half)
            halves_close(&ledger->halves, half);
    }
}

/* A retry of a committed message has the same flag and an offset of 0, which could be a half's. */
static void apply_copy(struct ledger *ledger, const struct record *record)
{
    struct half *half = halves_at(&ledger->halves, record->prepared_offset);
    if (!half || half->is_decided || half->key_hash != key_hash_of(record) ||
        (record->prepared_offset == 0 && record->reconsume_times > 0))
        return;
    halves_decide(&ledger->halves, half);
    if (slice_is(record->topic, ABANDONED_TOPIC)) {
        ledger->abandoned++;
    } else {
        ledger->committed++;
        keep_decision(ledger, half, record, true);
    }
}

bool record_is_transactional(const struct record *record)
{
    return (record->sys_flag & SYS_FLAG_TRANSACTION_MASK) == SYS_FLAG_TRANSACTION_COMMIT ||
           slice_equals(record->topic, SLICE(HALF_TOPIC)) ||
           slice_equals(record->topic, SLICE(OP_TOPIC)) ||
           slice_equals(record->topic, SLICE(ABANDONED_TOPIC));
}

void ledger_apply(struct ledger *ledger, const struct record *record)
{
    if (slice_equals(record->topic, SLICE(HALF_TOPIC)))
        apply_half(&ledger->halves, record);
    else if (slice_equals(record->topic, SLICE(OP_TOPIC)))
        apply_op(ledger, record);
    else
        apply_copy(ledger, record);
}

void ledger_pass(struct ledger *ledger, uint64_t queue_offset)
{
    HALVES_EACH(half, &ledger->halves, 0) {
        if (half->queue_offset >= queue_offset)
            return;
        if (!half->is_closed)
            halves_close(&ledger->halves, half);
    }
}
