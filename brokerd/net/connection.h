/* connection: one client's socket, with the bytes that it has sent and is owed.
 *
 * What its handler does not consume stays in the input. Whatever will answer later holds a
 * reference, so a connection may outlive its socket. Its first byte decides between plain bytes and
 * TLS, after any PROXY header; `in` and `out` hold plain bytes either way.
 *
 * Memory is asked for before it is used, from the reactor's budgets: a request is read on only once
 * there is room for all of it, and a large answer is made only once there is room for that. A
 * connection is closed over memory only if it sits on some that others wait for.
 *
 * receiving.c has the input's half, and transmitting.c the output's. Threads: its reactor's. */
#pragma once

#include <event2/event.h>
#include <event2/event_struct.h>

#include "brokerd/net/budget.h"
#include "brokerd/net/output.h"
#include "common/error/error.h"
#include "common/hash/table.h"
#include "common/record/record.h"
#include "common/thread/mailbox.h"

enum transport {
    TRANSPORT_PLAIN,
    TRANSPORT_TLS,
    TRANSPORT_UNDECIDED,
};

struct connection;
struct reactor;
struct tls_session;

/* What speaks a protocol on a connection. */
struct connection_handler {
    /* Returns how many bytes it has dealt with. It asks connection_takes_requests before each
     * request, and sets `awaited` if it stops at a part of one. */
    size_t (*consume)(struct connection *connection, struct slice input);
    /* After each attempt to write, while it is open. */
    void (*on_flush)(struct connection *connection);
    /* Whether it is silent only because the broker keeps it waiting. */
    bool (*is_kept_waiting)(const struct connection *connection);
    /* At once, perhaps with its requests in use further up the stack. */
    void (*on_close)(struct connection *connection);
    /* At the end of that turn. Nothing is called afterwards. */
    void (*on_end)(struct connection *connection);
};

/* Tells a transfer that is slow from one that has stopped. */
struct pace {
    int64_t since_ms;
    size_t bytes;
};

struct connection_links {
    struct connection *prev; /* NULL unless it is in the list. */
    struct connection *next;
};

struct connection {
    UT_hash_handle hh;
    uint64_t id; /* Unique within its reactor. */
    struct reactor *reactor;
    const struct connection_handler *handler;
    void *session; /* The handler's. */
    struct host peer;
    int fd; /* -1 once closed. */
    enum transport transport;
    struct buffer proxy_header; /* As much as has come, until it is whole. */
    bool is_proxied;            /* It has had one, which may have replaced `peer`. */
    struct tls_session *tls;
    size_t references;
    struct event readable;
    struct event writable;
    bool is_reading;
    bool is_writing;
    bool is_paused;    /* `consume` may set this. */
    bool is_throttled; /* Until some of its answers have gone out. */
    bool needs_flush;
    bool owes_answer;
    int64_t active_ms;
    struct connection_links by_activity;

    struct buffer in;
    size_t awaited; /* The size of the request that `in` begins, or 0. */
    size_t granted; /* What `in` may grow to, however short memory is. */
    struct budget_wait input_wait;
    struct pace input_pace;

    struct output out;
    struct budget_wait output_wait;
    struct task *output_waiter;
    size_t *output_promise;
    struct pace output_pace;
    struct connection_links bulk;

    size_t charged; /* Bytes held for its requests that wait. */
    size_t kept;    /* Of those, what may stay for long. */

    /* Its shares of the budgets. */
    size_t input_counted;
    size_t output_counted;
};

/* Give it a handler before the turn ends. */
struct connection *connection_open(struct reactor *reactor, int fd, struct host peer);
/* With a reason, it is logged. Closing twice is harmless. */
void connection_close(struct connection *connection, const char *reason);
/* Closes at a stop: with a reset if all output has arrived, as a request may be on its way. */
void connection_dismiss(struct connection *connection);
/* For the reactor, at the end of the turn in which it was closed. */
void connection_bury(struct connection *connection);

void connection_hold(struct connection *connection);
void connection_release(struct connection *connection);

/* Brings the watched events and the memory counts up to date. */
void connection_settle(struct connection *connection);
/* For the reactor, while others wait for that memory. */
void connection_close_if_stalled(struct connection *connection, bool for_input, bool for_output);
/* Bytes have come or gone. */
void connection_note_progress(struct connection *connection, struct pace *pace, size_t bytes);

void connection_charge(struct connection *connection, size_t bytes);
void connection_refund(struct connection *connection, size_t bytes);
/* Whether `kept` may grow by that much. */
bool connection_may_keep(const struct connection *connection, size_t bytes);
/* Of what is charged. */
void connection_keep(struct connection *connection, size_t bytes);
/* True while it is owed more than its own limit. */
bool connection_is_over_limit(const struct connection *connection);
/* If not, its input is offered again once it does. */
bool connection_takes_requests(struct connection *connection);

/* Input. */

void connection_read(struct connection *connection);
/* Ends a pause, and offers the handler its input again. */
void connection_resume(struct connection *connection);
/* Adds to the input of one that is paused. False if nothing came, or there is no room for more. */
bool connection_read_ahead(struct connection *connection);
bool connection_has_unread_input(const struct connection *connection);
/* When the kernel last received any of its bytes. */
int64_t connection_last_received_ms(const struct connection *connection);

/* Output. */

/* Where to add bytes. They go out at the end of the reactor's turn. */
struct buffer *connection_output(struct connection *connection);
/* Whether an answer of that size is better added with output_add_shared than copied. */
bool connection_would_splice(const struct connection *connection, size_t size);
/* Has it flushed then, whether or not it has output. */
void connection_schedule_flush(struct connection *connection);
/* Writes some of its output, and returns how much. */
size_t connection_flush(struct connection *connection);
/* One last try, on the socket of one that is being closed. */
void connection_write_rest(struct connection *connection, int fd);
bool connection_has_output(const struct connection *connection);
/* True while it should be given no more records. */
bool connection_is_congested(const struct connection *connection);

/* The task is finished once that much is set aside in `promised`, or the connection has closed. One
 * at a time. */
void connection_await_room(struct connection *connection, struct task *task, size_t size,
                           size_t *promised);
/* Gives back what is set aside, if anything. */
void connection_forgo_room(struct connection *connection, size_t *promised);
/* Whether an answer of that size may be made now. If so, it counts from now on. Either way it ends
 * the promise. */
bool connection_take_room(struct connection *connection, size_t size, size_t *promised);
