/* A bad or greedy client costs only its own connection. */
#include "tests/harness/wire.h"

static void send_raw(struct client *client, struct slice bytes)
{
    buffer_add(&client->out, bytes);
    (void)!client_flush(client, &(struct error){0});
}

static struct slice json_frame(const char *header)
{
    static struct buffer frame;
    frame.size = 0;
    struct writer w = buffer_extend(&frame, 8);
    write_be32(&w, (uint32_t)strlen(header) + 4);
    write_be32(&w, (uint32_t)strlen(header));
    buffer_add_text(&frame, header);
    return buffer_slice(&frame);
}

Test(bad_input, closes_its_own_connection_only)
{
    struct rig *rig = rig_started("");
    char *nested = (char *)scratch_path("{\"a\":%500000s", "");
    memset(nested + 5, '[', 500000);
    const struct slice prefixes[] = {SLICE("GET / HTTP/1.1\r\n\r\n"), SLICE("\1\0\0\1\0\0\0\2"),
                                     SLICE("\0\0\0\4\0\0\0\x09"), SLICE("\0\0\0\6\7\0\0\2{}"),
                                     SLICE("\0\0\0\6\1\0\0\2ab")};
    for (size_t i = 0; i < COUNT_OF(prefixes) + 2; i++) {
        struct client *bad = rig_client(rig, NULL);
        send_raw(bad,
                 i < COUNT_OF(prefixes) ? prefixes[i] : json_frame(i % 2 ? nested : "{\"code\":"));
        await_closed(bad);
        send_numbered(&rig->client, "T", 0, (int)i, (int)i + 1);
    }
    cr_assert_eq(rig_restarts(rig, "brokerd"), 0);
}

Test(bad_input, cannot_forge_a_line_of_the_log)
{
    struct rig *rig = rig_started("");
    send_raw(&rig->client,
             json_frame("{\"code\":310,\"flag\":2,\"extFields\":{\"b\":\"x\\nforged\",\"e\":\"0\","
                        "\"f\":\"0\",\"g\":\"0\",\"h\":\"0\"}}"));
    AWAIT(strstr(rig_log(rig), "forged"));
    cr_assert_null(strstr(rig_log(rig), "\nforged"));
}

Test(bad_input, in_any_field_of_any_request_gets_an_answer)
{
    struct rig *rig = rig_started("");
    static const int32_t codes[] = {10, 11, 12, 14, 15, 17, 21,  26,  29,  30,  31, 32,
                                    33, 34, 35, 36, 38, 46, 200, 201, 310, 320, 361};
    static const char *const names[] = {"topic",
                                        "consumerGroup",
                                        "queueId",
                                        "queueOffset",
                                        "maxMsgNums",
                                        "sysFlag",
                                        "commitOffset",
                                        "timestamp",
                                        "offset",
                                        "key",
                                        "maxNum",
                                        "beginTimestamp",
                                        "endTimestamp",
                                        "b",
                                        "e",
                                        "f",
                                        "m"};
    static const char *const values[] = {
        "", "-1", "2147483648", "9223372036854775807", "-9223372036854775808", "../x", "true"};
    send_text(&rig->client, "0", 0, "x");
    for (size_t code = 0; code < COUNT_OF(codes); code++) {
        for (size_t odd = 0; odd < COUNT_OF(names) * COUNT_OF(values); odd++) {
            struct frame_writer w = client_begin(&rig->client, codes[code]);
            for (size_t i = 0; i < COUNT_OF(names); i++)
                frame_add_text(&w, names[i],
                               i == odd % COUNT_OF(names) ? values[odd / COUNT_OF(names)]
                               : i == 5                   ? "5"
                                                          : "0");
            buffer_add_text(frame_begin_body(&w),
                            odd % 2 ? "{\"clientID\":7,\"consumerDataSet\":[null,{}]}" : "[");
            call(&rig->client, w);
        }
    }
    cr_assert(rig_restarts(rig, "brokerd") == 0 && rig_restarts(rig, "storaged") == 0);
}

static long resident_mib(struct rig *rig)
{
    return strtol(rig_do(rig, "awk '/VmRSS/ {print int($2 / 1024)}' /proc/%d/status",
                         launch_pid_of(&rig->launch, "brokerd")),
                  NULL, 10);
}

