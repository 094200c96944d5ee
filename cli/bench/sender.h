/* sender: keeps the windows of a load's first lines full of sends, with one write for each. */
#pragma once

#include "cli/bench/lines.h"
#include "cli/bench/meter.h"
#include "cli/bench/stencil.h"
#include "cli/bench/turns.h"

/* A zeroed one sends nothing. */
struct sender {
    struct meter *meter;
    struct lines *lines;
    struct stencil stencil;
    struct window *windows; /* One for each line. */
    size_t window_count;
    struct turns roomy; /* Lines whose windows may have room. */
    int64_t next_queue;
    struct frame frame;
};

void sender_init(struct sender *sender, struct meter *meter, struct lines *lines);
void sender_free(struct sender *sender);

/* Sends all that is due and has room. */
MUST_USE bool sender_fill(struct sender *sender, struct error *err);
/* For an event on one of its lines. */
MUST_USE bool sender_serve(struct sender *sender, const struct epoll_event *event,
                           struct error *err);
