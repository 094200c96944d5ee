#include "brokerd/grpc/transport/uplink.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "brokerd/grpc/transport/inner.h"
#include "common/bytes/reader.h"
#include "common/file/fd.h"
#include "common/security/tls_session.h"

enum {
    CONNECTION_WINDOW = MIB, /* All the answers that one uplink keeps for its client. */
    WRITTEN_AHEAD = 256 * KIB,
    CALLS_MAX = 2 * STREAMS_MAX, /* With the copies, and those that are being cancelled. */
    COPY_MAX = KIB,
    ANSWERED_KEPT = 32,
    GREETING_MS = 2500,
    SILENCE_MAX_MS = 75000,    /* Longer than any hold, and than a silent client's leases. */
    TIMEOUT_MAX_MS = 99999999, /* Eight digits. */
};

struct uplink {
    struct session *session;
    struct connection *connection;
    nghttp2_session *http2;
    struct host to;
    bool is_greeted;
    bool is_ending; /* It takes no more calls. */
    bool has_carried_receives;
    int64_t used_ms; /* When a call last began, or bytes came. */
    struct reactor_timer timer;
    struct relayed *calls;
    size_t call_count;
    /* The last receives that have ended, which their client may yet cancel. */
    struct answered {
        int32_t clients_id;
        int32_t id;
    } answered[ANSWERED_KEPT];
    size_t answered_count;
    struct uplink *prev;
    struct uplink *next;
};

/* It lasts until nghttp2 has closed it, or the uplink has ended. */
struct relayed {
    struct uplink *uplink;
    struct stream *stream; /* NULL for a copy, and once it is cancelled. */
    int32_t id;
    bool is_receive;
    struct buffer copy; /* The request, unless it is the stream's. */
    size_t sent;
    size_t untaken;
    uint8_t start[16]; /* Of the answer, which has its code. */
    size_t start_size;
    int64_t status; /* -1 until it has come. */
    char *remark;
    struct relayed *prev;
    struct relayed *next;
};

static void schedule_write(struct uplink *uplink)
{
    if (uplink->connection->fd >= 0)
        connection_schedule_flush(uplink->connection);
}

/* Calls. */

/* With its prefix. Empty once the stream has let go of it. */
static struct slice request_of(const struct stream *stream)
{
    return stream_has_request(stream)
               ? slice_part(buffer_slice(&stream->in), 0, PREFIX_SIZE + stream_request(stream).size)
               : SLICE("");
}

/* For the metrics. Gantry writes an answer's status first, and in that the code. */
static Mq__Code code_of(const struct relayed *relayed)
{
    enum {
        STATUS_TAG = 0x0A,
        CODE_TAG = 0x08
    };
    struct reader r = reader_over(slice_of(relayed->start, relayed->start_size));
    read_u8(&r);
    read_be32(&r);
    bool has_code = read_u8(&r) == STATUS_TAG && read_varint(&r) > 0 && read_u8(&r) == CODE_TAG;
    return has_code ? (Mq__Code)read_varint(&r) : MQ__CODE__CODE_UNSPECIFIED;
}

static struct stream *detach(struct relayed *relayed)
{
    struct stream *stream = TAKE(relayed->stream);
    relayed_note_taken(relayed, relayed->untaken);
    stream->relayed = NULL;
    stream->sessions->relayed_count--;
    return stream;
}

static void finish_stream(struct relayed *relayed)
{
    struct stream *stream = detach(relayed);
    int64_t status = relayed->status;
    bool is_about_call = status == GRPC_INVALID_ARGUMENT || status == GRPC_DEADLINE_EXCEEDED ||
                         status == GRPC_RESOURCE_EXHAUSTED || status == GRPC_UNIMPLEMENTED;
    stream->code = code_of(relayed);
    if (status == GRPC_OK)
        stream_finish(stream);
    else
        stream_fail(stream, is_about_call ? (enum grpc_status)status : GRPC_UNAVAILABLE,
                    "the call was forwarded to %s: %s", HOST_TEXT(&relayed->uplink->to),
                    relayed->remark ?: "the connection has failed; try again");
}

