/* status: `gantry status`. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/client/target.h"
#include "cli/commands.h"
#include "cli/status/report.h"
#include "common/json/writer.h"

#define TEXT_OF(object, name)   SLICE_ARG(json_find_string(object, name).raw)
#define NUMBER_OF(object, name) json_find_i64(object, name, 0)

static void print_process(struct slice json, const char *name)
{
    struct slice process = report_process(json, name);
    if (!json_find_bool(process, "running", false)) {
        printf("%-9s not answering\n", name);
        return;
    }
    int64_t seconds = NUMBER_OF(process, "uptimeMs") / 1000;
    printf("%-9s pid %" PRId64 ", up %" PRId64 ":%02" PRId64 ":%02" PRId64 ", %" PRId64 " restarts",
           name, NUMBER_OF(process, "pid"), seconds / 3600, seconds / 60 % 60, seconds % 60,
           NUMBER_OF(process, "restarts"));
    if (json_find_string(process, "lastExit").raw.size > 0)
        printf(", last exit: %.*s", TEXT_OF(process, "lastExit"));
    putchar('\n');
}

static void print_store(struct slice store)
{
    printf("store     %.*s, %" PRId64 " queues, synced by %.*s\n", TEXT_OF(store, "path"),
           NUMBER_OF(store, "queues"), TEXT_OF(store, "flushEngine"));
    printf("offsets   write %" PRId64 ", durable %" PRId64 ", resume %" PRId64 ", index %" PRId64
           "\n",
           NUMBER_OF(store, "writeOffset"), NUMBER_OF(store, "durableOffset"),
           NUMBER_OF(store, "resumeOffset"), NUMBER_OF(store, "indexOffset"));
    printf("recovery  %.*s path, %" PRId64 " ms, %" PRId64 " damaged records, %" PRId64
           " queues rebuilding\n",
           TEXT_OF(store, "recoveryPath"), NUMBER_OF(store, "recoveryMs"),
           NUMBER_OF(store, "damagedRecords"), NUMBER_OF(store, "queuesRebuilding"));
    if (NUMBER_OF(store, "syncFailures") > 0)
        printf("syncs     %" PRId64 " failed, last: %.*s\n", NUMBER_OF(store, "syncFailures"),
               TEXT_OF(store, "lastSyncFailure"));
}

static void print_report(struct slice json)
{
    struct slice broker = json_find_raw(json, "broker");
    printf("%.*s at %.*s is %s\n", TEXT_OF(broker, "name"), TEXT_OF(broker, "address"),
           json_find_bool(json, "healthy", false) ? "healthy" : "NOT healthy");
    struct json_reader problems = json_find(json, "problems");
    json_enter_array(&problems);
    while (json_next_item(&problems)) {
        struct slice problem = json_read_string(&problems).raw;
        printf("problem   %.*s\n", SLICE_ARG(problem));
    }
    printf("broker    Gantry %.*s, %.*s, %" PRId64 " topics, %" PRId64 " groups, %" PRId64
           " connections\n",
           TEXT_OF(broker, "version"), TEXT_OF(broker, "flushDiskType"),
           NUMBER_OF(broker, "topics"), NUMBER_OF(broker, "groups"),
           NUMBER_OF(broker, "connections"));
    print_process(json, "brokerd");
    print_process(json, "storaged");
    print_process(json, "flushd");
    struct slice store = json_find_raw(json, "store");
    if (slice_starts_with(store, SLICE("{")))
        print_store(store);
}

/* A script gets JSON even when there is no broker. */
static void write_failure(struct buffer *json, const struct error *err)
{
    json->size = 0;
    struct json_writer w = json_writer_over(json, JSON_COMPACT);
    json_begin_object(&w);
    json_field_bool(&w, "healthy", false);
    json_key(&w, "problems");
    json_begin_array(&w);
    json_write_text(&w, err->message);
    json_end_array(&w);
    json_end_object(&w);
}

int command_status(int argc, char **argv)
{
    struct target target = {0};
    bool is_json = false;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_SWITCH(0, "json", &is_json, "Print JSON."),
        {0},
    };
    const struct usage usage = {
        "status",
        "",
        0,
        0,
        "Shows a broker's processes and store. Exits 0 if it is healthy, and 1 if not.",
        "gantry status -c broker.conf --json",
        flags};
    options_parse(&usage, argc, argv);

    AUTO_BUFFER struct buffer json = {0};
    struct address address;
    struct error err;
    if (!target_find_broker(&target, &address, &err) || !report_fetch(&address, &json, &err)) {
        if (!is_json)
            return command_failure(&err);
        write_failure(&json, &err);
    }
    if (is_json)
        puts(buffer_text(&json));
    else
        print_report(buffer_slice(&json));
    return json_find_bool(buffer_slice(&json), "healthy", false) ? EXIT_SUCCESS : EXIT_FAILURE;
}
