#include "brokerd/clients/consumers.h"

#include "brokerd/clients/disagreement.h"
#include "brokerd/filter/tags.h"
#include "brokerd/protocol/line.h"
#include "common/clock/clock.h"
#include "common/log/log.h"

enum {
    /* For one group. Each notice also brings a request for the whole list. */
    NOTICES_PER_MS = 8,
    WARNING_PAUSE_MS = 10 * 60 * 1000,
};

/* Not in a stop, when a member's reactor may be gone. */
static bool notifies(const struct consumers *consumers, const struct online_group *group)
{
    return !consumers->table.is_frozen && group->notifies &&
           consumers->settings->notify_consumer_ids_changed_enable;
}

static void tell_to_rebalance(const struct online_group *group, const struct member *member)
{
    line_notify(member->line,
                &(struct notice){.kind = NOTICE_REBALANCE, .group = slice_of_text(group->name)});
}

static void notify_now(struct consumers *consumers, struct online_group *group, int64_t now_ms)
{
    group->owes_notice = false;
    group->next_notice_ms = now_ms + (int64_t)(group->present.all.count / NOTICES_PER_MS);
    if (notifies(consumers, group))
        VECTOR_EACH(member, &group->present.all)
            tell_to_rebalance(group, member);
}

static void notify_members(struct member_table *table, struct online_group *group)
{
    struct consumers *consumers = (struct consumers *)table;
    int64_t now_ms = clock_monotonic_ms();
    if (group->owes_notice)
        return;
    if (now_ms >= group->next_notice_ms) {
        notify_now(consumers, group, now_ms);
        return;
    }
    group->owes_notice = true;
    VECTOR_PUSH(&consumers->owed_notice.all, text_copy(group->name));
    worker_wake(consumers->notifier);
}

int64_t consumers_send_notices(struct consumers *consumers)
{
    int64_t now_ms = clock_monotonic_ms();
    int64_t next_ms = INT64_MAX;
    size_t kept = 0;
    WITH_LOCK(&consumers->table.mutex);
    VECTOR_EACH(name, &consumers->owed_notice.all) {
        struct online_group *group = member_table_find(&consumers->table, slice_of_text(*name));
        if (group && group->owes_notice && group->next_notice_ms > now_ms) {
            next_ms = MIN(next_ms, group->next_notice_ms);
            consumers->owed_notice.all.items[kept++] = *name;
            continue;
        }
        if (group && group->owes_notice)
            notify_now(consumers, group, now_ms);
        free(*name);
    }
    consumers->owed_notice.all.count = kept;
    return next_ms;
}

static void close_connection(const struct online_group *group, const struct member *member)
{
    AUTO_FREE char *reason =
        text_format("it has sent no heartbeat for group %s in time", group->name);
    line_close(member->line, reason);
}

void consumers_init(struct consumers *consumers, const struct settings *settings,
                    struct saved_rows *saved, struct worker *notifier)
{
    *consumers = (struct consumers){.table = {.row_prefix = "consumer ",
                                              .has_consumers = true,
                                              .saved = saved,
                                              .on_silent = close_connection,
                                              .on_shrunk = notify_members},
                                    .settings = settings,
                                    .notifier = notifier};
}

void consumers_free(struct consumers *consumers)
{
    member_table_free(&consumers->table);
    texts_free(&consumers->owed_notice);
}

/* Each heartbeat is held against one member's, so any difference shows within a round of them. */
static void warn_of_disagreement(struct online_group *group, const struct member *member)
{
    static struct log_limit limit;
    if (member->heard_ms < group->next_warning_ms || group->present.all.count == 0)
        return;
    AUTO_FREE char *difference = disagreement_between(&group->present.all.items[0], member);
    if (!difference || !log_limit_allows(&limit))
        return;
    group->next_warning_ms = member->heard_ms + WARNING_PAUSE_MS;
    log_warn("the members of group %s subscribe differently, so it misses messages: "
             "%s. " DISAGREEMENT_REMEDY,
             ESCAPED(slice_of_text(group->name)), difference);
}

struct arrival consumers_join(struct consumers *consumers, struct slice name, struct member member,
                              struct subscriptions *subscriptions, bool notifies_members)
{
    WITH_LOCK(&consumers->table.mutex);
    member.interest = interest_new(&consumers->table.interests, subscriptions);
    struct arrival arrival = member_table_join(&consumers->table, name, member);
    const struct member *joined =
        seats_find_present(&consumers->table.seats, arrival.group, member.line);
    if (joined)
        warn_of_disagreement(arrival.group, joined);
    TAKE(arrival.group)->notifies = notifies_members;
    return arrival;
}