static void end_call(struct relayed *relayed)
{
    struct uplink *uplink = relayed->uplink;
    if (relayed->stream && relayed->is_receive)
        uplink->answered[uplink->answered_count++ % ANSWERED_KEPT] =
            (struct answered){relayed->stream->id, relayed->id};
    if (relayed->stream)
        finish_stream(relayed);
    DL_DELETE(uplink->calls, relayed);
    uplink->call_count--;
    buffer_free(&relayed->copy);
    free(relayed->remark);
    free(relayed);
}

void relayed_note_taken(struct relayed *relayed, size_t size)
{
    if (size == 0)
        return;
    relayed->untaken -= size;
    nghttp2_session_consume(relayed->uplink->http2, relayed->id, size);
    schedule_write(relayed->uplink);
}

void relayed_cancel(struct relayed *relayed)
{
    detach(relayed);
    nghttp2_submit_rst_stream(relayed->uplink->http2, 0, relayed->id, NGHTTP2_CANCEL);
    schedule_write(relayed->uplink);
}

bool relayed_is_held(const struct relayed *relayed)
{
    return relayed->is_receive && relayed->start_size == 0;
}

/* nghttp2's callbacks. */

static struct relayed *find(nghttp2_session *http2, int32_t id)
{
    return nghttp2_session_get_stream_user_data(http2, id);
}

static ssize_t give_request(nghttp2_session *http2, int32_t id, uint8_t *space, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *uplink)
{
    (void)http2;
    (void)id;
    (void)uplink;
    struct relayed *relayed = source->ptr;
    struct slice request =
        relayed->stream ? request_of(relayed->stream) : buffer_slice(&relayed->copy);
    if (request.size == 0)
        return NGHTTP2_ERR_DEFERRED; /* Its reset is on the way. */
    struct writer w = writer_over(space, room);
    size_t size = MIN(room, request.size - relayed->sent);
    write_slice(&w, slice_part(request, relayed->sent, size));
    relayed->sent += size;
    if (relayed->sent == request.size)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *uplink)
{
    (void)flags;
    (void)uplink;
    struct relayed *relayed = find(http2, frame->hd.stream_id);
    if (relayed && slice_is(slice_of(name, name_size), "grpc-status"))
        relayed->status = slice_to_i64_or(slice_of(value, value_size), -1);
    if (relayed && !relayed->remark && slice_is(slice_of(name, name_size), "grpc-message"))
        relayed->remark = slice_copy(slice_of(value, MIN(value_size, (size_t)METADATA_VALUE_MAX)));
    return 0;
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *argument)
{
    (void)http2;
    struct uplink *uplink = argument;
    uplink->is_greeted = true;
    uplink->is_ending |= frame->hd.type == NGHTTP2_GOAWAY;
    return 0;
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *uplink)
{
    (void)flags;
    (void)uplink;
    struct relayed *relayed = find(http2, id);
    if (!relayed || !relayed->stream)
        return nghttp2_session_consume(http2, id, size) == 0 ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
    for (size_t i = 0; i < size && relayed->start_size < sizeof relayed->start; i++)
        relayed->start[relayed->start_size++] = data[i];
    relayed->untaken += size;
    stream_add_bytes(relayed->stream, slice_of(data, size));
    return 0;
}

static int on_stream_close(nghttp2_session *http2, int32_t id, uint32_t error, void *uplink)
{
    (void)error;
    (void)uplink;
    struct relayed *relayed = find(http2, id);
    if (relayed)
        end_call(relayed);
    return 0;
}

