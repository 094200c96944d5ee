/* Each call, and each refusal with its code. */
#include <zlib.h>

#include "tests/harness/admin.h"
#include "tests/harness/rpcs.h"

static struct channel *channel_to(struct rig *rig)
{
    return channel_open(&rig->launch.grpc);
}

static Mq__Message *of_type(const char *topic, const char *body, Mq__MessageType type)
{
    Mq__Message *message = mq_message(topic, body);
    message->system_properties->message_type = type;
    if (type == MQ__MESSAGE_TYPE__DELAY)
        message->system_properties->delivery_timestamp = mq_duration(clock_wall_ms() + 3600000);
    return message;
}

Test(grpc_calls, a_message_goes_there_and_back_with_all_its_fields)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to(rig);
    make_topic(&rig->client, "T", 2);
    const Mq__QueryRouteResponse *route = grpc_route(channel, "T");
    cr_assert_eq(route->n_message_queues, 2);
    cr_assert_str_eq(mq_text(route->message_queues[0]->broker->endpoints->addresses[0]->host),
                     "localhost");
    Mq__QueryAssignmentRequest ask = MQ__QUERY_ASSIGNMENT_REQUEST__INIT;
    ask.topic = mq_resource("T");
    ask.group = mq_resource("g");
    const Mq__QueryAssignmentResponse *assigned =
        RPC_ANSWER(rpc_start(channel, "QueryAssignment", &ask), mq__query_assignment_response);
    cr_assert(assigned->n_assignments == 1 && assigned->assignments[0]->message_queue->id == -1);

    Mq__Message *sent = mq_message("T", "hello");
    sent->system_properties->tag = mq_bytes("red");
    sent->system_properties->keys = (ProtobufCBinaryData[]){mq_bytes("a"), mq_bytes("b")};
    sent->system_properties->n_keys = 2;
    mq_add_property(sent, "size", "9");
    const char *id = mq_text(grpc_send(channel, sent)->message_id);
    Mq__Message *got = grpc_receive_one(channel, mq_receive("g", "T", 1000));
    const Mq__SystemProperties *system = got->system_properties;
    cr_assert_str_eq(mq_text(system->message_id), id);
    cr_assert_str_eq(mq_text(system->tag), "red");
    cr_assert_str_eq(mq_text(system->body_digest->checksum), "3610A686");
    cr_assert(system->n_keys == 2 && system->delivery_attempt == 1 && got->n_user_properties == 1);

    Mq__SystemProperties before = *system;
    ASSERT_STATUS(grpc_change(channel, "g", got, 120000), OK);
    ASSERT_STATUS(grpc_change(channel, "g",
                              &(Mq__Message){.topic = got->topic, .system_properties = &before}, 0),
                  INVALID_RECEIPT_HANDLE);
    ASSERT_STATUS(grpc_change(channel, "g", got, -1000), ILLEGAL_INVISIBLE_TIME);
    ASSERT_STATUS(grpc_change(channel, "g", got, 0), OK);
    got = grpc_receive_one(channel, mq_receive("g", "T", 1000));
    cr_assert_eq(got->system_properties->delivery_attempt, 2);
    ASSERT_STATUS(grpc_ack(channel, "g", got), OK);
    ASSERT_STATUS(grpc_receive(channel, mq_receive("g", "T", 0))->status, MESSAGE_NOT_FOUND);
    rig_stop(rig);
}

#define SYSTEM(field)    (message = mq_message("T", "x"))->system_properties->field
#define SEND_GIVES(code) ASSERT_STATUS(grpc_try_send(channel, message)->status, code)

