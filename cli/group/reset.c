/* reset: `gantry group reset`.
 *
 * Every broker is asked where the offsets would go before any is changed, so that a reset which
 * cannot be right is refused whole. An offline group's offsets are then committed. Consumers that
 * are running would overwrite those, so there the broker is asked to tell them. */
#include <inttypes.h>

#include "cli/client/requests.h"
#include "cli/client/table.h"
#include "cli/group/commands.h"
#include "cli/group/groups.h"
#include "cli/options/moment.h"

enum {
    /* As times, which is how a broker is told these two. */
    EARLIEST = 0,
    LATEST = -1,
};

static const struct column columns[] = {
    {"BROKER", "broker", CELL_TEXT}, {"QUEUE", "queueId", CELL_NUMBER},
    {"FROM", "from", CELL_NUMBER},   {"TO", "to", CELL_NUMBER},
    {"RESULT", "result", CELL_TEXT}, {0},
};

struct move {
    const struct peer *peer;
    int64_t queue_id;
    int64_t from;
    int64_t to;
    bool is_online;
    const char *result; /* NULL until it is made. */
};

struct reset {
    const char *group;
    const char *topic;
    int64_t time_ms;
    int64_t offset;     /* Negative: go by the time. */
    int64_t only_queue; /* Negative: all. */
    bool exists;
    struct error objection;
    VECTOR(struct move) moves;
};

static bool goes_by_queue(const struct reset *reset)
{
    return reset->offset >= 0 || reset->only_queue >= 0;
}

static bool ask_bound(const struct reset *reset, struct peer *peer, enum request_code code,
                      int64_t queue_id, int64_t *out, struct error *err)
{
    struct frame_writer w = request_about_queue(&peer->client, code, reset->topic, queue_id);
    return request_offset(&peer->client, &w, out, err);
}

static bool aim(struct reset *reset, struct peer *peer, struct move *move, struct error *err)
{
    int64_t min = 0;
    int64_t max = 0;
    if (!ask_bound(reset, peer, REQUEST_GET_MIN_OFFSET, move->queue_id, &min, err) ||
        !ask_bound(reset, peer, REQUEST_GET_MAX_OFFSET, move->queue_id, &max, err))
        return false;
    if (reset->offset >= 0) {
        move->to = reset->offset;
        if (move->to < min || move->to > max) {
            error_set(&reset->objection, ERROR_INVALID,
                      "queue %" PRId64 " of %s runs from offset %" PRId64 " to %" PRId64,
                      move->queue_id, peer->name, min, max);
            error_remedy(&reset->objection,
                         "Choose one queue with --queue, and its broker with -b.");
        }
        return true;
    }
    move->to = reset->time_ms == LATEST ? max : min;
    return reset->time_ms <= EARLIEST ||
           request_offset_at(&peer->client, reset->topic, move->queue_id, reset->time_ms, &move->to,
                             err);
}

static bool are_pulling(struct slice consumers)
{
    return json_string_is(json_find_string(consumers, "consumeType"), "CONSUME_ACTIVELY");
}

/* Consumers of the group's other topics leave these offsets alone. Pull consumers may not say. */
static bool reads_topic(struct slice consumers, const char *topic)
{
    return are_pulling(consumers) ||
           json_find_raw(json_find_raw(consumers, "subscriptionTable"), topic).size > 0;
}

/* Objects if these consumers would not end up where the flags say. */
static bool check_online(struct reset *reset, struct peer *peer, struct slice consumers,
                         struct error *err)
{
    const char *problem = NULL;
    if (are_pulling(consumers)) {
        problem = "pull consumers take no notice of a reset";
    } else if (goes_by_queue(reset)) {
        struct frame_writer w = client_begin(&peer->client, REQUEST_GANTRY_STATUS);
        if (!client_call(&peer->client, &w, err))
            return false;
        if (peer->client.frame.head.code == RESPONSE_REQUEST_CODE_NOT_SUPPORTED)
            problem = "RocketMQ 4.9 would ignore --offset and --queue";
    }
    if (problem) {
        error_set(&reset->objection, ERROR_INVALID, "%s is running on %s, and %s", reset->group,
                  peer->name, problem);
        error_remedy(&reset->objection, "Stop its consumers first.");
    }
    return true;
}

static bool plan_on(struct peer *peer, void *context, struct error *err)
{
    struct reset *reset = context;
    struct slice config;
    struct slice consumers;
    if (!groups_ask_config(&peer->client, reset->group, &config, err) ||
        !groups_ask_consumers(&peer->client, reset->group, &consumers, err))
        return false;
    reset->exists |= config.size > 0;
    bool is_online = reads_topic(consumers, reset->topic);
    if (is_online && !check_online(reset, peer, consumers, err))
        return false;
    for (int64_t id = 0; id < peer->read_queues; id++) {
        struct move move = {.peer = peer, .queue_id = id, .is_online = is_online};
        if (reset->only_queue >= 0 && reset->only_queue != id)
            continue;
        if (!request_group_offset(&peer->client,
                                  (struct group_queue){reset->group, reset->topic, id}, &move.from,
                                  err) ||
            !aim(reset, peer, &move, err))
            return false;
        VECTOR_PUSH(&reset->moves, move);
    }
    return true;
}

