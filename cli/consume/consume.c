/* consume: `gantry consume`. It reads queues directly, and joins no group's rebalancing. */
#include <errno.h>
#include <stdio.h>

#include "cli/client/requests.h"
#include "cli/client/target.h"
#include "cli/commands.h"
#include "cli/consume/show.h"
#include "common/record/properties.h"
#include "common/thread/poller.h"

enum {
    FOLLOW_PAUSE_MS = 100,
    QUERY_MAX = 64,
};

struct cursor {
    struct client *client;
    int64_t queue_id;
    int64_t offset;
};

struct consumer {
    struct wanted wanted;
    const char *key;
    int64_t only_queue;
    int64_t from;
    bool from_end;
    bool follows;
    int64_t left; /* Messages still to print. */
    enum show_format format;
    struct client *clients;
    VECTOR(struct cursor) cursors;
};

static bool has_word(struct slice list, struct slice separator, struct slice word)
{
    while (list.size > 0) {
        size_t end = slice_find(list, separator);
        if (word.size > 0 && slice_equals(slice_trim(slice_part(list, 0, end)), word))
            return true;
        list = slice_from(list, MIN(end + separator.size, list.size));
    }
    return false;
}

/* The broker goes by hashes, so a stranger can slip through. */
static bool is_wanted(const struct consumer *consumer, const struct record *record)
{
    if (consumer->key)
        return slice_is(properties_find(record->properties, SLICE("UNIQ_KEY")), consumer->key) ||
               has_word(properties_find(record->properties, SLICE("KEYS")), SLICE(" "),
                        slice_of_text(consumer->key));
    struct slice tags = slice_trim(slice_of_text(consumer->wanted.tags));
    return tags.size == 0 || slice_is(tags, "*") ||
           has_word(tags, SLICE("||"), properties_find(record->properties, SLICE("TAGS")));
}

/* If the count runs out, `next` becomes the offset after the last one printed. */
static bool show_records(struct consumer *consumer, const struct client *client, int64_t *next,
                         struct error *err)
{
    struct record record;
    for (struct slice rest = client->frame.body; rest.size > 0 && consumer->left > 0;
         rest = slice_from(rest, record.size)) {
        if (record_parse(rest, &record) != RECORD_SOUND)
            return error_set(err, ERROR_MALFORMED, "%s sent a record that cannot be read",
                             client->peer.text);
        if (!is_wanted(consumer, &record))
            continue;
        show_record(&record, consumer->format);
        if (--consumer->left == 0)
            *next = (int64_t)record.stamp.queue_offset + 1;
    }
    return fflush(stdout) == 0 || error_from_errno(err, errno, "cannot write to standard output");
}

static bool ask_offset(const struct consumer *consumer, struct cursor *cursor,
                       enum request_code code, struct error *err)
{
    struct frame_writer w =
        request_about_queue(cursor->client, code, consumer->wanted.topic, cursor->queue_id);
    if (code == REQUEST_QUERY_CONSUMER_OFFSET) {
        frame_add_text(&w, "consumerGroup", consumer->wanted.group);
        frame_add_text(&w, "setZeroIfNotFound", "false");
    }
    return client_call(cursor->client, &w, err) &&
           (cursor->client->frame.head.code == RESPONSE_QUERY_NOT_FOUND ||
            frame_number(&cursor->client->frame, "offset", &cursor->offset) ||
            client_refused(cursor->client, err));
}

static bool commit(const struct consumer *consumer, const struct cursor *cursor, struct error *err)
{
    struct frame_writer w = request_about_queue(cursor->client, REQUEST_UPDATE_CONSUMER_OFFSET,
                                                consumer->wanted.topic, cursor->queue_id);
    frame_add_text(&w, "consumerGroup", consumer->wanted.group);
    frame_add_number(&w, "commitOffset", cursor->offset);
    return client_call_ok(cursor->client, &w, err);
}

static bool place_cursor(const struct consumer *consumer, struct cursor *cursor, struct error *err)
{
    cursor->offset = consumer->from;
    if (cursor->offset < 0 && consumer->wanted.group &&
        !ask_offset(consumer, cursor, REQUEST_QUERY_CONSUMER_OFFSET, err))
        return false;
    if (cursor->offset >= 0)
        return true;
    /* The group's next run must go on from here, even if this one reads nothing. */
    return ask_offset(consumer, cursor,
                      consumer->from_end ? REQUEST_GET_MAX_OFFSET : REQUEST_GET_MIN_OFFSET, err) &&
           (!consumer->wanted.group || commit(consumer, cursor, err));
}

/* Reads up to where the queue ended when it began. */
static bool drain(struct consumer *consumer, struct cursor *cursor, bool *out_moved,
                  struct error *err)
{
    const struct frame *response = &cursor->client->frame;
    for (int64_t end = INT64_MAX; cursor->offset < end && consumer->left > 0;) {
        consumer->wanted.queue_id = cursor->queue_id;
        consumer->wanted.offset = cursor->offset;
        struct frame_writer w = request_pull(cursor->client, &consumer->wanted);
        int64_t next = 0;
        int64_t max = 0;
        if (!client_call(cursor->client, &w, err))
            return false;
        if (!frame_number(response, "nextBeginOffset", &next) ||
            !frame_number(response, "maxOffset", &max))
            return client_refused(cursor->client, err);
        if (next == cursor->offset)
            break;
        if (!show_records(consumer, cursor->client, &next, err))
            return false;
        end = MIN(end, max);
        cursor->offset = next;
        *out_moved = true;
        if (consumer->wanted.group && !commit(consumer, cursor, err))
            return false;
    }
    return true;
}

