/* lag: `gantry group lag`. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/client/requests.h"
#include "cli/client/table.h"
#include "cli/group/commands.h"
#include "cli/group/groups.h"

static const struct column queue_columns[] = {
    {"TOPIC", "topic", CELL_TEXT},
    {"BROKER", "broker", CELL_TEXT},
    {"QUEUE", "queueId", CELL_NUMBER},
    {"GROUP OFFSET", "groupOffset", CELL_NUMBER},
    {"MAX OFFSET", "maxOffset", CELL_NUMBER},
    {"LAG", "lag", CELL_NUMBER},
    {"IN FLIGHT", "inFlight", CELL_NUMBER},
    {"REACHED", "lastTimestamp", CELL_TIME},
    {"OLDEST", "oldestAgeMs", CELL_SPAN},
    {"OWNER", "owner", CELL_TEXT},
    {0},
};

static const struct column rate_columns[] = {
    {"TOPIC", "topic", CELL_TEXT},
    {"BROKER", "broker", CELL_TEXT},
    {"IN/MIN", "inPerMinute", CELL_NUMBER},
    {"OUT/MIN", "outPerMinute", CELL_NUMBER},
    {"RETRIED/MIN", "retriedPerMinute", CELL_NUMBER},
    {"DEAD/MIN", "deadPerMinute", CELL_NUMBER},
    {0},
};

static const struct column failure_columns[] = {
    {"BROKER", "broker", CELL_TEXT},
    {"RETRIES DUE", "retries", CELL_NUMBER},
    {"DEAD LETTERS", "deadLetters", CELL_NUMBER},
    {0},
};

static const struct column timer_columns[] = {
    {"TOPIC", "topic", CELL_TEXT},
    {"BROKER", "broker", CELL_TEXT},
    {"TIMERS WAITING", "waiting", CELL_NUMBER},
    {0},
};

static const struct column sum_columns[] = {
    {"GROUP", "group", CELL_TEXT},
    {"TOPIC", "topic", CELL_TEXT},
    {"LAG", "lag", CELL_NUMBER},
    {0},
};

enum {
    OFFSETS,
    RATES,
    FAILURES,
    TIMERS, /* Only in the JSON. */
    TABLE_COUNT
};

struct lag {
    const char *group; /* NULL: a sum for each group and topic. */
    const char *topic; /* NULL: all. */
    bool exists;
    int64_t total;
    bool counts_timers;
    int64_t timer_count; /* For the group's topics. */
    struct table tables[TABLE_COUNT];
};

static void add_queue(struct table *table, const struct peer *peer, const struct queue_walk *walk,
                      int64_t messages)
{
    table_add_field(table, walk->queue, "topic");
    table_add_text(table, peer->name);
    table_add_field(table, walk->queue, "queueId");
    table_add_field(table, walk->value, "consumerOffset");
    table_add_field(table, walk->value, "brokerOffset");
    table_add_number(table, messages);
    table_add_number(table, in_flight_in_queue(walk->value));
    table_add_field(table, walk->value, "lastTimestamp");
    table_add_field(table, walk->value, "oldestAgeMs");
    table_add_field(table, walk->value, "owner");
}

static void add_rates(struct table *table, const struct peer *peer, const struct queue_walk *walk)
{
    table_add_field(table, walk->queue, "topic");
    table_add_text(table, peer->name);
    for (const struct column *column = &rate_columns[2]; column->key; column++)
        table_add_field(table, walk->value, column->key);
}

static void add_failures(struct table *table, const struct peer *peer, struct slice progress)
{
    int64_t retries = 0;
    for (struct queue_walk walk = queue_walk_over(progress); queue_walk_next(&walk);)
        if (slice_starts_with(json_find_string(walk.queue, "topic").raw, SLICE(RETRY_PREFIX)))
            retries += MIN(lag_in_queue(walk.value), INT64_MAX - retries);
    table_add_text(table, peer->name);
    table_add_number(table, retries);
    table_add_field(table, progress, "deadLetters");
}

static void add_sum(struct lag *lag, const char *group, struct json_string topic, int64_t messages)
{
    AUTO_FREE char *name = json_string_copy(topic);
    table_add_text(&lag->tables[OFFSETS], group);
    table_add_text(&lag->tables[OFFSETS], name);
    table_add_number(&lag->tables[OFFSETS], messages);
}

/* False if that topic is not asked about. */
static bool count_in(struct lag *lag, struct json_string topic, int64_t messages)
{
    lag->exists = true;
    if (lag->topic && !json_string_is(topic, lag->topic))
        return false;
    lag->total += MIN(messages, INT64_MAX - lag->total);
    return true;
}

static bool add_group(struct peer *peer, const char *group, struct lag *lag, struct error *err)
{
    struct table *offsets = &lag->tables[OFFSETS];
    struct slice progress;
    if (!groups_ask_progress(&peer->client, group, lag->group, &progress, err))
        return false;
    if (lag->group)
        add_failures(&lag->tables[FAILURES], peer, progress);
    for (struct queue_walk walk = queue_walk_over(progress); queue_walk_next(&walk);) {
        struct json_string topic = json_find_string(walk.queue, "topic");
        int64_t messages = lag_in_queue(walk.value);
        if (!count_in(lag, topic, messages))
            continue;
        if (lag->group) {
            add_queue(offsets, peer, &walk, messages);
            if (json_find_i64(walk.queue, "queueId", -1) == 0)
                add_rates(&lag->tables[RATES], peer, &walk);
        } else {
            add_sum(lag, group, topic, messages);
        }
    }
    return true;
}

