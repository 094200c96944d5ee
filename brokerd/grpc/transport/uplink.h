/* uplink: a connection to another broker, over which one client connection's calls are relayed.
 *
 * No two client connections share one. So the other broker's limits hold for each client, one that
 * does not read stalls only itself, and what that broker keeps for a client ends when it leaves.
 *
 * A request is sent from its stream's input, and an answer is passed on as it comes. The other
 * broker's window opens only as the client takes the bytes. Threads: its reactor's. */
#pragma once

#include "brokerd/grpc/transport/session.h"

/* One call that is to be relayed. It borrows. */
struct relay {
    struct host to;
    const char *host_name;   /* For TLS, */
    struct tls_context *tls; /* unless this is NULL. */
    const char *path;
    bool is_receive; /* It may be held, and may leave leases there. */
};

/* For a request that is being run. The stream gets the other broker's answer, or else fails. */
void uplink_relay(struct stream *stream, const struct relay *relay);
/* Sends a copy of a small call to each broker that the connection's receives went to, and ignores
 * the answers. */
void uplinks_copy(struct stream *stream, const char *path);

/* The rest is for the stream and the session. */

/* The client has taken that much of the answer. */
void relayed_note_taken(struct relayed *relayed, size_t size);
/* Its stream ends. */
void relayed_cancel(struct relayed *relayed);
/* Whether it is a receive that nothing has come for. */
bool relayed_is_held(const struct relayed *relayed);
/* The client has cancelled a call whose answer may have come. The other broker ends its leases. */
void uplinks_cancel_answered(struct session *session, int32_t stream_id);
void uplinks_close(struct session *session);
