/* summaries: Gantry's own requests for a few figures of many topics or groups at once, so that a
 * list costs a request for each page and not for each row.
 *
 * The body lists the names. The answer is an array with an object for each, in the order of their
 * bytes. */
#include "brokerd/remoting/admin/handlers.h"
#include "brokerd/remoting/admin/progress.h"
#include "brokerd/remoting/admin/store_calls.h"
#include "common/link/messages.h"
#include "common/record/name.h"

enum {
    QUEUES_PER_CALL = 8192 /* So that others get their turn with storaged. */
};

/* Over the queues of one topic. The names are borrowed. */
struct sum {
    char *topic;
    char *group; /* Empty for the topic's own figures. */
    size_t queue_count;
    int64_t messages; /* That it holds, or that the group is not done with. */
    int64_t bytes;
};

struct sums {
    VECTOR(struct sum) all;
};

static void sums_free(struct sums *sums)
{
    VECTOR_FREE(&sums->all);
}

#define AUTO_SUMS __attribute__((cleanup(sums_free)))

static void add_sum(struct sums *sums, char *topic, char *group, int32_t queue_count)
{
    size_t count = (size_t)MIN(MAX(queue_count, 0), TOPIC_QUEUES_MAX);
    VECTOR_PUSH(&sums->all, (struct sum){.topic = topic, .group = group, .queue_count = count});
}

static bool add_up_some(struct blocking_request *blocking, struct sum *first, struct sum *end,
                        size_t queue_count)
{
    AUTO_FREE Pb__QueueName **queues = messages_new(&pb__queue_name__descriptor, queue_count);
    AUTO_FREE char **groups = memory_zeroed(queue_count + 1, sizeof *groups);
    bool is_of_groups = first->group[0];
    Pb__ReportQueues request = PB__REPORT_QUEUES__INIT;
    for (struct sum *sum = first; sum < end; sum++)
        for (uint32_t id = 0; id < sum->queue_count; id++) {
            queues[request.n_queues]->topic = sum->topic;
            queues[request.n_queues]->queue_id = id;
            groups[request.n_queues++] = sum->group;
        }
    request.queues = queues;
    request.groups = groups;
    request.n_groups = is_of_groups ? queue_count : 0;
    request.with_sizes = !is_of_groups;

    AUTO_PARCEL struct parcel answer = {0};
    if (!ask_store(blocking, &CONTROL(REPORT_QUEUES, report_queues, &request),
                   PB__CONTROL__BODY_QUEUE_REPORTS, &answer))
        return false;
    const Pb__QueueReports *reports = answer.control->queue_reports;
    size_t next = 0;
    for (struct sum *sum = first; sum < end; sum++)
        for (size_t i = 0; i < sum->queue_count && next < reports->n_reports; i++) {
            const Pb__QueueReport *queue = reports->reports[next++];
            sum->messages +=
                is_of_groups ? queue_lag_of(queue).messages : queue->max_offset - queue->min_offset;
            sum->bytes += queue->bytes;
        }
    return true;
}

static bool add_up(struct blocking_request *blocking, struct sums *sums)
{
    for (size_t first = 0, end = 0; first < sums->all.count; first = end) {
        size_t queue_count = 0;
        while (end < sums->all.count && queue_count < QUEUES_PER_CALL)
            queue_count += sums->all.items[end++].queue_count;
        if (!add_up_some(blocking, &sums->all.items[first], &sums->all.items[end], queue_count))
            return false;
    }
    return true;
}

/* For each: `messages` and `bytes`. */
void run_sum_topics(struct blocking_request *blocking)
{
    AUTO_TEXTS struct texts topics = {0};
    AUTO_SUMS struct sums sums = {0};
    if (!blocking_request_read_names(blocking, "topicList", topic_name_is_valid, &topics))
        return;
    VECTOR_EACH(name, &topics.all) {
        struct topic topic;
        bool exists =
            catalog_find_topic(blocking->catalog, &blocking->cache, slice_of_text(*name), &topic);
        add_sum(&sums, *name, "", exists ? MAX(topic.read_queues, topic.write_queues) : 0);
    }
    if (!add_up(blocking, &sums))
        return;
    struct json_writer w = json_writer_over(&blocking->body, JSON_COMPACT);
    json_begin_array(&w);
    VECTOR_EACH(sum, &sums.all) {
        json_begin_object(&w);
        json_field_i64(&w, "messages", sum->messages);
        json_field_i64(&w, "bytes", sum->bytes);
        json_end_object(&w);
    }
    json_end_array(&w);
}

static int compare_groups(const void *a, const void *b)
{
    return strcmp(((const struct sum *)a)->group, ((const struct sum *)b)->group);
}

/* In the order of their groups. They borrow from `offsets`. */
static bool find_lags(struct blocking_request *blocking, struct consumers *consumers,
                      const struct texts *groups, struct parcel *offsets, struct sums *out)
{
    Pb__ListOffsets request = PB__LIST_OFFSETS__INIT;
    request.groups = groups->all.items;
    request.n_groups = groups->all.count;
    if (!ask_store(blocking, &CONTROL(LIST_OFFSETS, list_offsets, &request),
                   PB__CONTROL__BODY_OFFSET_LIST, offsets))
        return false;
    const Pb__OffsetList *list = offsets->control->offset_list;
    for (size_t i = 0; i < list->n_offsets; i++) {
        Pb__GroupOffset *offset = list->offsets[i];
        bool is_repeat = i > 0 && strcmp(offset->topic, list->offsets[i - 1]->topic) == 0 &&
                         strcmp(offset->group, list->offsets[i - 1]->group) == 0;
        struct topic topic;
        /* An older storaged lists every group. */
        if (!is_repeat && texts_contain(groups, offset->group) &&
            progress_is_followed(blocking, consumers, offset->group, offset->topic, &topic) &&
            topic.read_queues > 0)
            add_sum(out, offset->topic, offset->group, topic.read_queues);
    }
    VECTOR_SORT(&out->all, compare_groups);
    return add_up(blocking, out);
}

static void count_members(void *count, const char *group, const struct members *members,
                          const struct subscriptions *subscriptions)
{
    (void)group;
    (void)subscriptions;
    *(int64_t *)count = (int64_t)members->all.count;
}

/* For each: `consumers`, and `lags` by topic, which are empty unless they are asked for. */
void run_sum_groups(struct blocking_request *blocking, struct consumers *consumers)
{
    AUTO_TEXTS struct texts groups = {0};
    AUTO_PARCEL struct parcel offsets = {0};
    AUTO_SUMS struct sums lags = {0};
    if (!blocking_request_read_names(blocking, "groupNameList", group_name_is_valid, &groups) ||
        (groups.all.count > 0 && frame_is_true(&blocking->frame, FIELD_WITH_LAGS) &&
         !find_lags(blocking, consumers, &groups, &offsets, &lags)))
        return;
    struct json_writer w = json_writer_over(&blocking->body, JSON_COMPACT);
    size_t next = 0;
    json_begin_array(&w);
    VECTOR_EACH(group, &groups.all) {
        int64_t member_count = 0;
        consumers_visit(consumers, slice_of_text(*group), count_members, &member_count);
        json_begin_object(&w);
        json_field_i64(&w, "consumers", member_count);
        json_key(&w, "lags");
        json_begin_object(&w);
        for (; next < lags.all.count && strcmp(lags.all.items[next].group, *group) == 0; next++)
            json_field_i64(&w, lags.all.items[next].topic, lags.all.items[next].messages);
        json_end_object(&w);
        json_end_object(&w);
    }
    json_end_array(&w);
}
