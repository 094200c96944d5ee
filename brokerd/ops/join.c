#include "brokerd/ops/join.h"

#include <stdio.h>

#include "brokerd/catalog/texts.h"
#include "common/log/log.h"
#include "common/record/name.h"
#include "proto/offset_rows.h"

enum {
    MEMBER_BYTES = 1024,     /* With its seat and its keys. */
    SAVE_PATIENCE_MS = 2000, /* Clients wait for 3 s. */
};

/* The group, and the retry topic that its consumers and the admin tools look for. False if the
 * request is parked. */
static bool create_for_group(struct context *context, struct caller caller, struct slice name)
{
    struct group group;
    enum presence presence = catalog_obtain_group(&context->catalog, caller.origin, name, &group);
    if (presence != PRESENT)
        return presence == ABSENT;
    AUTO_FREE char *retry_name = text_format("%s%.*s", RETRY_PREFIX, SLICE_ARG(name));
    struct topic topic = topic_with(group.retry_queues, PERMISSION_READ_WRITE);
    return !topic_name_is_portable(slice_of_text(retry_name)) ||
           catalog_obtain_topic(&context->catalog, caller.origin, slice_of_text(retry_name), &topic,
                                &topic) != BEING_CREATED;
}

/* False if the request is parked. */
static bool create_for_groups(struct context *context, struct caller caller,
                              const struct joined_groups *groups)
{
    VECTOR_EACH(group, &groups->all)
        if (group_name_is_valid(group->name) && !create_for_group(context, caller, group->name))
            return false;
    return true;
}

/* The answer. It waits for what has changed to be saved, but not for long: a member that cannot be
 * saved is a member all the same. */
struct welcome {
    struct saved_wait wait;
    struct consumers *consumers;
    struct client_line line;
    struct texts changed_groups;
    struct texts resumed_groups; /* It has missed their notices. */
    size_t joined;
    char *bad_name; /* The first, escaped. */
};

static bool admit_name(struct welcome *welcome, struct slice name)
{
    bool is_valid = group_name_is_valid(name);
    welcome->joined += is_valid;
    if (!is_valid && !welcome->bad_name)
        welcome->bad_name = text_copy(ESCAPED(name));
    return is_valid;
}

static size_t bytes_for(const struct joined_group *joined, const char *client_id)
{
    return MEMBER_BYTES + strlen(client_id) + joined->subscriptions.size;
}

/* So that a disk that fills keeps their messages, though the group has no offsets there. */
static void note_as_reader(struct context *context, struct caller caller, struct slice group,
                           struct subscriptions subscriptions)
{
    VECTOR_EACH(subscription, &subscriptions.all) {
        struct slice topic = slice_of_text(subscription->topic);
        if (catalog_has_topic(&context->catalog, topic, &(struct topic){0}))
            pending_queries_commit(&context->store, caller, topic, group, QUEUE_OF_READERS, 0);
    }
    subscriptions_free(&subscriptions);
}

static void join_consumer_groups(struct context *context, struct caller caller,
                                 const struct join_args *args, struct member member,
                                 struct welcome *welcome)
{
    VECTOR_EACH(joined, &args->as_consumer.all) {
        if (!admit_name(welcome, joined->name))
            continue;
        struct group group;
        bool notifies =
            !catalog_has_group(&context->catalog, joined->name, &group) || group.notifies_members;
        struct subscriptions subscriptions = args->read_subscriptions(joined->subscriptions);
        member.bytes = bytes_for(joined, member.client_id);
        struct arrival arrival =
            consumers_join(welcome->consumers, joined->name, member, &subscriptions, notifies);
        welcome->wait.change = MAX(welcome->wait.change, arrival.change);
        if (arrival.is_news) {
            note_as_reader(context, caller, joined->name,
                           args->read_subscriptions(joined->subscriptions));
            VECTOR_PUSH(&welcome->changed_groups.all, slice_copy(joined->name));
        } else if (arrival.is_back) {
            VECTOR_PUSH(&welcome->resumed_groups.all, slice_copy(joined->name));
        }
    }
}

static void join_producer_groups(struct producers *producers, const struct joined_groups *groups,
                                 struct member member, struct welcome *welcome)
{
    VECTOR_EACH(joined, &groups->all) {
        if (!admit_name(welcome, joined->name))
            continue;
        member.bytes = bytes_for(joined, member.client_id);
        uint64_t change = producers_join(producers, joined->name, member);
        welcome->wait.change = MAX(welcome->wait.change, change);
    }
}

#define BAD_GROUP_TEXT "\"%s\" is not a group name: use 1 to %d " GROUP_NAME_CHARACTERS