/* The sanitizer would otherwise keep what is freed. */
static struct rig *rig_with_true_memory_use(const char *settings)
{
    const char *options = getenv("ASAN_OPTIONS");
    setenv("ASAN_OPTIONS", scratch_path("%s:quarantine_size_mb=1", options ? options : ""), 1);
    return rig_started(settings);
}

Test(memory, levels_off_under_a_client_that_pulls_and_never_reads)
{
    struct rig *rig = rig_with_true_memory_use("");
    struct client *deaf = rig_client(rig, NULL);
    send_text(&rig->client, "T", 0, scratch_path("%-1000000s", "x"));
    for (int i = 0; i < 2000; i++) {
        struct frame_writer w = request_pull(deaf, &(struct wanted){.topic = "T"});
        frame_end(&w);
    }
    tell(deaf, REQUEST_UPDATE_CONSUMER_OFFSET, NULL,
         "consumerGroup=g topic=T queueId=0 commitOffset=1");
    AWAIT(stored_offset(&rig->client, "g", "T", 0) == 1);
    cr_assert_str_eq(bodies_of(&rig->client, "T", 0), "x ");
    cr_assert_lt(resident_mib(rig), 200, "2 GB were asked for");
    for (int i = 0; i < 200; i++)
        ASSERT_CODE(receive(deaf), RESPONSE_SUCCESS);
}

Test(memory, levels_off_under_many_half_frames)
{
    struct rig *rig = rig_with_true_memory_use("connectionMemoryLimit=8388608");
    AUTO_BUFFER struct buffer half = {0};
    buffer_add(&half, SLICE("\0\xF0\0\0\0\0\0\2{}"));
    buffer_printf(&half, "%1000000s", "");
    for (int i = 0; i < 500; i++) {
        struct client *client = rig_client(rig, NULL);
        send_raw(client, buffer_slice(&half));
        buffer_free(&client->out);
    }
    AWAIT(strstr(rig_log(rig), "memory for connections has run out"));
    send_numbered(&rig->client, "T", 0, 0, 3);
    cr_assert_lt(resident_mib(rig), 250, "500 MB were sent");
}

Test(memory, levels_off_under_large_frames_that_are_followed_by_a_few_bytes)
{
    struct rig *rig = rig_with_true_memory_use("");
    const char *body = scratch_path("%4000000s", "");
    for (int i = 0; i < 80; i++) {
        struct client *client = rig_client(rig, NULL);
        struct frame_writer w = client_begin(client, 4242);
        buffer_add_text(frame_begin_body(&w), body);
        frame_end(&w);
        send_raw(client, SLICE("\0\0"));
        receive(client);
        buffer_free(&client->out);
    }
    cr_assert_lt(resident_mib(rig), 200, "320 MB were sent");
}

Test(memory, for_one_connections_subscriptions_is_limited)
{
    struct client *client = &rig_started("connectionMemoryLimit=1048576")->client;
    const char *tags = scratch_path("%0200000d", 1);
    for (int i = 0; i < 5; i++)
        heartbeat(client, "one", "g", "T", tags, i);
    heartbeat(client, "one", "h", "T", tags, 1);
    const char *third = scratch_path("{\"clientID\":\"one\",\"padding\":\"%s\"}", tags);
    ASSERT_CONTAINS(text_of(ask(client, REQUEST_HEART_BEAT, third, " ")->head.remark),
                    "connectionMemoryLimit");
}

Test(descriptors, that_run_out_turn_connections_away_and_harm_nothing)
{
    struct rig *rig = rig_new(SMALL_FILES);
    const char *wrapper = scratch_path("%s/limited", rig->folder);
    rig_do(rig, "printf '#!/bin/sh\\nulimit -n 200\\nexec " PROGRAM_DIR
                "/gantry \"$@\"\\n' >limited && chmod +x limited");
    free(rig->launch.program);
    rig->launch.program = text_copy(wrapper);
    rig_start(rig);
    struct client *crowd[300];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = rig_client(rig, NULL);
    await_closed(crowd[COUNT_OF(crowd) - 1]);
    send_numbered(&rig->client, "T", 0, 0, 300);
    assert_numbered(&rig->client, "T", 0, 300);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        client_close(crowd[i]);
    cr_assert_eq(rig_restarts(rig, "brokerd"), 0);
    ASSERT_CONTAINS(rig_log(rig), "limit on open files");
}
