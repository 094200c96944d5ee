#include "common/net/listen.h"

#include <errno.h>
#include <netinet/in.h>

#include "common/file/fd.h"

enum {
    BACKLOG = 65535 /* The kernel lowers it to net.core.somaxconn. */
};

/* Returns the socket, or -1 with errno set. */
static int open_listener(const struct host *host)
{
    struct sockaddr_storage address;
    socklen_t size = host_to_sockaddr(host, &address);
    AUTO_CLOSE int fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        (host->is_v6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int)) < 0) ||
        bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, BACKLOG) < 0)
        return -1;
    return take_fd(&fd);
}

bool listen_on(const char *bind_address, uint32_t port, int *out_fd, struct error *err)
{
    struct host host;
    if (!host_resolve(bind_address, port, &host, err))
        return false;
    bool everywhere = host_is_wildcard(&host);
    host.is_v6 = host.is_v6 || everywhere;
    *out_fd = open_listener(&host);
    if (*out_fd < 0 && everywhere && errno == EAFNOSUPPORT) {
        host.is_v6 = false;
        *out_fd = open_listener(&host);
    }
    return *out_fd >= 0 ||
           error_from_errno(err, errno, "listen on %s", ADDRESS_TEXT(bind_address, port));
}

bool listen_address(int fd, struct host *out, struct error *err)
{
    struct sockaddr_storage address = {0};
    if (getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return error_from_errno(err, errno, "find a socket's address");
    *out = host_from_sockaddr(&address);
    return true;
}
