#include "brokerd/clients/consumers.h"

#include "brokerd/clients/notice.h"
#include "brokerd/net/reactor.h"
#include "brokerd/pull/tags.h"
#include "common/clock/clock.h"
#include "common/log/log.h"

struct online_group {
    UT_hash_handle hh;
    char *name;
    struct members members; /* None: it was restored, and has not been heard from. */
    struct subscriptions subscriptions;
    bool notifies;
    bool save_is_queued;
    int64_t restored_ms;
};

static struct online_group *find(const struct consumers *consumers, struct slice name)
{
    struct online_group *group = NULL;
    if (name.size > 0)
        HASH_FIND(hh, consumers->groups, name.data, (unsigned)name.size, group);
    return group;
}

static struct online_group *obtain(struct consumers *consumers, struct slice name)
{
    struct online_group *group = find(consumers, name);
    if (!group) {
        group = NEW(struct online_group);
        group->name = slice_copy(name);
        HASH_ADD_KEYPTR(hh, consumers->groups, group->name, (unsigned)name.size, group);
    }
    return group;
}

static void free_group(struct online_group *group)
{
    members_free(&group->members);
    subscriptions_free(&group->subscriptions);
    free(group->name);
    free(group);
}

struct save {
    struct task task;
    struct consumers *consumers;
    char *name;
};

static void copy_json(struct consumers *consumers, const char *name, struct buffer *out)
{
    WITH_LOCK(&consumers->mutex);
    struct online_group *group = find(consumers, slice_of_text(name));
    if (group) {
        group->save_is_queued = false;
        subscriptions_write(&group->subscriptions, out);
    }
}

/* A failure only means that a new brokerd would have to wait for a heartbeat. */
static void run_save(struct task *task)
{
    AUTO_FREE struct save *save = (struct save *)task;
    AUTO_FREE char *name = save->name;
    AUTO_BUFFER struct buffer json = {0};
    copy_json(save->consumers, name, &json);
    (void)!store_link_put(&save->consumers->broker->store, PB__TABLE__TABLE_SUBSCRIPTIONS, name,
                          buffer_slice(&json), PUT_MERGE, &(struct error){0});
}

static void queue_save(struct consumers *consumers, struct online_group *group)
{
    if (group->save_is_queued)
        return;
    group->save_is_queued = true;
    struct save *save = NEW(struct save);
    *save = (struct save){
        .task.work = run_save, .consumers = consumers, .name = text_copy(group->name)};
    helpers_run(&consumers->broker->save_helper, &save->task);
}

static void notify_members(const struct consumers *consumers, const struct online_group *group)
{
    if (!group->notifies || !consumers->broker->settings->notify_consumer_ids_changed_enable)
        return;
    VECTOR_EACH(member, &group->members.all)
        notice_post(member, group->name, NOTICE_REBALANCE);
}

void consumers_restore(struct consumers *consumers, const Pb__Catalog *saved)
{
    WITH_LOCK(&consumers->mutex);
    for (size_t i = 0; i < saved->n_entries; i++) {
        const Pb__CatalogEntry *entry = saved->entries[i];
        struct online_group *group = obtain(consumers, slice_of_text(entry->name));
        subscriptions_free(&group->subscriptions);
        group->subscriptions = subscriptions_parse(slice_of(entry->json.data, entry->json.len));
        group->restored_ms = clock_monotonic_ms();
    }
}

void consumers_freeze(struct consumers *consumers)
{
    WITH_LOCK(&consumers->mutex);
    consumers->is_frozen = true;
}

void consumers_free(struct consumers *consumers)
{
    TABLE_FREE(consumers->groups, free_group);
}

void consumers_join(struct consumers *consumers, struct slice name, const struct member *member,
                    struct subscriptions *subscriptions, bool notifies)
{
    WITH_LOCK(&consumers->mutex);
    struct online_group *group = obtain(consumers, name);
    if (group->members.all.count == 0)
        subscriptions_free(&group->subscriptions); /* What was restored may be another's. */
    group->notifies = notifies;
    bool is_new = members_put(&group->members, member);

    struct subscriptions_change change = subscriptions_merge(&group->subscriptions, subscriptions);
    if (change.of_anything)
        queue_save(consumers, group);
    if (is_new || change.of_topics)
        notify_members(consumers, group);
}

