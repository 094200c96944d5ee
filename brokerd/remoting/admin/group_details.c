#include "brokerd/remoting/admin/group_details.h"

#include "brokerd/clients/disagreement.h"
#include "brokerd/remoting/admin/bodies.h"
#include "brokerd/remoting/admin/store_calls.h"
#include "brokerd/store/queue_lag.h"
#include "common/clock/clock.h"
#include "common/config/topic_retention.h"
#include "common/record/dead_letters.h"

static void write_rates(const struct group_details *details, const char *topic,
                        struct json_writer *w)
{
    static const struct {
        const char *name;
        enum series_kind kind;
    } rates[] = {{"inPerMinute", SERIES_PUT},
                 {"outPerMinute", SERIES_GET},
                 {"retriedPerMinute", SERIES_SEND_BACK},
                 {"deadPerMinute", SERIES_DEAD_LETTER}};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct series_view series;
        const char *group = rates[i].kind == SERIES_PUT ? "" : details->group;
        bool is_counted = stats_find(details->stats, rates[i].kind, slice_of_text(topic),
                                     slice_of_text(group), clock_monotonic_ms(), &series);
        /* In a broker's first minute, a few messages are not made into a flood. */
        struct window minute = is_counted ? series.windows[SPAN_MINUTE] : (struct window){0};
        minute.elapsed_ms = MAX(minute.elapsed_ms, 60000);
        json_field_i64(w, rates[i].name,
                       (int64_t)(60 * per_second(minute.amounts.messages, minute) + 0.5));
    }
}

static void write_owner(const struct group_details *details, const char *topic, uint32_t queue_id,
                        struct json_writer *w)
{
    AUTO_BUFFER struct buffer key = {0};
    locks_write_key(&key, details->group, topic, (int32_t)queue_id);
    AUTO_FREE char *holder = locks_copy_holder(&details->clients->locks, buffer_text(&key));
    const struct member *puller = owners_find(
        &details->clients->owners,
        (struct owned_queue){slice_of_text(details->group), slice_of_text(topic), queue_id},
        details->members);
    json_field_bool(w, "locked", holder);
    if (holder || puller)
        json_field_text(w, "owner", holder ? holder : puller->client_id);
}

static int64_t kept_ms_of(const struct blocking_request *blocking, const char *topic)
{
    AUTO_BUFFER struct buffer json = {0};
    catalog_copy_entry(blocking->catalog, PB__TABLE__TABLE_TOPICS, slice_of_text(topic), &json);
    return topic_retention_ms(blocking->settings, slice_of_text(topic), buffer_slice(&json))
               ?: blocking->settings->file_reserved_time_hours * 3600000;
}

void group_details_of_queue(const struct group_details *details, const char *topic,
                            uint32_t queue_id, const Pb__QueueReport *queue, struct json_writer *w)
{
    int64_t oldest_ms = queue->group_offset < queue->min_offset ? queue->first_ms : queue->next_ms;
    struct queue_lag lag = queue_lag_of(queue);
    json_field_i64(w, "lag", lag.messages);
    json_field_i64(w, "inFlight", lag.in_flight);
    json_field_bool(w, "popped", queue->is_popped);
    json_field_i64(w, "minOffset", queue->min_offset);
    json_field_i64(w, "storedOffset", queue->group_offset);
    if (oldest_ms > 0 && queue->group_offset < queue->max_offset)
        json_field_i64(w, "oldestAgeMs", MAX(clock_wall_ms() - oldest_ms, 0));
    json_field_i64(w, "keptMs", kept_ms_of(details->blocking, topic));
    write_owner(details, topic, queue_id, w);
    if (queue_id == 0)
        write_rates(details, topic, w);
}

static void write_disagreement(void *w, const char *group, const struct members *members,
                               const struct subscriptions *subscriptions)
{
    (void)group;
    (void)subscriptions;
    AUTO_FREE char *difference = disagreement_among(members);
    AUTO_FREE char *text = difference ? text_format("%s. " DISAGREEMENT_REMEDY, difference) : NULL;
    if (text)
        json_field_text(w, "disagreement", text);
}

bool group_details_of_group(const struct group_details *details, struct json_writer *w)
{
    uint8_t space[TOPIC_NAME_MAX];
    AUTO_FREE char *topic = slice_copy(dead_letters_topic(slice_of_text(details->group), space));
    AUTO_PARCEL struct parcel answer = {0};
    if (!ask_store_for_queues(details->blocking, topic, 1, DEAD_LETTER_MARK_GROUP, &answer))
        return false;
    int64_t waiting = 0;
    for (size_t i = 0; i < answer.control->queue_reports->n_reports; i++) {
        const Pb__QueueReport *queue = answer.control->queue_reports->reports[i];
        waiting += MAX(queue->max_offset - MAX(queue->group_offset, queue->min_offset), 0);
    }
    json_field_i64(w, "deadLetters", waiting);
    consumers_visit(&details->clients->consumers, slice_of_text(details->group), write_disagreement,
                    w);
    return true;
}
