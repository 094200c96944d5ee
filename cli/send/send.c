/* send: `gantry send`. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "cli/client/fleet.h"
#include "cli/client/requests.h"
#include "cli/commands.h"
#include "common/file/file.h"
#include "common/record/properties.h"
#include "common/thread/poller.h"

struct sender {
    struct fleet fleet;
    size_t turn; /* The peer that is being sent to. */
    bool spreads;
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
        if (wait_readable(peer->client.fd, -1, 0))
            client_close(&peer->client);
        if (fleet_connect(fleet, peer, NEED_MASTER, err))
            return true;
        if (!fleet->name_servers)
            return false;
        fleet_drop(fleet, peer, err);
    }
    error_set(err, ERROR_CLOSED, "no broker can take messages for %s", sender->message.topic);
    return !fleet->has_trouble &&
           error_remedy(err, "It is not writable; see `gantry topic describe`.");
}

static const struct {
    enum response_code code;
    const char *problem;
} shortfalls[] = {
    {RESPONSE_FLUSH_DISK_TIMEOUT, "not synced within syncFlushTimeout"},
    {RESPONSE_FLUSH_SLAVE_TIMEOUT, "no slave confirmed it in time"},
    {RESPONSE_SLAVE_NOT_AVAILABLE, "no slave is there to copy it"},
};

static bool deliver(struct client *client, const struct outgoing *message, struct error *err)
{
    struct frame_writer w = request_send(client, message);
    if (!client_call(client, &w, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(shortfalls); i++)
        if (client->frame.head.code == (int32_t)shortfalls[i].code)
            return error_set(err, ERROR_TIMEOUT, "the message was stored, but %s",
                             shortfalls[i].problem);
    return client->frame.head.code == RESPONSE_SUCCESS || client_refused(client, err);
}

static bool send_one(struct sender *sender, struct slice body, struct error *err)
{
    uint64_t unique[2] = {0};
    if (getrandom(unique, sizeof unique, 0) != sizeof unique)
        return error_from_errno(err, errno, "cannot get random bytes");
    AUTO_FREE char *id = text_format("%016" PRIX64 "%016" PRIX64, unique[0], unique[1]);
    AUTO_BUFFER struct buffer properties = {0};
    properties_add(&properties, SLICE("UNIQ_KEY"), slice_of_text(id));
    buffer_printf(&properties, "%c%s", PROPERTY_END, buffer_text(&sender->properties));
    if (body.size + 6 * properties.size > FRAME_SIZE_MAX - KIB)
        return error_set(err, ERROR_INVALID, "a message of %zu bytes does not fit in a request",
                         body.size);

    struct peer *peer = NULL;
    if (!choose_peer(sender, &peer, err))
        return false;
    sender->message.properties = buffer_slice(&properties);
    sender->message.body = body;
    if (!deliver(&peer->client, &sender->message, err))
        return target_advise(&peer->client, err);
    bool is_named = sender->fleet.peers.count > 1;
    printf("sent to %s%s%s queue %.*s offset %.*s, id %s\n", sender->message.topic,
           is_named ? " on " : "", is_named ? peer->name : "",
           SLICE_ARG(frame_text(&peer->client.frame, "queueId")),
           SLICE_ARG(frame_text(&peer->client.frame, "queueOffset")), id);
    if (sender->spreads && ++sender->message.queue_id >= peer->write_queues)
        pass_turn(sender);
    return true;
}

static bool send_lines(struct sender *sender, struct error *err)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    if (isatty(STDIN_FILENO))
        (void)fputs("Each line is a message. Ctrl-D ends.\n", stderr);
    for (ssize_t size; (size = getline(&line, &capacity, stdin)) >= 0;) {
        size -= size > 0 && line[size - 1] == '\n';
        if (size > 0 && !send_one(sender, slice_of(line, (size_t)size), err))
            return false;
    }
    return !ferror(stdin) || error_from_errno(err, errno, "cannot read standard input");
}

static bool send_all(struct sender *sender, struct arguments bodies, const char *path,
                     struct error *err)
{
    AUTO_BUFFER struct buffer contents = {0};
    if (path && !(file_read_all(path, FRAME_SIZE_MAX, &contents, err) &&
                  send_one(sender, buffer_slice(&contents), err)))
        return false;
    for (int i = 0; i < bodies.count; i++)
        if (!send_one(sender, slice_of_text(bodies.items[i]), err))
            return false;
    return path || bodies.count > 0 || send_lines(sender, err);
}

int command_send(int argc, char **argv)
{
    struct target target = {0};
    struct sender sender = {.message.queue_id = -1};
    struct texts pairs = {0};
    const char *tag = "";
    const char *keys = "";
    const char *path = NULL;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_NUMBER('q', "queue", &sender.message.queue_id, 0, INT32_MAX, "The queue (0)."),
        FLAG_SWITCH(0, "spread", &sender.spreads, "Take each queue of each broker in turn."),
        FLAG_TEXT('t', "tag", "TAG", &tag, "A tag for consumers to filter by."),
        FLAG_TEXT('k', "keys", "'KEY...'", &keys, "Keys to find it by, separated by spaces."),
        FLAG_TEXTS('p', "property", "NAME=VALUE", &pairs, "A property. May be repeated."),
        FLAG_TEXT('f', "file", "FILE", &path, "Send the whole file as one message."),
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
    sender.message.queue_id = MAX(sender.message.queue_id, 0);
    if (tag[0])
        properties_add(&sender.properties, SLICE("TAGS"), slice_of_text(tag));
    if (keys[0])
        properties_add(&sender.properties, SLICE("KEYS"), slice_of_text(keys));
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
              send_all(&sender, bodies, path, &err);
    int status = ok ? fleet_exit_status(&sender.fleet) : command_failure(&err);
    fleet_free(&sender.fleet);
    buffer_free(&sender.properties);
    return status;
}
