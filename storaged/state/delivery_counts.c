#include "storaged/state/delivery_counts.h"

#include "common/memory/memory.h"
#include "common/record/deletion.h"
#include "storaged/state/machine.h"

void delivery_counts_free(struct delivery_counts *counts)
{
    TABLE_FREE(counts->by_topic, free);
}

static struct delivery_total *find(struct delivery_counts *counts, struct slice topic)
{
    TABLE_FIND_AGAIN(counts->by_topic, topic, counts->last_found);
    return counts->last_found;
}

static struct delivery_total *take_out(struct delivery_counts *counts, struct delivery_total *total)
{
    if (total)
        HASH_DEL(counts->by_topic, total);
    counts->last_found = NULL;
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
        free(take_out(counts, find(counts, record->body)));
}

struct delivery_total *delivery_counts_take(struct delivery_counts *counts)
{
    return take_out(counts, counts->by_topic);
}
