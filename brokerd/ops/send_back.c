#include "brokerd/ops/send_back.h"

#include <inttypes.h>

#include "brokerd/store/record_at.h"
#include "common/record/name.h"
#include "common/record/properties.h"

enum {
    FIRST_RETRY_LEVEL = 3
};

static bool find_retry_queue(struct context *context, struct caller caller, struct slice name,
                             const struct group *group, uint32_t *out)
{
    struct topic topic = topic_with(group->retry_queues, PERMISSION_READ_WRITE);
    if (!send_need_topic(context, caller, name, &topic, &topic))
        return false;
    /* A queue that the topic lacks would never be read. */
    int32_t queues = MIN(group->retry_queues, topic.read_queues);
    if (!(topic.permission & PERMISSION_WRITE) || queues == 0)
        return REFUSE(caller, REFUSAL_FORBIDDEN, "topic[%.*s] does not allow sending",
                      SLICE_ARG(name));
    *out =
        rotations_next(&context->rotations, ROTATION_OF_SENDS, name, SLICE("")) % (uint32_t)queues;
    return true;
}

/* The first failure says where the message came from. */
static void add_origin(struct buffer *properties, const struct record *failed)
{
    uint8_t space[MESSAGE_ID_MAX];
    struct writer id = writer_over(space, sizeof space);
    message_id_write(&id, &failed->store_host, failed->stamp.commitlog_offset);
    if (properties_find(failed->properties, SLICE("RETRY_TOPIC")).size == 0)
        properties_add(properties, SLICE("RETRY_TOPIC"), failed->topic);
    if (properties_find(failed->properties, SLICE("ORIGIN_MESSAGE_ID")).size == 0)
        properties_add(properties, SLICE("ORIGIN_MESSAGE_ID"), writer_slice(&id));
}

static struct record copy_of(struct context *context, const struct record *failed)
{
    struct buffer *properties = &context->properties;
    properties->size = 0;
    properties_add_all(properties, failed->properties, (const char *[]){"WAIT", "DELAY", NULL});
    properties_add(properties, SLICE("WAIT"), SLICE("false"));
    properties_add(properties, SLICE("DELAY"), SLICE("0"));
    add_origin(properties, failed);

    struct record copy = *failed;
    copy.store_host = context->store_host;
    copy.reconsume_times++;
    copy.prepared_offset = 0;
    copy.properties = buffer_slice(properties);
    return copy;
}

/* A change is stored only with the current handle. The ack is last, so that no prefix of the log
 * has it without the letter. */
static void store_with_ack(struct context *context, struct caller caller, struct pop_event ack,
                           const struct record *letter, struct append_terms terms)
{
    struct pop_draft drafts[2] = {0};
    struct pop_event change = ack;
    change.kind = POP_CHANGE;
    change.new_pop_ms = ack.pop_ms;
    pop_draft_add(&drafts[0], &change);
    pop_draft_add(&drafts[1], &ack);
    const struct record records[] = {pop_draft_record(&drafts[0]), *letter,
                                     pop_draft_record(&drafts[1])};
    size_t size = record_size(&records[0]) + record_size(letter) + record_size(&records[2]);
    struct writer entry;
    bool has_room = pending_appends_reserve(&context->store, caller, size, false, &entry);
    for (size_t i = 0; has_room && i < COUNT_OF(records); i++)
        record_write(&entry, &records[i]);
    terms.condition = append_if(MACHINE_POPS, 0);
    if (has_room)
        pending_appends_commit(&context->store, caller, &entry, COUNT_OF(records), &terms);
    buffer_free(&drafts[0].body);
    buffer_free(&drafts[1].body);
}

