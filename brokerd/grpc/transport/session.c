#include "brokerd/grpc/transport/session.h"

#include "brokerd/grpc/transport/inner.h"
#include "brokerd/grpc/transport/uplink.h"
#include "common/clock/clock.h"

enum {
    /* What is read is copied at once, so this only has to keep a fast network busy. */
    CONNECTION_WINDOW = 16 * MIB,
    WRITTEN_AHEAD = 256 * KIB,
    /* Only the refusals of a client that does not read can be so many. */
    QUEUED_FRAMES_MAX = 16 * STREAMS_MAX,
    TURN_MS = 10,
    CHECK_INTERVAL_MS = 500,
};

/* It is nearly always the newest. */
static struct stream *find(nghttp2_session *http2, int32_t id, const struct session *session)
{
    struct stream *newest = session->streams ? session->streams->in_session.prev : NULL;
    return newest && newest->id == id && !newest->origin.is_closed
               ? newest
               : nghttp2_session_get_stream_user_data(http2, id);
}

static bool begins_request(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *http2, const nghttp2_frame *frame, void *session)
{
    int32_t id = frame->hd.stream_id;
    if (begins_request(frame))
        nghttp2_session_set_stream_user_data(http2, id, stream_open(session, id));
    return 0;
}

static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *session)
{
    (void)flags;
    struct stream *stream = find(http2, frame->hd.stream_id, session);
    return !stream || stream_take_header(stream, slice_of(name, name_size),
                                         slice_of(value, value_size))
               ? 0
               : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static void note_cancel(struct session *session, int32_t id)
{
    uplinks_cancel_answered(session, id);
    session->sessions->on_cancel(session, id);
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *session)
{
    if (frame->hd.type == NGHTTP2_RST_STREAM && frame->rst_stream.error_code != NGHTTP2_NO_ERROR)
        note_cancel(session, frame->hd.stream_id);
    bool has_end_flag = frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS;
    struct stream *stream = has_end_flag ? find(http2, frame->hd.stream_id, session) : NULL;
    if (stream && begins_request(frame))
        stream_end_headers(stream);
    if (stream && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        stream_note_half_closed(stream);
    else if (stream && frame->hd.type == NGHTTP2_DATA)
        stream_open_window(stream);
    return 0;
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *session)
{
    (void)flags;
    struct stream *stream = find(http2, id, session);
    if (stream)
        stream_take_data(stream, slice_of(data, size));
    return nghttp2_session_consume_connection(http2, size) == 0 ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

/* An answer that came before the request's end must not leave the stream open. */
static int on_frame_sent(nghttp2_session *http2, const nghttp2_frame *frame, void *session)
{
    (void)session;
    if (frame->hd.type == NGHTTP2_HEADERS && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) &&
        nghttp2_session_get_stream_remote_close(http2, frame->hd.stream_id) == 0)
        nghttp2_submit_rst_stream(http2, 0, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_close(nghttp2_session *http2, int32_t id, uint32_t error, void *session)
{
    (void)error;
    struct stream *stream = find(http2, id, session);
    if (stream)
        stream_close(stream);
    return 0;
}

static void *allocate(size_t size, void *context)
{
    (void)context;
    return memory_resize(NULL, size, 1);
}

static void release(void *memory, void *context)
{
    (void)context;
    memory_free(memory);
}

static void *allocate_zeroed(size_t count, size_t size, void *context)
{
    (void)context;
    return memory_zeroed(count, size);
}

static void *resize(void *memory, size_t size, void *context)
{
    (void)context;
    return memory_resize(memory, size, 1);
}

static void prepare(struct sessions *sessions)
{
    ASSERT(nghttp2_session_callbacks_new(&sessions->callbacks) == 0 &&
           nghttp2_option_new(&sessions->options) == 0);
    nghttp2_session_callbacks *callbacks = sessions->callbacks;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_option_set_no_auto_window_update(sessions->options, 1);
    nghttp2_option_set_no_closed_streams(sessions->options, 1);
    /* It would check every field of every call. headers.c checks the few that are read. */
    nghttp2_option_set_no_http_messaging(sessions->options, 1);
}

void session_schedule_write(struct session *session)
{
    if (session->has_spoken && session->connection->fd >= 0)
        LINK(session->sessions->to_write, session, writing);
}

/* Negative if nghttp2 has failed. */
static ssize_t take_frames(struct session *session)
{
    struct connection *connection = session->connection;
    ssize_t size = 0;
    for (const uint8_t *bytes = NULL;
         output_size(&connection->out) < WRITTEN_AHEAD &&
         (size = nghttp2_session_mem_send(session->http2, &bytes)) > 0;)
        buffer_add(connection_output(connection), slice_of(bytes, (size_t)size));
    return size;
}

void session_write_early(struct session *session)
{
    if (!session->writing.prev)
        return;
    take_frames(session);
    connection_settle(session->connection);
}

static void write_frames(struct session *session)
{
    struct connection *connection = session->connection;
    ssize_t size = take_frames(session);
    UNLINK(session->sessions->to_write, session, writing);
    if (size < 0)
        connection_close(connection, nghttp2_strerror((int)size));
    else if (!connection_has_output(connection) && !nghttp2_session_want_read(session->http2) &&
             !nghttp2_session_want_write(session->http2))
        connection_close(connection, NULL);
}

/* Costly requests must not keep the thread from everyone else. */
static void run_streams(struct session *session)
{
    for (struct stream *stream; (stream = session->to_run);) {
        UNLINK(session->to_run, stream, to_run);
        stream_run(stream);
        if (clock_coarse_ms() - session->sessions->reactor->now_ms > TURN_MS)
            break;
    }
    UNLINK(session->sessions->to_run, session, running);
    if (session->to_run)
        LINK(session->sessions->to_run, session, running);
}

void sessions_run(struct sessions *sessions)
{
    const struct session *last = sessions->to_run ? sessions->to_run->running.prev : NULL;
    for (struct session *session = NULL; sessions->to_run && session != last;)
        run_streams(session = sessions->to_run);
    while (sessions->to_end || sessions->to_write)
        if (sessions->to_end)
            stream_end(sessions->to_end);
        else
            write_frames(sessions->to_write);
}

static const char *fault_of(ssize_t error)
{
    return error == NGHTTP2_ERR_BAD_CLIENT_MAGIC
               ? "it does not speak HTTP/2, and this is grpcServerPort"
           : error == NGHTTP2_ERR_CALLBACK_FAILURE ? "a call's metadata is far beyond the limit"
                                                   : nghttp2_strerror((int)error);
}

static size_t consume(struct connection *connection, struct slice input)
{
    struct session *session = connection->session;
    if (input.size == 0 || !connection_takes_requests(connection))
        return 0;
    session->has_spoken = true;
    ssize_t taken = nghttp2_session_mem_recv(session->http2, input.data, input.size);
    if (taken < 0)
        connection_close(connection, fault_of(taken));
    else if (nghttp2_session_get_outbound_queue_size(session->http2) > QUEUED_FRAMES_MAX)
        connection_close(connection, "it goes on making calls, and does not read their refusals");
    session_schedule_write(session);
    return input.size;
}

/* One that is deferred again goes to the back, and is not looked at twice. */
static void resume_deferred(struct session *session)
{
    const struct stream *last = session->deferring ? session->deferring->deferring.prev : NULL;
    for (struct stream *stream = NULL; session->deferring && stream != last;) {
        stream = session->deferring;
        UNLINK(session->deferring, stream, deferring);
        origin_resume_deferred(&stream->origin);
        if (stream->origin.deferred)
            stream_note_deferred(&stream->origin);
    }
}

static void on_flush(struct connection *connection)
{
    struct session *session = connection->session;
    bool has_room = output_size(&connection->out) < WRITTEN_AHEAD;
    if (has_room &&
        (nghttp2_session_want_write(session->http2) || !nghttp2_session_want_read(session->http2)))
        session_schedule_write(session);
    resume_deferred(session);
}

static bool is_kept_waiting(const struct connection *connection)
{
    (void)connection;
    return false;
}

static void on_close(struct connection *connection)
{
    struct session *session = connection->session;
    UNLINK(session->sessions->to_write, session, writing);
    for (struct stream *each = session->streams; each; each = each->in_session.next)
        stream_close(each);
}

static void on_end(struct connection *connection)
{
    struct session *session = TAKE(connection->session);
    while (session->streams)
        stream_end(session->streams);
    uplinks_close(session);
    session->sessions->on_end(session);
    nghttp2_session_del(session->http2);
    UNLINK(session->sessions->to_run, session, running);
    DL_DELETE(session->sessions->all, session);
    free(session);
}

static const struct connection_handler HANDLER = {
    .consume = consume,
    .on_flush = on_flush,
    .is_kept_waiting = is_kept_waiting,
    .on_close = on_close,
    .on_end = on_end,
};

void session_open(struct sessions *sessions, struct connection *connection)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, STREAMS_MAX},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HEADER_BYTES_MAX},
    };
    nghttp2_mem memory = {NULL, allocate, release, allocate_zeroed, resize};
    if (!sessions->callbacks)
        prepare(sessions);
    struct session *session = NEW(struct session);
    session->sessions = sessions;
    session->connection = connection;
    ASSERT(nghttp2_session_server_new3(&session->http2, sessions->callbacks, session,
                                       sessions->options, &memory) == 0 &&
           nghttp2_submit_settings(session->http2, 0, settings, COUNT_OF(settings)) == 0 &&
           nghttp2_session_set_local_window_size(session->http2, 0, 0, CONNECTION_WINDOW) == 0);
    DL_APPEND(sessions->all, session);
    connection->handler = &HANDLER;
    connection->session = session;
}

