/* link: control messages, with descriptors, between two neighbouring processes.
 *
 * A link is a Unix stream socket. Each message is its size (4), the number of its descriptors (4)
 * and a Control from proto/control.proto. Both ends check that the other is the same user and
 * speaks the same LINK_VERSION. The socket closing is how a death is noticed: ERROR_CLOSED.
 *
 * Calls block. Threads: any may send or shut down; one receives. */
#pragma once

#include "common/error/error.h"
#include "proto/control.pb-c.h"

enum {
    LINK_VERSION = 11,
    LINK_FDS_MAX = 200
};

struct link;

/* A Control with this body, as in CONTROL(LOG_FILE, log_file, &file). */
#define CONTROL(kind, field, body)                                                                 \
    ((Pb__Control){.base = PROTOBUF_C_MESSAGE_INIT(&pb__control__descriptor),                      \
                   .body_case = PB__CONTROL__BODY_##kind,                                          \
                   .field = (body)})

/* A received message. It owns its descriptors; keep one with take_fd. Starts zeroed. */
struct parcel {
    Pb__Control *control;
    int fds[LINK_FDS_MAX];
    size_t fd_count;
};

void parcel_free(struct parcel *parcel);
#define AUTO_PARCEL __attribute__((cleanup(parcel_free)))

/* An address is a path, or "@name" in the abstract namespace. */
MUST_USE bool link_listen(const char *address, int *out_fd, struct error *err);
MUST_USE bool link_connect(const char *address, struct link **out, struct error *err);
/* Takes a connection that is waiting on the listener, whether or not that blocks. */
MUST_USE bool link_accept(int listen_fd, struct link **out, struct error *err);

/* Exchanges hellos; both ends call it first. Another link version is ERROR_UNSUPPORTED. */
MUST_USE bool link_greet(struct link *link, const Pb__Process *self, struct error *err);
/* Who answered the greeting. Valid until the link is closed. */
const Pb__Process *link_peer(const struct link *link);
/* The same, to be freed with pb__process__free_unpacked. */
MUST_USE Pb__Process *link_copy_peer(const struct link *link);

/* The descriptors stay the caller's. */
MUST_USE bool link_send(struct link *link, const Pb__Control *control, const int *fds,
                        size_t fd_count, struct error *err);
/* Frees what `parcel` held before. If this process is out of descriptors the message still
 * arrives, but with an fd_count of 0. */
MUST_USE bool link_receive(struct link *link, struct parcel *parcel, struct error *err);

/* Answers request `id` with a Failure. A broken link shows at the next receive. */
void link_send_failure(struct link *link, uint64_t id, const struct error *failure);
/* False, with the peer's Failure or a complaint, unless the parcel has this kind of body. */
MUST_USE bool parcel_expect(const struct parcel *parcel, Pb__Control__BodyCase body,
                            struct error *err);

/* Readable when link_receive has something to say. */
int link_fd(const struct link *link);
/* Ends the link for both sides, and wakes the threads blocked on it. */
void link_shut_down(struct link *link);
/* Accepts NULL. */
void link_close(struct link *link);
