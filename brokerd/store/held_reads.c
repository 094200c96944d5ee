#include "brokerd/store/held_reads.h"

#include <utlist.h>

#include "brokerd/store/store_client.h"

struct held_key {
    uint32_t queue_id;
    uint8_t topic[RECORD_TOPIC_MAX];
};

struct held_queue {
    UT_hash_handle hh;
    struct pending_query *reads; /* Never empty. */
    struct held_key key;
};

/* Returns the key's size. */
static unsigned make_key(struct held_key *key, struct slice topic, uint32_t queue_id)
{
    struct writer w = writer_over(key->topic, sizeof key->topic);
    key->queue_id = queue_id;
    write_slice(&w, slice_part(topic, 0, MIN(topic.size, sizeof key->topic)));
    return (unsigned)(sizeof key->queue_id + w.size);
}

static struct held_queue *find(struct store_client *client, struct slice topic, uint32_t queue_id)
{
    struct held_key key;
    unsigned key_size = make_key(&key, topic, queue_id);
    struct held_queue *queue = NULL;
    HASH_FIND(hh, client->held, &key, key_size, queue);
    return queue;
}

static void take_out(struct store_client *client, struct held_read *read)
{
    struct origin *origin = read->pending.caller.origin;
    struct held_queue *queue = TAKE(read->queue);
    reactor_timer_stop(&read->timeout);
    DL_DELETE(queue->reads, &read->pending);
    DL_DELETE(origin->held_reads, read);
    origin->connection->kept -= read->pending.size;
    if (!queue->reads) {
        ASSERT(client->held);
        HASH_DEL(client->held, queue);
        free(queue);
    }
}

void held_read_wake(struct held_read *read)
{
    take_out(read->pending.client, read);
    if (read->before_waking)
        read->before_waking(read);
    pending_query_submit(&read->pending);
}

static void on_timeout(void *argument)
{
    struct held_read *read = argument;
    if (!read->keeps_watching)
        read->pending.query.flags &= ~(uint32_t)QUERY_WATCH;
    held_read_wake(read);
}

bool held_reads_add(struct held_read *read)
{
    return held_reads_add_under(read, read->pending.query.topic, read->pending.query.queue_id);
}

bool held_reads_add_under(struct held_read *read, struct slice name, uint32_t number)
{
    struct origin *origin = read->pending.caller.origin;
    struct store_client *client = read->pending.client;
    if (!read->has_been_held && !connection_may_keep(origin->connection, read->pending.size))
        return false;
    connection_forgo_room(origin->connection, &read->pending.promised);
    read->has_been_held = true;
    read->queue = find(client, name, number);
    if (!read->queue) {
        read->queue = NEW(struct held_queue);
        unsigned key_size = make_key(&read->queue->key, name, number);
        HASH_ADD(hh, client->held, key, key_size, read->queue);
    }
    DL_APPEND(read->queue->reads, &read->pending);
    DL_APPEND(origin->held_reads, read);
    connection_keep(origin->connection, read->pending.size);
    reactor_timer_start(&read->timeout, client->reactor,
                        MAX(read->until_ms - client->reactor->now_ms, 0), on_timeout, read);
    return true;
}

/* The last read takes the queue with it. */
static void wake(struct held_queue *queue)
{
    const struct held_read *first = (struct held_read *)queue->reads;
    bool exists = first->topic_exists(first);
    for (struct pending_query *pending = queue->reads, *next; pending; pending = next) {
        next = pending->next;
        if (!exists)
            pending->query.flags &= ~(uint32_t)QUERY_WATCH;
        held_read_wake((struct held_read *)pending);
    }
}

struct held_read *held_reads_first(struct store_client *client, struct slice name, uint32_t number)
{
    const struct held_queue *queue = find(client, name, number);
    return queue ? (struct held_read *)queue->reads : NULL;
}

void held_reads_wake(struct store_client *client, struct slice topic, uint32_t queue_id)
{
    struct held_queue *queue = find(client, topic, queue_id);
    if (queue)
        wake(queue);
}

void held_reads_wake_all(struct store_client *client)
{
    for (struct held_queue *queue = client->held, *next; queue; queue = next) {
        next = queue->hh.next;
        wake(queue);
    }
}

void held_reads_drop(struct origin *origin)
{
    /* The end of one may wake another. */
    for (struct held_read *read; (read = origin->held_reads);) {
        take_out(read->pending.client, read);
        pending_query_free(&read->pending);
    }
}
