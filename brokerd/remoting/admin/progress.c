/* progress: the admin requests that tell how far consumer groups have come. */
#include "brokerd/remoting/admin/progress.h"

#include "brokerd/catalog/texts.h"
#include "brokerd/remoting/admin/bodies.h"
#include "brokerd/remoting/admin/group_details.h"
#include "brokerd/remoting/admin/handlers.h"
#include "brokerd/remoting/admin/store_calls.h"
#include "common/clock/clock.h"
#include "common/record/name.h"

/* A ConsumeStats that is being written. */
struct progress {
    struct blocking_request *blocking;
    struct stats *stats;
    struct json_writer *w;
    const char *group;
    const struct group_details *details; /* NULL unless they are asked for. */
    double rate;
    int64_t lag;
};

static struct progress progress_begin(struct blocking_request *blocking, struct stats *stats,
                                      const char *group, struct json_writer *w)
{
    json_begin_object(w);
    json_key(w, "offsetTable");
    json_begin_object(w);
    return (struct progress){.blocking = blocking, .stats = stats, .w = w, .group = group};
}

static bool progress_end(const struct progress *progress)
{
    json_end_object(progress->w);
    if (progress->details && !group_details_of_group(progress->details, progress->w))
        return false;
    write_rate_field("consumeTps", progress->rate, progress->w);
    json_end_object(progress->w);
    return true;
}

static bool progress_add(struct progress *progress, const char *name, struct topic topic)
{
    struct blocking_request *blocking = progress->blocking;
    struct json_writer *w = progress->w;
    AUTO_PARCEL struct parcel answer = {0};
    /* Many topics of many queues would otherwise fill the memory before the answer is refused. */
    if (blocking->body.size > FRAME_SIZE_MAX)
        return blocking_request_refuse(
            blocking, RESPONSE_SYSTEM_ERROR,
            "the answer is more than a frame holds; ask for one group and topic");
    if (!ask_store_for_queues(blocking, name, topic.read_queues, progress->group, &answer))
        return false;
    for (size_t i = 0; i < answer.control->queue_reports->n_reports; i++) {
        const Pb__QueueReport *queue = answer.control->queue_reports->reports[i];
        int64_t consumed = progress_consumed(queue);
        write_queue_key(blocking->settings, slice_of_text(name), i, w);
        json_begin_object(w);
        json_field_i64(w, "brokerOffset", queue->max_offset);
        json_field_i64(w, "consumerOffset", consumed);
        json_field_i64(w, "lastTimestamp", queue->consumed_ms);
        json_field_i64(w, "pullOffset", MAX(consumed, queue->pull_offset));
        if (progress->details)
            group_details_of_queue(progress->details, name, (uint32_t)i, queue, w);
        json_end_object(w);
        progress->lag += queue_lag_of(queue).messages;
    }
    struct series_view gets;
    stats_find(progress->stats, SERIES_GET, slice_of_text(name), slice_of_text(progress->group),
               clock_monotonic_ms(), &gets);
    struct window minute = gets.windows[SPAN_MINUTE];
    progress->rate += minute.amounts.messages ? per_second(minute.amounts.messages, minute) : 0;
    return true;
}

/* No member that pops subscribes to these. */
static bool is_retry_topic_of(const char *group, struct slice name)
{
    return name_before_retries(name, slice_of_text(group)).size != name.size ||
           (slice_starts_with(name, SLICE(RETRY_PREFIX)) &&
            slice_is(slice_from(name, SLICE(RETRY_PREFIX).size), group));
}

/* The revive group's offsets only mark what has been taken over. */
bool progress_is_followed(struct blocking_request *blocking, struct consumers *consumers,
                          const char *group, const char *name, struct topic *out)
{
    return catalog_find_topic(blocking->catalog, &blocking->cache, slice_of_text(name), out) &&
           (!consumers_have_left(consumers, group, name) ||
            is_retry_topic_of(group, slice_of_text(name))) &&
           strcmp(group, REVIVE_GROUP) != 0;
}

static bool list_consumed_topics(struct blocking_request *blocking, const char *group,
                                 struct texts *out)
{
    AUTO_PARCEL struct parcel answer = {0};
    if (!ask_store_for_offsets(blocking, "", group, &answer))
        return false;
    for (size_t i = 0; i < answer.control->offset_list->n_offsets; i++)
        VECTOR_PUSH(&out->all, text_copy(answer.control->offset_list->offsets[i]->topic));
    texts_sort(out);
    return true;
}

/* Those of 5.x's topicList, or else the one topic, or else all in which the group has an offset. */
static bool list_asked_topics(struct blocking_request *blocking, const char *group,
                              struct texts *out)
{
    enum {
        LISTED_MAX = 4096
    };
    struct slice rest = slice_trim(frame_text(&blocking->frame, "topicList"));
    if (rest.size == 0)
        rest = slice_trim(frame_text(&blocking->frame, "topic"));
    if (rest.size == 0)
        return list_consumed_topics(blocking, group, out);
    while (rest.size > 0) {
        struct slice name = slice_split(&rest, ';');
        if (out->all.count == LISTED_MAX)
            return blocking_request_refuse(blocking, RESPONSE_SYSTEM_ERROR,
                                           "topicList has at most %d names", LISTED_MAX);
        if (topic_name_is_valid(name))
            VECTOR_PUSH(&out->all, slice_copy(name));
    }
    texts_sort(out);
    return true;
}

