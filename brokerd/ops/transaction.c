#include "brokerd/ops/transaction.h"

#include <inttypes.h>

#include "brokerd/ops/message.h"
#include "brokerd/store/record_at.h"
#include "common/config/built_in_topics.h"
#include "common/record/properties.h"
#include "common/record/readdress.h"

static bool check_half(struct caller caller, const struct record *half, struct slice group,
                       int64_t queue_offset)
{
    if (!slice_is(half->topic, HALF_TOPIC) || half->stamp.queue_offset != (uint64_t)queue_offset)
        return REFUSE(caller, REFUSAL_NO_SUCH_TRANSACTION,
                      "the record at offset %" PRIu64 " is not half message %" PRId64,
                      half->stamp.commitlog_offset, queue_offset);
    return slice_equals(properties_find(half->properties, SLICE("PGROUP")), group) ||
           REFUSE(caller, REFUSAL_NO_SUCH_TRANSACTION,
                  "the transaction belongs to another producer group");
}

/* `committed` is NULL for a rollback. */
static void store_decision(struct context *context, struct caller caller, const struct record *half,
                           const struct record *committed)
{
    uint8_t digits[DECIMAL_MAX];
    struct record op = op_record(half->stamp.queue_offset, context->store_host, digits);
    struct writer entry;
    if (!pending_appends_reserve(&context->store, caller,
                                 record_size(&op) + (committed ? record_size(committed) : 0), false,
                                 &entry))
        return;
    struct append_terms terms =
        committed ? message_terms(context, committed) : (struct append_terms){.waits = true};
    terms.condition = append_if(MACHINE_TRANSACTIONS, half->stamp.commitlog_offset);
    terms.is_copy = true;
    if (committed)
        record_write(&entry, committed);
    record_write(&entry, &op);
    pending_appends_commit(&context->store, caller, &entry, committed ? 2 : 1, &terms);
}

static void commit(struct context *context, struct caller caller, const struct record *half)
{
    struct record committed = *half;
    committed.sys_flag =
        (half->sys_flag & ~(uint32_t)SYS_FLAG_TRANSACTION_MASK) | SYS_FLAG_TRANSACTION_COMMIT;
    committed.prepared_offset = half->stamp.commitlog_offset;
    if (!readdress_to_real_queue(&committed)) {
        caller_refuse(caller, REFUSAL_NO_SUCH_TRANSACTION,
                      "the half message names no queue to go to");
        return;
    }
    struct topic topic;
    if (catalog_has_topic(&context->catalog, committed.topic, &topic))
        readdress_within(&committed, topic.read_queues, topic.write_queues);
    context->properties.size = 0;
    properties_add_all(&context->properties, half->properties,
                       (const char *[]){"REAL_TOPIC", "REAL_QID", NULL});
    committed.properties = buffer_slice(&context->properties);
    store_decision(context, caller, half, &committed);
}

void op_end_transaction(struct context *context, struct caller caller,
                        const struct end_transaction_args *args)
{
    struct record half;
    if (!record_at(&context->store, caller, args->log_offset, &half) ||
        !check_half(caller, &half, args->producer_group, args->queue_offset))
        return;
    switch (args->verdict) {
    case TRANSACTION_COMMIT:
        commit(context, caller, &half);
        break;
    case TRANSACTION_ROLL_BACK:
        store_decision(context, caller, &half, NULL);
        break;
    case TRANSACTION_UNKNOWN:
        checker_note_unknown(context->checker, half.stamp.commitlog_offset);
        caller_done(caller);
        break;
    }
}

void op_reopen_transaction(struct context *context, struct caller caller, int64_t log_offset)
{
    struct record record;
    if (!record_at(&context->store, caller, log_offset, &record))
        return;
    /* Any other would be delivered twice. */
    if (!slice_is(record.topic, ABANDONED_TOPIC) || !readdress_to_real_queue(&record)) {
        caller_refuse(caller, REFUSAL_NO_SUCH_TRANSACTION,
                      "the message is not in " ABANDONED_TOPIC);
        return;
    }
    readdress_to_half_queue(&record, &context->text);
    record.prepared_offset = 0;
    struct append_terms terms = message_terms(context, &record);
    terms.condition = append_if(MACHINE_DELETIONS, (uint64_t)log_offset);
    terms.is_copy = true;
    pending_appends_add(&context->store, caller, &record, &terms);
}
