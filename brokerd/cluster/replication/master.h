/* master: listens for slaves, gives each a feed, and knows how far they have come. Threads: any. */
#pragma once

#include "brokerd/cluster/id_set.h"
#include "brokerd/cluster/replication/feed.h"
#include "common/log/fault.h"
#include "common/memory/vector.h"

enum {
    SLAVES_MAX = 16
};

struct master {
    struct replication *replication;
    pthread_t thread;
    struct fault port_fault;
    struct passes passes;

    pthread_mutex_t mutex;
    VECTOR(struct feed *) feeds;
    struct id_set awaited; /* With the master itself. Empty while that is not known. */
    struct error refusal;  /* The last of a slave. */
    int64_t refused_ms;
};

/* Fill the first field before. The stop comes from the replication's descriptor. */
void master_start(struct master *master);
void master_stop(struct master *master);

/* At a stop, once nothing more is appended: gives the slaves a moment to get the whole log, so that
 * one can take this broker's place and have it for a slave. Under a controller it does nothing, for
 * there a log is cut to fit. */
void master_feed_to_the_end(struct master *master);

struct slave_state {
    struct host address;
    int64_t id; /* 0 without a controller. */
    bool is_learner;
    bool is_encrypted;
    uint64_t offset;
    uint64_t lag; /* In bytes. */
};

/* Under a controller: nothing is confirmed until all of these have it. */
void master_await(struct master *master, const struct id_set *awaited, size_t set_size);

/* For walking the slaves. False past the last. */
bool master_slave_at(struct master *master, size_t index, struct slave_state *out);
void master_describe_problems(struct master *master, struct buffer *out);

/* For feeds. */
/* One has begun, had a report, or ended. */
void master_recount(struct master *master);
/* Its slave has come back, and so any other link of that id is dead. */
void master_replace_link(struct master *master, const struct feed *feed);
void master_note_refusal(struct master *master, const struct error *refusal);
