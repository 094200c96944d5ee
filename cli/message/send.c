/* send: `gantry send`. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "cli/message/commands.h"
#include "cli/message/resend.h"
#include "cli/message/window.h"
#include "cli/options/moment.h"
#include "common/clock/clock.h"
#include "common/clock/duration.h"
#include "common/file/file.h"
#include "common/log/log.h"
#include "common/record/properties.h"
#include "common/record/timer.h"
#include "common/thread/poller.h"

enum {
    READ_SIZE = 64 * KIB
};

struct sender {
    struct fleet fleet;
    struct window window;
    size_t turn; /* The peer that is being sent to. */
    bool spreads;
    bool reads_json;
    bool keeps_queues; /* Of the messages that it reads as JSON. */
    bool prints_json;
    int64_t line_number;
    struct outgoing message;
    struct buffer properties;
};

static void pass_turn(struct sender *sender)
{
    sender->turn = (sender->turn + 1) % sender->fleet.peers.count;
    if (sender->spreads)
        sender->message.queue_id = 0;
}

/* It is for producers to heed a topic's permission: brokers do not check it. */
static bool takes_messages(const struct peer *peer)
{
    return (peer->permission & PERMISSION_WRITE) && peer->write_queues > 0;
}

/* Only a broker that cannot be reached is passed over. A send that failed may have been stored,
 * so it is never repeated elsewhere. */
static bool choose_peer(struct sender *sender, struct peer **out, struct error *err)
{
    struct fleet *fleet = &sender->fleet;
    for (size_t tried = 0; tried < fleet->peers.count; tried++, pass_turn(sender)) {
        struct peer *peer = *out = &fleet->peers.items[sender->turn];
        if (peer->is_out || !takes_messages(peer))
            continue;
        /* With no request open, anything to read is the broker closing an idle connection. */
        if (sender->window.leads[sender->turn].unanswered == 0 &&
            wait_readable(peer->client.fd, -1, 0))
            client_close(&peer->client);
        if (fleet_connect(fleet, peer, NEED_MASTER, err))
            return true;
        if (!fleet->name_servers)
            return false;
        fleet_drop(fleet, peer, err);
    }
    error_set(err, ERROR_CLOSED, "no broker can take messages for %s", sender->message.topic);
    return !fleet->has_fault &&
           error_remedy(err, "It is not writable; see `gantry topic describe`.");
}

static bool add_new_id(struct buffer *properties, struct error *err)
{
    uint64_t unique[2] = {0};
    if (getrandom(unique, sizeof unique, 0) != sizeof unique)
        return error_from_errno(err, errno, "cannot get random bytes");
    AUTO_FREE char *id = text_format("%016" PRIX64 "%016" PRIX64, unique[0], unique[1]);
    properties_add(properties, SLICE("UNIQ_KEY"), slice_of_text(id));
    return true;
}

/* The flags' properties win over the message's own. */
static bool send_message(struct sender *sender, struct outgoing message, struct error *err)
{
    AUTO_BUFFER struct buffer properties = {0};
    buffer_add(&properties, buffer_slice(&sender->properties));
    resend_add_properties(&properties, message.properties);
    if (properties_find(buffer_slice(&properties), SLICE("UNIQ_KEY")).size == 0 &&
        !add_new_id(&properties, err))
        return false;
    if (message.body.size + 6 * properties.size > FRAME_SIZE_MAX - KIB)
        return error_set(err, ERROR_INVALID, "a message of %zu bytes does not fit in a request",
                         message.body.size);

    struct peer *peer = NULL;
    if (!choose_peer(sender, &peer, err))
        return false;
    message.topic = sender->message.topic;
    message.queue_id =
        sender->keeps_queues ? message.queue_id % peer->write_queues : sender->message.queue_id;
    message.properties = buffer_slice(&properties);
    if (!window_send(&sender->window, sender->turn, &message,
                     ESCAPED(properties_find(message.properties, SLICE("UNIQ_KEY")))))
        return window_drain(&sender->window, err);
    if (sender->spreads && ++sender->message.queue_id >= peer->write_queues)
        pass_turn(sender);
    return true;
}

