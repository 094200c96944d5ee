#include "brokerd/clients/member.h"

void members_free(struct members *members)
{
    VECTOR_EACH(member, &members->all)
        free(member->client_id);
    VECTOR_FREE(&members->all);
}

struct member *members_find(const struct members *members, struct client_line line)
{
    VECTOR_EACH(member, &members->all)
        if (member->line.reactor == line.reactor &&
            member->line.connection_id == line.connection_id)
            return member;
    return NULL;
}

static void push_copy(struct members *members, const struct member *member)
{
    VECTOR_PUSH(&members->all, *member);
    VECTOR_LAST(&members->all).client_id = text_copy(member->client_id);
}

bool members_put(struct members *members, const struct member *member)
{
    struct member *known = members_find(members, member->line);
    if (!known) {
        push_copy(members, member);
        return true;
    }
    AUTO_FREE char *former_id = known->client_id;
    *known = *member;
    known->client_id = text_copy(member->client_id);
    return strcmp(former_id, member->client_id) != 0;
}

void members_remove(struct members *members, struct member *member)
{
    free(member->client_id);
    *member = members->all.items[--members->all.count];
}

void members_copy(const struct members *members, struct members *out)
{
    VECTOR_EACH(member, &members->all)
        push_copy(out, member);
}
