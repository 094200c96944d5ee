/* Stores that RocketMQ 4.9.8 wrote, against what it then served from them. They are not part of the
 * repository: GANTRY_REFERENCE_STORES names their folder. */
#include <inttypes.h>
#include <openssl/sha.h>

#include "tests/recovery/stores.h"

#define EACH_ITEM(item, object, name)                                                              \
    for (struct json_reader r_ = json_find(object, name), *once_ = (json_enter_array(&r_), &r_);   \
         once_; once_ = NULL)                                                                      \
        for (struct slice item; json_next_item(&r_) && (item = json_skip(&r_), true);)

static const char *text_field(struct slice object, const char *name)
{
    AUTO_FREE char *text = json_string_copy(json_find_string(object, name));
    return scratch_path("%s", text);
}

static int64_t number_field(struct slice object, const char *name)
{
    return json_find_i64(object, name, -1);
}

static void check_queue(struct client *client, struct slice queue)
{
    struct wanted wanted = {text_field(queue, "topic"),
                            number_field(queue, "queueId"),
                            number_field(queue, "minOffset"),
                            NULL,
                            NULL,
                            0};
    AUTO_BUFFER struct buffer records = {0};
    if (json_find_bool(queue, "pullable", false)) {
        for (; pull(client, wanted)->head.code == RESPONSE_SUCCESS;
             wanted.offset = number_in(&client->frame, "nextBeginOffset"))
            buffer_add(&records, client->frame.body);
        cr_assert_eq(number_in(&client->frame, "minOffset"), number_field(queue, "minOffset"));
    } else {
        EACH_ITEM(message, queue, "messages")
            buffer_add(&records, ask(client, REQUEST_VIEW_MESSAGE_BY_ID, NULL, "offset=%" PRId64,
                                     number_field(message, "commitLogOffset"))
                                     ->body);
    }
    cr_assert_eq(max_offset(client, wanted.topic, (int)wanted.queue_id),
                 number_field(queue, "maxOffset"), "%s", wanted.topic);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    AUTO_BUFFER struct buffer hex = {0};
    SHA256(records.data, records.size, digest);
    for (size_t i = 0; i < sizeof digest; i++)
        buffer_printf(&hex, "%02x", digest[i]);
    cr_assert_str_eq(buffer_text(&hex), text_field(queue, "recordsSha256"), "%s", wanted.topic);
}

static void assert_list(struct buffer *found, struct slice object, const char *name)
{
    AUTO_BUFFER struct buffer expected = {0};
    EACH_ITEM(number, object, name)
        buffer_printf(&expected, "%.*s ", SLICE_ARG(number));
    cr_assert_str_eq(buffer_text(found), buffer_text(&expected), "%.80s: %s", object.data,
                     buffer_text(found));
}

static void check_key_query(struct client *client, struct slice query)
{
    const struct frame *answer =
        ask(client, REQUEST_QUERY_MESSAGE, NULL,
            "topic=%s key=%s maxNum=64 beginTimestamp=0 endTimestamp=%" PRId64,
            text_field(query, "topic"), text_field(query, "key"), INT64_MAX);
    ASSERT_CODE(answer, number_field(query, "responseCode"));
    AUTO_BUFFER struct buffer found = {0};
    const struct records *records = records_in(answer);
    for (size_t i = 0; i < records->count; i++)
        buffer_printf(&found, "%" PRIu64 " ", records->all[i].stamp.commitlog_offset);
    assert_list(&found, query, "commitLogOffsets");
}

static void check_tag_filter(struct client *client, struct slice filter)
{
    struct wanted wanted = {text_field(filter, "topic"),
                            number_field(filter, "queueId"),
                            0,
                            NULL,
                            text_field(filter, "expression"),
                            0};
    AUTO_BUFFER struct buffer found = {0};
    for (; pull(client, wanted)->head.code != RESPONSE_PULL_NOT_FOUND;
         wanted.offset = number_in(&client->frame, "nextBeginOffset")) {
        const struct records *records = records_in(&client->frame);
        for (size_t i = 0; i < records->count; i++)
            buffer_printf(&found, "%" PRIu64 " ", records->all[i].stamp.queue_offset);
    }
    assert_list(&found, filter, "queueOffsets");
}

