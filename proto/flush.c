#include "proto/flush.h"

#include "common/memory/memory.h"

enum {
    FLUSH_RING_SIZE = 64 * KIB
};

bool flush_channel_create(struct flush_channel *channel, struct error *err)
{
    *channel = (struct flush_channel){0};
    return ring_create(&channel->orders, "flush-orders", FLUSH_RING_SIZE, err) &&
           ring_create(&channel->results, "flush-results", FLUSH_RING_SIZE, err) &&
           doorbell_create(&channel->flushd_bell, err) &&
           doorbell_create(&channel->storaged_bell, err);
}

void flush_channel_descriptors(const struct flush_channel *channel, int out[FLUSH_CHANNEL_FDS])
{
    out[0] = channel->orders.fd;
    out[1] = channel->results.fd;
    out[2] = channel->flushd_bell.memory_fd;
    out[3] = channel->flushd_bell.event_fd;
    out[4] = channel->storaged_bell.memory_fd;
    out[5] = channel->storaged_bell.event_fd;
}

bool flush_channel_attach(struct flush_channel *channel, const int *fds, size_t fd_count,
                          struct error *err)
{
    *channel = (struct flush_channel){0};
    if (fd_count != FLUSH_CHANNEL_FDS)
        return error_set(err, ERROR_MALFORMED, "a flush channel has %d descriptors, not %zu",
                         FLUSH_CHANNEL_FDS, fd_count);
    return ring_attach(&channel->orders, fds[0], err) &&
           ring_attach(&channel->results, fds[1], err) &&
           doorbell_attach(&channel->flushd_bell, fds[2], fds[3], err) &&
           doorbell_attach(&channel->storaged_bell, fds[4], fds[5], err);
}

void flush_channel_close(struct flush_channel *channel)
{
    ring_close(&channel->orders);
    ring_close(&channel->results);
    doorbell_close(&channel->flushd_bell);
    doorbell_close(&channel->storaged_bell);
}

bool flush_note_post(struct ring *ring, struct flush_note note)
{
    struct writer entry;
    if (!ring_reserve(ring, sizeof note, &entry))
        return false;
    write_bytes(&entry, &note, sizeof note);
    ring_commit(ring, &entry);
    ring_publish(ring);
    return true;
}

enum ring_state flush_note_take(struct ring *ring, struct flush_note *out)
{
    struct ring_entry entry;
    enum ring_state state = ring_peek(ring, ring_head(ring), &entry);
    if (state != RING_ENTRY)
        return state;
    if (entry.size != sizeof *out)
        return RING_DAMAGED;
    memcpy(out, entry.data, sizeof *out);
    ring_consume(ring, entry.next);
    return RING_ENTRY;
}