Test(grpc_calls, a_bad_message_is_refused_with_the_code_of_its_fault)
{
    struct rig *rig = rig_started("autoCreateTopicEnable=false\n");
    struct channel *channel = channel_to(rig);
    Mq__Message *message = NULL;
    make_topic(&rig->client, "T", 1);
    SYSTEM(tag) = mq_bytes("a|b");
    SEND_GIVES(ILLEGAL_MESSAGE_TAG);
    SYSTEM(n_keys) = 1;
    message->system_properties->keys = (ProtobufCBinaryData[]){{0}};
    SEND_GIVES(ILLEGAL_MESSAGE_KEY);
    SYSTEM(message_group) = mq_bytes(scratch_path("%064d", 0));
    SEND_GIVES(ILLEGAL_MESSAGE_GROUP);
    SYSTEM(message_id) = mq_bytes("");
    SEND_GIVES(ILLEGAL_MESSAGE_ID);
    SYSTEM(delivery_timestamp) = mq_duration(INT64_MAX);
    SEND_GIVES(ILLEGAL_DELIVERY_TIME);
    SYSTEM(lite_topic) = mq_bytes("lite");
    SEND_GIVES(UNSUPPORTED);
    SYSTEM(trace_context) = mq_bytes("a\002DELAY\0013");
    SEND_GIVES(BAD_REQUEST);
    SYSTEM(body_encoding) = MQ__ENCODING__GZIP;
    SEND_GIVES(MESSAGE_CORRUPTED);
    message->system_properties = NULL;
    SEND_GIVES(ILLEGAL_MESSAGE_ID);

    const char *const reserved[] = {"TAGS", "__SHARDINGKEY", "TRANSACTION_CHECK_TIMES",
                                    "GANTRY_ACCOUNT", "a\001b"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        mq_add_property(message = mq_message("T", "x"), reserved[i], "1");
        SEND_GIVES(ILLEGAL_MESSAGE_PROPERTY_KEY);
    }
    mq_add_property(message = mq_message("T", "x"), "long", scratch_path("%016384d", 0));
    SEND_GIVES(MESSAGE_PROPERTIES_TOO_LARGE);
    message = mq_message("T", "");
    SEND_GIVES(MESSAGE_BODY_EMPTY);
    message = mq_message("a b", "x");
    SEND_GIVES(ILLEGAL_TOPIC);
    message = mq_message("%RETRY%g", "x");
    SEND_GIVES(ILLEGAL_TOPIC);
    message = mq_message("SCHEDULE_TOPIC_XXXX", "x");
    SEND_GIVES(FORBIDDEN);
    message = mq_message("missing", "x");
    SEND_GIVES(TOPIC_NOT_FOUND);
    cr_assert_eq(max_offset(&rig->client, "T", 0), 0);

    message = mq_message("T", "x");
    for (int i = 0; i < 128; i++)
        mq_add_property(message, scratch_path("p%d", i), "1");
    SEND_GIVES(OK);
    mq_add_property(message, "more", "1");
    SEND_GIVES(MESSAGE_PROPERTIES_TOO_LARGE);
    ASSERT_CODE(
        ask(&rig->client, REQUEST_UPDATE_AND_CREATE_TOPIC, NULL,
            "topic=T readQueueNums=1 writeQueueNums=1 perm=6 attributes=+message.type=FIFO"),
        RESPONSE_SUCCESS);
    message = mq_message("T", "x");
    SEND_GIVES(MESSAGE_PROPERTY_CONFLICT_WITH_TYPE);
    rig_stop(rig);
}

/* As C++'s SDK does. */
Test(grpc_calls, an_ordered_push_consumer_may_name_a_dead_letter_by_its_id_alone)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to(rig);
    ASSERT_CODE(
        ask(&rig->client, REQUEST_UPDATE_AND_CREATE_TOPIC, NULL,
            "topic=T readQueueNums=1 writeQueueNums=1 perm=6 attributes=+message.type=FIFO"),
        RESPONSE_SUCCESS);
    Mq__Message *sent[] = {mq_message("T", "bad"), mq_message("T", "next")};
    for (size_t i = 0; i < COUNT_OF(sent); i++) {
        sent[i]->system_properties->message_group = mq_bytes("customer");
        grpc_send(channel, sent[i]);
    }
    Mq__ReceiveMessageRequest *push = mq_receive("g", "T", 1000);
    push->auto_renew = true;
    push->batch_size = 1;
    grpc_receive_one(channel, push);

    ASSERT_STATUS(grpc_forward(channel, "g", sent[1]), INVALID_RECEIPT_HANDLE);
    ASSERT_STATUS(grpc_forward(channel, "g", sent[0]), OK);
    cr_assert_str_eq(mq_text(grpc_receive_one(channel, push)->body), "next");
    ASSERT_STATUS(grpc_forward(channel, "g", sent[0]), INVALID_RECEIPT_HANDLE);
    cr_assert_str_eq(mq_text(grpc_receive_one(channel, mq_receive("audit", "%DLQ%g", 1000))->body),
                     "bad");
    rig_stop(rig);
}

