/* listen: opens a listening TCP socket. */
#pragma once

#include "common/net/address.h"

/* The socket is non-blocking and close-on-exec. A wildcard address takes both IPv4 and IPv6 where
 * the machine has them. With port 0 the kernel chooses one. */
MUST_USE bool listen_on(const char *bind_address, uint32_t port, int *out_fd, struct error *err);

/* The address that a socket is bound to. */
MUST_USE bool listen_address(int fd, struct host *out, struct error *err);