static void begin_http2(struct uplink *uplink)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    ASSERT(nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_settings_entry no_push = {NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
    ASSERT(nghttp2_session_client_new2(&uplink->http2, callbacks, uplink, options) == 0 &&
           nghttp2_submit_settings(uplink->http2, 0, &no_push, 1) == 0 &&
           nghttp2_session_set_local_window_size(uplink->http2, 0, 0, CONNECTION_WINDOW) == 0);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
}

/* The connection. */

static size_t consume(struct connection *connection, struct slice input)
{
    struct uplink *uplink = connection->session;
    uplink->used_ms = connection->reactor->now_ms;
    ssize_t taken = nghttp2_session_mem_recv(uplink->http2, input.data, input.size);
    if (taken < 0)
        connection_close(connection, nghttp2_strerror((int)taken));
    schedule_write(uplink);
    return input.size;
}

static void on_flush(struct connection *connection)
{
    struct uplink *uplink = connection->session;
    if (connection->tls && !tls_session_is_established(connection->tls))
        return;
    ssize_t size = 0;
    for (const uint8_t *bytes = NULL; output_size(&connection->out) < WRITTEN_AHEAD &&
                                      (size = nghttp2_session_mem_send(uplink->http2, &bytes)) > 0;)
        buffer_add(connection_output(connection), slice_of(bytes, (size_t)size));
    if (size < 0)
        connection_close(connection, nghttp2_strerror((int)size));
    else if ((uplink->is_ending && !uplink->calls) || !nghttp2_session_want_read(uplink->http2))
        connection_close(connection, NULL);
}

/* Its own timer closes it, which is no cause for a warning. */
static bool is_kept_waiting(const struct connection *connection)
{
    (void)connection;
    return true;
}

static void check_silence(void *argument)
{
    struct uplink *uplink = argument;
    struct connection *connection = uplink->connection;
    int64_t left_ms = uplink->used_ms + SILENCE_MAX_MS - connection->reactor->now_ms;
    if (uplink->is_greeted && left_ms > 0)
        reactor_timer_start(&uplink->timer, connection->reactor, left_ms, check_silence, uplink);
    else
        connection_close(connection, NULL);
}

static void on_close(struct connection *connection)
{
    struct uplink *uplink = connection->session;
    reactor_timer_stop(&uplink->timer);
    DL_DELETE(uplink->session->uplinks, uplink);
    while (uplink->calls)
        end_call(uplink->calls);
}

static void on_end(struct connection *connection)
{
    AUTO_FREE struct uplink *uplink = TAKE(connection->session);
    nghttp2_session_del(uplink->http2);
}

static const struct connection_handler HANDLER = {
    .consume = consume,
    .on_flush = on_flush,
    .is_kept_waiting = is_kept_waiting,
    .on_close = on_close,
    .on_end = on_end,
};

static bool begin_connect(const struct sessions *sessions, const struct host *to, int *out_fd,
                          struct error *err)
{
    if (sessions->reactor->network->connection_count >= sessions->connection_limit)
        return error_set(err, ERROR_SYSTEM, "the limit on open files allows no more connections");
    struct sockaddr_storage address;
    socklen_t size = host_to_sockaddr(to, &address);
    *out_fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return (*out_fd >= 0 &&
            (connect(*out_fd, (struct sockaddr *)&address, size) == 0 || errno == EINPROGRESS)) ||
           error_from_errno(err, errno, "cannot connect");
}

static struct uplink *open_uplink(struct session *session, const struct relay *relay,
                                  struct error *err)
{
    struct reactor *reactor = session->sessions->reactor;
    AUTO_CLOSE int fd = -1;
    struct tls_session *tls = NULL;
    if (!begin_connect(session->sessions, &relay->to, &fd, err) ||
        (relay->tls && !tls_session_open(relay->tls, fd, relay->host_name, &tls, err)))
        return NULL;
    struct uplink *uplink = NEW(struct uplink);
    reactor->network->connection_count++;
    struct connection *connection = connection_open(reactor, take_fd(&fd), relay->to);
    connection->transport = tls ? TRANSPORT_TLS : TRANSPORT_PLAIN;
    connection->tls = tls;
    connection->handler = &HANDLER;
    connection->session = uplink;
    *uplink = (struct uplink){.session = session, .connection = connection, .to = relay->to};
    begin_http2(uplink);
    reactor_timer_start(&uplink->timer, reactor, GREETING_MS, check_silence, uplink);
    DL_APPEND(session->uplinks, uplink);
    /* The first attempt to read begins the handshake. */
    if (tls && !tls_session_receive(tls, KIB, &connection->in, err)) {
        connection_close(connection, NULL);
        return NULL;
    }
    return uplink;
}

static bool leads_to(const struct uplink *uplink, const struct host *to)
{
    return !uplink->is_ending && uplink->to.port == to->port && uplink->to.is_v6 == to->is_v6 &&
           memcmp(uplink->to.address, to->address, sizeof to->address) == 0;
}

static nghttp2_nv header_of(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

/* With the stream's metadata, and what is left of its time. NULL if the uplink takes no more. */
static struct relayed *begin_call(struct uplink *uplink, const struct stream *stream,
                                  const char *path)
{
    if (uplink->is_ending || uplink->call_count >= CALLS_MAX)
        return NULL;
    struct address_text authority = host_format(&uplink->to);
    struct address_text client = host_format_ip(&stream->origin.connection->peer);
    nghttp2_nv headers[METADATA_COUNT + 7] = {
        header_of(":method", "POST"),
        header_of(":scheme", uplink->connection->tls ? "https" : "http"),
        header_of(":authority", authority.text),
        header_of(":path", path),
        header_of("content-type", "application/grpc"),
        header_of("te", "trailers")};
    size_t count = 6;
    AUTO_BUFFER struct buffer voucher = {0};
    stream->sessions->vouch(stream, &voucher);
    for (enum metadata each = 0; each < METADATA_COUNT; each++) {
        const char *value = each == METADATA_FORWARDED_FOR ? client.text
                            : each == METADATA_VOUCHER     ? buffer_text(&voucher)
                                                           : stream_metadata(stream, each);
        if (value[0])
            headers[count++] = header_of((const char *)metadata_name(each).data, value);
    }
    char timeout[DECIMAL_MAX + sizeof "m"];
    int64_t now_ms = uplink->used_ms = uplink->connection->reactor->now_ms;
    (void)snprintf(timeout, sizeof timeout, "%" PRId64 "m", MAX(stream->deadline_ms - now_ms, 0));
    if (stream->deadline_ms - now_ms <= TIMEOUT_MAX_MS)
        headers[count++] = header_of("grpc-timeout", timeout);

    AUTO_FREE struct relayed *relayed = NEW(struct relayed);
    *relayed = (struct relayed){.uplink = uplink, .status = -1};
    relayed->id =
        nghttp2_submit_request(uplink->http2, NULL, headers, count,
                               &(nghttp2_data_provider){{.ptr = relayed}, give_request}, relayed);
    schedule_write(uplink);
    uplink->is_ending = relayed->id < 0; /* Its numbers have run out. */
    if (uplink->is_ending)
        return NULL;
    DL_APPEND(uplink->calls, relayed);
    uplink->call_count++;
    return TAKE(relayed);
}

void uplink_relay(struct stream *stream, const struct relay *relay)
{
    struct error err;
    struct uplink *uplink = stream->session->uplinks;
    while (uplink && !leads_to(uplink, &relay->to))
        uplink = uplink->next;
    if (!uplink)
        uplink = open_uplink(stream->session, relay, &err);
    struct relayed *relayed = uplink ? begin_call(uplink, stream, relay->path) : NULL;
    if (!relayed) {
        stream_fail(stream, GRPC_UNAVAILABLE, "cannot forward the call to %s: %s",
                    HOST_TEXT(&relay->to), uplink ? "too many are on their way" : err.message);
        return;
    }
    /* Or two brokers' calls for each other could take all the memory that they both wait for. */
    if (connection_may_keep(stream->origin.connection, stream->in.size))
        (void)!stream_keep(stream);
    relayed->stream = stream;
    relayed->is_receive = relay->is_receive;
    uplink->has_carried_receives |= relay->is_receive;
    stream->relayed = relayed;
    stream->sessions->relayed_count++;
}

void uplinks_copy(struct stream *stream, const char *path)
{
    struct slice request = request_of(stream);
    for (struct uplink *each = stream->session->uplinks; each; each = each->next) {
        bool is_wanted = each->has_carried_receives && request.size <= COPY_MAX;
        struct relayed *relayed = is_wanted ? begin_call(each, stream, path) : NULL;
        if (relayed)
            buffer_add(&relayed->copy, request);
    }
}

void uplinks_cancel_answered(struct session *session, int32_t stream_id)
{
    for (struct uplink *each = session->uplinks; each; each = each->next) {
        for (struct answered *it = each->answered; it < each->answered + ANSWERED_KEPT; it++) {
            if (it->clients_id != stream_id)
                continue;
            nghttp2_submit_rst_stream(each->http2, 0, it->id, NGHTTP2_CANCEL);
            schedule_write(each);
            *it = (struct answered){0};
        }
    }
}

void uplinks_close(struct session *session)
{
    while (session->uplinks)
        connection_close(session->uplinks->connection, NULL);
}
