#include "storaged/append/placing.h"

#include "common/record/name.h"
#include "storaged/state/dedup/dedup.h"

static bool parse_at(const struct append *append, size_t at, struct record *out)
{
    return record_parse(slice_of(append->records + at, append->size - at), out) == RECORD_SOUND;
}

/* NULL if it names none that could exist. */
static struct queue *queue_of(struct queue_table *queues, const struct record *record)
{
    struct queue *queue = queue_find(queues, record->topic, record->queue_id);
    if (queue || !topic_name_is_valid(record->topic) || record->queue_id > INT32_MAX)
        return queue;
    return queue_obtain(queues, record->topic, record->queue_id);
}

static enum placing_result check_condition(struct placing *placing, const struct append *append,
                                           const struct record *first, struct stamp *stamp)
{
    switch (state_check(placing->state, append->condition, first)) {
    case RULING_STORE:
        return PLACING_READY;
    case RULING_SUPERSEDED:
        return PLACING_SUPERSEDED;
    case RULING_DELETED:
        return PLACING_DELETED;
    case RULING_REPEAT:
        stamp->commitlog_offset = store_shown_offset(placing->store);
        placing->original = (struct original){0};
        return PLACING_DUPLICATE;
    case RULING_LATER:
        return PLACING_LATER;
    }
    UNREACHABLE();
}

static enum checksum_form checksum_form_of(const struct store *store)
{
    return store->settings->enabled_append_prop_crc || store->settings->force_verify_prop_crc
               ? CHECKSUM_AS_PROPERTY
               : CHECKSUM_HIDDEN;
}

/* What the queue's length will be once the records placed so far are in it. */
static uint64_t next_offset_in(const struct placing *placing, const struct queue *queue)
{
    for (size_t i = placing->records.count; i-- > 0;)
        if (placing->records.items[i].queue == queue)
            return placing->records.items[i].queue_offset + 1;
    return queue_length(queue);
}

/* `last` lies `at` bytes into the append. A batch repeats only one of the same shape, so its
 * first record is as far before the marked one.
 *
 * A repeat waits until its original is as safe here as an answer needs. So its outcome is final,
 * and no successor has to take it back. */
static enum placing_result check_repeat(struct placing *placing, const struct record *last,
                                        size_t at, struct stamp *stamp)
{
    const struct sighting *first = dedup_find(placing->state, last);
    if (!first)
        return PLACING_READY;
    if (first->stamp.commitlog_offset + first->size > store_shown_offset(placing->store))
        return PLACING_LATER;
    *stamp = (struct stamp){first->stamp.commitlog_offset - at,
                            first->stamp.queue_offset - placing->records.count,
                            first->stamp.store_time_ms};
    placing->original = (struct original){first->queue_id, (uint32_t)at + first->size};
    dedup_count_repeat(placing->state);
    return PLACING_DUPLICATE;
}

static enum placing_result stamp_records(struct placing *placing, const struct append *append,
                                         struct stamp *stamp)
{
    struct store *store = placing->store;
    bool is_conditional = append->condition.kind == APPEND_CONDITIONAL;
    struct queue *queue = NULL;
    struct record *record = &placing->last;
    for (size_t at = 0; at < append->size; at += record->size) {
        if (!parse_at(append, at, record) || !(is_conditional || record_is_queued(record)))
            return PLACING_DAMAGED;
        enum placing_result result = at == 0 && is_conditional
                                         ? check_condition(placing, append, record, stamp)
                                         : PLACING_READY;
        if (result != PLACING_READY)
            return result;
        if (!record_is_queued(record)) {
            queue = NULL;
        } else if (!queue || is_conditional) {
            queue = queue_of(&store->queues, record);
            if (!queue || queue->is_doomed || dooms_include(&store->dooms, record))
                return queue ? PLACING_DOOMED : PLACING_DAMAGED;
        }
        uint64_t queue_offset = queue ? next_offset_in(placing, queue) : 0;
        if (at == 0)
            stamp->queue_offset = queue_offset;
        record->stamp =
            (struct stamp){stamp->commitlog_offset + at, queue_offset, stamp->store_time_ms};
        if (!is_conditional && record_has_dedup_mark(record) &&
            (result = check_repeat(placing, record, at, stamp)) != PLACING_READY)
            return result;
        record_restamp(writer_over(append->records + at, record->size), record, record->stamp,
                       checksum_form_of(store));
        VECTOR_PUSH(&placing->records,
                    (struct placed){queue, queue_offset, queue_entry_of(record, store->settings)});
        placing->changes_state |= state_wants(placing->state, record);
    }
    return PLACING_READY;
}

/* A record that begins a queue, or deletes a topic, is the first of its append. */
static enum placing_result check_copies(struct placing *placing, const struct append *append)
{
    struct record record;
    for (size_t at = 0; at < append->size; at += record.size) {
        if (!parse_at(append, at, &record) ||
            record.stamp.commitlog_offset != append->condition.subject + at)
            return PLACING_DAMAGED;
        struct queue *queue =
            record_is_queued(&record) ? queue_of(&placing->store->queues, &record) : NULL;
        if (queue && queue->is_doomed)
            return PLACING_DOOMED;
        if (queue && at == 0 && record.stamp.queue_offset == 0 && queue_length(queue) > 0)
            return PLACING_OBSTRUCTED;
        if (at == 0 && record_is_deletion(&record) &&
            placing->store->dooms.cleared_until != append->condition.subject + record.size)
            return PLACING_OBSTRUCTED;
        VECTOR_PUSH(&placing->records, (struct placed){.queue = queue});
    }
    return PLACING_READY;
}

enum placing_result placing_prepare(struct placing *placing, const struct append *append,
                                    struct stamp *stamp)
{
    placing->records.count = 0;
    placing->changes_state = false;
    bool is_at_end = append->condition.subject == stamp->commitlog_offset;
    switch (append->condition.kind) {
    case APPEND_SEND:
    case APPEND_CONDITIONAL:
        return stamp_records(placing, append, stamp);
    case APPEND_COPY:
        return is_at_end ? check_copies(placing, append) : PLACING_SUPERSEDED;
    case APPEND_BLANK:
        return is_at_end ? PLACING_READY : PLACING_SUPERSEDED;
    }
    UNREACHABLE();
}

void placing_commit(struct placing *placing, const struct append *append)
{
    struct store *store = placing->store;
    bool is_copy = append->condition.kind == APPEND_COPY;
    size_t at = 0;
    VECTOR_EACH(placed, &placing->records) {
        struct record *record = &placing->last;
        bool is_parsed =
            (is_copy || placing->changes_state) &&
            ((!is_copy && placing->records.count == 1) || parse_at(append, at, record));
        if (is_parsed) {
            at += record->size;
            state_apply(placing->state, record);
            if (!is_copy)
                delivery_counts_note(&placing->state->deliveries, record);
        }
        if (!placed->queue)
            continue;
        if (!is_copy)
            queue_push(&store->queues, placed->queue, placed->entry);
        else if (is_parsed)
            queue_follow(&store->queues, placed->queue, record, store->settings);
        watches_note_growth(placing->watches, placed->queue);
    }
}
