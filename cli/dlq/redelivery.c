#include "cli/dlq/redelivery.h"

#include <inttypes.h>

#include "cli/group/groups.h"
#include "cli/message/resend.h"
#include "common/record/dead_letters.h"
#include "common/record/properties.h"

#define COPY_INSTEAD                                                                               \
    "`gantry dlq show GROUP --json | gantry send TOPIC --from-json` sends the letters to all the " \
    "groups of a topic, unless it takes them for repeats (--dedup)."

bool redelivery_observe(struct client *client, const char *group, struct habits *habits,
                        struct error *err)
{
    AUTO_FREE char *retry_topic = text_format("%s%s", RETRY_PREFIX, group);
    struct slice config;
    struct slice consumers;
    int64_t offset = -1;
    if (!groups_ask_config(client, group, &config, err))
        return false;
    habits->exists |= config.size > 0;
    habits->is_ordered |= json_find_bool(config, "consumeMessageOrderly", false);
    if (!groups_ask_consumers(client, group, &consumers, err))
        return false;
    habits->is_online |= consumers.size > 0;
    habits->is_driven_by_hand |=
        json_string_is(json_find_string(consumers, "consumeType"), "CONSUME_ACTIVELY");
    habits->subscribes_to_retries |=
        json_find_raw(json_find_raw(consumers, "subscriptionTable"), retry_topic).size > 0;
    if (topic_name_is_portable(slice_of_text(retry_topic)) &&
        !request_group_offset(client, (struct group_queue){group, retry_topic, 0}, &offset, err))
        return false;
    habits->has_retry_offset |= offset >= 0;
    return true;
}

bool redelivery_choose(const char *group, struct habits habits, enum way *way, struct error *err)
{
    if (!habits.exists)
        return groups_unknown(group, err);
    if (*way == WAY_UNKNOWN &&
        (habits.is_online ? habits.subscribes_to_retries : habits.has_retry_offset))
        *way = WAY_PULL;
    if (*way == WAY_UNKNOWN && habits.is_online && !habits.is_driven_by_hand)
        *way = WAY_POP;
    if (*way == WAY_UNKNOWN) {
        error_set(err, ERROR_INVALID, "nothing shows where %s reads its retries", group);
        return error_remedy(
            err,
            "Add --via pop if its consumers use gRPC, or --via pull if they read its retry topic.");
    }
    if (*way == WAY_POP && habits.is_ordered) {
        error_set(err, ERROR_INVALID, "%s pops in order, and so reads no retry topic", group);
        return error_remedy(err, "%s", COPY_INSTEAD);
    }
    return true;
}

/* A pop passes over a retry topic in which its group has no offset, and a pull may begin at its
 * end. */
static bool ensure_offset(struct client *client, struct group_queue queue, struct error *err)
{
    int64_t offset = -1;
    if (!request_group_offset(client, queue, &offset, err))
        return false;
    if (offset >= 0)
        return true;
    struct frame_writer w =
        request_about_queue(client, REQUEST_GET_MIN_OFFSET, queue.topic, queue.queue_id);
    return request_offset(client, &w, &offset, err) &&
           request_commit(client, queue, MAX(offset, 0), err);
}

static bool check_is_not_fifo(struct client *client, struct slice topic, struct error *err)
{
    AUTO_FREE char *name = slice_copy(topic);
    struct slice config;
    if (!request_topic_config(client, name, &config, err))
        return false;
    if (!slice_is(topic_type_in(config), "FIFO"))
        return true;
    error_set(err, ERROR_INVALID, "%s is popped in order, and so has no retry topic", name);
    return error_remedy(err, "%s", COPY_INSTEAD);
}

bool redelivery_send(struct client *client, const char *group, enum way way,
                     const struct record *letter, struct error *err)
{
    struct slice origin = name_before_retries(
        properties_find(letter->properties, SLICE("RETRY_TOPIC")), slice_of_text(group));
    if (way == WAY_POP && !topic_name_is_valid(origin)) {
        error_set(err, ERROR_INVALID, "the letter at offset %" PRIu64 " names no topic of its own",
                  letter->stamp.queue_offset);
        return error_remedy(err, "`gantry dlq purge GROUP --count 1` passes over it.");
    }
    if (way == WAY_POP && !check_is_not_fifo(client, origin, err))
        return false;
    AUTO_FREE char *topic = way == WAY_POP
                                ? text_format("%s%s+%.*s", RETRY_PREFIX, group, SLICE_ARG(origin))
                                : text_format("%s%s", RETRY_PREFIX, group);
    if (!topic_name_is_portable(slice_of_text(topic))) {
        error_set(err, ERROR_INVALID, "%s cannot be a retry topic's name", topic);
        return error_remedy(err, "%s", COPY_INSTEAD);
    }
    AUTO_BUFFER struct buffer properties = {0};
    if (way == WAY_POP)
        properties_add(&properties, SLICE(ORIGIN_GROUP), slice_of_text(group));
    resend_add_properties(&properties, letter->properties);
    struct frame_writer w =
        request_send(client, &(struct outgoing){.topic = topic,
                                                .properties = buffer_slice(&properties),
                                                .body = letter->body,
                                                .sys_flag = resend_sys_flag(letter->sys_flag),
                                                .is_replay = true,
                                                .flag = (int32_t)letter->flag,
                                                .born_ms = letter->born_time_ms});
    return (client_call_ok(client, &w, err) &&
            ensure_offset(client, (struct group_queue){group, topic, 0}, err)) ||
           error_wrap(err, "the letter at offset %" PRIu64 " may not have been replayed",
                      letter->stamp.queue_offset);
}