static void answer(struct saved_wait *wait, bool is_kept)
{
    (void)is_kept;
    static struct log_limit limit;
    AUTO_FREE struct welcome *welcome = (struct welcome *)wait;
    AUTO_FREE char *bad_name = welcome->bad_name;
    struct consumers *consumers = welcome->consumers;
    if (bad_name && log_limit_allows(&limit))
        log_warn("passing over a group in a heartbeat from %s: " BAD_GROUP_TEXT,
                 HOST_TEXT(caller_peer(wait->caller)), bad_name, GROUP_NAME_MAX);
    if (bad_name && welcome->joined == 0)
        caller_refuse(wait->caller, REFUSAL_BAD_GROUP_NAME, BAD_GROUP_TEXT, bad_name,
                      GROUP_NAME_MAX);
    else
        caller_done(wait->caller);
    VECTOR_EACH(name, &welcome->changed_groups.all)
        consumers_notify(consumers, slice_of_text(*name), NULL);
    VECTOR_EACH(name, &welcome->resumed_groups.all)
        consumers_notify(consumers, slice_of_text(*name), &welcome->line);
    texts_free(&welcome->changed_groups);
    texts_free(&welcome->resumed_groups);
}

/* Subscriptions count towards the connection's memory. */
static void recount(struct clients *clients, struct origin *origin, struct client_line line)
{
    connection_refund(origin->connection, origin->membership_bytes);
    origin->connection->kept -= origin->membership_bytes;
    origin->membership_bytes = member_table_bytes_of(&clients->consumers.table, line) +
                               member_table_bytes_of(&clients->producers.table, line);
    connection_charge(origin->connection, origin->membership_bytes);
    connection_keep(origin->connection, origin->membership_bytes);
}

static size_t growth_in(struct member_table *table, const struct joined_groups *groups,
                        const struct join_args *args)
{
    size_t growth = 0;
    VECTOR_EACH(joined, &groups->all) {
        size_t bytes = bytes_for(joined, args->client_id);
        growth += bytes - MIN(bytes, member_table_bytes_in(table, joined->name, args->sender.line));
    }
    return growth;
}

/* A heartbeat that only renews is always taken. */
static bool check_memory(struct context *context, struct caller caller,
                         const struct join_args *args)
{
    struct clients *clients = context->clients;
    size_t growth = growth_in(&clients->consumers.table, &args->as_consumer, args) +
                    growth_in(&clients->producers.table, &args->as_producer, args);
    if (args->member->membership_bytes + MAX(growth, args->size) >
        (size_t)context->settings->connection_memory_limit / 2)
        return REFUSE(
            caller, REFUSAL_TOO_MANY_SUBSCRIPTIONS,
            "this connection's subscriptions would take over half of connectionMemoryLimit");
    return growth == 0 || connection_may_keep(caller.origin->connection, growth) ||
           REFUSE(caller, REFUSAL_OUT_OF_MEMORY,
                  "there is no memory for more subscriptions; raise connectionMemoryLimit");
}

static bool check_client(struct caller caller, const struct join_args *args)
{
    return (args->client_id[0] && strlen(args->client_id) <= CLIENT_ID_MAX) ||
           REFUSE(caller, REFUSAL_BAD_CLIENT_ID, "a heartbeat needs a clientID of 1 to %d bytes",
                  CLIENT_ID_MAX);
}

void op_join(struct context *context, struct caller caller, const struct join_args *args)
{
    struct clients *clients = context->clients;
    if (!check_client(caller, args) || !check_memory(context, caller, args) ||
        !create_for_groups(context, caller, &args->as_consumer))
        return;
    struct member member = {.line = args->sender.line,
                            .client_id = (char *)args->client_id,
                            .password_id = args->sender.password_id,
                            .address = *args->sender.address,
                            .language = args->language,
                            .version = args->version,
                            .only_pops = args->only_pops,
                            .heard_ms = context->reactor->now_ms};
    (void)snprintf(member.access_key, sizeof member.access_key, "%.*s",
                   SLICE_ARG(args->sender.access_key));
    struct welcome *welcome = NEW(struct welcome);
    *welcome = (struct welcome){.wait = {.caller = caller,
                                         .patience_ms = SAVE_PATIENCE_MS,
                                         .size = sizeof *welcome + args->size,
                                         .done = answer},
                                .consumers = &clients->consumers,
                                .line = member.line};
    join_consumer_groups(context, caller, args, member, welcome);
    join_producer_groups(&clients->producers, &args->as_producer, member, welcome);
    recount(clients, args->member, member.line);
    saved_rows_await(&clients->saved, &welcome->wait);
}

void op_leave(struct context *context, struct caller caller, const struct leave_args *args)
{
    struct clients *clients = context->clients;
    uint64_t as_consumer = member_table_leave(&clients->consumers.table, args->consumer_group,
                                              args->sender, args->client_id);
    uint64_t as_producer = member_table_leave(&clients->producers.table, args->producer_group,
                                              args->sender, args->client_id);
    recount(clients, caller.origin, args->sender.line);
    clients_confirm_leaving(clients, caller, MAX(as_consumer, as_producer));
}

void op_disconnect(struct context *context, struct origin *origin, struct client_line line)
{
    if (origin->membership_bytes == 0)
        return;
    clients_disconnect(context->clients, line);
    recount(context->clients, origin, line);
}