static bool find_by_key(struct consumer *consumer, struct client *client, struct error *err)
{
    struct frame_writer w = client_begin(client, REQUEST_QUERY_MESSAGE);
    frame_add_text(&w, "topic", consumer->wanted.topic);
    frame_add_text(&w, "key", consumer->key);
    frame_add_number(&w, "maxNum", QUERY_MAX);
    frame_add_number(&w, "beginTimestamp", 0);
    frame_add_number(&w, "endTimestamp", INT64_MAX);
    if (!client_call(client, &w, err))
        return false;
    if (client->frame.head.code != RESPONSE_SUCCESS)
        return client->frame.head.code == RESPONSE_QUERY_NOT_FOUND || client_refused(client, err);
    return show_records(consumer, client, &(int64_t){0}, err);
}

static bool consume(struct consumer *consumer, const struct routes *routes, struct error *err)
{
    for (size_t i = 0; i < routes->all.count; i++) {
        struct client *client = &consumer->clients[i];
        if (!target_connect(client, &routes->all.items[i].address, err) ||
            (consumer->key && !find_by_key(consumer, client, err)))
            return false;
        for (int64_t id = 0; !consumer->key && id < routes->all.items[i].read_queues; id++)
            if (consumer->only_queue < 0 || consumer->only_queue == id)
                VECTOR_PUSH(&consumer->cursors, (struct cursor){client, id, 0});
    }
    if (!consumer->key && consumer->cursors.count == 0)
        return error_set(err, ERROR_INVALID, "%s has no such queue to read",
                         consumer->wanted.topic);
    VECTOR_EACH(cursor, &consumer->cursors)
        if (!place_cursor(consumer, cursor, err))
            return false;
    for (bool goes_on = !consumer->key; goes_on;) {
        bool moved = false;
        VECTOR_EACH(cursor, &consumer->cursors)
            if (!drain(consumer, cursor, &moved, err))
                return false;
        goes_on = consumer->follows && consumer->left > 0;
        if (goes_on && !moved)
            wait_readable(-1, -1, FOLLOW_PAUSE_MS);
    }
    return true;
}

int command_consume(int argc, char **argv)
{
    struct target target = {0};
    struct consumer consumer = {
        .wanted.tags = "*", .only_queue = -1, .from = -1, .left = INT64_MAX};
    bool is_verbose = false;
    bool is_json = false;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_TEXT('g', "group", "GROUP", &consumer.wanted.group,
                  "Start at this group's offsets, and advance them."),
        FLAG_TEXT('t', "tags", "'A || B'", &consumer.wanted.tags,
                  "Only messages with one of these tags."),
        FLAG_TEXT('k', "key", "KEY", &consumer.key,
                  "Only the newest messages with this key or id."),
        FLAG_NUMBER('q', "queue", &consumer.only_queue, 0, INT32_MAX, "Only this queue."),
        FLAG_NUMBER('o', "offset", &consumer.from, 0, INT64_MAX,
                    "Start at this offset in each queue."),
        FLAG_SWITCH(0, "from-end", &consumer.from_end, "Start after the last message."),
        FLAG_NUMBER(0, "count", &consumer.left, 1, INT64_MAX, "Stop after this many messages."),
        FLAG_SWITCH('f', "follow", &consumer.follows, "Wait for more messages."),
        FLAG_SWITCH('v', "verbose", &is_verbose, "Show each message's place and properties."),
        FLAG_SWITCH(0, "json", &is_json, "Print one JSON object for each message."),
        {0},
    };
    const struct usage usage = {
        "consume",
        "TOPIC",
        1,
        1,
        "Prints the bodies of a topic's messages, queue by queue, and exits at the end.",
        "gantry consume Greetings --follow",
        flags};
    consumer.wanted.topic = options_parse(&usage, argc, argv).items[0];
    consumer.format = is_verbose ? SHOW_VERBOSE : SHOW_BODY;
    if (is_json)
        consumer.format = SHOW_JSON;

    AUTO_ROUTES struct routes routes = {0};
    struct error err;
    if (!target_find_routes(&target, consumer.wanted.topic, false, &routes, &err))
        return command_failure(&err);
    consumer.clients = memory_zeroed(routes.all.count, sizeof *consumer.clients);
    for (size_t i = 0; i < routes.all.count; i++) {
        consumer.clients[i] = CLIENT_NONE;
        consumer.clients[i].timeout_ms = 15000;
    }
    bool ok = consume(&consumer, &routes, &err);
    for (size_t i = 0; i < routes.all.count; i++)
        client_close(&consumer.clients[i]);
    free(consumer.clients);
    VECTOR_FREE(&consumer.cursors);
    return ok ? EXIT_SUCCESS : command_failure(&err);
}
