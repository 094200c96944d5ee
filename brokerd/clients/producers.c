#include "brokerd/clients/producers.h"

#include "common/thread/thread.h"

struct producer_group {
    UT_hash_handle hh;
    char *name;
    struct members members; /* Never empty. */
    size_t picks;
};

static struct producer_group *find(const struct producers *producers, struct slice name)
{
    struct producer_group *group = NULL;
    if (name.size > 0)
        HASH_FIND(hh, producers->groups, name.data, (unsigned)name.size, group);
    return group;
}

static void free_group(struct producer_group *group)
{
    members_free(&group->members);
    free(group->name);
    free(group);
}

void producers_free(struct producers *producers)
{
    TABLE_FREE(producers->groups, free_group);
}

void producers_join(struct producers *producers, struct slice name, const struct member *member)
{
    WITH_LOCK(&producers->mutex);
    struct producer_group *group = find(producers, name);
    if (!group) {
        group = NEW(struct producer_group);
        group->name = slice_copy(name);
        HASH_ADD_KEYPTR(hh, producers->groups, group->name, (unsigned)name.size, group);
    }
    members_put(&group->members, member);
}

static void drop_if_empty(struct producers *producers, struct producer_group *group)
{
    if (group->members.all.count > 0)
        return;
    ASSERT(producers->groups);
    HASH_DEL(producers->groups, group);
    free_group(group);
}

static void leave(struct producers *producers, struct producer_group *group,
                  struct client_line line)
{
    struct member *member = members_find(&group->members, line);
    if (member)
        members_remove(&group->members, member);
    drop_if_empty(producers, group);
}

void producers_leave(struct producers *producers, struct slice name, struct client_line line)
{
    WITH_LOCK(&producers->mutex);
    struct producer_group *group = find(producers, name);
    if (group)
        leave(producers, group, line);
}

void producers_disconnect(struct producers *producers, struct client_line line)
{
    WITH_LOCK(&producers->mutex);
    for (struct producer_group *group = producers->groups, *next; group; group = next) {
        next = group->hh.next;
        leave(producers, group, line);
    }
}

void producers_expire(struct producers *producers, int64_t cutoff_ms)
{
    WITH_LOCK(&producers->mutex);
    for (struct producer_group *group = producers->groups, *next; group; group = next) {
        next = group->hh.next;
        for (size_t i = group->members.all.count; i-- > 0;)
            if (group->members.all.items[i].heard_ms < cutoff_ms)
                members_remove(&group->members, &group->members.all.items[i]);
        drop_if_empty(producers, group);
    }
}

size_t producers_bytes_of(struct producers *producers, struct client_line line)
{
    size_t bytes = 0;
    WITH_LOCK(&producers->mutex);
    for (const struct producer_group *group = producers->groups; group; group = group->hh.next) {
        const struct member *member = members_find(&group->members, line);
        bytes += member ? member->bytes : 0;
    }
    return bytes;
}

bool producers_pick(struct producers *producers, struct slice name,
                    bool (*fits)(void *context, const struct member *member), void *context,
                    struct client_line *out)
{
    WITH_LOCK(&producers->mutex);
    struct producer_group *group = find(producers, name);
    for (size_t i = 0; group && i < group->members.all.count; i++) {
        const struct member *member =
            &group->members.all.items[group->picks++ % group->members.all.count];
        *out = member->line;
        if (fits(context, member))
            return true;
    }
    return false;
}

bool producers_find_client(struct producers *producers, struct slice client_id,
                           struct client_line *out)
{
    const struct member *latest = NULL;
    WITH_LOCK(&producers->mutex);
    for (const struct producer_group *group = producers->groups; group; group = group->hh.next)
        VECTOR_EACH(member, &group->members.all)
            if (slice_is(client_id, member->client_id) &&
                (!latest || member->heard_ms > latest->heard_ms))
                latest = member;
    if (latest)
        *out = latest->line;
    return latest;
}

void producers_visit(struct producers *producers,
                     void (*visit)(void *context, const char *group, const struct members *members),
                     void *context)
{
    WITH_LOCK(&producers->mutex);
    for (const struct producer_group *group = producers->groups; group; group = group->hh.next)
        visit(context, group->name, &group->members);
}
