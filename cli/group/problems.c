#include "cli/group/problems.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/client/requests.h"
#include "cli/group/groups.h"
#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/record/properties.h"
#include "common/record/record.h"
#include "common/thread/poller.h"

enum {
    WATCH_PAUSE_MS = 250,
    MINUTE_MS = 60000,
};

enum {
    KIND,
    BROKER,
    TOPIC,
    QUEUE,
    OFFSET,
    MESSAGE,
    TEXT,
    COLUMN_COUNT
};

const struct column PROBLEM_COLUMNS[COLUMN_COUNT + 1] = {
    [KIND] = {"KIND", "kind", CELL_TEXT},         [BROKER] = {"BROKER", "broker", CELL_TEXT},
    [TOPIC] = {"TOPIC", "topic", CELL_TEXT},      [QUEUE] = {"QUEUE", "queueId", CELL_NUMBER},
    [OFFSET] = {"OFFSET", "offset", CELL_NUMBER}, [MESSAGE] = {"MESSAGE", "messageId", CELL_TEXT},
    [TEXT] = {"PROBLEM", "text", CELL_TEXT},
};

struct place {
    char *topic;
    int64_t queue_id;
    int64_t offset;
};

static const struct place NOWHERE = {"", -1, -1};

/* Ordered queues that have not been seen to move. */
struct suspects {
    VECTOR(struct place) all;
};

static void suspects_free(struct suspects *suspects)
{
    VECTOR_EACH(place, &suspects->all)
        free(place->topic);
    VECTOR_FREE(&suspects->all);
}

static void add(struct table *table, const char *kind, const struct peer *peer, struct place place,
                const char *message_id, const char *text)
{
    table_add_text(table, kind);
    table_add_text(table, peer->name);
    table_add_text(table, place.topic);
    table_add_number(table, place.queue_id);
    table_add_number(table, place.offset);
    table_add_text(table, message_id);
    table_add_text(table, text);
}

static struct place place_of(const struct queue_walk *walk)
{
    return (struct place){json_string_copy(json_find_string(walk->queue, "topic")),
                          json_find_i64(walk->queue, "queueId", -1),
                          json_find_i64(walk->value, "storedOffset", -1)};
}

static void check_expiry(struct table *table, const struct peer *peer, struct place place,
                         struct slice queue)
{
    /* What is hidden comes again all the same. */
    const char *next = json_find_bool(queue, "popped", false) ? "pullOffset" : "storedOffset";
    int64_t missed = offset_distance(queue, next, "minOffset");
    int64_t age_ms = json_find_i64(queue, "oldestAgeMs", -1);
    int64_t kept_ms = json_find_i64(queue, "keptMs", 0);
    if (missed > 0) {
        AUTO_FREE char *text = text_format(
            "%" PRId64 " messages were deleted unread. It goes on at the oldest that is left",
            missed);
        add(table, "expired", peer, place, "", text);
    } else if (place.offset >= 0 && age_ms >= kept_ms - kept_ms / 4) {
        AUTO_FREE char *text = text_format("its oldest unread message may be deleted in %" PRId64
                                           " minutes. Let it catch up, or raise fileReservedTime, "
                                           "or the topic's --retention if it has one",
                                           MAX(kept_ms - age_ms, 0) / MINUTE_MS);
        add(table, "expiring", peer, place, "", text);
    }
}

static bool may_be_stuck(const struct inquiry *inquiry, struct slice queue)
{
    bool is_taken =
        json_find_bool(queue, "locked", false) ||
        (inquiry->is_ordered && offset_distance(queue, "storedOffset", "pullOffset") > 0);
    return is_taken && json_find_i64(queue, "storedOffset", -1) >= 0 &&
           json_find_i64(queue, "oldestAgeMs", -1) >= inquiry->stuck_ms;
}

static bool drop_moved(struct client *client, const char *group, struct suspects *suspects,
                       struct error *err)
{
    for (size_t i = suspects->all.count; i-- > 0;) {
        struct place *place = &suspects->all.items[i];
        int64_t offset = 0;
        if (!request_group_offset(
                client, (struct group_queue){group, place->topic, place->queue_id}, &offset, err))
            return false;
        if (offset != place->offset) {
            free(place->topic);
            *place = suspects->all.items[--suspects->all.count];
        }
    }
    return true;
}

