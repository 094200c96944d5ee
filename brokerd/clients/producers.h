/* producers: the producer groups that are online. Check-backs and replies find their clients here.
 * Threads: any. */
#pragma once

#include "brokerd/clients/member.h"

struct producer_group;

struct producers {
    pthread_mutex_t mutex;
    struct producer_group *groups;
};

void producers_free(struct producers *producers);

void producers_join(struct producers *producers, struct slice name, const struct member *member);
void producers_leave(struct producers *producers, struct slice name, struct client_line line);
void producers_disconnect(struct producers *producers, struct client_line line);
/* Drops the members that were last heard before then. */
void producers_expire(struct producers *producers, int64_t cutoff_ms);
/* The `bytes` of that connection in all its groups. */
size_t producers_bytes_of(struct producers *producers, struct client_line line);

/* Each of the group's members that fits, in turn. */
MUST_USE bool producers_pick(struct producers *producers, struct slice name,
                             bool (*fits)(void *context, const struct member *member),
                             void *context, struct client_line *out);
MUST_USE bool producers_find_client(struct producers *producers, struct slice client_id,
                                    struct client_line *out);
/* Calls `visit` for each group, with the producers locked. */
void producers_visit(struct producers *producers,
                     void (*visit)(void *context, const char *group, const struct members *members),
                     void *context);
