/* consumers: the groups that are online, with their members and subscriptions.
 *
 * A member is a connection. Members are told to rebalance when one comes or goes. Subscriptions
 * are also kept by storaged, so that a new brokerd serves pulls before the first heartbeat.
 * Threads: any. */
#pragma once

#include <pthread.h>

#include "brokerd/clients/member.h"
#include "brokerd/clients/subscriptions.h"
#include "common/json/writer.h"
#include "proto/control.pb-c.h"

struct broker;

struct online_group;

struct consumers {
    struct broker *broker;
    pthread_mutex_t mutex;
    struct online_group *groups;
    bool is_frozen;
};

void consumers_restore(struct consumers *consumers, const Pb__Catalog *saved);
/* For a stop: connections that close from now on change nothing. */
void consumers_freeze(struct consumers *consumers);
void consumers_free(struct consumers *consumers);

/* Copies the member, and takes the subscriptions. */
void consumers_join(struct consumers *consumers, struct slice name, const struct member *member,
                    struct subscriptions *subscriptions, bool notifies);
void consumers_leave(struct consumers *consumers, struct slice name, struct client_line line);
void consumers_disconnect(struct consumers *consumers, struct client_line line);
/* Drops the members that have been silent for channelExpiredTimeout. */
void consumers_expire(struct consumers *consumers);

/* The `bytes` of that connection in all its groups. */
size_t consumers_bytes_of(struct consumers *consumers, struct client_line line);

/* Writes the client ids as items of an array, and returns how many there are. */
size_t consumers_write_ids(struct consumers *consumers, struct slice name, struct json_writer *w);

/* Calls `visit` for that group, or for each if `name` is empty, with the consumers locked. A group
 * without members is one that the last brokerd knew. */
void consumers_visit(struct consumers *consumers, struct slice name,
                     void (*visit)(void *context, const char *group, const struct members *members,
                                   const struct subscriptions *subscriptions),
                     void *context);

struct subscription_view {
    struct buffer *hashes; /* In: where to add them. */
    bool exists;
    bool is_broadcast;
    bool is_by_tag;
    struct selector *selector; /* Held, or NULL. */
    int64_t version;
};

void consumers_find_subscription(struct consumers *consumers, struct slice name, struct slice topic,
                                 struct subscription_view *view);
