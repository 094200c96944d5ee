#include "common/link/link.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/bytes/buffer.h"
#include "common/bytes/reader.h"
#include "common/file/fd.h"
#include "common/memory/memory.h"
#include "common/thread/thread.h"

enum {
    PREFIX_SIZE = 8
};

#define MESSAGE_SIZE_MAX (1024 * MIB)

struct link {
    int fd;
    pthread_mutex_t send_lock;
    struct parcel hello;
};

union descriptor_space {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(LINK_FDS_MAX * sizeof(int))];
};

static void close_descriptors(struct parcel *parcel)
{
    while (parcel->fd_count > 0)
        close_fd(&parcel->fds[--parcel->fd_count]);
}

void parcel_free(struct parcel *parcel)
{
    if (parcel->control)
        pb__control__free_unpacked(parcel->control, NULL);
    parcel->control = NULL;
    close_descriptors(parcel);
}

static bool parse_address(const char *address, struct sockaddr_un *out, socklen_t *out_size,
                          struct error *err)
{
    size_t length = strlen(address);
    if (length == 0 || length >= sizeof out->sun_path)
        return error_set(err, ERROR_INVALID, "\"%s\" is not a Unix socket address", address);
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(out->sun_path, address, length);
    if (address[0] == '@')
        out->sun_path[0] = '\0';
    *out_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    return true;
}

bool link_listen(const char *address, int *out_fd, struct error *err)
{
    struct sockaddr_un name;
    socklen_t name_size = 0;
    if (!parse_address(address, &name, &name_size, err))
        return false;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&name, name_size) < 0 || listen(fd, SOMAXCONN) < 0)
        return error_from_errno(err, errno, "listen on %s", address);
    *out_fd = take_fd(&fd);
    return true;
}

/* Root passes as a listener only: systemd makes the socket that a unit's user then serves. */
static bool adopt_socket(int *fd, bool allow_root, struct link **out, struct error *err)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(*fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return error_from_errno(err, errno, "identify the link's peer");
    if (peer.uid != geteuid() && !(allow_root && peer.uid == 0))
        return error_set(err, ERROR_INVALID, "refused a link with uid %u: this broker is uid %u",
                         peer.uid, geteuid());

    struct link *link = NEW(struct link);
    link->fd = take_fd(fd);
    pthread_mutex_init(&link->send_lock, NULL);
    *out = link;
    return true;
}

bool link_connect(const char *address, struct link **out, struct error *err)
{
    struct sockaddr_un name;
    socklen_t name_size = 0;
    if (!parse_address(address, &name, &name_size, err))
        return false;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&name, name_size) < 0)
        return error_from_errno(err, errno, "connect to %s", address);
    return adopt_socket(&fd, true, out, err);
}

bool link_accept(int listen_fd, struct link **out, struct error *err)
{
    AUTO_CLOSE int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return error_from_errno(err, errno, "accept a link");
    return adopt_socket(&fd, false, out, err);
}

bool link_greet(struct link *link, const Pb__Process *self, struct error *err)
{
    Pb__Hello hello = PB__HELLO__INIT;
    hello.link_version = LINK_VERSION;
    hello.process = (Pb__Process *)self;
    Pb__Control control = PB__CONTROL__INIT;
    control.body_case = PB__CONTROL__BODY_HELLO;
    control.hello = &hello;
    if (!link_send(link, &control, NULL, 0, err) || !link_receive(link, &link->hello, err) ||
        !parcel_expect(&link->hello, PB__CONTROL__BODY_HELLO, err))
        return false;

    const Pb__Hello *peer = link->hello.control->hello;
    if (!peer->process)
        return error_set(err, ERROR_MALFORMED, "the link's peer did not name itself");
    if (peer->link_version == LINK_VERSION)
        return true;
    error_set(err, ERROR_UNSUPPORTED, "%s %s speaks link version %u, but %s %s speaks %d",
              peer->process->name, peer->process->version, peer->link_version, self->name,
              self->version, LINK_VERSION);
    return error_remedy(err, "install one release of all three programs and restart the broker");
}

const Pb__Process *link_peer(const struct link *link)
{
    ASSERT(link->hello.control);
    return link->hello.control->hello->process;
}

static bool transfer_failed(struct error *err, int failure)
{
    if (failure == 0 || failure == EPIPE || failure == ECONNRESET)
        return error_set(err, ERROR_CLOSED, "the link closed");
    return error_from_errno(err, failure, "use the link");
}

static void attach_descriptors(struct msghdr *message, union descriptor_space *space,
                               const int *fds, size_t fd_count)
{
    size_t size = fd_count * sizeof(int);
    *space = (union descriptor_space){0};
    message->msg_control = space;
    message->msg_controllen = CMSG_SPACE(size);
    space->aligned.cmsg_level = SOL_SOCKET;
    space->aligned.cmsg_type = SCM_RIGHTS;
    space->aligned.cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(&space->aligned), fds, size);
}