static bool send_one(struct sender *sender, struct slice body, struct error *err)
{
    return send_message(sender, (struct outgoing){.body = body}, err);
}

static bool send_line(struct sender *sender, struct slice line, struct error *err)
{
    AUTO_BUFFER struct buffer body = {0};
    AUTO_BUFFER struct buffer properties = {0};
    struct outgoing message = {.body = line};
    sender->line_number++;
    if (line.size == 0)
        return true;
    if (sender->reads_json && !resend_parse(line, &message, &body, &properties, err)) {
        error_wrap(err, "line %" PRId64 " is no message", sender->line_number);
        return error_remedy(err, "Give what `gantry consume --json` prints. Nothing was sent "
                                 "from this line on.");
    }
    return send_message(sender, message, err);
}

/* Sends the lines that end in `input` at or after `from`, and leaves the rest there. */
static bool send_whole_lines(struct sender *sender, struct buffer *input, size_t from,
                             struct error *err)
{
    struct slice rest = buffer_slice(input);
    for (; slice_contains(slice_from(rest, from), '\n'); from = 0) {
        if (!send_line(sender, slice_split(&rest, '\n'), err))
            return false;
    }
    buffer_drop_front(input, input->size - rest.size);
    return true;
}

static bool send_lines(struct sender *sender, struct error *err)
{
    AUTO_BUFFER struct buffer input = {0};
    if (isatty(STDIN_FILENO))
        (void)fputs("Each line is a message. Ctrl-D ends.\n", stderr);
    for (;;) {
        /* The next line may be long in coming, and no answer should wait for it. */
        if (!wait_readable(STDIN_FILENO, -1, 0) && !window_drain(&sender->window, err))
            return false;
        size_t old_size = input.size;
        ssize_t got = read(STDIN_FILENO, buffer_reserve(&input, READ_SIZE), READ_SIZE);
        if (got < 0)
            return error_from_errno(err, errno, "cannot read standard input");
        if (got == 0)
            return send_line(sender, buffer_slice(&input), err);
        input.size += (size_t)got;
        if (!send_whole_lines(sender, &input, old_size, err))
            return false;
    }
}

static bool read_body(const char *path, struct buffer *out, struct error *err)
{
    return strcmp(path, "-") == 0
               ? file_read_rest(STDIN_FILENO, "standard input", FRAME_SIZE_MAX, out, err)
               : file_read_all(path, FRAME_SIZE_MAX, out, err);
}

static bool send_all(struct sender *sender, struct arguments bodies, const char *path,
                     struct error *err)
{
    AUTO_BUFFER struct buffer contents = {0};
    if (path &&
        !(read_body(path, &contents, err) && send_one(sender, buffer_slice(&contents), err)))
        return false;
    for (int i = 0; i < bodies.count; i++)
        if (!send_one(sender, slice_of_text(bodies.items[i]), err))
            return false;
    return path || bodies.count > 0 || send_lines(sender, err);
}

/* What is in flight is answered and printed even if a later message cannot be sent. */
static bool send_through_window(struct sender *sender, struct arguments bodies, const char *path,
                                struct error *err)
{
    window_open(&sender->window, &sender->fleet, sender->message.topic, sender->prints_json);
    bool all_are_sent = send_all(sender, bodies, path, err);
    bool all_are_stored = window_drain(&sender->window, err);
    window_close(&sender->window);
    return all_are_sent && all_are_stored;
}

