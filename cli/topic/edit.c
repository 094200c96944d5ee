/* edit: `gantry topic create`, `update` and `delete`. */
#include <ctype.h>
#include <inttypes.h>

#include "cli/client/change.h"
#include "cli/client/requests.h"
#include "cli/options/moment.h"
#include "cli/topic/commands.h"
#include "cli/topic/permission.h"
#include "common/config/built_in_topics.h"
#include "common/json/rewrite.h"
#include "common/record/dedup.h"

#define DEFAULTS                                                                                   \
    SLICE("{\"readQueueNums\":8,\"writeQueueNums\":8,\"perm\":6,"                                  \
          "\"topicFilterType\":\"SINGLE_TAG\",\"topicSysFlag\":0,\"order\":false}")

/* An attribute that the flags give is put beside the topic's other fields, where a plan compares
 * it.
 */
static bool lift_attributes(const struct change *change, struct slice *config, struct buffer *space,
                            struct error *err)
{
    if (config->size == 0)
        return true;
    AUTO_BUFFER struct buffer fields = {0};
    struct json_writer w = json_writer_over(&fields, JSON_COMPACT);
    json_begin_object(&w);
    for (const char *const *name = TOPIC_ATTRIBUTES; *name; name++) {
        struct slice value = json_find_string(json_find_raw(*config, "attributes"), *name).raw;
        if (json_find_raw(buffer_slice(&change->wanted), *name).size > 0)
            json_field_slice(&w, *name, value.size > 0 ? value : SLICE("-"));
    }
    json_end_object(&w);
    if (!json_merge(*config, buffer_slice(&fields), space, err))
        return false;
    *config = buffer_slice(space);
    return true;
}

/* RocketMQ would do neither, and may not say so. */
static bool check_is_gantry(struct peer *peer, const struct change *change, struct error *err)
{
    struct slice wanted = buffer_slice(&change->wanted);
    return json_find_raw(wanted, "dedup.seconds").size +
                   json_find_raw(wanted, "reserve.time").size ==
               0 ||
           request_simply(&peer->client, REQUEST_GANTRY_GRPC_PORT, NULL, NULL, err) ||
           peer->client.frame.head.code != RESPONSE_REQUEST_CODE_NOT_SUPPORTED ||
           error_set(err, ERROR_UNSUPPORTED, "only Gantry has --dedup and --retention");
}

static bool warn_of_hiding(struct peer *peer, const struct change *change, int64_t queues_before,
                           struct error *err)
{
    int64_t queues = json_find_i64(buffer_slice(&change->wanted), "readQueueNums", INT64_MAX);
    int64_t hidden = 0;
    if (queues >= queues_before)
        return true;
    if (!request_message_count(&peer->client, change->name, queues, &hidden, err))
        return false;
    command_note("%s has %" PRId64 " messages in queue %" PRId64 " and later ones. Nobody can read "
                 "them until the topic has those queues again",
                 peer->name, hidden, queues);
    return true;
}

static bool create_on(struct peer *peer, void *context, struct error *err)
{
    struct change *change = context;
    AUTO_BUFFER struct buffer plan = {0};
    AUTO_BUFFER struct buffer space = {0};
    struct slice existing;
    if (!check_is_gantry(peer, change, err) ||
        !request_topic_config(&peer->client, change->name, &existing, err) ||
        !lift_attributes(change, &existing, &space, err) ||
        !change_plan(change, existing, DEFAULTS, &plan, err) ||
        !warn_of_hiding(peer, change, json_find_i64(existing, "readQueueNums", 0), err) ||
        (plan.size > 0 && !change->only_plans &&
         !request_put_topic(&peer->client, change->name, buffer_slice(&plan), err)))
        return false;
    change_record(change, peer,
                  change->only_plans && plan.size > 0 ? "planned"
                                                      : change_result(existing.size > 0, &plan));
    return true;
}

static int64_t permission_of(const struct usage *usage, const char *name)
{
    for (int64_t permission = 0; permission <= PERMISSION_READ_WRITE; permission += 2)
        if (strcmp(name, permission_name(permission)) == 0)
            return permission;
    options_misuse(usage, "--permission is rw, r, w or none, not '%s'", name);
}