void consumers_notify(struct consumers *consumers, struct slice name,
                      const struct client_line *only)
{
    WITH_LOCK(&consumers->table.mutex);
    struct online_group *group = member_table_find(&consumers->table, name);
    const struct member *member =
        group && only ? seats_find_present(&consumers->table.seats, group, *only) : NULL;
    if (group && !only)
        notify_members(&consumers->table, group);
    else if (member && notifies(consumers, group))
        tell_to_rebalance(group, member);
}

static void copy_ids(const struct members *members, struct texts *out)
{
    VECTOR_EACH(member, &members->all)
        if (member->client_id[0])
            VECTOR_PUSH(&out->all, text_copy(member->client_id));
}

static void list_ids(const struct online_group *group, struct texts *out)
{
    copy_ids(&group->present, out);
    copy_ids(&group->absent, out);
    /* A client that has reconnected may be here twice, and would be dealt two shares. */
    texts_sort(out);
}

static void make_id_list(struct online_group *group)
{
    AUTO_TEXTS struct texts ids = {0};
    list_ids(group, &ids);
    struct json_writer w = json_writer_over(&group->id_list, JSON_COMPACT);
    json_begin_array(&w);
    VECTOR_EACH(id, &ids.all)
        json_write_text(&w, *id);
    json_end_array(&w);
}

struct member_rank consumers_rank(struct consumers *consumers, struct slice name,
                                  const char *client_id)
{
    WITH_LOCK(&consumers->table.mutex);
    struct online_group *group = member_table_find(&consumers->table, name);
    if (!group)
        return (struct member_rank){0};
    if (group->ids.all.count == 0)
        list_ids(group, &group->ids);
    size_t index = texts_index_of(&group->ids, client_id);
    return (struct member_rank){index < group->ids.all.count, index, group->ids.all.count};
}

bool consumers_write_ids(struct consumers *consumers, struct slice name, const char *field,
                         struct json_writer *w)
{
    WITH_LOCK(&consumers->table.mutex);
    struct online_group *group = member_table_find(&consumers->table, name);
    if (!group)
        return false;
    if (group->id_list.size == 0)
        make_id_list(group);
    json_field_raw(w, field, buffer_slice(&group->id_list));
    return !slice_is(buffer_slice(&group->id_list), "[]");
}

static bool is_by_tag(const struct subscription *subscription)
{
    return expression_type_is_tag(slice_of_text(subscription->type));
}

static void show(const struct member *member, const struct subscription *subscription,
                 struct subscription_view *view)
{
    view->filtering = FILTERING_KNOWN;
    view->serial = member->interest.shared->serial;
    view->is_by_tag = is_by_tag(subscription);
    view->selector = selector_hold(subscription->selector);
    view->fault = subscription->fault ? text_copy(subscription->fault) : NULL;
    buffer_add(view->hashes, buffer_slice(&subscription->hashes));
}

/* A lower version is a pull that a heartbeat overtook, or a new subscription after the client's
 * clock went back. A higher one is refused as RocketMQ does, and its heartbeat is on the way. */
static void find_own(const struct member *member, const struct puller *puller,
                     struct subscription_view *view)
{
    struct subscription own;
    if (!interest_find(member->interest, puller->topic, &own))
        return;
    if (puller->version == 0 || puller->version == own.version)
        show(member, &own, view);
    else if (puller->version < own.version && puller->is_by_tag && is_by_tag(&own))
        view->filtering = FILTERING_BY_CLIENT;
    else
        view->filtering = FILTERING_OUTDATED;
}

/* A pull names no client, so every absent member that could have sent it must subscribe alike. One
 * without an id stands for its whole group. */
static void find_among_absent(struct seats *seats, const struct online_group *group,
                              const struct puller *puller, struct subscription_view *view)
{
    const struct member *chosen = NULL;
    struct subscription agreed = {0};
    const struct filing *firsts[] = {seats_absent_at(seats, group, puller->sender.address),
                                     seats_absent_at(seats, group, NULL)};
    for (size_t i = 0; i < COUNT_OF(firsts); i++)
        FILING_EACH(filing, firsts[i]) {
            const struct member *member = seat_member(filing->seat);
            struct subscription its;
            if ((member->client_id[0] && !sender_may_be(puller->sender, member)) ||
                !interest_find(member->interest, puller->topic, &its) ||
                (puller->version != 0 && puller->version != its.version))
                continue;
            if (chosen && (strcmp(its.expression, agreed.expression) != 0 ||
                           is_by_tag(&its) != is_by_tag(&agreed)))
                return;
            chosen = member;
            agreed = its;
        }
    if (chosen)
        show(chosen, &agreed, view);
}

static bool any_subscribes_by_tag(const struct members *members, struct slice topic)
{
    struct subscription found;
    VECTOR_EACH(member, &members->all)
        if (interest_find(member->interest, topic, &found))
            return is_by_tag(&found);
    return false;
}

