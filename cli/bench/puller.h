/* puller: the pulls of a load, on its last lines.
 *
 * A cursor is a place in a queue, with at most one pull in flight; the pull's opaque names it.
 * LOAD_PULL shares the cursors among the windows. LOAD_END_TO_END holds a pull for every one. */
#pragma once

#include "cli/bench/lines.h"
#include "cli/bench/meter.h"
#include "cli/bench/turns.h"
#include "common/remoting/client.h"

/* A zeroed one pulls nothing. */
struct puller {
    struct meter *meter;
    struct lines *lines;
    size_t first_line;
    VECTOR(char *) topics;
    VECTOR(struct cursor) cursors;
    struct turns idle;  /* Cursors. */
    struct turns roomy; /* Lines, counted from first_line. */
    size_t *room;
    struct buffer out;
    struct frame frame;
};

/* Asks for the queues' offsets through `client`. Free it whatever the result. */
MUST_USE bool puller_open(struct puller *puller, struct meter *meter, struct lines *lines,
                          struct client *client, struct error *err);
void puller_free(struct puller *puller);

MUST_USE bool puller_fill(struct puller *puller, struct error *err);
MUST_USE bool puller_serve(struct puller *puller, const struct epoll_event *event,
                           struct error *err);
