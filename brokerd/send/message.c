#include "brokerd/send/message.h"

#include <inttypes.h>

#include "brokerd/net/reactor.h"
#include "common/record/properties.h"
#include "common/remoting/batch.h"

enum {
    /* The response lists every id, and must fit in a frame. */
    BATCH_MESSAGES_MAX = 100000,
};

size_t message_records_size_max(const struct settings *settings)
{
    /* In a batch each record repeats the header's fields. */
    return (size_t)settings->max_message_size +
           MAX((size_t)settings->max_message_size / 2, 64 * KIB);
}

static bool is_timer(struct slice name)
{
    return slice_starts_with(name, SLICE("TIMER_DEL")) &&
           (slice_is(name, "TIMER_DELAY_SEC") || slice_is(name, "TIMER_DELAY_MS") ||
            slice_is(name, "TIMER_DELIVER_MS"));
}

/* Storing one of these as a plain message would deliver it too early. */
static const char *missing_feature(struct property property)
{
    int64_t level = 0;
    if (slice_equals(property.name, SLICE("DELAY")) &&
        (!slice_to_i64(property.value, &level) || level > 0))
        return "delayed messages";
    if (slice_equals(property.name, SLICE("TRAN_MSG")) &&
        slice_is_ignoring_case(property.value, "true"))
        return "transactional messages";
    return is_timer(property.name) ? "timer messages" : NULL;
}

static bool check_property(struct request *request, struct property property)
{
    const char *feature = missing_feature(property);
    if (!feature)
        return true;
    if (slice_is(property.name, "TRAN_MSG") && request->settings->reject_transaction_message)
        return request_refuse(request, RESPONSE_NO_PERMISSION,
                              "sending transaction messages is forbidden here");
    return request_refuse(request, RESPONSE_MESSAGE_ILLEGAL,
                          "Gantry does not have %s; this one was not stored", feature);
}

static bool check_no_nul(struct request *request, struct slice properties)
{
    return !slice_contains(properties, 0) ||
           request_refuse(request, RESPONSE_MESSAGE_ILLEGAL,
                          "properties cannot hold a NUL character");
}

/* As stored: without WAIT, and with this broker's CLUSTER. */
static bool build_properties(struct request *request, struct slice sent, bool is_dead_letter,
                             struct buffer *out, bool *out_waits)
{
    out->size = 0;
    *out_waits = true;
    if (!check_no_nul(request, sent))
        return false;
    for (struct property property; properties_next(&sent, &property);) {
        if (slice_equals(property.name, SLICE("WAIT"))) {
            *out_waits = slice_is_ignoring_case(property.value, "true");
            continue;
        }
        if (slice_equals(property.name, SLICE("CLUSTER")) ||
            (is_dead_letter && slice_is(property.name, "DELAY")))
            continue;
        if (!check_property(request, property))
            return false;
        properties_add(out, property.name, property.value);
    }
    properties_add(out, SLICE("CLUSTER"), slice_of_text(request->settings->broker_cluster_name));
    return true;
}

static bool check_properties_size(struct request *request, size_t size)
{
    return size <= RECORD_PROPERTIES_MAX ||
           request_refuse(request, RESPONSE_MESSAGE_ILLEGAL,
                          "the properties have %zu bytes; the limit is %d", size,
                          RECORD_PROPERTIES_MAX);
}

static bool check_header(struct request *request, const struct record *sent)
{
    if (sent->body.size > (size_t)request->settings->max_message_size)
        return request_refuse(request, RESPONSE_MESSAGE_ILLEGAL,
                              "the body has %zu bytes; maxMessageSize is %" PRId64, sent->body.size,
                              request->settings->max_message_size);
    if (sent->sys_flag & SYS_FLAG_INNER_BATCH_MASK)
        return request_refuse(request, RESPONSE_MESSAGE_ILLEGAL,
                              "Gantry does not have inner batches");
    return record_is_queued(sent) ||
           check_property(request, (struct property){SLICE("TRAN_MSG"), SLICE("true")});
}