static void store_copy(struct context *context, struct caller caller,
                       const struct send_back_args *args, const struct record *failed,
                       struct record *copy, enum series_kind kind)
{
    struct slice origin = properties_find(copy->properties, SLICE("RETRY_TOPIC"));
    struct append_terms terms = message_terms(context, copy);
    terms.is_copy = true;
    /* Dead letters outlive their topic. After an error the client would send a copy itself. */
    if (!slice_starts_with(failed->topic, SLICE(DEAD_LETTER_PREFIX))) {
        terms.condition = append_if(MACHINE_DELETIONS, failed->stamp.commitlog_offset);
        terms.is_moot_if_deleted = true;
    }
    if (catalog_has_topic(&context->catalog, origin, &(struct topic){0}))
        terms.group_tally = tallies_obtain(&context->tallies, kind, origin, args->group);
    if (args->ack)
        store_with_ack(context, caller, *args->ack, copy, terms);
    else
        pending_appends_add(&context->store, caller, copy, &terms);
}

static void refuse_retry(struct caller caller, bool has_retry_topic)
{
    caller_refuse(caller, REFUSAL_CANNOT_RETRY,
                  "%s, so the consumer has to retry the message by itself",
                  has_retry_topic ? "the properties leave no room for those of a retry"
                                  : "a group of over 120 bytes or with a / has no retry topic");
}

static void send_back(struct context *context, struct caller caller,
                      const struct send_back_args *args, const struct group *group)
{
    struct slice group_name = args->group;
    int64_t offset = args->log_offset;
    int64_t level = args->delay_level;
    AUTO_FREE char *retry_topic = text_format("%s%.*s", RETRY_PREFIX, SLICE_ARG(group_name));
    uint32_t queue_id = 0;
    struct record failed;
    bool has_retry_topic = !args->ack && topic_name_is_portable(slice_of_text(retry_topic));
    if ((has_retry_topic &&
         !find_retry_queue(context, caller, slice_of_text(retry_topic), group, &queue_id)) ||
        !record_at(&context->store, caller, offset, &failed))
        return;
    if (!record_is_queued(&failed)) {
        caller_refuse(caller, REFUSAL_NO_SUCH_MESSAGE,
                      "the record at offset %" PRId64 " was never delivered", offset);
        return;
    }

    struct record copy = copy_of(context, &failed);
    copy.reconsume_times = MAX(copy.reconsume_times, (uint32_t)MAX(args->deliveries, 0));
    int64_t tries = MAX((int32_t)failed.reconsume_times, 0);
    int64_t limit = send_retry_limit(group, args->retry_limit);
    if (level >= 0 && tries < limit) {
        struct record retry = copy;
        retry.topic = slice_of_text(retry_topic);
        retry.queue_id = queue_id;
        message_delay(context, &retry, level > 0 ? level : FIRST_RETRY_LEVEL + tries);
        if (has_retry_topic && retry.properties.size <= RECORD_PROPERTIES_ROOM) {
            store_copy(context, caller, args, &failed, &retry, SERIES_SEND_BACK);
            return;
        }
        if (retry_counts_add(&context->clients->retry_counts, group_name, offset, limit - tries)) {
            refuse_retry(caller, has_retry_topic);
            return;
        }
    }

    uint8_t dead_letter_topic[TOPIC_NAME_MAX];
    if (copy.properties.size > RECORD_PROPERTIES_ROOM)
        copy.properties = failed.properties;
    if (send_to_dead_letters(context, caller, group_name, &copy, dead_letter_topic))
        store_copy(context, caller, args, &failed, &copy, SERIES_DEAD_LETTER);
}

void op_send_back(struct context *context, struct caller caller, const struct send_back_args *args)
{
    struct group group;
    if (!send_need_group(context, caller, args->group, &group))
        return;
    /* A popped message would else stay for ever, and block an ordered queue. */
    if (!(context->settings->broker_permission & PERMISSION_WRITE) && !args->ack)
        caller_refuse(caller, REFUSAL_FORBIDDEN, "this broker's brokerPermission forbids sending");
    else if (group.retry_queues == 0 && !args->ack)
        caller_done(caller); /* The group has asked for no retries. */
    else
        send_back(context, caller, args, &group);
}