static void check_catalog(struct client *client, struct slice expected)
{
    struct slice topics = json_find_raw(ask(client, REQUEST_GET_ALL_TOPIC_CONFIG, NULL, " ")->body,
                                        "topicConfigTable");
    const char *const fields[] = {"readQueueNums", "writeQueueNums", "perm"};
    EACH_ITEM(topic, expected, "topics")
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            cr_assert_eq(
                number_field(json_find_raw(topics, text_field(topic, "topicName")), fields[i]),
                number_field(topic, fields[i]));
    const char *groups =
        text_of(ask(client, REQUEST_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, NULL, " ")->body);
    EACH_ITEM(name, expected, "subscriptionGroups")
        ASSERT_CONTAINS(groups, text_of(name));
}

static void check_served(struct rig *rig, struct slice expected)
{
    struct client *client = &rig->client;
    cr_assert_eq(rig_store_number(rig, "writeOffset"),
                 number_field(expected, "commitLogMaxOffset"));
    EACH_ITEM(queue, expected, "queues")
        check_queue(client, queue);
    EACH_ITEM(query, expected, "keyQueries")
        check_key_query(client, query);
    EACH_ITEM(filter, expected, "filteredPulls")
        if (strcmp(text_field(filter, "expressionType"), "TAG") == 0)
            check_tag_filter(client, filter);
    EACH_ITEM(offset, expected, "consumerOffsets")
        cr_assert_eq(stored_offset(client, text_field(offset, "group"), text_field(offset, "topic"),
                                   (int)number_field(offset, "queueId")),
                     number_field(offset, "offset"));
    check_catalog(client, expected);
}

static struct rig *rig_with_reference(const char *name, struct slice *out_expected)
{
    const char *folder = getenv("GANTRY_REFERENCE_STORES");
    if (!folder)
        folder = SOURCE_DIR "/../shared/data/stores";
    if (!scratch_exists(scratch_path("%s/%s", folder, name)))
        cr_skip_test("GANTRY_REFERENCE_STORES does not name the stores that RocketMQ wrote");
    struct rig *rig = rig_new(scratch_path(
        "%s\nnamesrvAddr=", scratch_read(scratch_path("%s/%s/broker.conf", folder, name)).data));
    rig_do(rig, "tar xzf '%s/%s/store.tar.gz' --no-same-owner && cp -a store original", folder,
           name);
    *out_expected = scratch_read(scratch_path("%s/%s/expected.json", folder, name));
    return rig;
}

static void take_over(const char *name, const char *path)
{
    struct slice expected;
    struct rig *rig = rig_with_reference(name, &expected);
    for (int start = 0; start < 3; start++) {
        rig_start(rig);
        ASSERT_CONTAINS(rig_log(rig), start ? "taking the resume path" : path);
        check_served(rig, expected);
        if (start == 0)
            rig_crash(rig);
        else
            rig_stop(rig);
    }
    rig_verify_store(rig);
    rig_do(rig, "cmp store/config/delayOffset.json original/config/delayOffset.json");
}

Test(takeover, of_a_stopped_rocketmq_serves_what_it_served)
{
    take_over("clean", "taking the normal path");
}

Test(takeover, of_a_killed_rocketmq_serves_what_it_served)
{
    take_over("killed", "taking the abnormal path");
}

/* That includes the due times of delayed messages. */
Test(takeover, rebuilds_rocketmqs_queues_byte_for_byte)
{
    struct slice expected;
    struct rig *rig = rig_with_reference("clean", &expected);
    rig_do(rig, "rm -r store/consumequeue store/index");
    rig_start(rig);
    check_served(rig, expected);
    rig_stop(rig);
    rig_do(rig, "diff -r store/consumequeue original/consumequeue");
}

Test(repair, keeps_due_times_without_knowing_the_delay_levels)
{
    struct slice expected;
    struct rig *rig = rig_with_reference("clean", &expected);
    rig_do(rig, "rm -r store/consumequeue/Orders && gantry store repair store --apply");
    rig_do(rig, "diff -r store/consumequeue original/consumequeue");
}
