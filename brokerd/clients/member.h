/* member: a client that has named a group in a heartbeat. A client id is whatever its sender chose,
 * so a client is known by its id and its account together. */
#pragma once

#include "brokerd/clients/interest.h"
#include "brokerd/protocol/protocol.h"
#include "common/acl/account.h"
#include "common/record/record.h"

enum {
    CLIENT_ID_MAX = 1024
};

struct member {
    struct client_line line;
    char *client_id;
    char access_key[CREDENTIAL_MAX + 1]; /* Of the heartbeat. Empty while ACL is off. */
    uint32_t password_id;                /* Likewise; see user.h. */
    struct host address;
    uint8_t language;
    bool only_pops; /* Its protocol has no pulls. */
    int32_t version;
    int64_t heard_ms;         /* Monotonic. */
    size_t bytes;             /* That it takes, with what it last said about the group. */
    uint64_t number;          /* Names its saved row. Lower for one that joined earlier. */
    struct interest interest; /* Of a consumer. */
    struct seat *seat;        /* While it is in a table. */
    bool is_recognized;       /* An absent producer has given its id in a send on `line`. */
};

/* Who makes a request, as far as that shows without a heartbeat. */
struct sender {
    struct client_line line;
    struct slice access_key;
    const struct host *address;
    uint32_t password_id;
};

/* Whether the member has the sender's account and IP address. */
bool sender_may_be(struct sender sender, const struct member *member);

void member_free(struct member *member);
bool member_is(const struct member *member, struct slice client_id, struct slice access_key);

/* They own their client ids and interests. */
struct members {
    VECTOR(struct member) all;
};

void members_free(struct members *members);
#define AUTO_MEMBERS __attribute__((cleanup(members_free)))

/* The copies have no interests. */
void members_copy(const struct members *members, struct members *out);