bool link_send(struct link *link, const Pb__Control *control, const int *fds, size_t fd_count,
               struct error *err)
{
    ASSERT(fd_count <= LINK_FDS_MAX);
    size_t size = pb__control__get_packed_size(control);
    if (size > MESSAGE_SIZE_MAX)
        return error_set(err, ERROR_INVALID, "a control message of %zu bytes is too large", size);
    AUTO_BUFFER struct buffer bytes = {0};
    struct writer w = buffer_extend(&bytes, PREFIX_SIZE + size);
    write_be32(&w, (uint32_t)size);
    write_be32(&w, (uint32_t)fd_count);
    pb__control__pack(control, write_space(&w, size));

    WITH_LOCK(&link->send_lock);
    for (struct slice rest = buffer_slice(&bytes); rest.size > 0;) {
        struct iovec piece = {(void *)rest.data, rest.size};
        struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
        union descriptor_space space;
        if (fd_count > 0 && rest.size == bytes.size)
            attach_descriptors(&message, &space, fds, fd_count);
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(link->fd, &message, MSG_NOSIGNAL));
        if (sent < 0)
            return transfer_failed(err, errno);
        rest = slice_from(rest, (size_t)sent);
    }
    return true;
}

static void collect_descriptors(const struct msghdr *message, struct parcel *parcel)
{
    const struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
        return;
    close_descriptors(parcel);
    parcel->fd_count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(parcel->fds, CMSG_DATA(header), parcel->fd_count * sizeof(int));
}

static bool receive_exactly(struct link *link, struct buffer *out, size_t size,
                            struct parcel *parcel, struct error *err)
{
    for (out->size = 0; out->size < size;) {
        size_t wanted = size - out->size;
        struct iovec piece = {buffer_reserve(out, wanted), wanted};
        union descriptor_space space;
        struct msghdr message = {.msg_iov = &piece,
                                 .msg_iovlen = 1,
                                 .msg_control = &space,
                                 .msg_controllen = sizeof space};
        ssize_t got = TEMP_FAILURE_RETRY(recvmsg(link->fd, &message, MSG_CMSG_CLOEXEC));
        if (got <= 0)
            return transfer_failed(err, got < 0 ? errno : 0);
        collect_descriptors(&message, parcel);
        out->size += (size_t)got;
    }
    return true;
}

bool link_receive(struct link *link, struct parcel *parcel, struct error *err)
{
    parcel_free(parcel);
    AUTO_BUFFER struct buffer bytes = {0};
    if (!receive_exactly(link, &bytes, PREFIX_SIZE, parcel, err))
        return false;
    struct reader r = reader_over(buffer_slice(&bytes));
    size_t size = read_be32(&r);
    size_t fd_count = read_be32(&r);
    if (size > MESSAGE_SIZE_MAX)
        return error_set(err, ERROR_MALFORMED, "a control message claims %zu bytes", size);
    if (!receive_exactly(link, &bytes, size, parcel, err))
        return false;

    if (parcel->fd_count != fd_count)
        close_descriptors(parcel);
    parcel->control = pb__control__unpack(NULL, size, bytes.data);
    if (!parcel->control)
        return error_set(err, ERROR_MALFORMED, "a control message does not parse");
    return true;
}

void link_send_failure(struct link *link, uint64_t id, const struct error *failure)
{
    Pb__Failure body = PB__FAILURE__INIT;
    body.message = (char *)failure->message;
    body.remedy = (char *)failure->remedy;
    body.system_errno = failure->system_errno;
    Pb__Control control = PB__CONTROL__INIT;
    control.id = id;
    control.body_case = PB__CONTROL__BODY_FAILURE;
    control.failure = &body;

    struct error unsent;
    if (!link_send(link, &control, NULL, 0, &unsent))
        link_shut_down(link);
}

bool parcel_expect(const struct parcel *parcel, Pb__Control__BodyCase body, struct error *err)
{
    const Pb__Control *control = parcel->control;
    if (control->body_case == body)
        return true;
    if (control->body_case != PB__CONTROL__BODY_FAILURE)
        return error_set(err, ERROR_MALFORMED, "got control message %d instead of %d",
                         (int)control->body_case, (int)body);
    error_set(err, ERROR_SYSTEM, "%s", control->failure->message);
    err->system_errno = control->failure->system_errno;
    return error_remedy(err, "%s", control->failure->remedy);
}

int link_fd(const struct link *link)
{
    return link->fd;
}

void link_shut_down(struct link *link)
{
    shutdown(link->fd, SHUT_RDWR);
}

void link_close(struct link *link)
{
    if (!link)
        return;
    close_fd(&link->fd);
    parcel_free(&link->hello);
    pthread_mutex_destroy(&link->send_lock);
    free(link);
}

Pb__Process *link_copy_peer(const struct link *link)
{
    const Pb__Process *peer = link_peer(link);
    AUTO_FREE uint8_t *packed = memory_zeroed(pb__process__get_packed_size(peer) + 1, 1);
    size_t size = pb__process__pack(peer, packed);
    return pb__process__unpack(NULL, size, packed);
}