void run_get_consume_stats(struct blocking_request *blocking, struct clients *clients,
                           struct stats *stats)
{
    AUTO_FREE char *group = slice_copy(request_group(&blocking->request, "consumerGroup"));
    AUTO_TEXTS struct texts topics = {0};
    if (!blocking_request_is_complete(blocking) || !list_asked_topics(blocking, group, &topics))
        return;
    struct json_writer w = json_writer_over(&blocking->body, JSON_COMPACT);
    struct progress progress = progress_begin(blocking, stats, group, &w);
    struct consumers *consumers = &clients->consumers;
    AUTO_MEMBERS struct members members = {0};
    struct group_details details = {blocking, clients, stats, group, &members};
    if (frame_is_true(&blocking->frame, "gantryDetails")) {
        consumers_copy_members(consumers, slice_of_text(group), &members);
        progress.details = &details;
    }
    VECTOR_EACH(name, &topics.all) {
        struct topic topic;
        if (progress_is_followed(blocking, consumers, group, *name, &topic) &&
            !progress_add(&progress, *name, topic))
            return;
    }
    progress_end(&progress);
}

/* Writes {group: [a ConsumeStats for each of its topics]}. */
static bool write_group_progress(struct blocking_request *blocking, struct consumers *consumers,
                                 struct stats *stats, const char *group, struct json_writer *w,
                                 int64_t *lag)
{
    bool wants_ordered = frame_is_true(&blocking->frame, "isOrder");
    AUTO_TEXTS struct texts topics = {0};
    if (!list_consumed_topics(blocking, group, &topics))
        return false;
    json_begin_object(w);
    json_key(w, group);
    json_begin_array(w);
    VECTOR_EACH(name, &topics.all) {
        struct topic topic;
        if (!progress_is_followed(blocking, consumers, group, *name, &topic) ||
            (wants_ordered && !topic.is_ordered))
            continue;
        struct progress progress = progress_begin(blocking, stats, group, w);
        if (!progress_add(&progress, *name, topic) || !progress_end(&progress))
            return false;
        *lag += progress.lag;
    }
    json_end_array(w);
    json_end_object(w);
    return true;
}

static void add_entry_name(void *context, const char *name, struct slice json)
{
    (void)json;
    struct texts *names = context;
    if (group_name_is_valid(slice_of_text(name)))
        VECTOR_PUSH(&names->all, text_copy(name));
}

void run_get_broker_consume_stats(struct blocking_request *blocking, struct consumers *consumers,
                                  struct stats *stats)
{
    AUTO_TEXTS struct texts groups = {0};
    catalog_visit(blocking->catalog, PB__TABLE__TABLE_GROUPS, add_entry_name, &groups);
    texts_sort(&groups);
    int64_t lag = 0;
    struct json_writer w = json_writer_over(&blocking->body, JSON_COMPACT);
    json_begin_object(&w);
    json_field_text(&w, "brokerAddr", main_port_address(blocking->settings).text);
    json_key(&w, "consumeStatsList");
    json_begin_array(&w);
    VECTOR_EACH(group, &groups.all)
        if (!write_group_progress(blocking, consumers, stats, *group, &w, &lag))
            return;
    json_end_array(&w);
    json_field_i64(&w, "totalDiff", lag);
    json_end_object(&w);
}

void run_query_topic_consumers(struct blocking_request *blocking, struct consumers *consumers)
{
    AUTO_FREE char *topic = slice_copy(request_topic(&blocking->request, "topic"));
    AUTO_PARCEL struct parcel answer = {0};
    if (!blocking_request_is_complete(blocking) ||
        !ask_store_for_offsets(blocking, topic, "", &answer))
        return;
    AUTO_TEXTS struct texts groups = {0};
    for (size_t i = 0; i < answer.control->offset_list->n_offsets; i++)
        VECTOR_PUSH(&groups.all, text_copy(answer.control->offset_list->offsets[i]->group));
    consumers_list_subscribers(consumers, slice_of_text(topic), &groups);
    texts_sort(&groups);

    struct json_writer w = json_writer_over(&blocking->body, JSON_COMPACT);
    json_begin_object(&w);
    json_key(&w, "groupList");
    json_begin_array(&w);
    VECTOR_EACH(group, &groups.all)
        json_write_text(&w, *group);
    json_end_array(&w);
    json_end_object(&w);
}

void run_query_consumed_topics(struct blocking_request *blocking)
{
    AUTO_FREE char *group = slice_copy(request_group(&blocking->request, "group"));
    AUTO_TEXTS struct texts topics = {0};
    if (!blocking_request_is_complete(blocking) || !list_consumed_topics(blocking, group, &topics))
        return;
    struct json_writer w = json_writer_over(&blocking->body, JSON_COMPACT);
    json_begin_object(&w);
    json_field_text(&w, "brokerAddr", main_port_address(blocking->settings).text);
    json_key(&w, "topicList");
    json_begin_array(&w);
    VECTOR_EACH(topic, &topics.all)
        json_write_text(&w, *topic);
    json_end_array(&w);
    json_end_object(&w);
}
