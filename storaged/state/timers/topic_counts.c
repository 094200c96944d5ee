#include "storaged/state/timers/topic_counts.h"

#include "common/bytes/reader.h"
#include "common/memory/memory.h"
#include "common/stats/buckets.h"

#define ROW_PREFIX "topic "

void topic_counts_free(struct topic_counts *counts)
{
    TABLE_FREE(counts->by_topic, free);
}

static struct topic_count *find(struct topic_counts *counts, struct slice topic)
{
    TABLE_FIND_AGAIN(counts->by_topic, topic, counts->last_found);
    return counts->last_found;
}

/* `found` is the topic's, or NULL if it has none. */
static void set(struct topic_counts *counts, struct topic_count *found, struct slice topic,
                uint64_t count)
{
    if (count == (found ? found->count : 0))
        return;
    if (!found) {
        found = memory_zeroed(1, sizeof *found + topic.size + 1);
        memcpy(found->topic, topic.data, topic.size);
        HASH_ADD_KEYPTR(hh, counts->by_topic, found->topic, (unsigned)topic.size, found);
    }
    counter_add(&counts->total, count - found->count);
    found->count = count;
    if (!found->has_changed) {
        found->has_changed = true;
        found->next_changed = counts->changed;
        counts->changed = found;
    }
}

void topic_counts_set(struct topic_counts *counts, struct slice topic, uint64_t count)
{
    set(counts, find(counts, topic), topic, count);
}

void topic_counts_add(struct topic_counts *counts, struct slice topic, int change)
{
    struct topic_count *found = find(counts, topic);
    int64_t count = (found ? (int64_t)found->count : 0) + change;
    set(counts, found, topic, (uint64_t)MAX(count, 0));
}

void topic_counts_clear(struct topic_counts *counts)
{
    for (const struct topic_count *each = counts->by_topic; each && counts->total > 0;
         each = each->hh.next)
        topic_counts_set(counts, slice_of(each->topic, each->hh.keylen), 0);
}

bool topic_counts_load_row(struct topic_counts *counts, struct slice key, struct slice value)
{
    struct reader r = reader_over(value);
    if (!slice_starts_with(key, SLICE(ROW_PREFIX)))
        return false;
    topic_counts_set(counts, slice_from(key, SLICE(ROW_PREFIX).size), read_be64(&r));
    return true;
}

static void report(const struct topic_count *count, struct rows *changes)
{
    AUTO_FREE char *key = text_format(ROW_PREFIX "%s", count->topic);
    struct writer w =
        rows_begin(changes, slice_of_text(key), count->count > 0 ? sizeof count->count : 0);
    if (count->count > 0)
        write_be64(&w, count->count);
}

uint64_t topic_counts_capture(struct topic_counts *counts, struct rows *changes)
{
    counts->last_found = NULL;
    for (struct topic_count *each = TAKE(counts->changed), *next; each; each = next) {
        next = each->next_changed;
        each->has_changed = false;
        if (changes)
            report(each, changes);
        if (each->count == 0) {
            ASSERT(counts->by_topic);
            HASH_DEL(counts->by_topic, each);
            free(each);
        }
    }
    return HASH_COUNT(counts->by_topic);
}
