/* flush: the two rings between storaged and flushd.
 *
 *   orders    the log is written up to this offset: make it durable.
 *   results   the log is durable up to this offset, or a sync failed.
 *
 * A later order includes the earlier ones, which is all there is to group commit. A failure ends
 * the session: the kernel may have dropped the pages, so a second sync would prove nothing.
 * storaged makes a new channel for each session. */
#pragma once

#include "common/ring/doorbell.h"
#include "common/ring/ring.h"

struct flush_channel {
    struct ring orders;
    struct ring results;
    struct doorbell flushd_bell;
    struct doorbell storaged_bell; /* Never armed: each result forces it. */
};

struct flush_note {
    uint64_t offset;
    int64_t system_errno; /* In a result: 0, or why the file that starts at `offset` failed. */
};

enum {
    FLUSH_CHANNEL_FDS = 6
};

/* Close the channel whatever the result of these two. */
MUST_USE bool flush_channel_create(struct flush_channel *channel, struct error *err);
MUST_USE bool flush_channel_attach(struct flush_channel *channel, const int *fds, size_t fd_count,
                                   struct error *err);
void flush_channel_descriptors(const struct flush_channel *channel, int out[FLUSH_CHANNEL_FDS]);
void flush_channel_close(struct flush_channel *channel);

/* Publishes the note. False if the ring is full. */
MUST_USE bool flush_note_post(struct ring *ring, struct flush_note note);
/* Consumes the next note. */
MUST_USE enum ring_state flush_note_take(struct ring *ring, struct flush_note *out);