void message_store(struct request *request, struct record sent, bool is_dead_letter)
{
    struct buffer *properties = &request->reactor->properties;
    bool waits = true;
    if (!check_header(request, &sent) ||
        !build_properties(request, sent.properties, is_dead_letter, properties, &waits) ||
        !check_properties_size(request, properties->size))
        return;
    sent.properties = buffer_slice(properties);
    struct writer entry;
    if (!sends_reserve(request, record_size(&sent), &entry))
        return;
    record_write(&entry, &sent);
    sends_commit(request, &entry, sent.queue_id, 1, waits);
}

/* The message's own properties, then those of the batch that it does not have. */
static struct record batch_record(const struct record *batch, const struct batch_message *message,
                                  struct buffer *scratch)
{
    scratch->size = 0;
    struct slice rest = message->properties;
    for (struct property property; properties_next(&rest, &property);)
        if (!slice_equals(property.name, SLICE("CLUSTER")))
            properties_add(scratch, property.name, property.value);
    size_t own_size = scratch->size;
    rest = batch->properties;
    for (struct property property; properties_next(&rest, &property);)
        if (properties_find(slice_of(scratch->data, own_size), property.name).size == 0)
            properties_add(scratch, property.name, property.value);

    struct record record = *batch;
    record.flag = message->flag;
    record.body = message->body;
    record.properties = buffer_slice(scratch);
    return record;
}

static bool measure_batch(struct request *request, const struct record *batch, size_t *out_size,
                          uint32_t *out_count)
{
    struct slice rest = batch->body;
    struct batch_message message;
    enum batch_state state;
    while ((state = batch_next(&rest, &message)) == BATCH_MESSAGE) {
        struct slice properties = message.properties;
        if (!check_no_nul(request, properties))
            return false;
        for (struct property property; properties_next(&properties, &property);)
            if (!check_property(request, property))
                return false;
        struct record record = batch_record(batch, &message, &request->reactor->text);
        if (!check_properties_size(request, record.properties.size))
            return false;
        *out_size += record_size(&record);
        if (++*out_count > BATCH_MESSAGES_MAX ||
            *out_size > message_records_size_max(request->settings))
            return request_refuse(
                request, RESPONSE_MESSAGE_ILLEGAL,
                "the batch has over %d messages, or over %zu bytes as records; split it",
                BATCH_MESSAGES_MAX, message_records_size_max(request->settings));
    }
    return (state == BATCH_END && *out_count > 0) ||
           request_refuse(request, RESPONSE_MESSAGE_ILLEGAL, "the batch is empty or malformed");
}

/* Merging takes time in proportion to both lists' lengths. */
static bool check_batch_header(struct request *request, const struct record *sent)
{
    enum {
        BATCH_PROPERTIES_MAX = 32
    };
    size_t count = 0;
    struct slice rest = sent->properties;
    for (struct property property; properties_next(&rest, &property);)
        count++;
    if (count > BATCH_PROPERTIES_MAX)
        return request_refuse(request, RESPONSE_MESSAGE_ILLEGAL,
                              "a batch itself has at most %d properties", BATCH_PROPERTIES_MAX);
    return !(sent->sys_flag & SYS_FLAG_TRANSACTION_MASK) ||
           request_refuse(request, RESPONSE_MESSAGE_ILLEGAL,
                          "a batch cannot be part of a transaction");
}

void message_store_batch(struct request *request, struct record sent)
{
    struct buffer *shared = &request->reactor->properties;
    bool waits = true;
    if (!check_batch_header(request, &sent) || !check_header(request, &sent) ||
        !build_properties(request, sent.properties, false, shared, &waits))
        return;
    sent.properties = buffer_slice(shared);
    size_t size = 0;
    uint32_t count = 0;
    struct writer entry;
    if (!measure_batch(request, &sent, &size, &count) || !sends_reserve(request, size, &entry))
        return;
    struct slice rest = sent.body;
    for (struct batch_message message; batch_next(&rest, &message) == BATCH_MESSAGE;) {
        struct record record = batch_record(&sent, &message, &request->reactor->text);
        record_write(&entry, &record);
    }
    sends_commit(request, &entry, sent.queue_id, count, waits);
}
