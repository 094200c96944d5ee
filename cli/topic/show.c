/* show: `gantry topic list` and `gantry topic describe`. */
#include "cli/client/entries.h"
#include "cli/client/fleet.h"
#include "cli/client/requests.h"
#include "cli/client/summaries.h"
#include "cli/client/table.h"
#include "cli/topic/commands.h"
#include "cli/topic/permission.h"
#include "common/config/built_in_topics.h"

static const struct column setting_columns[] = {
    {"TOPIC", "topic", CELL_TEXT},
    {"BROKER", "broker", CELL_TEXT},
    {"READ QUEUES", "readQueues", CELL_NUMBER},
    {"WRITE QUEUES", "writeQueues", CELL_NUMBER},
    {"PERMISSION", "permission", CELL_TEXT},
    {"TYPE", "type", CELL_TEXT},
    {"KEPT HOURS", "retentionHours", CELL_NUMBER},
    {0},
};

static const struct column size_columns[] = {
    {"TOPIC", "topic", CELL_TEXT},
    {"BROKER", "broker", CELL_TEXT},
    {"MESSAGES", "messages", CELL_NUMBER},
    {"BYTES", "bytes", CELL_NUMBER},
    {0},
};

static const struct column queue_columns[] = {
    {"BROKER", "broker", CELL_TEXT},          {"QUEUE", "queueId", CELL_NUMBER},
    {"MIN OFFSET", "minOffset", CELL_NUMBER}, {"MAX OFFSET", "maxOffset", CELL_NUMBER},
    {"MESSAGES", "messages", CELL_NUMBER},    {"LAST STORED", "lastTimestamp", CELL_TIME},
    {"BYTES", "bytes", CELL_NUMBER},          {0},
};

static const struct column dedup_columns[] = {
    {"BROKER", "broker", CELL_TEXT},
    {"DEDUP SECONDS", "seconds", CELL_NUMBER},
    {"BY", "property", CELL_TEXT},
    {0},
};

static const struct column group_columns[] = {
    {"GROUP", "group", CELL_TEXT},
    {"BROKER", "broker", CELL_TEXT},
    {"LAG", "lag", CELL_NUMBER},
    {"IN FLIGHT", "inFlight", CELL_NUMBER},
    {0},
};

static const struct column timer_columns[] = {
    {"BROKER", "broker", CELL_TEXT},
    {"TIMERS WAITING", "waiting", CELL_NUMBER},
    {0},
};

static void add_settings(struct table *table, const struct peer *peer, struct slice config)
{
    table_add_field(table, config, "topicName");
    table_add_text(table, peer->name);
    table_add_field(table, config, "readQueueNums");
    table_add_field(table, config, "writeQueueNums");
    table_add_text(table, permission_name(json_find_i64(config, "perm", 0)));
    AUTO_FREE char *type = slice_copy(topic_type_in(config));
    table_add_text(table, type);
    table_add_number(table,
                     json_find_i64(json_find_raw(config, "attributes"), "reserve.time", 0) ?: -1);
}

/* Dead letters are not among these: someone has to see them. */
static bool is_internal(struct slice name, struct slice config)
{
    static const char *const parts[] = {"%RETRY%",       "RMQ_SYS_",           "rmq_sys_",
                                        SCHEDULE_TOPIC,  ABANDONED_TOPIC,      "SELF_TEST_TOPIC",
                                        "BenchmarkTest", "OFFSET_MOVED_EVENT", "_REPLY_TOPIC"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct slice part = slice_of_text(parts[i]);
        bool is_suffix = parts[i][0] == '_' && name.size >= part.size;
        if (slice_starts_with(slice_from(name, is_suffix ? name.size - part.size : 0), part))
            return true;
    }
    /* The templates, among them the topics that are named after the cluster and the broker. */
    return json_find_i64(config, "perm", 0) & PERMISSION_INHERIT;
}

