/* Whatever frames come, and however they are cut, a session gives all its memory back. The first
 * byte is the size of a read, and a second passes after each. */
#include <sys/socket.h>

#include "brokerd/grpc/transport/session.h"
#include "brokerd/store/held_reads.h"
#include "common/bytes/reader.h"
#include "common/file/fd.h"
#include "tests/fuzz/fuzz.h"

/* There is no store here, so none is held. */
void held_reads_drop(struct origin *origin)
{
    ASSERT(!origin->held_reads);
}

/* A short request can have an answer of several windows. */
static void answer(struct stream *stream, struct slice request)
{
    static uint8_t text[256 * KIB];
    Mq__Status status = MQ__STATUS__INIT;
    Mq__StatusOnly message = MQ__STATUS_ONLY__INIT;
    status.message = field_of(slice_of(text, request.size > 0 ? request.data[0] * KIB : 0));
    message.status = &status;
    stream_add(stream, &message);
    if (!stream->kind->takes_many)
        stream_finish(stream);
}

static void hold(struct stream *stream, struct slice request)
{
    ASSERT(strlen(stream_metadata(stream, METADATA_CLIENT_ID)) <= METADATA_VALUE_MAX);
    if (stream_keep(stream) && request.size > 0)
        stream_pause(stream, 1000);
}

static const struct stream_kind *find_kind(struct slice path)
{
    static const struct stream_kind kinds[] = {
        {.protocol = {STREAM_CALLS}, .request_max = 16 * MIB, .run = answer},
        {.protocol = {STREAM_CALLS}, .request_max = MIB, .run = answer, .takes_many = true},
        {.protocol = {STREAM_CALLS}, .request_max = MIB, .run = hold}};
    return path.size % 4 < COUNT_OF(kinds) ? &kinds[path.size % 4] : NULL;
}

static void count(const struct stream *stream)
{
    ASSERT(stream->id > 0);
}

static void on_cancel(struct session *session, int32_t stream_id)
{
    (void)session;
    (void)stream_id;
}

static void on_end(struct session *session)
{
    ASSERT(!session->streams && session->input_bytes == 0 && session->output_bytes == 0);
}

/* The reactor's part of a turn. */
static void finish_turn(struct sessions *sessions, int peer)
{
    static uint8_t sink[MIB];
    struct reactor *reactor = sessions->reactor;
    reactor->now_ms += 1000;
    sessions_tick(sessions);
    budget_serve(&reactor->input_budget);
    sessions_run(sessions);
    for (size_t i = 0; i < reactor->to_flush.count; i++) {
        reactor->to_flush.items[i]->needs_flush = false;
        connection_flush(reactor->to_flush.items[i]);
        connection_release(reactor->to_flush.items[i]);
    }
    reactor->to_flush.count = 0;
    (void)recv(peer, sink, sizeof sink, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct settings settings = {.connection_memory_limit = MIB};
    static struct network network;
    static struct reactor reactor = {.network = &network,
                                     .input_budget.common = &network.input_budget,
                                     .output_budget.common = &network.output_budget,
                                     .waiting_budget.common = &network.waiting_budget};
    static struct origins origins;
    static struct sessions sessions = {.reactor = &reactor,
                                       .origins = &origins,
                                       .find_kind = find_kind,
                                       .count = count,
                                       .on_cancel = on_cancel,
                                       .on_end = on_end};
    if (!reactor.base) {
        network_init(&network, &settings, NULL);
        reactor.base = event_base_new();
    }
    int fds[2];
    ASSERT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds) == 0);
    AUTO_CLOSE int peer = fds[1];
    struct connection *connection = connection_open(&reactor, fds[0], (struct host){0});
    session_open(&sessions, connection);
    connection->handler->consume(connection, SLICE(NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0"));

    struct reader r = reader_over(slice_of(data, size));
    for (size_t step = 1 + (size_t)read_u8(&r); r.rest.size > 0 && connection->fd >= 0;) {
        connection->handler->consume(connection, read_slice(&r, MIN(step, r.rest.size)));
        finish_turn(&sessions, peer);
    }
    connection_close(connection, NULL);
    finish_turn(&sessions, peer);
    connection_bury(connection);
    reactor.closed.count = 0;
    ASSERT(!sessions.all && !sessions.to_run && !sessions.to_write && !sessions.midway);
    ASSERT(reactor.input_budget.used == 0 && reactor.output_budget.used == 0 &&
           reactor.waiting_budget.used == 0 && network.input_budget.waiting_count == 0);
    return 0;
}
