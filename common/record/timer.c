#include "common/record/timer.h"

#include "common/record/name.h"
#include "common/record/properties.h"
#include "common/record/readdress.h"

/* RocketMQ 5.3 puts the topic in front. */
static struct slice cancelled_key(struct slice value, struct slice topic)
{
    bool has_topic =
        value.size > topic.size && slice_starts_with(value, topic) && value.data[topic.size] == '+';
    return slice_from(value, has_topic ? topic.size + 1 : 0);
}

bool timer_parse(struct slice properties, struct timer *out)
{
    int64_t due_ms = -1;
    int64_t deliver_ms = -1;
    bool is_relative = false;
    struct slice cancels = SLICE("");
    *out = (struct timer){.slot_ms = -1};
    for (struct property each; properties_next(&properties, &each);) {
        if (slice_equals(each.name, SLICE("REAL_TOPIC")))
            out->topic = each.value;
        else if (slice_equals(each.name, SLICE("REAL_QID")))
            out->queue_id = each.value;
        else if (slice_equals(each.name, SLICE("UNIQ_KEY")))
            out->key = each.value;
        else if (slice_equals(each.name, SLICE(TIMER_SLOT)))
            out->slot_ms = slice_to_i64_or(each.value, -1);
        else if (slice_equals(each.name, SLICE(TIMER_DUE)))
            due_ms = slice_to_i64_or(each.value, -1);
        else if (slice_equals(each.name, SLICE(TIMER_DELIVER_MS)))
            deliver_ms = slice_to_i64_or(each.value, -1);
        else if (slice_equals(each.name, SLICE(TIMER_CANCELS)))
            cancels = each.value;
        is_relative |= slice_equals(each.name, SLICE(TIMER_DELAY_SEC)) ||
                       slice_equals(each.name, SLICE(TIMER_DELAY_MS));
        out->is_rolled |= slice_equals(each.name, SLICE(TIMER_ROLLS));
        out->is_taken_in |= slice_equals(each.name, SLICE(TIMER_TAKEN_IN));
        out->has_fired |= slice_equals(each.name, SLICE(TIMER_FIRED));
    }
    if (out->slot_ms < 0 || out->slot_ms > INT64_MAX / 2)
        return false;
    out->due_ms = due_ms >= 0 || is_relative ? due_ms : deliver_ms;
    if (out->due_ms <= out->slot_ms || out->due_ms > out->slot_ms + TIMER_SLOT_MS_MAX)
        out->due_ms = out->slot_ms + TIMER_SLOT_MS_MAX;
    out->is_tombstone = cancels.size > 0;
    if (out->is_tombstone)
        out->key = cancelled_key(cancels, out->topic);
    return true;
}

void readdress_to_timers(struct record *record, int64_t due_ms, int64_t precision_ms,
                         struct buffer *space)
{
    space->size = 0;
    properties_add_all(space, record->properties,
                       (const char *[]){TIMER_DUE, TIMER_ROLLS, TIMER_TAKEN_IN, TIMER_FIRED,
                                        "REAL_TOPIC", "REAL_QID", NULL});
    properties_add_number(space, SLICE(TIMER_SLOT), timer_slot_of(due_ms, precision_ms));
    struct timer timer;
    if (!timer_parse(buffer_slice(space), &timer) || timer.due_ms != due_ms)
        properties_add_number(space, SLICE(TIMER_DUE), due_ms);
    readdress_to(record, SLICE(TIMER_TOPIC), 0, space);
}