static bool add_size(struct table *table, struct peer *peer, const char *topic, struct error *err)
{
    int64_t messages = 0;
    int64_t bytes = 0;
    bool has_bytes = true; /* RocketMQ does not say. */
    if (!request_topic_stats(&peer->client, topic, err))
        return false;
    for (struct queue_walk walk = queue_walk_over(peer->client.frame.body);
         queue_walk_next(&walk);) {
        messages += offset_distance(walk.value, "minOffset", "maxOffset");
        bytes += json_find_i64(walk.value, "bytes", 0);
        has_bytes &= json_find_raw(walk.value, "bytes").size > 0;
    }
    table_add_text(table, topic);
    table_add_text(table, peer->name);
    table_add_number(table, messages);
    table_add_number(table, has_bytes ? bytes : -1);
    return true;
}

struct listing {
    bool shows_all;
    bool shows_sizes;
    struct table table;
    struct peer *peer;
};

static bool is_listed(void *context, const char *name, struct slice config)
{
    return ((struct listing *)context)->shows_all || !is_internal(slice_of_text(name), config);
}

static bool list_settings(void *context, const char *name, struct slice config, struct error *err)
{
    (void)err;
    struct listing *listing = context;
    if (is_listed(listing, name, config))
        add_settings(&listing->table, listing->peer, config);
    return true;
}

static bool list_size(void *context, const char *name, struct slice config, struct slice summary,
                      struct error *err)
{
    (void)config;
    struct listing *listing = context;
    if (summary.size == 0)
        return add_size(&listing->table, listing->peer, name, err);
    table_add_text(&listing->table, name);
    table_add_text(&listing->table, listing->peer->name);
    table_add_field(&listing->table, summary, "messages");
    table_add_field(&listing->table, summary, "bytes");
    return true;
}

static bool list_on(struct peer *peer, void *context, struct error *err)
{
    struct listing *listing = context;
    struct summary_tour sizes = {&TOPIC_TABLE, false, is_listed, list_size, listing};
    listing->peer = peer;
    return listing->shows_sizes
               ? summaries_visit(&peer->client, &sizes, err)
               : entries_visit(&peer->client, &TOPIC_TABLE, list_settings, listing, err);
}

int command_topic_list(int argc, char **argv)
{
    struct target target = {0};
    struct listing listing = {.table = {.columns = setting_columns, .key = "topics"}};
    bool is_json = false;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_SWITCH('a', "all", &listing.shows_all, "Also the built-in and retry topics."),
        FLAG_SWITCH(0, "sizes", &listing.shows_sizes,
                    "How much each holds, in place of its settings."),
        FLAG_JSON(&is_json),
        {0},
    };
    const struct usage usage = {"topic list",        "",   0, 0, "Lists the topics of each broker.",
                                "gantry topic list", flags};
    options_parse(&usage, argc, argv);
    listing.table.columns = listing.shows_sizes ? size_columns : setting_columns;

    AUTO_FLEET struct fleet fleet = {0};
    struct error err;
    if (!fleet_find(&target, &fleet, &err))
        return command_failure(&err);
    if (fleet_visit(&fleet, NEED_ANY, list_on, &listing))
        table_show(&listing.table, is_json);
    table_free(&listing.table);
    return fleet_exit_status(&fleet);
}

enum {
    SETTINGS,
    QUEUES,
    GROUPS,
    TIMERS,
    DEDUP,
    TABLE_COUNT
};

struct description {
    const char *topic;
    struct table tables[TABLE_COUNT];
};

static bool add_queues(struct table *table, struct peer *peer, const char *topic, struct error *err)
{
    if (!request_topic_stats(&peer->client, topic, err))
        return false;
    for (struct queue_walk walk = queue_walk_over(peer->client.frame.body);
         queue_walk_next(&walk);) {
        table_add_text(table, peer->name);
        table_add_field(table, walk.queue, "queueId");
        table_add_field(table, walk.value, "minOffset");
        table_add_field(table, walk.value, "maxOffset");
        table_add_number(table, offset_distance(walk.value, "minOffset", "maxOffset"));
        table_add_field(table, walk.value, "lastUpdateTimestamp");
        table_add_field(table, walk.value, "bytes");
    }
    return true;
}

