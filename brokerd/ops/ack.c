#include "brokerd/ops/ack.h"

#include <inttypes.h>

#include "brokerd/ops/pop.h"
#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/record/name.h"

static bool check_event(struct context *context, struct caller caller,
                        const struct pop_event *event, struct topic *topic)
{
    if (!group_name_is_valid(event->group))
        return REFUSE(caller, REFUSAL_BAD_GROUP_NAME, "\"%s\" is not a group name",
                      ESCAPED(event->group));
    return (topic_name_is_valid(event->topic) &&
            catalog_has_topic(&context->catalog, event->topic, topic)) ||
           REFUSE(caller, REFUSAL_NO_SUCH_TOPIC, "topic[%s] does not exist", ESCAPED(event->topic));
}

/* A queue is for storaged to judge: the topic may have had more when the message was popped. */
static void store(struct context *context, struct caller caller, const struct pop_event *events,
                  size_t count)
{
    bool lacks_queue = false;
    for (size_t i = 0; i < count; i++) {
        struct topic topic;
        if (!check_event(context, caller, &events[i], &topic))
            return;
        lacks_queue |= events[i].queue_id >= (uint32_t)MAX(topic.read_queues, topic.write_queues);
    }
    ack_batches_add(&context->acks, caller, events, count, lacks_queue);
}

void op_ack(struct context *context, struct caller caller, const struct pop_event *acks,
            size_t count)
{
    if (count == 0)
        caller_refuse(caller, REFUSAL_STALE_HANDLE, "the request names no message");
    else
        store(context, caller, acks, count);
}

void op_change_invisible_time(struct context *context, struct caller caller,
                              struct pop_event change, int64_t invisible_ms)
{
    if (invisible_ms < 0 || invisible_ms > INVISIBLE_MAX_MS) {
        caller_refuse(caller, REFUSAL_BAD_POP,
                      "the invisible time is 0 ms to 366 days, not %" PRId64 " ms", invisible_ms);
        return;
    }
    change.kind = POP_CHANGE;
    change.invisible_ms = invisible_ms;
    change.new_pop_ms = change.flags & POP_ORDERED
                            ? change.pop_ms
                            : MAX(clock_wall_ms(), MIN(change.pop_ms, INT64_MAX - 1) + 1);
    store(context, caller, &change, 1);
}

void op_keep_hidden(struct context *context, struct caller caller, struct pop_event change,
                    int64_t invisible_ms)
{
    change.kind = POP_CHANGE;
    change.invisible_ms = invisible_ms;
    change.new_pop_ms = change.pop_ms;
    store(context, caller, &change, 1);
}