#define RECEIVE(field)      (request = mq_receive("g", "T", 0))->field
#define RECEIVE_GIVES(code) ASSERT_STATUS(grpc_receive(channel, request)->status, code)

Test(grpc_calls, a_consumers_bad_call_is_refused_with_the_code_of_its_fault)
{
    struct rig *rig =
        rig_started("autoCreateTopicEnable=false\nautoCreateSubscriptionGroup=false\n");
    struct channel *channel = channel_to(rig);
    Mq__ReceiveMessageRequest *request = NULL;
    make_topic(&rig->client, "T", 1);
    make_group(&rig->client, "g");
    ASSERT_STATUS(grpc_route(channel, "missing")->status, TOPIC_NOT_FOUND);
    ASSERT_STATUS(grpc_route(channel, "")->status, ILLEGAL_TOPIC);
    RECEIVE(group) = NULL;
    RECEIVE_GIVES(ILLEGAL_CONSUMER_GROUP);
    RECEIVE(group) = mq_resource("missing");
    RECEIVE_GIVES(CONSUMER_GROUP_NOT_FOUND);
    RECEIVE(message_queue) = NULL;
    RECEIVE_GIVES(ILLEGAL_TOPIC);
    RECEIVE(message_queue)->topic = mq_resource("missing");
    RECEIVE_GIVES(TOPIC_NOT_FOUND);
    RECEIVE(batch_size) = 0;
    RECEIVE_GIVES(BAD_REQUEST);
    RECEIVE(invisible_duration) = NULL;
    RECEIVE_GIVES(ILLEGAL_INVISIBLE_TIME);
    RECEIVE(filter_expression)->type = MQ__FILTER_TYPE__SQL;
    RECEIVE_GIVES(ILLEGAL_FILTER_EXPRESSION);

    Mq__Message *made_up = mq_message("T", "x");
    const char *const handles[] = {"",
                                   "junk",
                                   "0 0 0 0 9 0 broker-a",
                                   "0 -1 0 0 0 0 broker-a",
                                   "7 0 0 0 0 0 broker-a",
                                   "0 9223372036854775807 0 9223372036854775807 0 1 broker-a"};
    grpc_send(channel, mq_message("T", "x"));
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        made_up->system_properties->receipt_handle = mq_bytes(handles[i]);
        ASSERT_STATUS(grpc_change(channel, "g", made_up, 1000), INVALID_RECEIPT_HANDLE);
        ASSERT_STATUS(grpc_forward(channel, "g", made_up), INVALID_RECEIPT_HANDLE);
        ASSERT_STATUS(grpc_ack(channel, "g", made_up), INVALID_RECEIPT_HANDLE);
    }

    Mq__TelemetryCommand *settings = mq_settings("g", "T");
    settings->settings->subscription = NULL;
    ASSERT_STATUS(rpc_status(rpc_start(channel, "Telemetry", settings)), UNRECOGNIZED_CLIENT_TYPE);
    channel->client_id = NULL;
    ASSERT_STATUS(rpc_status(rpc_start(channel, "Telemetry", mq_settings("g", "T"))),
                  CLIENT_ID_REQUIRED);
    rig_stop(rig);
}

Test(grpc_calls, a_batch_has_an_entry_for_each_message)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to(rig);
    make_topic(&rig->client, "T", 1);
    Mq__Message *batch[] = {mq_message("T", "a"), mq_message("T", ""), mq_message("T", "c")};
    const Mq__SendMessageResponse *sent =
        RPC_ANSWER(grpc_start_send(channel, batch, 3), mq__send_message_response);
    ASSERT_STATUS(sent->status, MULTIPLE_RESULTS);
    cr_assert(sent->n_entries == 3 && sent->entries[2]->offset == 1);
    ASSERT_STATUS(sent->entries[1]->status, MESSAGE_BODY_EMPTY);
    cr_assert_str_eq(mq_text(sent->entries[2]->message_id),
                     mq_text(batch[2]->system_properties->message_id));
    batch[1] = mq_message("U", "b");
    ASSERT_STATUS(rpc_status(grpc_start_send(channel, batch, 3)), MESSAGE_CORRUPTED);
    ASSERT_STATUS(rpc_status(grpc_start_send(channel, batch, 0)), MESSAGE_CORRUPTED);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "a c ");

    const struct received *got = grpc_receive(channel, mq_receive("g", "T", 1000));
    cr_assert_eq(got->count, 2);
    Mq__Message *acked[] = {got->all[0], batch[0], got->all[1]};
    const Mq__AckMessageResponse *answer = RPC_ANSWER(
        rpc_start(channel, "AckMessage", mq_ack("g", acked, 3)), mq__ack_message_response);
    ASSERT_STATUS(answer->status, MULTIPLE_RESULTS);
    ASSERT_STATUS(answer->entries[1]->status, INVALID_RECEIPT_HANDLE);
    AWAIT(stored_offset(&rig->client, "g", "T", 0) == 2);
}