/* With `only` NULL, about all queues. */
static bool tell_consumers(struct reset *reset, struct peer *peer, const struct move *only,
                           struct error *err)
{
    struct frame_writer w = client_begin(&peer->client, REQUEST_INVOKE_BROKER_TO_RESET_OFFSET);
    frame_add_text(&w, "topic", reset->topic);
    frame_add_text(&w, "group", reset->group);
    frame_add_number(&w, "timestamp", reset->time_ms);
    frame_add_text(&w, "isForce", "true");
    frame_add_number(&w, "queueId", only ? only->queue_id : -1);
    if (only)
        frame_add_number(&w, "offset", only->to);
    if (!client_call_ok(&peer->client, &w, err))
        return false;
    for (struct queue_walk walk = queue_walk_over(peer->client.frame.body);
         queue_walk_next(&walk);) {
        int64_t queue_id = json_find_i64(walk.queue, "queueId", -1);
        VECTOR_EACH(move, &reset->moves)
            if (move->peer == peer && move->queue_id == queue_id) {
                move->to = slice_to_i64_or(walk.value, -1);
                move->result = "announced";
            }
    }
    return true;
}

/* A broker that still holds an earlier reset ignores commits, and says nothing of it. */
static bool store(struct reset *reset, struct peer *peer, struct move *move, struct error *err)
{
    struct group_queue queue = {reset->group, reset->topic, move->queue_id};
    int64_t stored = -1;
    if (!request_commit(&peer->client, queue, move->to, err) ||
        !request_group_offset(&peer->client, queue, &stored, err) ||
        (stored != move->to && !tell_consumers(reset, peer, move, err)))
        return false;
    move->result = "stored";
    return true;
}

/* RocketMQ 4.9 reports 0 for an offset that it lacks, and then refuses to reset the group. */
static bool confirm_zeros(const struct reset *reset, struct peer *peer, struct error *err)
{
    VECTOR_EACH(move, &reset->moves) {
        struct group_queue queue = {reset->group, reset->topic, move->queue_id};
        if (move->peer == peer && move->from == 0 && !request_commit(&peer->client, queue, 0, err))
            return false;
    }
    return true;
}

static bool apply_on(struct peer *peer, void *context, struct error *err)
{
    struct reset *reset = context;
    VECTOR_EACH(move, &reset->moves) {
        if (move->peer != peer)
            continue;
        /* One request if it can be, since each makes a Java consumer pause for ten seconds. */
        if (move->is_online && !goes_by_queue(reset))
            return confirm_zeros(reset, peer, err) && tell_consumers(reset, peer, NULL, err);
        if (!(move->is_online ? tell_consumers(reset, peer, move, err)
                              : store(reset, peer, move, err)))
            return false;
    }
    return true;
}

static bool is_sound(const struct reset *reset, struct error *err)
{
    if (!reset->exists)
        return groups_unknown(reset->group, err);
    if (reset->moves.count == 0)
        return error_set(err, ERROR_INVALID, "%s has no such queue", reset->topic);
    *err = reset->objection;
    return err->code == ERROR_NONE || error_wrap(err, "nothing was changed");
}

/* Returns how many moves were not made. */
static size_t show_moves(const struct reset *reset, bool is_dry_run, bool is_json)
{
    AUTO_TABLE struct table table = {.columns = columns, .key = "queues"};
    size_t skipped = 0;
    VECTOR_EACH(move, &reset->moves) {
        const char *result = is_dry_run ? "planned" : move->result;
        skipped += !result;
        table_add_text(&table, move->peer->name);
        table_add_number(&table, move->queue_id);
        table_add_number(&table, move->from);
        table_add_number(&table, move->to);
        table_add_text(&table, result ? result : "skipped");
    }
    table_show(&table, is_json);
    return skipped;
}

static int run(struct reset *reset, const struct target *target, bool is_dry_run, bool is_json)
{
    AUTO_FLEET struct fleet fleet = {0};
    struct error err;
    if (!groups_check_name(reset->group, &err) ||
        !fleet_find_topic(target, reset->topic, false, &fleet, &err) ||
        !fleet_check_one_cluster(&fleet, &err))
        return command_failure(&err);
    if (!fleet_visit(&fleet, NEED_MASTER, plan_on, reset))
        return EXIT_FAILURE;
    if (!is_sound(reset, &err))
        return command_failure(&err);
    if (!is_dry_run)
        fleet_visit(&fleet, NEED_MASTER, apply_on, reset);
    fleet.has_fault |= show_moves(reset, is_dry_run, is_json) > 0;
    return fleet_exit_status(&fleet);
}

int command_group_reset(int argc, char **argv)
{
    struct target target = {0};
    struct reset reset = {.offset = -1, .only_queue = -1};
    const char *to = NULL;
    bool is_dry_run = false;
    bool is_json = false;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_TEXT(0, "to", "WHERE", &to, "earliest, latest or a TIME."),
        FLAG_NUMBER('o', "offset", &reset.offset, 0, INT64_MAX, "This offset instead."),
        FLAG_NUMBER('q', "queue", &reset.only_queue, 0, INT32_MAX, "Only in this queue."),
        FLAG_SWITCH(0, "dry-run", &is_dry_run, "Only show what would change."),
        FLAG_JSON(&is_json),
        {0},
    };
    const struct usage usage = {
        "group reset",
        "GROUP TOPIC",
        2,
        2,
        "Moves a group's offsets in a topic, back or forward. Push consumers may be "
        "running.\n" MOMENT_HELP,
        "gantry group reset billing Orders --to 2h --dry-run",
        flags};
    struct arguments arguments = options_parse(&usage, argc, argv);
    reset.group = arguments.items[0];
    reset.topic = arguments.items[1];
    if (!to == (reset.offset < 0))
        options_misuse(&usage, "give either --to or --offset");
    if (to && strcmp(to, "earliest") != 0)
        reset.time_ms = strcmp(to, "latest") == 0 ? LATEST : moment_of_flag(&usage, "to", to);
    int status = run(&reset, &target, is_dry_run, is_json);
    VECTOR_FREE(&reset.moves);
    return status;
}
