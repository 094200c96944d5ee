/* visitors: bounds the number of an evhttp's connections, and what each may buffer.
 *
 * libevent 2.1 has no such limit and does not say when a connection ends. So a reference to each
 * one's bufferevent is kept here, and one that evhttp has let go is known by its cleared callbacks.
 * A newcomer pushes the oldest out: idle peers cannot keep Prometheus away.
 * Threads: the evhttp's. */
#pragma once

#include <event2/http.h>

enum {
    VISITORS_MAX = 16,
    VISITOR_INPUT_MAX = 16384
};

/* Starts zeroed. */
struct visitors {
    struct bufferevent *all[VISITORS_MAX]; /* Oldest first. */
    size_t count;
};

void visitors_watch(struct visitors *visitors, struct evhttp *http);
/* After evhttp_free, and before event_base_free. */
void visitors_release(struct visitors *visitors);
