/* leases: keeps the messages that a push consumer has hidden for as long as it is there.
 *
 * Each is hidden for a short time, again and again, under the handle that the consumer has. So
 * nothing is lost with this process: the handles stay good, and the messages of a consumer that has
 * died come again within LEASE_MS. Threads: one reactor's. */
#pragma once

#include "brokerd/grpc/methods/sdk_client.h"
#include "brokerd/grpc/wire/handles.h"

enum {
    LEASE_MS = 30000
};

/* Whether there is memory for another answer's. */
bool leases_have_room(const struct sdk_client *client);
/* `message` is an ack of it, here and below. */
void leases_add(struct sdk_client *client, const struct pop_event *message, uint64_t log_offset,
                struct slice message_id, int32_t stream_id);
/* C++'s SDK names a dead letter only by its id. Gives all but the broker. The client may be NULL.
 */
bool leases_find_ordered(const struct sdk_client *client, struct slice message_id,
                         struct receipt *out);
/* The client, which may be NULL, has said what is to become of it. */
void leases_remove(struct sdk_client *client, const struct pop_event *message);
/* For one that was popped and not delivered. It can come again at once, and is not counted. */
void leases_give_back(struct sdk_client *client, struct pop_event message);

/* They come again soon. */
void leases_release_all(struct sdk_client *client);
/* They come again when their time is up. */
void leases_forget_all(struct sdk_client *client);
/* Likewise those of that call's answer, which would else stay hidden while the consumer lives. */
void leases_forget_answer(struct sdk_client *client, int32_t stream_id);

void leases_renew(struct grpc *grpc);

/* The answers to what is done on a client's behalf. */
void lease_note_refusal(struct caller caller, enum refusal cause, const char *remark);
void lease_note_change(struct caller caller, const struct acked *acked);