struct session *session_of(const struct connection *connection)
{
    return connection->handler == &HANDLER ? connection->session : NULL;
}

void sessions_tick(struct sessions *sessions)
{
    if (sessions->reactor->now_ms < sessions->next_check_ms)
        return;
    sessions->next_check_ms = sessions->reactor->now_ms + CHECK_INTERVAL_MS;
    for (struct stream *each = sessions->midway, *next; each; each = next) {
        next = each->midway.next;
        stream_check_pace(each);
    }
}

void sessions_begin_stop(struct sessions *sessions)
{
    for (struct session *session = sessions->all; session; session = session->next) {
        nghttp2_submit_goaway(session->http2, 0,
                              nghttp2_session_get_last_proc_stream_id(session->http2),
                              NGHTTP2_NO_ERROR, NULL, 0);
        session_schedule_write(session);
        for (struct stream *each = session->streams; each; each = each->in_session.next)
            if (each->kind->takes_many || each->is_paused ||
                (each->relayed && relayed_is_held(each->relayed)))
                stream_fail(each, GRPC_UNAVAILABLE, "the broker is stopping");
    }
}

void sessions_free(struct sessions *sessions)
{
    nghttp2_session_callbacks_del(sessions->callbacks);
    nghttp2_option_del(sessions->options);
}
