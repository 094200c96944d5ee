#include "brokerd/ops/send.h"

#include "brokerd/access/account_marks.h"
#include "common/hash/java_hash.h"
#include "common/log/log.h"
#include "common/record/dead_letters.h"
#include "common/record/properties.h"

/* The broker acts on what is in these. */
static bool is_reserved(struct slice name)
{
    static const char *const names[] = {SCHEDULE_TOPIC, "SELF_TEST_TOPIC", "OFFSET_MOVED_EVENT",
                                        HALF_TOPIC,     OP_TOPIC,          ABANDONED_TOPIC,
                                        TIMER_TOPIC};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (name.data[0] == (uint8_t)names[i][0] && slice_is(name, names[i]))
            return true;
    return slice_starts_with(name, SLICE(REVIVE_PREFIX)) ||
           slice_starts_with(name, SLICE(ROCKSDB_TRANSACTION_PREFIX));
}

static bool check_topic_name(struct context *context, struct caller caller, struct slice name)
{
    if (name_is_lmq(name))
        return REFUSE(caller, REFUSAL_BAD_TOPIC_NAME, "%s: " LITE_REFUSAL, ESCAPED(name));
    /* A longer one is never made for a send, since a 4.9 consumer could not read it. */
    if (!topic_name_is_portable(name) &&
        !(topic_name_may_be_given(name) &&
          catalog_has_topic(&context->catalog, name, &(struct topic){0})))
        return REFUSE(caller, REFUSAL_BAD_TOPIC_NAME, "\"%s\" is not a topic name: use 1 to %d %s",
                      ESCAPED(name), TOPIC_NAME_MAX, NAME_CHARACTERS);
    return !is_reserved(name) ||
           REFUSE(caller, REFUSAL_FORBIDDEN, "sending to the broker's own topic %.*s is forbidden",
                  SLICE_ARG(name));
}

static const struct topic GROUP_TOPIC = {
    .read_queues = 1, .write_queues = 1, .permission = PERMISSION_READ_WRITE};

static const struct topic *template_for(struct context *context, const struct send_args *args,
                                        struct topic *space)
{
    struct slice name = args->template_topic;
    bool is_switched_off =
        slice_is(name, DEFAULT_TOPIC) && !context->settings->auto_create_topic_enable;
    if (!is_switched_off && catalog_has_topic(&context->catalog, name, space) &&
        (space->permission & PERMISSION_INHERIT)) {
        int32_t queues = (int32_t)MIN(args->template_queues, space->write_queues);
        *space = topic_with(queues, space->permission & ~PERMISSION_INHERIT);
        if (queues > 0)
            return space;
    }
    return slice_starts_with(args->record.topic, SLICE(RETRY_PREFIX)) ? &GROUP_TOPIC : NULL;
}

bool send_need_topic(struct context *context, struct caller caller, struct slice name,
                     const struct topic *template, struct topic *out)
{
    switch (catalog_obtain_topic(&context->catalog, caller.origin, name, template, out)) {
    case PRESENT:
        return true;
    case ABSENT:
        return REFUSE(caller, REFUSAL_NO_SUCH_TOPIC,
                      "topic[%.*s] does not exist; create it, or set autoCreateTopicEnable=true",
                      SLICE_ARG(name));
    case NOT_CREATED:
        return REFUSE(caller, REFUSAL_NOT_STORED, "cannot create topic %.*s: %s", SLICE_ARG(name),
                      caller.origin->task_failure->message);
    default:
        return false;
    }
}

/* Lamping and Veach's jump hash, with the generator of Guava's Hashing.consistentHash. */
int32_t send_queue_of_key(struct slice key, int32_t queue_count)
{
    uint64_t state = (uint64_t)(int64_t)java_hash(key);
    int32_t queue = 0;
    for (;;) {
        state = state * UINT64_C(2862933555777941757) + 1;
        double next = (queue + 1.0) * 0x1p31 / (int32_t)(uint32_t)((state >> 33) + 1);
        if (next < 0 || next >= queue_count)
            return queue;
        queue = (int32_t)next;
    }
}

static bool find_queue(struct context *context, struct caller caller, const struct send_args *args,
                       struct message *out)
{
    struct slice name = args->record.topic;
    struct topic topic;
    struct topic template;
    if (!catalog_has_topic(&context->catalog, name, &topic) &&
        !send_need_topic(context, caller, name, template_for(context, args, &template), &topic))
        return false;
    if (topic.is_ordered && !(context->settings->broker_permission & PERMISSION_WRITE))
        return REFUSE(caller, REFUSAL_FORBIDDEN, "this broker's brokerPermission forbids sending");
    int32_t queue_id = args->queue_id;
    if (queue_id < 0 && topic.write_queues > 0)
        queue_id = args->queue_key.size > 0
                       ? send_queue_of_key(args->queue_key, topic.write_queues)
                       : (int32_t)(rotations_next(&context->rotations, ROTATION_OF_SENDS, name,
                                                  SLICE("")) %
                                   (uint32_t)topic.write_queues);
    if (queue_id < 0 || queue_id >= MAX(topic.read_queues, topic.write_queues))
        return REFUSE(caller, REFUSAL_NO_SUCH_QUEUE,
                      "queueId[%d] is illegal: %.*s has %d write queues", queue_id, SLICE_ARG(name),
                      topic.write_queues);
    out->record.queue_id = (uint32_t)queue_id;
    out->queue_count = (uint32_t)MAX(topic.write_queues, 0);
    out->dedup = topic.dedup;
    return true;
}

