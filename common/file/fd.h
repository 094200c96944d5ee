/* fd: descriptors owned by a scope. -1 means none. */
#pragma once

#include <unistd.h>

static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

#define AUTO_CLOSE __attribute__((cleanup(close_fd)))

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
