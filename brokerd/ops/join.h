/* join: a client joins its groups, renews its place in them, or leaves. */
#pragma once

#include "brokerd/ops/context.h"

struct joined_group {
    struct slice name;
    struct slice subscriptions; /* Of a consumer, for `read_subscriptions`. */
};

struct joined_groups {
    VECTOR(struct joined_group) all;
};

struct join_args {
    struct sender sender;
    struct origin *member; /* It lasts as long as the line, and bears the subscriptions. */
    const char *client_id;
    uint8_t language;
    int32_t version;
    bool only_pops;
    size_t size; /* Of the request. */
    struct joined_groups as_consumer;
    struct joined_groups as_producer;
    /* Compiling them is costly, and is left until the request can no longer be parked. */
    struct subscriptions (*read_subscriptions)(struct slice bytes);
};

/* These answer `done`. A process joins all its groups at once, so one with a bad name is only
 * passed over, unless it has no other. */
void op_join(struct context *context, struct caller caller, const struct join_args *args);

struct leave_args {
    struct sender sender;
    struct slice client_id;
    struct slice consumer_group; /* Either may be empty. */
    struct slice producer_group;
};

void op_leave(struct context *context, struct caller caller, const struct leave_args *args);
void op_disconnect(struct context *context, struct origin *origin, struct client_line line);