static void begin_message(const struct context *context, const struct send_args *args,
                          struct message *out)
{
    *out = (struct message){.record = args->record, .is_urgent = args->is_urgent};
    out->record.store_host = context->store_host;
}

bool send_route(struct context *context, struct caller caller, const struct send_args *args,
                struct message *out)
{
    begin_message(context, args, out);
    return check_topic_name(context, caller, args->record.topic) &&
           find_queue(context, caller, args, out);
}

bool send_need_group(struct context *context, struct caller caller, struct slice name,
                     struct group *out)
{
    enum presence presence =
        name.size > 0 ? catalog_obtain_group(&context->catalog, caller.origin, name, out) : ABSENT;
    if (presence == ABSENT)
        return REFUSE(caller, REFUSAL_NO_SUCH_GROUP, "subscription group %.*s does not exist",
                      SLICE_ARG(name));
    return presence == PRESENT;
}

bool send_to_dead_letters(struct context *context, struct caller caller, struct slice group,
                          struct record *record, uint8_t space[TOPIC_NAME_MAX])
{
    record->topic = dead_letters_topic(group, space);
    record->queue_id = 0;
    return send_need_topic(context, caller, record->topic, &GROUP_TOPIC, &(struct topic){0});
}

/* Such a group's consumer retries by itself, and has somewhere to send what it gives up on. */
static bool lacks_retry_topic(struct slice topic)
{
    return slice_starts_with(topic, SLICE(RETRY_PREFIX)) && !topic_name_is_portable(topic) &&
           group_name_is_valid(slice_from(topic, SLICE(RETRY_PREFIX).size));
}

/* A dead letter that is replayed to a group that pops goes to %RETRY%group+topic, which is not
 * named after a group of its own. */
static bool is_replay_for_pops(const struct record *record)
{
    struct slice group = properties_find(record->properties, SLICE(ORIGIN_GROUP));
    return group.size > 0 && record->reconsume_times == 0 &&
           name_retry_form(record->topic) == RETRY_V2 && topic_name_is_portable(record->topic) &&
           name_before_retries(record->topic, group).size < record->topic.size;
}

/* A message that a consumer has retried too often goes to its group's dead-letter topic. */
static void store_retry(struct context *context, struct caller caller, struct message message,
                        int64_t retry_limit)
{
    struct slice name = slice_from(message.record.topic, SLICE(RETRY_PREFIX).size);
    uint8_t dead_letter_topic[TOPIC_NAME_MAX];
    struct group group;
    if (!send_need_group(context, caller, name, &group))
        return;
    message.queue_count = 0;
    message.dedup.seconds = 0; /* Each retry has the id of the last. */
    message.is_dead_letter =
        (int32_t)message.record.reconsume_times >= send_retry_limit(&group, retry_limit);
    if ((!message.is_dead_letter ||
         send_to_dead_letters(context, caller, name, &message.record, dead_letter_topic)) &&
        check_topic_name(context, caller, message.record.topic))
        message_store(context, caller, &message);
}

/* The broker comes back to the sender of a request or a half message. */
static void note_sender(struct context *context, const struct send_args *args,
                        struct record *record)
{
    struct producers *producers = &context->clients->producers;
    struct slice properties = record->properties;
    if (producers->table.absent_count > 0) {
        struct slice client_id = properties_find(properties, SLICE(REPLY_TO_CLIENT));
        if (client_id.size > 0 || properties_find(properties, SLICE("PGROUP")).size > 0)
            producers_recognize(producers, args->producer_group, args->sender, client_id);
    }
    if (settings_check_access(context->settings))
        record->properties =
            marks_add(properties, args->sender.access_key, &context->marked_properties);
}

void op_send(struct context *context, struct caller caller, const struct send_args *args)
{
    struct message message;
    if (lacks_retry_topic(args->record.topic))
        begin_message(context, args, &message);
    else if (!send_route(context, caller, args, &message))
        return;
    bool is_retry = slice_starts_with(args->record.topic, SLICE(RETRY_PREFIX));
    if (args->next_in_batch && is_retry) {
        caller_refuse(caller, REFUSAL_BAD_BATCH, "a batch cannot go to a retry topic");
    } else if (args->next_in_batch) {
        message_store_batch(context, caller, &message, args->next_in_batch);
    } else if (is_retry && !is_replay_for_pops(&message.record)) {
        store_retry(context, caller, message, args->retry_limit);
    } else {
        note_sender(context, args, &message.record);
        message_store(context, caller, &message);
    }
}
