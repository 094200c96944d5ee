#include "brokerd/cluster/peers.h"

#include <utlist.h>

#include "brokerd/catalog/entries.h"
#include "brokerd/cluster/outbound.h"
#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/thread/poller.h"

enum {
    THREADS = 16,
    QUESTIONS_MAX = 8192,
    TIMEOUT_MS = 1000,
    WAIT_IF_DOWN_MS = 200, /* One that is back answers at once. */
    RENEWED_AFTER_MS = 2000,
    RENEWED_IF_DOWN_AFTER_MS = 500,
    RENEWED_IF_LACKING_AFTER_MS = 10000, /* RocketMQ logs each request that it does not know. */
    GOOD_BEYOND_THAT_MS = 3000,
};

struct peer_question {
    struct task task;
    UT_hash_handle hh;
    struct peer_question *prev; /* NULL while it is being asked. */
    struct peer_question *next;
    struct peers *peers;
    struct address master; /* These two do not change while it is being asked. */
    char *broker_name;
    struct peer answer;
    bool has_failed;
    int64_t asked_ms;
    int64_t renew_ms;
    /* A topic or none; and perhaps a NUL, the master's address, a space and its name. */
    char key[];
};

static bool ask(const struct peer_question *question, struct peer *out, struct error *err)
{
    AUTO_CLIENT struct client client = CLIENT_NONE;
    client.timeout_ms = TIMEOUT_MS;
    client.stop_fd = question->peers->stop_fd;
    outbound_prepare(question->peers->security, &client);
    if (!client_connect(&client, &question->master, err))
        return false;
    struct frame_writer w = client_begin(&client, REQUEST_GANTRY_GRPC_PORT);
    frame_add_text(&w, "brokerName", question->broker_name);
    frame_add_text(&w, "topic", question->key);
    struct sockaddr_storage reached = {0};
    getpeername(client.fd, (struct sockaddr *)&reached, &(socklen_t){sizeof reached});
    if (!client_call(&client, &w, err))
        return false;
    if (slice_is(frame_text(&client.frame, "isMaster"), "false"))
        return error_set(err, ERROR_INVALID, "it is no master now");
    int64_t port = slice_to_i64_or(frame_text(&client.frame, "port"), 0);
    *out = (struct peer){.is_up = true,
                         .lacks_grpc = port <= 0 || port > UINT16_MAX,
                         .has_topic = client.frame.body.size > 0,
                         .grpc = host_from_sockaddr(&reached)};
    out->grpc.port = (uint32_t)port;
    for (enum message_type type = MESSAGE_TYPE_NORMAL; type <= MESSAGE_TYPE_MIXED; type++)
        if (slice_is(frame_text(&client.frame, "type"), message_type_name(type)))
            out->type = type;
    return true;
}

static void work(struct task *task)
{
    struct peer_question *question = (struct peer_question *)task;
    struct peers *peers = question->peers;
    struct peer answer = {0};
    struct error err;
    /* A brokerd that dies resets the connection, and its successor is there at once. */
    bool ok =
        ask(question, &answer, &err) || (err.code == ERROR_CLOSED && ask(question, &answer, &err));
    if (!ok && !question->has_failed && !question->key[0] && !wait_readable(peers->stop_fd, -1, 0))
        log_warn("gRPC routes leave out %s until it answers: %s",
                 ESCAPED(slice_of_text(question->broker_name)), err.message);
    WITH_LOCK(&peers->mutex);
    if (ok)
        question->answer = answer;
    question->answer.is_up = ok;
    question->has_failed = !ok;
    question->renew_ms = clock_monotonic_ms() + (!ok                 ? RENEWED_IF_DOWN_AFTER_MS
                                                 : answer.lacks_grpc ? RENEWED_IF_LACKING_AFTER_MS
                                                                     : RENEWED_AFTER_MS);
    DL_APPEND(peers->idle, question);
}

static void free_question(struct peer_question *question)
{
    free(question->broker_name);
    free(question);
}

/* This and the next, with the mutex held. NULL if all that there is room for are being asked. */
static struct peer_question *find_or_add(struct peers *peers, struct slice key)
{
    struct peer_question *question = NULL;
    HASH_FIND(hh, peers->by_key, key.data, (unsigned)key.size, question);
    if (question)
        return question;
    if (HASH_COUNT(peers->by_key) >= QUESTIONS_MAX) {
        struct peer_question *oldest = peers->idle;
        if (!oldest)
            return NULL;
        DL_DELETE(peers->idle, oldest);
        HASH_DEL(peers->by_key, oldest);
        free_question(oldest);
    }
    question = memory_zeroed(1, sizeof *question + key.size + 1);
    memcpy(question->key, key.data, key.size);
    question->peers = peers;
    question->renew_ms = -GOOD_BEYOND_THAT_MS;
    HASH_ADD_KEYPTR(hh, peers->by_key, question->key, (unsigned)key.size, question);
    DL_APPEND(peers->idle, question);
    return question;
}

static void note_use(struct peer_question *question, const struct broker_route *broker,
                     int64_t now_ms)
{
    struct peers *peers = question->peers;
    if (!question->prev)
        return;
    DL_DELETE(peers->idle, question);
    if (now_ms < question->renew_ms) {
        DL_APPEND(peers->idle, question);
        return;
    }
    free(question->broker_name);
    question->broker_name = text_copy(broker->name);
    question->master = *broker_route_master(broker);
    question->asked_ms = now_ms;
    question->prev = NULL;
    question->task = (struct task){.work = work};
    pool_run(&peers->pool, &question->task);
}

static struct peer find(struct peers *peers, const struct broker_route *broker, struct slice key)
{
    int64_t now_ms = clock_monotonic_ms();
    WITH_LOCK(&peers->mutex);
    struct peer_question *question = find_or_add(peers, key);
    if (!question)
        return (struct peer){0};
    note_use(question, broker, now_ms);
    struct peer peer = question->answer;
    peer.is_awaited =
        now_ms >= question->renew_ms + GOOD_BEYOND_THAT_MS &&
        now_ms < question->asked_ms + (question->has_failed ? WAIT_IF_DOWN_MS : TIMEOUT_MS);
    return peer;
}

struct peer peers_find_type(struct peers *peers, const struct broker_route *broker,
                            struct slice topic)
{
    return find(peers, broker, topic);
}

struct peer peers_find_topic(struct peers *peers, const struct broker_route *broker,
                             struct slice topic)
{
    const struct address *master = broker_route_master(broker);
    AUTO_BUFFER struct buffer key = {0};
    buffer_add(&key, topic);
    buffer_add_u8(&key, 0);
    buffer_add_text(&key, ADDRESS_TEXT(master->host, master->port));
    buffer_add_u8(&key, ' ');
    buffer_add_text(&key, broker->name);
    return find(peers, broker, buffer_slice(&key));
}

struct peer peers_find(struct peers *peers, const struct broker_route *broker)
{
    return peers_find_topic(peers, broker, SLICE(""));
}

enum message_type peers_last_type(struct peers *peers, struct slice topic)
{
    WITH_LOCK(&peers->mutex);
    struct peer_question *question = NULL;
    HASH_FIND(hh, peers->by_key, topic.data, (unsigned)topic.size, question);
    return question ? question->answer.type : MESSAGE_TYPE_NOT_GIVEN;
}

void peers_open(struct peers *peers)
{
    peers->pool = pool_of("peers", THREADS);
}

void peers_close(struct peers *peers)
{
    pool_close(&peers->pool);
    TABLE_FREE(peers->by_key, free_question);
}
