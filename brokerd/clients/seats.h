/* seats: where the members of a table are, by each thing that they are looked for by. So nothing
 * that one client does has to go through the others.
 *
 * A member lies in its group's array and moves; its seat does not. Threads: under the lock of the
 * table's owner. */
#pragma once

#include "brokerd/catalog/texts.h"
#include "brokerd/clients/member.h"
#include "common/hash/name_index.h"

struct online_group {
    UT_hash_handle hh;
    char *name;
    struct members present;
    struct members absent;

    /* Of consumers. */
    size_t puller_count; /* Those that may pull their share of the queues. */
    bool notifies;
    bool owes_notice;
    int64_t next_notice_ms;
    int64_t next_warning_ms;
    struct buffer id_list; /* Empty until it is asked for, and after any change. */
    struct texts ids;      /* Likewise. Sorted. */

    size_t picks; /* Of producers. */
};

enum seat_key {
    SEAT_BY_AGE,     /* Present ones in the order of their heartbeats, and absent ones. */
    SEAT_BY_LINE,    /* Present ones. */
    SEAT_BY_PLACE,   /* In its group: a present one by its line, an absent one by its client id. */
    SEAT_BY_ADDRESS, /* In its group, absent ones. */
    SEAT_BY_ID,
    SEAT_BY_INTEREST, /* Present consumers. */
    SEAT_KEY_COUNT,
};

/* A seat in one index. */
struct filing {
    struct name_link link;
    struct seat *seat;
};

struct seat {
    struct online_group *group;
    struct members *members; /* One of the group's two. */
    size_t position;
    struct filing filings[SEAT_KEY_COUNT];
};

/* Starts zeroed, and is empty again once every member is removed. */
struct seats {
    struct name_index indexes[SEAT_KEY_COUNT];
    struct buffer key; /* Scratch. */
};

static inline struct member *seat_member(const struct seat *seat)
{
    return &seat->members->all.items[seat->position];
}

static inline bool member_is_present(const struct member *member)
{
    return member->seat->members == &member->seat->group->present;
}

/* Takes the member, which is absent unless it has a line. */
void seats_add(struct seats *seats, struct online_group *group, struct member member);
/* Frees it. Another of its group may take its place in the array. */
void seats_remove(struct seats *seats, struct member *member);
/* For a heartbeat of the same client on the same line. Takes the member. */
void seats_renew(struct seats *seats, struct member *present, struct member member);

/* These two return NULL if there is none. */
struct member *seats_find_present(struct seats *seats, const struct online_group *group,
                                  struct client_line line);
struct member *seats_find_oldest(struct seats *seats, bool is_present);

/* The sum of its members' bytes. */
size_t seats_bytes_on_line(struct seats *seats, struct client_line line);

/* The rest return the first of those, or NULL. */
struct filing *seats_on_line(struct seats *seats, struct client_line line);
struct filing *seats_sharing(struct seats *seats, const struct shared_subscriptions *shared);
struct filing *seats_with_id(struct seats *seats, struct slice client_id);
struct filing *seats_absent_with_id(struct seats *seats, const struct online_group *group,
                                    struct slice client_id);
/* With NULL, those that have no client id, and stand for their whole group. */
struct filing *seats_absent_at(struct seats *seats, const struct online_group *group,
                               const struct host *address);

/* No member may be removed meanwhile. */
#define FILING_EACH(filing, first)                                                                 \
    for (const struct filing *filing = (first); filing; filing = (struct filing *)filing->link.next)
