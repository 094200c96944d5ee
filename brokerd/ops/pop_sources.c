#include "brokerd/ops/pop_sources.h"

enum {
    PERCENT_STEP = 37 /* It visits each percent once in 100 turns, and spreads them. */
};

static uint32_t flags_for(const struct pop_args *args)
{
    return (args->is_ordered ? QUERY_POP_ORDERED : 0U) |
           (args->is_from_first ? QUERY_POP_FROM_FIRST : 0U) |
           (args->mode == POP_TAKES ? 0U : QUERY_POP_LOOKS);
}

static uint32_t next_turn(struct context *context, enum rotation_kind kind,
                          const struct pop_args *args)
{
    return rotations_next(&context->rotations, kind, args->topic, args->group);
}

struct pop_source pop_source_of_topic(struct context *context, const struct pop_args *args,
                                      const struct topic *topic, const struct group *group)
{
    uint32_t count = (uint32_t)topic->read_queues;
    struct pop_source source = {.flags = flags_for(args) | QUERY_WATCH,
                                .queue_count = args->queue_id < 0 ? count : 0};
    if (args->queue_id >= 0) {
        source.first_queue = (uint32_t)args->queue_id;
    } else if (topic->type == MESSAGE_TYPE_PRIORITY && !args->is_ordered &&
               next_turn(context, ROTATION_OF_PRIORITIES, args) % 100 * PERCENT_STEP % 100 <
                   (uint32_t)group->priority_factor) {
        bool goes_down = context->settings->priority_order_asc; /* The queues are the priorities. */
        source.flags |= QUERY_POP_BY_PRIORITY | (goes_down ? QUERY_POP_DOWNWARD : 0U);
        source.first_queue = goes_down ? count - 1 : 0;
    } else {
        enum rotation_kind kind = args->mode == POP_TAKES ? ROTATION_OF_POPS : ROTATION_OF_LOOKS;
        source.first_queue = next_turn(context, kind, args) % count;
    }
    return source;
}

void pop_sources_find_retries(struct context *context, const struct pop_args *args,
                              struct retry_topics *out)
{
    out->count = out->names_size = 0;
    enum retry_form last = args->takes_pulls_retries ? RETRY_OF_PULLS : RETRY_V2;
    for (enum retry_form form = RETRY_V1; form <= last && !args->is_ordered; form++) {
        struct slice name =
            name_pop_retries(args->group, args->topic, form, out->names[out->count]);
        struct topic topic;
        if (name.size == 0 || slice_equals(name, args->topic) ||
            !catalog_has_topic(&context->catalog, name, &topic) || topic.read_queues < 1)
            continue;
        /* The other names can be another group's too. */
        uint32_t flags = form == RETRY_OF_PULLS ? QUERY_POP_FROM_FIRST : QUERY_POP_OF_RETRIES;
        out->all[out->count++] =
            (struct pop_source){name, flags_for(args) | flags, 0, topic.read_queues, form};
        out->names_size += name.size;
    }
}

void pop_source_refresh(struct context *context, struct pop_source *source)
{
    struct topic topic;
    if (source->queue_count == 0 || !catalog_has_topic(&context->catalog, source->topic, &topic) ||
        topic.read_queues < 1)
        return;
    uint32_t count = (uint32_t)topic.read_queues;
    source->queue_count = count;
    source->first_queue =
        source->flags & QUERY_POP_DOWNWARD ? count - 1 : source->first_queue % count;
}
