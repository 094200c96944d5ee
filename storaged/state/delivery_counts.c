#include "storaged/state/delivery_counts.h"

#include "common/memory/memory.h"
#include "common/record/deletion.h"
#include "storaged/state/machine.h"

void delivery_counts_free(struct delivery_counts *counts)
{
    TABLE_FREE(counts->by_topic, free);
}

static struct delivery_total *find(const struct delivery_counts *counts, struct slice topic)
{
    struct delivery_total *total = NULL;
    HASH_FIND(hh, counts->by_topic, topic.data, (unsigned)topic.size, total);
    return total;
}

static void count(struct delivery_counts *counts, const struct record *record)
{
    struct delivery_total *total = find(counts, record->topic);
    if (!total) {
        total = memory_zeroed(1, sizeof *total + record->topic.size + 1);
        memcpy(total->topic, record->topic.data, record->topic.size);
        HASH_ADD_KEYPTR(hh, counts->by_topic, total->topic, (unsigned)record->topic.size, total);
    }
    total->messages++;
    total->bytes += record->size;
}

static void forget(struct delivery_counts *counts, struct slice topic)
{
    struct delivery_total *total = find(counts, topic);
    if (total) {
        HASH_DEL(counts->by_topic, total);
        free(total);
    }
}

/* Not a timer that is only moved, or one whose end is recorded without a message. */
static bool is_delivery(const struct record *record)
{
    return (record->prepared_offset & (SOURCE_DELAYED | SOURCE_TIMER)) &&
           !(record->prepared_offset & SOURCE_RENEWED) && record_is_queued(record);
}

void delivery_counts_note(struct delivery_counts *counts, const struct record *record)
{
    if (is_delivery(record))
        count(counts, record);
    else if (record_is_deletion(record))
        forget(counts, record->body);
}

struct delivery_total *delivery_counts_take(struct delivery_counts *counts)
{
    struct delivery_total *total = counts->by_topic;
    if (total)
        HASH_DEL(counts->by_topic, total);
    return total;
}