Test(grpc_calls, transactions_are_ended_or_asked_about_and_timers_recalled)
{
    struct rig *rig = rig_started(
        "transactionTimeOut=0\ntransactionCheckInterval=100\ntransactionCheckMax=10000\n");
    struct channel *channel = channel_to(rig);
    make_topic(&rig->client, "T", 1);
    const Mq__SendResultEntry *kept =
        grpc_send(channel, of_type("T", "kept", MQ__MESSAGE_TYPE__TRANSACTION));
    const Mq__SendResultEntry *dropped =
        grpc_send(channel, of_type("T", "dropped", MQ__MESSAGE_TYPE__TRANSACTION));
    Mq__SendResultEntry mixed = *kept;
    mixed.transaction_id = dropped->transaction_id;
    ASSERT_STATUS(grpc_decide(channel, "T", &mixed, true), INVALID_TRANSACTION_ID);
    mixed.transaction_id = mq_bytes("junk");
    ASSERT_STATUS(grpc_decide(channel, "T", &mixed, true), INVALID_TRANSACTION_ID);
    ASSERT_STATUS(grpc_decide(channel, "T", dropped, false), OK);
    ASSERT_STATUS(grpc_decide(channel, "T", dropped, true), INVALID_TRANSACTION_ID);

    struct rpc *telemetry = grpc_introduce(channel, mq_settings(NULL, "T"));
    const Mq__TelemetryCommand *check = RPC_NEXT(telemetry, mq__telemetry_command);
    cr_assert_str_eq(mq_text(check->recover_orphaned_transaction_command->transaction_id),
                     mq_text(kept->transaction_id));
    for (int i = 0; i < 2; i++)
        ASSERT_STATUS(grpc_decide(channel, "T", kept, true), OK);
    ASSERT_STATUS(grpc_decide(channel, "T", kept, false), INVALID_TRANSACTION_ID);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "kept ");

    const Mq__SendResultEntry *timer =
        grpc_send(channel, of_type("T", "late", MQ__MESSAGE_TYPE__DELAY));
    const Mq__RecallMessageResponse *recalled = grpc_recall(channel, "T", timer->recall_handle);
    ASSERT_STATUS(recalled->status, OK);
    cr_assert_str_eq(mq_text(recalled->message_id), mq_text(timer->message_id));
    ASSERT_STATUS(grpc_recall(channel, "T", mq_bytes("junk"))->status, BAD_REQUEST);
    rig_stop(rig);
}

Test(grpc_calls, dead_letters_do_not_end_the_poll)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to(rig);
    make_topic(&rig->client, "T", 1);
    ASSERT_CODE(ask(&rig->client, REQUEST_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP,
                    "{\"groupName\":\"g\",\"retryMaxTimes\":0}", " "),
                RESPONSE_SUCCESS);
    grpc_send(channel, mq_message("T", "forwarded"));
    ASSERT_STATUS(grpc_forward(channel, "g", grpc_receive_one(channel, mq_receive("g", "T", 1000))),
                  OK);
    grpc_send(channel, mq_message("T", "failed"));
    ASSERT_STATUS(
        grpc_change(channel, "g", grpc_receive_one(channel, mq_receive("g", "T", 1000)), 0), OK);

    struct rpc *poll = rpc_start(channel, "ReceiveMessage", mq_receive("g", "T", 50000));
    AWAIT(strcmp(bodies_of(&rig->client, "%DLQ%g", 0), "forwarded failed ") == 0);
    cr_assert_eq(stored_offset(&rig->client, "g", "T", 0), 2);
    grpc_send(channel, mq_message("T", "new"));
    const struct received *got = rpc_received(poll);
    cr_assert(got->count == 1 && strcmp(mq_text(got->all[0]->body), "new") == 0);
    got = grpc_receive(channel, mq_receive("undertaker", "%DLQ%g", 1000));
    cr_assert_str_eq(mq_text(got->all[0]->system_properties->dead_letter_queue->topic), "T");
    rig_stop(rig);
}