static void add_time(const struct usage *usage, const char *delay, const char *at,
                     struct buffer *properties)
{
    int64_t ms = 0;
    if (delay && at)
        options_misuse(usage, "give --delay or --at, not both");
    if (delay && !duration_parse(slice_of_text(delay), &ms))
        options_misuse(usage, "--delay is a whole number and s, m, h or d, not '%s'", delay);
    if (at && (!moment_parse(at, clock_wall_ms(), &ms) || ms <= clock_wall_ms()))
        options_misuse(usage, "--at is a time to come, as 'YYYY-MM-DD HH:MM', not '%s'", at);
    if (delay || at)
        properties_add_number(properties, delay ? SLICE(TIMER_DELAY_MS) : SLICE(TIMER_DELIVER_MS),
                              ms);
}

int command_send(int argc, char **argv)
{
    struct target target = {0};
    struct sender sender = {.message.queue_id = -1};
    struct texts pairs = {0};
    const char *tag = "";
    const char *keys = "";
    const char *path = NULL;
    const char *delay = NULL;
    const char *at = NULL;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_NUMBER('q', "queue", &sender.message.queue_id, 0, INT32_MAX, "The queue (0)."),
        FLAG_SWITCH(0, "spread", &sender.spreads, "Take each queue of each broker in turn."),
        FLAG_TEXT('t', "tag", "TAG", &tag, "A tag for consumers to filter by."),
        FLAG_TEXT('k', "keys", "'KEY...'", &keys, "Keys to find it by, separated by spaces."),
        FLAG_TEXTS('p', "property", "NAME=VALUE", &pairs, "A property. May be repeated."),
        FLAG_TEXT(0, "delay", "SPAN", &delay, "Deliver it after that long, such as 90s or 7d."),
        FLAG_TEXT(0, "at", "TIME", &at, "Deliver it at that time."),
        FLAG_TEXT('f', "file", "FILE", &path,
                  "Send the whole file as one message; - is standard input."),
        FLAG_SWITCH(0, "from-json", &sender.reads_json,
                    "Each line is a whole message, from `gantry consume --json`."),
        FLAG_SWITCH(0, "json", &sender.prints_json, "Print one JSON object for each receipt."),
        {0},
    };
    const struct usage usage = {
        "send",
        "TOPIC [BODY...]",
        1,
        INT32_MAX,
        "Sends each BODY, or else each line of standard input. A new topic is created.",
        "gantry send Greetings 'hello, world'",
        flags};
    struct arguments arguments = options_parse(&usage, argc, argv);
    sender.message.topic = arguments.items[0];
    if (sender.spreads && sender.message.queue_id >= 0)
        options_misuse(&usage, "give --queue or --spread, not both");
    if (sender.reads_json && (path || arguments.count > 1))
        options_misuse(&usage, "--from-json reads standard input, and takes no BODY or --file");
    sender.keeps_queues = sender.reads_json && !sender.spreads && sender.message.queue_id < 0;
    sender.message.queue_id = MAX(sender.message.queue_id, 0);
    if (tag[0])
        properties_add(&sender.properties, SLICE("TAGS"), slice_of_text(tag));
    if (keys[0])
        properties_add(&sender.properties, SLICE("KEYS"), slice_of_text(keys));
    add_time(&usage, delay, at, &sender.properties);
    VECTOR_EACH(pair, &pairs.all) {
        struct slice value = slice_of_text(*pair);
        struct slice name = slice_split(&value, '=');
        if (name.size == 0 || value.size == 0)
            options_misuse(&usage, "a property is NAME=VALUE, not '%s'", *pair);
        properties_add(&sender.properties, name, value);
    }
    VECTOR_FREE(&pairs.all);

    struct error err;
    struct arguments bodies = {arguments.items + 1, arguments.count - 1};
    bool ok = fleet_find_topic(&target, sender.message.topic, true, &sender.fleet, &err) &&
              send_through_window(&sender, bodies, path, &err);
    int status = ok ? fleet_exit_status(&sender.fleet) : command_failure(&err);
    fleet_free(&sender.fleet);
    buffer_free(&sender.properties);
    return status;
}
