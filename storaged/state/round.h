/* round: what a machine builds its own appends with. Threads: the scheduler's. */
#pragma once

#include "common/thread/mailbox.h"
#include "proto/lane.h"
#include "storaged/store/store.h"

struct round {
    struct store *store;
    struct ring *ring;
    struct mailbox *loop;
    enum machine_id machine;
    size_t added; /* By that machine. */
    bool is_full;
    bool gives_way; /* Where cores are few, sends would wait out the thread's time slices. */

    struct log_handle file;
    struct buffer bytes;

    struct buffer topic; /* The last that was delivered to in this round, and its queues. */
    int64_t read_queues;
    int64_t write_queues;
};

/* `out` lasts until the next read. A record that fails its checks is ERROR_DAMAGED. */
MUST_USE bool round_read(struct round *round, uint64_t log_offset, size_t size, struct record *out,
                         struct error *err);
/* readdress_within, for a copy that names its real queue. */
void round_aim(struct round *round, struct record *copy);
/* Adds an append on the machine's condition. `first` may be NULL. False if there is no room now. */
bool round_add(struct round *round, uint64_t subject, const struct record *first,
               const struct record *last);

/* For any thread: whether there could ever be room for records of that size. */
bool round_can_hold(const struct store *store, size_t size);
