/* member: a connection that has named a group in a heartbeat. */
#pragma once

#include "brokerd/clients/calls.h"
#include "common/record/record.h"
#include "common/security/signature.h"

enum {
    CLIENT_ID_MAX = 1024
};

struct member {
    struct client_line line;
    char *client_id;
    char access_key[CREDENTIAL_MAX + 1]; /* That signed the heartbeat, if any. */
    struct host address;
    uint8_t language;
    int32_t version;
    int64_t heard_ms; /* Monotonic. */
    size_t bytes;     /* Of what it last said about the group. */
};

/* They own their client ids. */
struct members {
    VECTOR(struct member) all;
};

void members_free(struct members *members);
#define AUTO_MEMBERS __attribute__((cleanup(members_free)))

/* NULL if that connection is not among them. */
struct member *members_find(const struct members *members, struct client_line line);
/* Adds a copy, or refreshes the one with that connection. True if the client is new. */
bool members_put(struct members *members, const struct member *member);
void members_remove(struct members *members, struct member *member);
void members_copy(const struct members *members, struct members *out);