static bool add_sums(struct peer *peer, const char *group, struct slice config,
                     struct slice summary, void *lag, struct error *err)
{
    (void)config;
    if (summary.size == 0)
        return add_group(peer, group, lag, err);
    struct json_reader r = json_find(summary, "lags");
    json_enter_object(&r);
    for (struct json_string topic; json_next_field(&r, &topic);) {
        int64_t messages = json_read_i64(&r);
        if (messages >= 0 && count_in(lag, topic, messages))
            add_sum(lag, group, topic, messages);
    }
    return true;
}

/* The peer's last answer has the group's queues, and each topic has a queue 0. */
static bool count_timers(struct peer *peer, struct lag *lag, struct error *err)
{
    AUTO_BUFFER struct buffer body = {0};
    buffer_add(&body, peer->client.frame.body);
    for (struct queue_walk walk = queue_walk_over(buffer_slice(&body)); queue_walk_next(&walk);) {
        AUTO_FREE char *topic = json_string_copy(json_find_string(walk.queue, "topic"));
        int64_t count = 0;
        if (json_find_i64(walk.queue, "queueId", -1) != 0 ||
            (lag->topic && strcmp(topic, lag->topic) != 0))
            continue;
        if (!request_timer_count(&peer->client, topic, &count, err))
            return false;
        if (count <= 0)
            continue;
        lag->timer_count += MIN(count, INT64_MAX - lag->timer_count);
        table_add_text(&lag->tables[TIMERS], topic);
        table_add_text(&lag->tables[TIMERS], peer->name);
        table_add_number(&lag->tables[TIMERS], count);
    }
    return true;
}

static bool measure_on(struct peer *peer, void *context, struct error *err)
{
    struct lag *lag = context;
    struct slice config = {0};
    if (!lag->group)
        return groups_each(peer, (struct group_tour){false, true, add_sums, lag}, err);
    if (!add_group(peer, lag->group, lag, err) ||
        (lag->counts_timers && !count_timers(peer, lag, err)) ||
        (!lag->exists && !groups_ask_config(&peer->client, lag->group, &config, err)))
        return false;
    lag->exists |= config.size > 0;
    return true;
}

static void show(struct lag *lag, bool is_json, bool is_full)
{
    if (!lag->group)
        table_sum_last_column(&lag->tables[OFFSETS]);
    size_t count = is_json ? (is_full ? TABLE_COUNT : 1) : (lag->group ? TIMERS : 1);
    tables_show(lag->tables, count, is_json);
    if (!is_json && lag->tables[OFFSETS].cells.count > 0)
        printf("\nTotal lag: %" PRId64 "\n", lag->total);
    if (!is_json && lag->timer_count > 0)
        printf("Timers waiting: %" PRId64 "\n", lag->timer_count);
}

int command_group_lag(int argc, char **argv)
{
    struct target target = {0};
    struct lag lag = {0};
    bool is_json = false;
    bool is_full = false;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_TEXT('t', "topic", "TOPIC", &lag.topic, "Only in this topic."),
        FLAG_JSON(&is_json),
        FLAG_SWITCH(0, "full", &is_full,
                    "Give a group's rates, failures and timers in the JSON too."),
        {0},
    };
    const struct usage usage = {
        "group lag",
        "[GROUP]",
        0,
        1,
        "Shows how many messages a group is not done with in each queue, whatever its filter, how\n"
        "many of those it has popped or pulled, and when the last one that it reached was stored;\n"
        "also the age of the oldest, who reads the queue, and the rates, retries and dead "
        "letters.\n"
        "With no group, the sums for all.",
        "gantry group lag billing",
        flags};
    struct arguments arguments = options_parse(&usage, argc, argv);
    lag.group = arguments.count > 0 ? arguments.items[0] : NULL;
    lag.counts_timers = is_full || !is_json;
    if (is_full && !lag.group)
        options_misuse(&usage, "--full needs a GROUP");
    lag.tables[OFFSETS] =
        (struct table){.columns = lag.group ? queue_columns : sum_columns, .key = "offsets"};
    lag.tables[RATES] = (struct table){.columns = rate_columns, .key = "rates"};
    lag.tables[FAILURES] = (struct table){.columns = failure_columns, .key = "failures"};
    lag.tables[TIMERS] = (struct table){.columns = timer_columns, .key = "timers"};

    AUTO_FLEET struct fleet fleet = {0};
    struct error err;
    if ((lag.group && !groups_check_name(lag.group, &err)) || !fleet_find(&target, &fleet, &err))
        return command_failure(&err);
    bool has_answers = fleet_visit(&fleet, NEED_ANY, measure_on, &lag);
    bool is_unknown = has_answers && lag.group && !lag.exists;
    if (has_answers && !is_unknown)
        show(&lag, is_json, is_full);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        table_free(&lag.tables[i]);
    if (!is_unknown)
        return fleet_exit_status(&fleet);
    groups_unknown(lag.group, &err);
    return command_failure(&err);
}
