/* pop_turns: the order in which a group's pops of one topic wait.
 *
 * One of them leads, and only that is woken by news of the topic. When it has found something or
 * has ended, the next leads. So a message wakes one pop of each group, however many wait. Threads:
 * the reactor's. */
#pragma once

#include "brokerd/store/held_reads.h"

struct pop_count;
struct pop_turn;

/* How many wait on all reactors. Starts zeroed. Threads: any. */
struct pop_census {
    pthread_mutex_t mutex;
    struct pop_count *by_key;
};

/* Fill the first field. It is empty again once all its pops have ended. */
struct pop_turns {
    struct pop_census *census;
    struct pop_turn *by_key;
};

/* The first member of a pop. Its read's query names the group. */
struct waiting_pop {
    struct held_read read;
    struct pop_turns *turns;
    struct slice topic;
    uint32_t queue_id;    /* Or ANY_QUEUE. */
    uint32_t filter_hash; /* Of one that leaves what it does not want. It leads only its like. */
    struct pop_turn *led; /* NULL unless it leads. */
    struct pop_count *counted; /* NULL unless it has been held. */
};

size_t pop_census_count(struct pop_census *census, struct slice topic, struct slice group,
                        uint32_t queue_id);

/* As held_reads_add. */
MUST_USE bool waiting_pop_hold(struct waiting_pop *pop);
/* Once it waits no longer. With `has_found`, more than one other may find something too. */
void waiting_pop_pass_on(struct waiting_pop *pop, bool has_found);
/* When it is freed. */
void waiting_pop_end(struct waiting_pop *pop);