static const struct members *speakers_of(const struct online_group *group)
{
    return group->present.all.count > 0 ? &group->present : &group->absent;
}

bool consumers_broadcast(struct consumers *consumers, struct slice group)
{
    WITH_LOCK(&consumers->table.mutex);
    const struct online_group *online = member_table_find(&consumers->table, group);
    return online && speakers_of(online)->all.items->interest.shared->subscriptions.is_broadcast;
}

void consumers_find_subscription(struct consumers *consumers, const struct puller *puller,
                                 struct subscription_view *view)
{
    WITH_LOCK(&consumers->table.mutex);
    const struct online_group *group = member_table_find(&consumers->table, puller->group);
    if (!group)
        return;
    const struct member *member =
        seats_find_present(&consumers->table.seats, group, puller->sender.line);
    const struct member *speaker = member ? member : speakers_of(group)->all.items;
    view->is_broadcast = speaker->interest.shared->subscriptions.is_broadcast;
    if (member) {
        find_own(member, puller, view);
        return;
    }
    find_among_absent(&consumers->table.seats, group, puller, view);
    /* Those that give no version include Go clients that do not compare the tags again. */
    if (view->filtering == FILTERING_UNKNOWN && puller->version != 0 && puller->is_by_tag &&
        (any_subscribes_by_tag(&group->present, puller->topic) ||
         any_subscribes_by_tag(&group->absent, puller->topic)))
        view->filtering = FILTERING_BY_CLIENT;
}

bool consumers_has_resubscribed(struct consumers *consumers, struct slice name,
                                struct client_line line, uint64_t serial)
{
    WITH_LOCK(&consumers->table.mutex);
    const struct online_group *group = member_table_find(&consumers->table, name);
    const struct member *member =
        group ? seats_find_present(&consumers->table.seats, group, line) : NULL;
    return member && member->interest.shared->serial != serial;
}

/* Free the result as that of interest_borrow. */
static struct subscriptions borrow_all(const struct members *members)
{
    const struct member *newest = members->all.items;
    VECTOR_EACH(member, &members->all)
        if (member->interest.shared->serial > newest->interest.shared->serial)
            newest = member;
    struct subscriptions all = interest_borrow(newest->interest);
    VECTOR_EACH(member, &members->all)
        if (member->interest.shared != newest->interest.shared)
            interest_add_to(member->interest, &all);
    return all;
}

struct visitor {
    consumers_visitor *visit;
    void *context;
};

static void visit_group(void *argument, const struct online_group *group)
{
    const struct visitor *visitor = argument;
    struct subscriptions all = borrow_all(speakers_of(group));
    visitor->visit(visitor->context, group->name, &group->present, &all);
    VECTOR_FREE(&all.all);
}

void consumers_visit(struct consumers *consumers, struct slice name, consumers_visitor *visit,
                     void *context)
{
    member_table_visit(&consumers->table, name, visit_group, &(struct visitor){visit, context});
}

void consumers_list_subscribers(struct consumers *consumers, struct slice topic, struct texts *out)
{
    struct member_table *table = &consumers->table;
    WITH_LOCK(&table->mutex);
    for (struct name_link *link = name_index_first(&table->interests.by_topic, topic); link;
         link = link->next) {
        const struct topic_link *subscription = CONTAINER_OF(link, struct topic_link, link);
        FILING_EACH(filing, seats_sharing(&table->seats, subscription->shared))
            VECTOR_PUSH(&out->all, text_copy(filing->seat->group->name));
    }
}

bool consumers_may_pull(struct consumers *consumers, struct slice group)
{
    WITH_LOCK(&consumers->table.mutex);
    const struct online_group *online = member_table_find(&consumers->table, group);
    return online && online->puller_count > 0;
}

static void copy_members(void *out, const char *group, const struct members *members,
                         const struct subscriptions *subscriptions)
{
    (void)group;
    (void)subscriptions;
    members_copy(members, out);
}

void consumers_copy_members(struct consumers *consumers, struct slice group, struct members *out)
{
    consumers_visit(consumers, group, copy_members, out);
}

struct topic_search {
    struct slice topic;
    bool has_left;
};

static void note_topics(void *context, const char *group, const struct members *members,
                        const struct subscriptions *subscriptions)
{
    (void)group;
    struct topic_search *search = context;
    search->has_left = members->all.count > 0 && subscriptions->all.count > 0 &&
                       !subscriptions_find(subscriptions, search->topic);
}

bool consumers_have_left(struct consumers *consumers, const char *group, const char *topic)
{
    struct topic_search search = {.topic = slice_of_text(topic)};
    consumers_visit(consumers, slice_of_text(group), note_topics, &search);
    return search.has_left;
}