static const char *type_of(const struct usage *usage, const char *name)
{
    static const char *const types[] = {"NORMAL",   "FIFO",        "DELAY", "TRANSACTION",
                                        "PRIORITY", "UNSPECIFIED", "MIXED"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (slice_is_ignoring_case(slice_of_text(name), types[i]))
            return types[i];
    if (slice_is_ignoring_case(slice_of_text(name), "LITE"))
        options_misuse(usage, LITE_REFUSAL);
    options_misuse(
        usage,
        "--type is normal, fifo, delay, transaction, priority, unspecified or mixed, not '%s'",
        name);
}

/* In whole units, as text, which is what an attribute is. NULL if it is no such time. */
static char *duration_of(const char *text, int64_t unit_ms, int64_t limit_ms)
{
    int64_t start_ms = 0;
    bool is_duration = isdigit((uint8_t)text[0]) && strchr("smhd", text[strlen(text) - 1]) &&
                       moment_parse(text, limit_ms, &start_ms);
    int64_t duration_ms = limit_ms - start_ms;
    return is_duration && duration_ms > 0 && duration_ms % unit_ms == 0
               ? text_format("%" PRId64, duration_ms / unit_ms)
               : NULL;
}

static char *dedup_seconds_of(const struct usage *usage, const char *text)
{
    char *seconds = strcmp(text, "off") == 0
                        ? text_copy("0")
                        : duration_of(text, 1000, DEDUP_SECONDS_MAX * INT64_C(1000));
    if (!seconds)
        options_misuse(usage, "--dedup is off, or a time of up to 30d such as 10m, not '%s'", text);
    return seconds;
}

static char *retention_hours_of(const struct usage *usage, const char *text)
{
    const int64_t hour_ms = INT64_C(3600000);
    char *hours = strcmp(text, "default") == 0 ? text_copy("-1")
                                               : duration_of(text, hour_ms, hour_ms * 24 * 36500);
    if (!hours)
        options_misuse(usage, "--retention is default, or whole hours such as 12h or 30d, not '%s'",
                       text);
    return hours;
}

static int create_or_update(struct usage usage, bool only_updates, int argc, char **argv)
{
    struct target target = {0};
    struct change change = {.noun = "topic", .may_update = only_updates};
    int64_t queues = 0;
    int64_t write_queues = 0;
    const char *permission = NULL;
    const char *type = NULL;
    const char *dedup = NULL;
    const char *retention = NULL;
    bool is_sure = false;
    const char *dedup_by = NULL;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_NUMBER('q', "queues", &queues, 1, INT32_MAX, "Queues on each broker (8 if new)."),
        FLAG_NUMBER(0, "write-queues", &write_queues, 1, INT32_MAX,
                    "Send to only this many of them, to drain the rest."),
        FLAG_TEXT(0, "permission", "rw|r|w|none", &permission, "What clients may do (rw if new)."),
        FLAG_TEXT(0, "type", "TYPE", &type, "normal, fifo, delay, transaction, priority or mixed."),
        FLAG_TEXT(0, "retention", "TIME|default", &retention, "How long it keeps a message."),
        FLAG_TEXT(0, "dedup", "TIME|off", &dedup,
                  "Store no send again that repeats one this recent."),
        FLAG_TEXT(0, "dedup-by", "PROPERTY", &dedup_by, "What makes a repeat (UNIQ_KEY, the id)."),
        FLAG_SWITCH(0, "dry-run", &change.only_plans, "Only show what would change."),
        FLAG_YES(&is_sure),
        FLAG_JSON(&change.is_json),
        only_updates ? (struct flag){0} : (struct flag)FLAG_UPDATE(&change),
        {0},
    };
    usage.flags = flags;
    change.name = options_parse(&usage, argc, argv).items[0];
    if (only_updates && queues == 0 && write_queues == 0 && !permission && !type && !dedup &&
        !dedup_by && !retention)
        options_misuse(&usage, "say what to change");
    if (write_queues > queues)
        options_misuse(&usage, "--write-queues needs --queues, with at least as many");
    int64_t permission_bits = permission ? permission_of(&usage, permission) : 0;
    type = type ? type_of(&usage, type) : NULL;
    AUTO_FREE char *dedup_seconds = dedup ? dedup_seconds_of(&usage, dedup) : NULL;
    AUTO_FREE char *retention_hours = retention ? retention_hours_of(&usage, retention) : NULL;
    if (dedup_by && (!dedup_by[0] || strpbrk(dedup_by, ",=")))
        options_misuse(&usage, "--dedup-by takes the name of one property");

    AUTO_FLEET struct fleet fleet = {0};
    struct error err;
    if (!request_check_topic(change.name, &err) ||
        !(only_updates ? fleet_find_topic(&target, change.name, false, &fleet, &err)
                       : fleet_find(&target, &fleet, &err)) ||
        !fleet_check_one_cluster(&fleet, &err))
        return command_failure(&err);
    if (retention && change.may_update && !is_sure && !change.only_plans &&
        !command_confirm("Consumers will skip the messages that are older. Go on?", &err))
        return command_failure(&err);
    struct json_writer w = json_writer_over(&change.wanted, JSON_COMPACT);
    json_begin_object(&w);
    if (queues > 0) {
        json_field_i64(&w, "readQueueNums", queues);
        json_field_i64(&w, "writeQueueNums", write_queues > 0 ? write_queues : queues);
    }
    if (permission)
        json_field_i64(&w, "perm", permission_bits);
    if (type)
        json_field_text(&w, "message.type", type);
    if (retention)
        json_field_text(&w, "reserve.time", retention_hours);
    if (dedup)
        json_field_text(&w, "dedup.seconds", dedup_seconds);
    if (dedup_by)
        json_field_text(&w, "dedup.property", dedup_by);
    json_end_object(&w);
    fleet_visit(&fleet, NEED_MASTER, create_on, &change);
    return change_finish(&change, &fleet);
}

