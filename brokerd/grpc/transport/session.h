/* session: HTTP/2 on one connection, by nghttp2, and all of a network thread's. Threads: that
 * thread. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "brokerd/grpc/transport/stream.h"

enum {
    STREAMS_MAX = 1024,
    HEADER_BYTES_MAX = 16 * KIB,
};

/* Fill the first eight fields. */
struct sessions {
    struct reactor *reactor;
    struct origins *origins;
    int64_t connection_limit; /* Of the whole broker. */
    /* NULL if there is no such method. */
    const struct stream_kind *(*find_kind)(struct slice path);
    /* Once for each of a client's calls, when its outcome is known. */
    void (*count)(const struct stream *stream);
    /* Appends METADATA_VOUCHER for a call that is relayed. */
    void (*vouch)(const struct stream *stream, struct buffer *out);
    /* The client has given up on a call, perhaps one whose answer was on its way. */
    void (*on_cancel)(struct session *session, int32_t stream_id);
    /* After its streams have ended. */
    void (*on_end)(struct session *session);

    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    struct session *all;
    struct session *to_run; /* Those with streams to run. They take turns. */
    struct session *to_write;
    struct stream *to_end;
    struct stream *midway;
    size_t relayed_count; /* Calls that other brokers have. */
    int64_t next_check_ms;
};

struct session_link {
    struct session *prev; /* NULL unless it is in the list. */
    struct session *next;
};

struct session {
    struct sessions *sessions;
    struct connection *connection;
    nghttp2_session *http2;
    bool has_spoken; /* Before that it is not known whether the client uses TLS. */
    void *state;     /* For what lies above. */

    struct uplink *uplinks;
    struct stream *streams;
    struct stream *to_run;
    struct stream *deferring;
    size_t input_bytes;  /* Of its streams' requests, */
    size_t output_bytes; /* and of the answers that nghttp2 has not wholly taken. */
    struct pace input_pace;
    struct pace output_pace;

    struct session *prev;
    struct session *next;
    struct session_link running;
    struct session_link writing;
};

void session_open(struct sessions *sessions, struct connection *connection);
/* NULL unless the connection is one's. */
struct session *session_of(const struct connection *connection);

/* Runs and ends the streams whose turn it is, and moves what is to be sent to the connections.
 * What is left in `to_run` wants another call soon. */
void sessions_run(struct sessions *sessions);
void sessions_tick(struct sessions *sessions);
/* Tells the clients to make no more calls here, and ends those that have no end of their own. */
void sessions_begin_stop(struct sessions *sessions);
void sessions_free(struct sessions *sessions);
