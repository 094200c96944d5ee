/* reactor: the event loop of one network thread, and its connections.
 *
 * A turn reads the sockets that are ready, then runs its owner's hooks and writes the output, so
 * each of those costs one system call for many requests. Large outputs take turns, a little in
 * each. Threads: its own, except where noted. */
#pragma once

#include "brokerd/net/port.h"
#include "common/memory/vector.h"
#include "common/ring/doorbell.h"
#include "common/thread/mailbox.h"
#include "common/thread/wakeup.h"

struct tls_context;

/* What the reactors share. */
struct network {
    const struct settings *settings;
    struct tls_context *tls;
    _Atomic int64_t connection_count;
    VECTOR(struct reactor *) reactors; /* The main thread's. */
    struct wakeup drained;

    struct common_budget input_budget;   /* Requests that are being read, or are parked. */
    struct common_budget output_budget;  /* Answers that are being made or written. */
    struct common_budget waiting_budget; /* Requests that wait, held pulls and subscriptions. */
};

void network_init(struct network *network, const struct settings *settings,
                  struct tls_context *tls);

struct reactor_hooks {
    /* Hands on what the turn has made so far: after the reading, and again after the writing. */
    void (*publish)(void *owner);
    /* Between the two: takes the answers that have come. */
    void (*collect)(void *owner);
    /* With the bell armed. True if there is work already. */
    bool (*before_sleep)(void *owner);
    /* Every 20 ms while `is_waiting`, and otherwise once a second. */
    void (*tick)(void *owner);
    /* Whether a request has no answer yet, and is to get one before a stop. */
    bool (*is_waiting)(void *owner);
    size_t (*count_awaited)(void *owner); /* Sends that have yet to be answered. */
    void (*begin_stop)(void *owner);
};

struct reactor {
    struct network *network;
    struct doorbell *bell;
    const struct reactor_hooks *hooks;
    void *owner;

    struct mailbox mailbox; /* Any thread may post to it. */
    struct event_base *base;
    struct event rung;
    struct event tick;
    pthread_t thread;
    int64_t now_ms; /* Monotonic, as of this turn. */
    int64_t now_us;
    bool is_awake;
    bool is_stopping;        /* Sends and pulls are refused. */
    bool is_closing;         /* Nothing more is answered. */
    atomic_bool has_drained; /* It only delivers mail. */
    atomic_bool is_to_end;
    int64_t stop_deadline_ms;
    int64_t next_sweep_ms;

    struct connection *connections;
    uint64_t last_connection_id;
    struct connection *by_activity;       /* The one that has been silent longest comes first. */
    VECTOR(struct connection *) to_flush; /* These three lists hold a reference. */
    struct connection *bulk;              /* Those that wait for their turn to write much. */
    VECTOR(struct connection *) closed;

    struct budget input_budget;
    struct budget output_budget;
    struct budget waiting_budget;
    struct buffer input; /* Scratch. */
    VECTOR(struct buffer) spare_buffers;
};

/* These are for the main thread. */
/* Fill the first four fields before. Adds it to the network. */
MUST_USE bool reactor_start(struct reactor *reactor, struct error *err);
/* Returns once what was in flight has been answered, or has had its time. From then on the reactors
 * only deliver mail, so a thread that waits for one of them can still come to its end. */
void network_drain(struct network *network);
/* Once no other thread posts any more: ends the threads, and closes the connections. */
void network_end(struct network *network);
/* After that, and once its owner holds no connection and has no timer. */
void reactor_free(struct reactor *reactor);

/* For any thread, until the network ends. The caller has counted the connection. */
void reactor_adopt(struct reactor *reactor, int fd, const struct port *port, struct host peer);

/* Every event's callback begins with this. */
void reactor_wake_up(struct reactor *reactor);
void reactor_note_activity(struct reactor *reactor, struct connection *connection);

/* NULL if it has closed. */
struct connection *reactor_find_connection(struct reactor *reactor, uint64_t id);