int command_topic_create(int argc, char **argv)
{
    const struct usage usage = {
        "topic create",
        "TOPIC",
        1,
        1,
        "Creates a topic on each master. It is no error if it is there already as the flags say.",
        "gantry topic create Orders --queues 16",
        NULL};
    return create_or_update(usage, false, argc, argv);
}

int command_topic_update(int argc, char **argv)
{
    const struct usage usage = {
        "topic update",
        "TOPIC",
        1,
        1,
        "Changes what the flags say on each master that has the topic. The rest stays as it is.",
        "gantry topic update Orders --permission r",
        NULL};
    return create_or_update(usage, true, argc, argv);
}

static bool delete_on(struct peer *peer, void *context, struct error *err)
{
    struct change *change = context;
    if (!request_simply(&peer->client, REQUEST_DELETE_TOPIC_IN_BROKER, "topic", change->name, err))
        return false;
    change_record(change, peer, "deleted");
    return true;
}

static bool count_losses_on(struct peer *peer, void *context, struct error *err)
{
    struct change *change = context;
    struct client *client = &peer->client;
    int64_t messages = 0;
    int64_t timers = 0;
    int64_t groups = 0;
    if (!request_message_count(client, change->name, 0, &messages, err) ||
        !request_timer_count(client, change->name, &timers, err) ||
        !request_simply(client, REQUEST_QUERY_TOPIC_CONSUME_BY_WHO, "topic", change->name, err))
        return false;
    struct json_reader r = json_find(client->frame.body, "groupList");
    for (json_enter_array(&r); json_next_item(&r); json_skip(&r))
        groups++;
    table_add_text(&change->results, change->name);
    table_add_text(&change->results, peer->name);
    table_add_number(&change->results, messages);
    table_add_number(&change->results, timers);
    table_add_number(&change->results, groups);
    table_add_text(&change->results, "planned");
    return true;
}

static int plan_deletion(struct change *change, struct fleet *fleet)
{
    static const struct column columns[] = {
        {"TOPIC", "topic", CELL_TEXT},
        {"BROKER", "broker", CELL_TEXT},
        {"MESSAGES", "messages", CELL_NUMBER},
        {"TIMERS", "timers", CELL_NUMBER},
        {"GROUPS", "groups", CELL_NUMBER},
        {"RESULT", "result", CELL_TEXT},
        {0},
    };
    change->results.columns = columns;
    if (fleet_visit(fleet, NEED_MASTER, count_losses_on, change))
        table_show(&change->results, change->is_json);
    table_free(&change->results);
    return fleet_exit_status(fleet);
}

int command_topic_delete(int argc, char **argv)
{
    struct target target = {0};
    struct change change = {.noun = "topic"};
    bool is_sure = false;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_SWITCH(0, "dry-run", &change.only_plans,
                    "Only count its messages and timers, and the groups that read it."),
        FLAG_YES(&is_sure),
        FLAG_JSON(&change.is_json),
        {0},
    };
    const struct usage usage = {
        "topic delete",
        "TOPIC",
        1,
        1,
        "Deletes a topic and its messages from each master that has it, delayed ones and retries\n"
        "included. Only with -n does its route leave RocketMQ's name servers too.",
        "gantry topic delete Orders",
        flags};
    change.name = options_parse(&usage, argc, argv).items[0];

    AUTO_FLEET struct fleet fleet = {0};
    AUTO_FREE char *question = text_format("Delete %s and all its messages?", change.name);
    struct error err;
    if (!fleet_find_topic(&target, change.name, false, &fleet, &err) ||
        !fleet_check_one_cluster(&fleet, &err) ||
        !(is_sure || change.only_plans || command_confirm(question, &err)))
        return command_failure(&err);
    if (change.only_plans)
        return plan_deletion(&change, &fleet);
    fleet_visit(&fleet, NEED_MASTER, delete_on, &change);
    fleet_forget_route(&fleet, change.name);
    return change_finish(&change, &fleet);
}
