/* send: `gantry send`. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "cli/client/requests.h"
#include "cli/client/target.h"
#include "cli/commands.h"
#include "common/file/file.h"
#include "common/record/properties.h"
#include "common/thread/poller.h"

struct sender {
    struct address broker;
    struct client client;
    struct outgoing message;
    struct buffer properties;
};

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

    /* With no request open, anything to read is the broker closing an idle connection. */
    if (wait_readable(sender->client.fd, -1, 0))
        client_close(&sender->client);
    if (sender->client.fd < 0 && !target_connect(&sender->client, &sender->broker, err))
        return false;

    sender->message.properties = buffer_slice(&properties);
    sender->message.body = body;
    struct frame_writer w = request_send(&sender->client, &sender->message);
    if (!client_call(&sender->client, &w, err))
        return false;
    const struct frame *response = &sender->client.frame;
    if (response->head.code == RESPONSE_FLUSH_DISK_TIMEOUT)
        return error_set(err, ERROR_TIMEOUT,
                         "the message was stored, but not synced within syncFlushTimeout");
    if (response->head.code != RESPONSE_SUCCESS)
        return client_refused(&sender->client, err);
    printf("sent to %s queue %.*s offset %.*s, id %s\n", sender->message.topic,
           SLICE_ARG(frame_text(response, "queueId")),
           SLICE_ARG(frame_text(response, "queueOffset")), id);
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
    struct sender sender = {.client = CLIENT_NONE};
    struct texts pairs = {0};
    const char *tag = "";
    const char *keys = "";
    const char *path = NULL;
    const struct flag flags[] = {
        TARGET_FLAGS(&target),
        FLAG_NUMBER('q', "queue", &sender.message.queue_id, 0, INT32_MAX, "The queue (0)."),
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

    AUTO_ROUTES struct routes routes = {0};
    struct error err;
    sender.client.timeout_ms = 15000;
    bool ok = target_find_routes(&target, sender.message.topic, true, &routes, &err);
    if (ok) {
        sender.broker = routes.all.items[0].address;
        ok = send_all(&sender, (struct arguments){arguments.items + 1, arguments.count - 1}, path,
                      &err);
    }
    client_close(&sender.client);
    buffer_free(&sender.properties);
    return ok ? EXIT_SUCCESS : command_failure(&err);
}
