/* send: `gantry bench send`, which works against RocketMQ's broker too. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/bench/load.h"
#include "cli/client/target.h"
#include "cli/commands.h"
#include "common/json/writer.h"

static double latency_ms(const struct load_result *result, double percent)
{
    return (double)histogram_percentile_ns(&result->latency, percent) / 1e6;
}

static void print_json(const struct load_result *result, double rate)
{
    AUTO_BUFFER struct buffer json = {0};
    struct json_writer w = json_writer_over(&json, JSON_COMPACT);
    json_begin_object(&w);
    json_field_i64(&w, "messages", result->stored);
    json_field_i64(&w, "refused", result->refused);
    json_field_i64(&w, "messagesPerSecond", (int64_t)rate);
    static const struct {
        const char *name;
        double percent;
    } percentiles[] = {{"p50Ms", 50}, {"p99Ms", 99}, {"p999Ms", 99.9}, {"maxMs", 100}};
    for (size_t i = 0; i < COUNT_OF(percentiles); i++) {
        json_key(&w, percentiles[i].name);
        json_write_double(&w, latency_ms(result, percentiles[i].percent), 3);
    }
    json_end_object(&w);
    puts(buffer_text(&json));
}

int command_bench_send(int argc, char **argv)
{
    struct target target = {0};
    struct load load = LOAD_DEFAULTS;
    int64_t seconds = 10;
    int64_t warm_up_s = 2;
    bool is_json = false;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_TEXT(0, "topic", "TOPIC", &load.topic,
                  "Created if need be, and left behind (GantryBench)."),
        FLAG_NUMBER(0, "queues", &load.queues, 1, 65536,
                    "Queues to spread the messages over (16)."),
        FLAG_NUMBER(0, "size", &load.body_size, 1, 4194304, "Bytes in each body (1024)."),
        FLAG_NUMBER(0, "connections", &load.connections, 1, 1000, "Connections (4)."),
        FLAG_NUMBER(0, "in-flight", &load.in_flight, 1, 4096, "Unanswered sends on each (64)."),
        FLAG_NUMBER(0, "rate", &load.rate, 0, 100000000, "Messages a second (no limit)."),
        FLAG_NUMBER(0, "seconds", &seconds, 1, 86400, "How long to measure (10)."),
        FLAG_NUMBER(0, "warm-up", &warm_up_s, 0, 86400, "Seconds to send before that (2)."),
        FLAG_SWITCH(0, "binary", &load.uses_binary_headers, "Binary headers instead of JSON."),
        FLAG_SWITCH(0, "json", &is_json, "Print JSON."),
        {0},
    };
    const struct usage usage = {
        "bench send",
        "",
        0,
        0,
        "Sends to a running broker and reports the rate and latency of its answers.\n"
        "The messages stay in its store, which can grow by gigabytes.",
        "gantry bench send -b 127.0.0.1:10911 --seconds 10",
        flags};
    options_parse(&usage, argc, argv);
    load.duration_ms = seconds * 1000;
    load.warm_up_ms = warm_up_s * 1000;

    static struct load_result result;
    struct error err;
    if (!target_find_broker(&target, &load.broker, &err) || !load_run(&load, &result, &err))
        return command_failure(&err);
    double rate = (double)result.stored * 1e9 / (double)result.elapsed_ns;
    if (is_json)
        print_json(&result, rate);
    else
        printf("%.0f messages/s, %.1f MiB/s of bodies (%" PRId64 " messages in %.1f s)\n"
               "latency in ms: p50 %.2f, p99 %.2f, p99.9 %.2f, max %.2f\n",
               rate, rate * (double)load.body_size / MIB, result.stored,
               (double)result.elapsed_ns / 1e9, latency_ms(&result, 50), latency_ms(&result, 99),
               latency_ms(&result, 99.9), latency_ms(&result, 100));
    if (result.refused == 0)
        return EXIT_SUCCESS;
    error_set(&err, ERROR_INVALID, "%" PRId64 " sends were refused, the first with %s",
              result.refused, result.first_refusal);
    return command_failure(&err);
}