static void remove_group(struct consumers *consumers, struct online_group *group)
{
    queue_save(consumers, group);
    ASSERT(consumers->groups);
    HASH_DEL(consumers->groups, group);
    free_group(group);
}

/* Returns false if the group went with its last member. */
static bool remove_member(struct consumers *consumers, struct online_group *group,
                          struct member *member)
{
    if (!member || consumers->is_frozen)
        return true;
    members_remove(&group->members, member);
    notify_members(consumers, group);
    if (group->members.all.count > 0)
        return true;
    remove_group(consumers, group);
    return false;
}

void consumers_leave(struct consumers *consumers, struct slice name, struct client_line line)
{
    WITH_LOCK(&consumers->mutex);
    struct online_group *group = find(consumers, name);
    if (group)
        remove_member(consumers, group, members_find(&group->members, line));
}

void consumers_disconnect(struct consumers *consumers, struct client_line line)
{
    WITH_LOCK(&consumers->mutex);
    for (struct online_group *group = consumers->groups, *next; group; group = next) {
        next = group->hh.next;
        remove_member(consumers, group, members_find(&group->members, line));
    }
}

static void expire_members(struct consumers *consumers, struct online_group *group,
                           int64_t cutoff_ms)
{
    for (size_t i = group->members.all.count; i-- > 0;) {
        struct member *member = &group->members.all.items[i];
        if (member->heard_ms >= cutoff_ms)
            continue;
        notice_post(member, group->name, NOTICE_EXPIRY);
        if (!remove_member(consumers, group, member))
            return;
    }
}

void consumers_expire(struct consumers *consumers)
{
    int64_t cutoff_ms =
        clock_monotonic_ms() - consumers->broker->settings->channel_expired_timeout_ms;
    WITH_LOCK(&consumers->mutex);
    for (struct online_group *group = consumers->groups, *next; group; group = next) {
        next = group->hh.next;
        if (group->members.all.count > 0)
            expire_members(consumers, group, cutoff_ms);
        else if (group->restored_ms < cutoff_ms)
            remove_group(consumers, group);
    }
}

size_t consumers_write_ids(struct consumers *consumers, struct slice name, struct json_writer *w)
{
    WITH_LOCK(&consumers->mutex);
    const struct online_group *group = find(consumers, name);
    size_t count = 0;
    /* A client that has reconnected may be here twice, and would be dealt two shares. */
    for (size_t i = 0; group && i < group->members.all.count; i++) {
        const char *id = group->members.all.items[i].client_id;
        size_t first = 0;
        while (strcmp(group->members.all.items[first].client_id, id) != 0)
            first++;
        if (first == i) {
            json_write_text(w, id);
            count++;
        }
    }
    return count;
}

void consumers_find_subscription(struct consumers *consumers, struct slice name, struct slice topic,
                                 struct subscription_view *view)
{
    WITH_LOCK(&consumers->mutex);
    const struct online_group *group = find(consumers, name);
    const struct subscription *found =
        group ? subscriptions_find(&group->subscriptions, topic) : NULL;
    view->is_broadcast = group && group->subscriptions.is_broadcast;
    view->exists = found;
    if (found) {
        view->version = found->version;
        view->selector = selector_hold(found->selector);
        view->is_by_tag = expression_type_is_tag(slice_of_text(found->type));
        buffer_add(view->hashes, buffer_slice(&found->hashes));
    }
}

size_t consumers_bytes_of(struct consumers *consumers, struct client_line line)
{
    size_t bytes = 0;
    WITH_LOCK(&consumers->mutex);
    for (const struct online_group *group = consumers->groups; group; group = group->hh.next) {
        const struct member *member = members_find(&group->members, line);
        bytes += member ? member->bytes : 0;
    }
    return bytes;
}

void consumers_visit(struct consumers *consumers, struct slice name,
                     void (*visit)(void *context, const char *group, const struct members *members,
                                   const struct subscriptions *subscriptions),
                     void *context)
{
    WITH_LOCK(&consumers->mutex);
    for (const struct online_group *group = name.size > 0 ? find(consumers, name)
                                                          : consumers->groups;
         group; group = name.size > 0 ? NULL : group->hh.next)
        visit(context, group->name, &group->members, &group->subscriptions);
}
