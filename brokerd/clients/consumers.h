/* consumers: the consumer groups that are online, and what each of their members subscribes to.
 *
 * Members are told to rebalance when one comes or goes; in a large group, once for all the changes
 * of a moment. A pull is filtered by its sender's
 * subscription or not at all: another's would move the group past messages that the sender wants.
 * Threads: any. */
#pragma once

#include "brokerd/catalog/texts.h"
#include "brokerd/clients/member_table.h"
#include "common/config/settings.h"
#include "common/json/writer.h"

struct consumers {
    struct member_table table;
    const struct settings *settings;
    struct worker *notifier;  /* Calls consumers_send_notices. */
    struct texts owed_notice; /* Groups. Under the table's mutex. */
};

void consumers_init(struct consumers *consumers, const struct settings *settings,
                    struct saved_rows *saved, struct worker *notifier);
void consumers_free(struct consumers *consumers);

/* Copies the member, and takes the subscriptions. The result has no group. */
struct arrival consumers_join(struct consumers *consumers, struct slice name, struct member member,
                              struct subscriptions *subscriptions, bool notifies_members);
/* Tells the members to rebalance: all of them, or the one on that line. */
void consumers_notify(struct consumers *consumers, struct slice name,
                      const struct client_line *only);

/* Sends those that have been put off. Returns the monotonic time of the next, or INT64_MAX. */
int64_t consumers_send_notices(struct consumers *consumers);

/* Writes the client ids, of absent members too, as an array. False if there are none. */
MUST_USE bool consumers_write_ids(struct consumers *consumers, struct slice name, const char *field,
                                  struct json_writer *w);

/* Where a client stands in that list, which is sorted. */
struct member_rank {
    bool is_member;
    size_t index;
    size_t count;
};

struct member_rank consumers_rank(struct consumers *consumers, struct slice name,
                                  const char *client_id);

typedef void consumers_visitor(void *context, const char *group, const struct members *members,
                               const struct subscriptions *subscriptions);
/* As member_table_visit. `visit` gets
 * the present members, and every topic that one of them subscribes to, with the newest expression.
 * Only while none is present do the absent ones' subscriptions stand in. */
void consumers_visit(struct consumers *consumers, struct slice name, consumers_visitor *visit,
                     void *context);

/* Adds the group of each present member that subscribes to the topic. */
void consumers_list_subscribers(struct consumers *consumers, struct slice topic, struct texts *out);

/* Whether the group has a member, present or absent, that may pull a share of its queues. */
bool consumers_may_pull(struct consumers *consumers, struct slice group);

/* Adds a copy of the group's members. */
void consumers_copy_members(struct consumers *consumers, struct slice group, struct members *out);

/* True if the group is online and subscribes to other topics only. Its offsets in this one are
 * then left over, and are no backlog. */
bool consumers_have_left(struct consumers *consumers, const char *group, const char *topic);

/* A pull that brings no subscription of its own. */
struct puller {
    struct sender sender;
    struct slice group;
    struct slice topic;
    int64_t version; /* 0 if it gives none, as Go's do. */
    bool is_by_tag;
};

enum filtering {
    FILTERING_UNKNOWN,
    FILTERING_OUTDATED, /* The sender's last heartbeat has another version. */
    FILTERING_KNOWN,
    FILTERING_BY_CLIENT, /* Unsure, but clients compare the tags again, so it gets everything. */
};

struct subscription_view {
    struct buffer *hashes; /* In: where to add them. */
    enum filtering filtering;
    bool is_broadcast;
    bool is_by_tag;
    struct selector *selector; /* Held, or NULL. */
    char *fault;               /* Why the filter cannot be used, or NULL. The caller frees it. */
    uint64_t serial;           /* Of the subscriptions that it is taken from, or 0. */
};

void consumers_find_subscription(struct consumers *consumers, const struct puller *puller,
                                 struct subscription_view *view);
bool consumers_broadcast(struct consumers *consumers, struct slice group);
/* Whether the member on that line, if there is one, now has other subscriptions than those. */
bool consumers_has_resubscribed(struct consumers *consumers, struct slice name,
                                struct client_line line, uint64_t serial);
