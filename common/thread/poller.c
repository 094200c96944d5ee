#include "common/thread/poller.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include "common/memory/memory.h"

bool poller_open(int *poller, struct error *err)
{
    *poller = epoll_create1(EPOLL_CLOEXEC);
    return *poller >= 0 || error_from_errno(err, errno, "cannot make an epoll descriptor");
}

static bool watch(int poller, int fd, uint32_t events, unsigned source, struct error *err)
{
    struct epoll_event event = {.events = events, .data.u64 = UINT64_C(1) << source};
    return epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0 ||
           error_from_errno(err, errno, "cannot watch a descriptor");
}

bool poller_watch(int poller, int fd, unsigned source, struct error *err)
{
    return watch(poller, fd, EPOLLIN, source, err);
}

bool poller_watch_edges(int poller, int fd, unsigned source, struct error *err)
{
    return watch(poller, fd, EPOLLIN | EPOLLET, source, err);
}

void poller_forget(int poller, int fd)
{
    epoll_ctl(poller, EPOLL_CTL_DEL, fd, NULL);
}

uint64_t poller_wait(int poller, int timeout_ms)
{
    struct epoll_event events[16];
    int count = epoll_wait(poller, events, COUNT_OF(events), timeout_ms);
    uint64_t ready = 0;
    for (int i = 0; i < count; i++)
        ready |= events[i].data.u64;
    return ready;
}

bool wait_readable(int fd, int stop_fd, int timeout_ms)
{
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN}, {.fd = stop_fd, .events = POLLIN}};
    while (poll(fds, COUNT_OF(fds), timeout_ms) < 0 && errno == EINTR)
        continue;
    return fds[0].revents && !fds[1].revents;
}