Test(grpc_calls, text_that_is_not_utf8_is_mended_on_its_way_out)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to(rig);
    ASSERT_CODE(try_send(&rig->client, "T", 0, "\xFF", "TAGS=a\xC3;k\xFF=\xED\xA0\x80"),
                RESPONSE_SUCCESS);
    Mq__Message *got = grpc_receive_one(channel, mq_receive("g", "T", 1000));
    cr_assert_str_eq(mq_text(got->body), "\xFF");
    cr_assert_str_eq(mq_text(got->system_properties->tag), "a\uFFFD");
    cr_assert_str_eq(mq_text(got->user_properties[0]->key), "k\uFFFD");
    cr_assert_null(strchr(mq_text(got->user_properties[0]->value), '\xED'));
    cr_assert_null(strchr(mq_text(grpc_route(channel, "\xFF")->status->message), '\xFF'));
}

static ProtobufCBinaryData deflated_zeros(size_t size)
{
    AUTO_FREE uint8_t *zeros = memory_zeroed(size, 1);
    uLongf room = size / 100;
    uint8_t *bytes = arena_take(test_arena(), room);
    cr_assert_eq(compress2(bytes, &room, zeros, size, 1), Z_OK);
    return (ProtobufCBinaryData){room, bytes};
}

Test(grpc_calls, a_compressed_body_is_inflated_only_as_far_as_the_limits)
{
    struct rig *rig = rig_started("");
    struct channel *channel = channel_to(rig);
    make_topic(&rig->client, "T", 1);
    Mq__Message *message = mq_message("T", "");
    message->system_properties->body_encoding = MQ__ENCODING__GZIP;
    message->body = deflated_zeros(4 * MIB + 1);
    SEND_GIVES(MESSAGE_BODY_TOO_LARGE);
    message->body = deflated_zeros(4 * MIB);
    Mq__Message *batch[] = {message, message, message, message, message};
    const Mq__SendMessageResponse *sent =
        RPC_ANSWER(grpc_start_send(channel, batch, 5), mq__send_message_response);
    ASSERT_STATUS(sent->entries[3]->status, OK);
    ASSERT_STATUS(sent->entries[4]->status, MESSAGE_BODY_TOO_LARGE);
    ASSERT_CONTAINS(mq_text(sent->entries[4]->status->message), "send fewer at once");

    /* Remoting's producers store theirs as they are. */
    const size_t sizes[] = {17 * MIB, 5 * MIB, 5 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        ProtobufCBinaryData body = deflated_zeros(sizes[i]);
        struct frame_writer w = client_begin(&rig->client, REQUEST_SEND_MESSAGE_V2);
        const char *const fields[][2] = {{"b", "U"}, {"c", "TBW102"}, {"d", "1"}, {"e", "0"},
                                         {"f", "1"}, {"g", "0"},      {"h", "0"}};
        for (size_t f = 0; f < COUNT_OF(fields); f++)
            frame_add_field(&w, slice_of_text(fields[f][0]), slice_of_text(fields[f][1]));
        buffer_add(frame_begin_body(&w), slice_of(body.data, body.len));
        ASSERT_CODE(call(&rig->client, w), RESPONSE_SUCCESS);
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const Mq__Message *got = grpc_receive_one(channel, mq_receive("g", "U", 1000));
        cr_assert_eq(got->system_properties->body_encoding,
                     i == 0 ? MQ__ENCODING__GZIP : MQ__ENCODING__IDENTITY);
        cr_assert(i == 0 || got->body.len == sizes[i]);
        cr_assert_eq(got->system_properties->delivery_attempt, 1);
    }
}
