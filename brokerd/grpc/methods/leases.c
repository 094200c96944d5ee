#include "brokerd/grpc/methods/leases.h"

#include <utlist.h>
#include <xxhash.h>

#include "brokerd/ops/ack.h"
#include "common/clock/clock.h"

enum {
    RENEWED_EVERY_MS = LEASE_MS / 3,
    RENEWED_FOR_MS = 3 * 3600 * 1000,
    SILENCE_MAX_MS = 45000, /* Rust's heartbeats are 30 s apart, and the others' 10 s. */
    RELEASED_IN_MS = 1000,
    LEASE_BYTES = 256,
    CANCELLED_AMONG = 4096,
};

struct lease {
    UT_hash_handle hh;
    struct lease *prev; /* In the thread's list. */
    struct lease *next;
    struct sdk_client *client; /* NULL once it is over, and only waits for an answer. */
    int64_t since_ms;
    int64_t due_ms;
    uint64_t log_offset;
    uint64_t id_hash;
    int32_t stream_id;
    size_t awaited;         /* Renewals. */
    struct pop_draft draft; /* An ack of it. Its body is the key. */
};

/* The time of the pop is not in the body, so a later delivery has the same key. */
static struct pop_draft key_of(const struct pop_event *message)
{
    struct pop_draft draft = {0};
    struct pop_event ack = *message;
    ack.kind = POP_ACK;
    ack.flags &= POP_ORDERED;
    pop_draft_add(&draft, &ack);
    return draft;
}

static void free_if_over(struct lease *lease)
{
    if (lease->client || lease->awaited > 0)
        return;
    buffer_free(&lease->draft.body);
    free(lease);
}

static void end(struct lease *lease)
{
    struct sdk_client *client = TAKE(lease->client);
    ASSERT(client->leases);
    HASH_DEL(client->leases, lease);
    DL_DELETE(client->grpc->leases, lease);
    client->origin.connection->kept -= LEASE_BYTES;
    connection_refund(client->origin.connection, LEASE_BYTES);
    free_if_over(lease);
}

bool leases_have_room(const struct sdk_client *client)
{
    return connection_may_keep(client->origin.connection, (size_t)POP_MESSAGES_MAX * LEASE_BYTES);
}

void leases_remove(struct sdk_client *client, const struct pop_event *message)
{
    if (!client || !client->leases)
        return;
    AUTO_BUFFER struct buffer key = key_of(message).body;
    struct lease *lease = NULL;
    HASH_FIND(hh, client->leases, key.data, (unsigned)key.size, lease);
    if (lease)
        end(lease);
}

void leases_add(struct sdk_client *client, const struct pop_event *message, uint64_t log_offset,
                struct slice message_id, int32_t stream_id)
{
    struct connection *connection = client->origin.connection;
    struct lease *lease = NEW(struct lease);
    leases_remove(client, message);
    lease->client = client;
    lease->since_ms = clock_boot_ms();
    lease->due_ms = lease->since_ms + RENEWED_EVERY_MS;
    lease->log_offset = log_offset;
    lease->stream_id = stream_id;
    lease->id_hash = XXH3_64bits(message_id.data, message_id.size);
    lease->draft = key_of(message);
    HASH_ADD_KEYPTR(hh, client->leases, lease->draft.body.data, (unsigned)lease->draft.body.size,
                    lease);
    DL_APPEND(client->grpc->leases, lease);
    connection_charge(connection, LEASE_BYTES);
    connection_keep(connection, LEASE_BYTES);
}

/* `lease` hears of the outcome, unless it is NULL. With a full ring nothing is done. */
static void hide(struct sdk_client *client, struct pop_event message, int64_t invisible_ms,
                 struct lease *lease)
{
    op_keep_hidden(client->grpc->context, (struct caller){&client->origin, (uintptr_t)lease},
                   message, invisible_ms);
    client->origin.parking = PARKED_NOT;
}

static struct pop_event message_of(const struct lease *lease)
{
    struct record record = pop_draft_record(&lease->draft);
    struct pop_events events = pop_events_of(&record);
    ASSERT(pop_events_next(&events));
    return events.event;
}

bool leases_find_ordered(const struct sdk_client *client, struct slice message_id,
                         struct receipt *out)
{
    uint64_t id_hash = XXH3_64bits(message_id.data, message_id.size);
    for (const struct lease *each = client ? client->leases : NULL; each; each = each->hh.next) {
        if (each->id_hash != id_hash)
            continue;
        struct pop_event message = message_of(each);
        struct reader items = reader_over(message.items);
        *out = (struct receipt){.queue_id = message.queue_id,
                                .queue_offset = read_varint(&items),
                                .log_offset = each->log_offset,
                                .pop_ms = message.pop_ms,
                                .is_ordered = true};
        return message.flags & POP_ORDERED;
    }
    return false;
}

void leases_give_back(struct sdk_client *client, struct pop_event message)
{
    message.flags |= POP_UNCOUNTED;
    hide(client, message, 0, NULL);
}

void leases_release_all(struct sdk_client *client)
{
    for (const struct lease *each = client->leases; each; each = each->hh.next)
        hide(client, message_of(each), RELEASED_IN_MS, NULL);
    leases_forget_all(client);
}

void leases_forget_all(struct sdk_client *client)
{
    while (client->leases)
        end(client->leases);
}

/* An answer that is cancelled is among the last, so only those are looked through. */
void leases_forget_answer(struct sdk_client *client, int32_t stream_id)
{
    const UT_hash_table *table = client->leases ? client->leases->hh.tbl : NULL;
    struct lease *each = table ? ELMT_FROM_HH(table, table->tail) : NULL;
    for (size_t seen = 0; each && seen < CANCELLED_AMONG; seen++) {
        struct lease *earlier = each->hh.prev;
        if (each->stream_id == stream_id)
            end(each);
        each = earlier;
    }
}

static void take_answer(struct caller caller, bool is_lost)
{
    struct lease *lease =
        (struct lease *)(uintptr_t)caller.token; /* NOLINT(performance-no-int-to-ptr) */
    if (!lease)
        return;
    lease->awaited--;
    if (is_lost && lease->client)
        end(lease);
    else
        free_if_over(lease);
}

void lease_note_refusal(struct caller caller, enum refusal cause, const char *remark)
{
    (void)remark;
    take_answer(caller, cause != REFUSAL_NOT_STORED);
}

void lease_note_change(struct caller caller, const struct acked *acked)
{
    (void)acked;
    take_answer(caller, false);
}

void leases_renew(struct grpc *grpc)
{
    const struct reactor *reactor = grpc->context->reactor;
    int64_t now_ms = clock_boot_ms();
    for (struct lease *lease;
         !reactor->is_stopping && (lease = grpc->leases) && lease->due_ms <= now_ms;) {
        ASSERT(lease->client);
        if (now_ms - lease->since_ms > RENEWED_FOR_MS ||
            now_ms - lease->client->heard_ms > SILENCE_MAX_MS) {
            end(lease);
            continue;
        }
        if (grpc->context->acks.is_ring_full)
            return;
        lease->due_ms = now_ms + RENEWED_EVERY_MS;
        lease->awaited++;
        DL_DELETE(grpc->leases, lease);
        DL_APPEND(grpc->leases, lease);
        hide(lease->client, message_of(lease), LEASE_MS, lease);
    }
}