/* Its lag is unknown to one who has no right to the group. */
static bool add_group(struct table *table, struct peer *peer, const char *topic, const char *group,
                      struct error *err)
{
    struct frame_writer w = client_begin(&peer->client, REQUEST_GET_CONSUME_STATS);
    frame_add_text(&w, "consumerGroup", group);
    frame_add_text(&w, "topic", topic);
    frame_add_text(&w, "gantryDetails", "true");
    if (!client_call(&peer->client, &w, err))
        return false;
    int64_t lag = peer->client.frame.head.code == RESPONSE_SUCCESS ? 0 : -1;
    int64_t in_flight = lag;
    for (struct queue_walk walk = queue_walk_over(peer->client.frame.body);
         lag >= 0 && queue_walk_next(&walk);) {
        lag += MIN(lag_in_queue(walk.value), INT64_MAX - lag);
        in_flight += MIN(in_flight_in_queue(walk.value), INT64_MAX - in_flight);
    }
    table_add_text(table, group);
    table_add_text(table, peer->name);
    table_add_number(table, lag);
    table_add_number(table, in_flight);
    return true;
}

static bool add_groups(struct table *table, struct peer *peer, const char *topic, struct error *err)
{
    AUTO_BUFFER struct buffer body = {0};
    if (!request_simply(&peer->client, REQUEST_QUERY_TOPIC_CONSUME_BY_WHO, "topic", topic, err))
        return false;
    buffer_add(&body, peer->client.frame.body);
    struct json_reader r = json_find(buffer_slice(&body), "groupList");
    json_enter_array(&r);
    while (json_next_item(&r)) {
        AUTO_FREE char *group = json_string_copy(json_read_string(&r));
        if (!add_group(table, peer, topic, group, err))
            return false;
    }
    return true;
}

static bool add_timers(struct table *table, struct peer *peer, const char *topic, struct error *err)
{
    int64_t count = 0;
    if (!request_timer_count(&peer->client, topic, &count, err))
        return false;
    if (count > 0) {
        table_add_text(table, peer->name);
        table_add_number(table, count);
    }
    return true;
}

static void add_dedup(struct table *table, const struct peer *peer, struct slice attributes)
{
    if (json_find_i64(attributes, "dedup.seconds", 0) == 0)
        return;
    AUTO_FREE char *property = json_string_copy(json_find_string(attributes, "dedup.property"));
    table_add_text(table, peer->name);
    table_add_field(table, attributes, "dedup.seconds");
    table_add_text(table, property[0] ? property : "UNIQ_KEY");
}

static bool describe_on(struct peer *peer, void *context, struct error *err)
{
    struct description *d = context;
    struct slice config;
    if (!request_topic_config(&peer->client, d->topic, &config, err))
        return false;
    if (config.size == 0)
        return error_set(err, ERROR_INVALID, "it does not have %s, though its route says so",
                         d->topic);
    add_settings(&d->tables[SETTINGS], peer, config);
    add_dedup(&d->tables[DEDUP], peer, json_find_raw(config, "attributes"));
    return add_queues(&d->tables[QUEUES], peer, d->topic, err) &&
           add_groups(&d->tables[GROUPS], peer, d->topic, err) &&
           add_timers(&d->tables[TIMERS], peer, d->topic, err);
}

int command_topic_describe(int argc, char **argv)
{
    struct target target = {0};
    bool is_json = false;
    const struct flag flags[] = {TARGET_FLAGS(&target), FLAG_JSON(&is_json), {0}};
    const struct usage usage = {
        "topic describe",
        "TOPIC",
        1,
        1,
        "Shows a topic's settings, its queues, the groups that read it and its timers.",
        "gantry topic describe Orders",
        flags};
    struct description d = {options_parse(&usage, argc, argv).items[0],
                            {{.columns = setting_columns, .key = "settings"},
                             {.columns = queue_columns, .key = "queues"},
                             {.columns = group_columns, .key = "groups"},
                             {.columns = timer_columns, .key = "timers"},
                             {.columns = dedup_columns, .key = "dedup"}}};

    AUTO_FLEET struct fleet fleet = {0};
    struct error err;
    if (!fleet_find_topic(&target, d.topic, false, &fleet, &err))
        return command_failure(&err);
    if (fleet_visit(&fleet, NEED_ANY, describe_on, &d))
        tables_show(d.tables, is_json || d.tables[DEDUP].cells.count > 0 ? TABLE_COUNT : DEDUP,
                    is_json);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        table_free(&d.tables[i]);
    return fleet_exit_status(&fleet);
}
