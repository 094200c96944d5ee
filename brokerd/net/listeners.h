/* listeners: accepts connections and deals them out to the reactors, on the main thread. */
#pragma once

#include "brokerd/broker.h"
#include "brokerd/net/connection.h"

struct listeners {
    int fds[PORT_COUNT]; /* -1 for a port that is not served. */
    int poller;
    int64_t connection_limit;
    size_t next_reactor;
};

/* Takes the supervisor's sockets, and checks them against the settings. */
MUST_USE bool listeners_open(struct listeners *listeners, const struct service *service,
                             struct error *err);
void listeners_close(struct listeners *listeners);

/* Returns when brokerd is to stop. */
void listeners_run(struct listeners *listeners, struct broker *broker);