/* A backlog has old messages too, so only time tells the two apart. */
static bool watch(struct peer *peer, const struct inquiry *inquiry, struct suspects *suspects,
                  struct error *err)
{
    int64_t until_ms = clock_monotonic_ms() + inquiry->stuck_ms;
    if (suspects->all.count > 0 && isatty(STDERR_FILENO))
        command_note("watching %zu ordered queues of %s for up to %" PRId64 " s",
                     suspects->all.count, peer->name, inquiry->stuck_ms / 1000);
    while (suspects->all.count > 0 && clock_monotonic_ms() < until_ms) {
        wait_readable(-1, -1, WATCH_PAUSE_MS);
        if (!drop_moved(&peer->client, inquiry->group, suspects, err))
            return false;
    }
    return true;
}

/* Without a right to the topic, the message stays unnamed. */
static bool add_stuck(struct table *table, struct peer *peer, const char *group, struct place place,
                      struct error *err)
{
    struct client *client = &peer->client;
    struct frame_writer w = request_pull_some(
        client,
        &(struct wanted){.topic = place.topic, .queue_id = place.queue_id, .offset = place.offset},
        1);
    struct record record;
    if (!client_call(client, &w, err))
        return false;
    struct slice id = record_parse(client->frame.body, &record) == RECORD_SOUND
                          ? properties_find(record.properties, SLICE("UNIQ_KEY"))
                          : SLICE("");
    AUTO_FREE char *text = text_format("its consumer does not get past this message%s%s. To pass "
                                       "over it: gantry group reset %s %s "
                                       "-b %s --queue %" PRId64 " --offset %" PRId64,
                                       id.size > 0 ? ", " : "", ESCAPED(id), group, place.topic,
                                       client->peer.text, place.queue_id, place.offset + 1);
    add(table, "stuck", peer, place, ESCAPED(id), text);
    return true;
}

bool problems_find(struct peer *peer, const struct inquiry *inquiry, struct table *table,
                   struct error *err)
{
    __attribute__((cleanup(suspects_free))) struct suspects suspects = {0};
    struct slice progress;
    if (!groups_ask_progress(&peer->client, inquiry->group, true, &progress, err))
        return false;
    AUTO_FREE char *disagreement = json_string_copy(json_find_string(progress, "disagreement"));
    if (disagreement[0])
        add(table, "subscriptions", peer, NOWHERE, "", disagreement);
    if (!inquiry->is_enabled)
        add(table, "disabled", peer, NOWHERE, "",
            "its consumers are refused. See `gantry group create --enable --update`");
    for (struct queue_walk walk = queue_walk_over(progress); queue_walk_next(&walk);) {
        struct place place = place_of(&walk);
        check_expiry(table, peer, place, walk.value);
        if (may_be_stuck(inquiry, walk.value))
            VECTOR_PUSH(&suspects.all, place);
        else
            free(place.topic);
    }
    if (!watch(peer, inquiry, &suspects, err))
        return false;
    VECTOR_EACH(place, &suspects.all)
        if (!add_stuck(table, peer, inquiry->group, *place, err))
            return false;
    return true;
}

static void print_safely(const char *text)
{
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' ? '?' : *text);
}

void problems_print(const struct table *table)
{
    puts(table->cells.count > 0 ? "\nProblems:" : "\nNo problems found.");
    for (size_t at = 0; at < table->cells.count; at += COLUMN_COUNT) {
        const struct cell *row = &table->cells.items[at];
        printf("  %s on %s", row[KIND].text, row[BROKER].text);
        if (row[QUEUE].number >= 0)
            printf(", %s queue %" PRId64 " offset %" PRId64,
                   ESCAPED(slice_of_text(row[TOPIC].text)), row[QUEUE].number,
                   MAX(row[OFFSET].number, 0));
        printf(": ");
        print_safely(row[TEXT].text);
        putchar('\n');
    }
}
