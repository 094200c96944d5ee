/* transmitting: makes room for a connection's answers, and writes them to its socket. */
#include <errno.h>
#include <sys/socket.h>

#include "brokerd/net/reactor.h"
#include "common/security/tls_session.h"

enum {
    CONGESTED_AT = 4 * MIB,
    FLUSH_MAX = 512 * KIB,
    PIECES_PER_SEND = 64,
    KEPT_BUFFER_MAX = 512,
    SPARE_BUFFER_MAX = 64 * KIB,
    SPARE_BUFFERS = 64,
};

bool connection_has_output(const struct connection *connection)
{
    return output_size(&connection->out) > 0 ||
           (connection->tls && tls_session_has_backlog(connection->tls));
}

bool connection_is_congested(const struct connection *connection)
{
    return output_size(&connection->out) >= CONGESTED_AT;
}

/* TLS takes one piece at a time, and two more writes cost as much as a long copy. */
bool connection_would_splice(const struct connection *connection, size_t size)
{
    return size >= (connection->tls ? 64 * KIB : 8 * KIB);
}

static void on_room(struct budget_wait *wait)
{
    struct connection *connection = CONTAINER_OF(wait, struct connection, output_wait);
    struct task *task = TAKE(connection->output_waiter);
    budget_count(&connection->reactor->output_budget, connection->output_promise, wait->more);
    connection_schedule_flush(connection);
    task->finish(task);
}

void connection_await_room(struct connection *connection, struct task *task, size_t size,
                           size_t *promised)
{
    ASSERT(!connection->output_waiter && connection->fd >= 0);
    connection->output_waiter = task;
    connection->output_promise = promised;
    connection->output_wait = (struct budget_wait){.more = size, .on_admitted = on_room};
    budget_await(&connection->reactor->output_budget, &connection->output_wait);
}

void connection_forgo_room(struct connection *connection, size_t *promised)
{
    if (*promised > 0)
        budget_count(&connection->reactor->output_budget, promised, 0);
}

bool connection_take_room(struct connection *connection, size_t size, size_t *promised)
{
    struct budget *budget = &connection->reactor->output_budget;
    bool is_promised = size <= *promised;
    connection_forgo_room(connection, promised);
    if (!is_promised && !budget_admits(budget, output_size(&connection->out), size))
        return false;
    budget_count(budget, &connection->output_counted, connection->output_counted + size);
    connection_schedule_flush(connection); /* It counts what has really been added. */
    return true;
}

void connection_schedule_flush(struct connection *connection)
{
    if (connection->needs_flush)
        return;
    connection->needs_flush = true;
    connection_hold(connection);
    VECTOR_PUSH(&connection->reactor->to_flush, connection);
}

struct buffer *connection_output(struct connection *connection)
{
    struct reactor *reactor = connection->reactor;
    if (output_size(&connection->out) == 0)
        connection->output_pace = (struct pace){.since_ms = reactor->now_ms};
    if (!connection->out.own.data && reactor->spare_buffers.count > 0)
        connection->out.own = reactor->spare_buffers.items[--reactor->spare_buffers.count];
    connection_schedule_flush(connection);
    return &connection->out.own;
}

/* Few connections are owed much at any one moment, so they share their buffers. */
static void give_up_buffer(struct connection *connection)
{
    struct reactor *reactor = connection->reactor;
    struct buffer *own = &connection->out.own;
    if (own->capacity <= KEPT_BUFFER_MAX)
        return;
    if (own->capacity > SPARE_BUFFER_MAX || reactor->spare_buffers.count == SPARE_BUFFERS)
        buffer_free(own);
    else
        VECTOR_PUSH(&reactor->spare_buffers, *own);
    *own = (struct buffer){0};
}

/* These two are false if the connection is lost. Under TLS there is one piece, which may be empty.
 */
static bool send_pieces(struct connection *connection, int fd, struct iovec *pieces, size_t count,
                        size_t *out_sent)
{
    if (connection->tls)
        return tls_session_send(connection->tls, slice_of(pieces->iov_base, pieces->iov_len),
                                out_sent, &(struct error){0});
    ssize_t sent = count > 1 ? sendmsg(fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = count},
                                       MSG_NOSIGNAL)
                             : send(fd, pieces->iov_base, pieces->iov_len, MSG_NOSIGNAL);
    *out_sent = (size_t)MAX(sent, 0);
    return sent >= 0 || errno == EAGAIN || errno == EINTR;
}

static bool write_up_to(struct connection *connection, int fd, size_t limit, size_t *out_sent)
{
    for (bool takes_more = true; takes_more && *out_sent < limit;) {
        struct iovec pieces[PIECES_PER_SEND];
        pieces[0] = (struct iovec){0};
        size_t count =
            output_gather(&connection->out, limit, pieces, connection->tls ? 1 : COUNT_OF(pieces));
        size_t size = 0, sent = 0;
        for (size_t i = 0; i < count; i++)
            size += pieces[i].iov_len;
        if (!send_pieces(connection, fd, pieces, count, &sent))
            return false;
        output_drop(&connection->out, sent);
        *out_sent += sent;
        takes_more = sent == size && output_size(&connection->out) > 0;
    }
    return true;
}

void connection_write_rest(struct connection *connection, int fd)
{
    if (output_size(&connection->out) > 0)
        write_up_to(connection, fd, SIZE_MAX, &(size_t){0});
}

size_t connection_flush(struct connection *connection)
{
    size_t sent = 0;
    if (connection->fd >= 0 && connection_has_output(connection) &&
        !write_up_to(connection, connection->fd, FLUSH_MAX, &sent))
        connection_close(connection, NULL);
    if (connection->fd >= 0 && sent > 0)
        connection_note_progress(connection, &connection->output_pace, sent);
    if (connection->out.own.size == 0)
        give_up_buffer(connection);
    connection_settle(connection);
    if (connection->fd >= 0)
        connection->handler->on_flush(connection);
    if (connection->fd >= 0 && connection->is_throttled && !connection->is_paused)
        connection_resume(connection);
    return sent;
}
