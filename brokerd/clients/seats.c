#include "brokerd/clients/seats.h"

/* The keys last until the next one is made. */
static struct slice key_in(struct seats *seats, const struct online_group *group, uint8_t kind,
                           struct slice rest)
{
    uintptr_t place = (uintptr_t)group;
    seats->key.size = 0;
    buffer_add(&seats->key, slice_of(&place, sizeof place));
    buffer_add_u8(&seats->key, kind);
    buffer_add(&seats->key, rest);
    return buffer_slice(&seats->key);
}

static struct slice line_key(struct seats *seats, const struct online_group *group,
                             struct client_line line)
{
    uint64_t parts[] = {(uintptr_t)line.reactor, line.connection_id, line.client};
    return key_in(seats, group, 'L', slice_of(parts, sizeof parts));
}

static struct slice id_key(struct seats *seats, const struct online_group *group, struct slice id)
{
    return key_in(seats, group, 'I', id);
}

static struct slice address_key(struct seats *seats, const struct online_group *group,
                                const struct host *host)
{
    return key_in(seats, group, 'A',
                  host ? slice_of(host->address, host->is_v6 ? 16 : 4) : SLICE(""));
}

static struct slice age_key(bool is_present)
{
    return is_present ? SLICE("present") : SLICE("absent");
}

static void file(struct seats *seats, struct seat *seat, enum seat_key by, struct slice key)
{
    seat->filings[by].seat = seat;
    name_index_add(&seats->indexes[by], key, &seat->filings[by].link);
}

static void take_out(struct seats *seats, struct seat *seat, enum seat_key by)
{
    if (seat->filings[by].link.list)
        name_index_remove(&seats->indexes[by], &seat->filings[by].link);
}

static struct filing *find(const struct seats *seats, enum seat_key by, struct slice key)
{
    return (struct filing *)name_index_first(&seats->indexes[by], key);
}

static void file_by_interest(struct seats *seats, const struct member *present)
{
    uintptr_t key = (uintptr_t)present->interest.shared;
    if (key)
        file(seats, present->seat, SEAT_BY_INTEREST, slice_of(&key, sizeof key));
}

static bool may_pull(const struct member *member)
{
    const struct shared_subscriptions *shared = member->interest.shared;
    return !member->only_pops && shared && !shared->subscriptions.is_broadcast;
}

void seats_add(struct seats *seats, struct online_group *group, struct member member)
{
    bool is_present = member.line.reactor;
    struct slice id = slice_of_text(member.client_id);
    struct seat *seat = member.seat = NEW(struct seat);
    seat->group = group;
    seat->members = is_present ? &group->present : &group->absent;
    seat->position = seat->members->all.count;
    VECTOR_PUSH(&seat->members->all, member);
    group->puller_count += may_pull(&member);
    buffer_free(&group->id_list);
    texts_free(&group->ids);

    file(seats, seat, SEAT_BY_AGE, age_key(is_present));
    file(seats, seat, SEAT_BY_ID, id_key(seats, NULL, id));
    if (is_present) {
        file(seats, seat, SEAT_BY_PLACE, line_key(seats, group, member.line));
        file(seats, seat, SEAT_BY_LINE, line_key(seats, NULL, member.line));
        *name_link_sum(&seat->filings[SEAT_BY_LINE].link) += member.bytes;
        file_by_interest(seats, &member);
    } else {
        file(seats, seat, SEAT_BY_PLACE, id_key(seats, group, id));
        file(seats, seat, SEAT_BY_ADDRESS,
             address_key(seats, group, id.size > 0 ? &member.address : NULL));
    }
}

void seats_remove(struct seats *seats, struct member *member)
{
    AUTO_FREE struct seat *seat = member->seat;
    if (member_is_present(member))
        *name_link_sum(&seat->filings[SEAT_BY_LINE].link) -= member->bytes;
    for (enum seat_key by = 0; by < SEAT_KEY_COUNT; by++)
        take_out(seats, seat, by);
    buffer_free(&seat->group->id_list);
    texts_free(&seat->group->ids);
    seat->group->puller_count -= may_pull(member);
    member_free(member);
    *member = seat->members->all.items[--seat->members->all.count];
    member->seat->position = seat->position;
}

void seats_renew(struct seats *seats, struct member *present, struct member member)
{
    struct seat *seat = member.seat = present->seat;
    *name_link_sum(&seat->filings[SEAT_BY_LINE].link) += member.bytes - present->bytes;
    if (member.interest.shared != present->interest.shared) {
        take_out(seats, seat, SEAT_BY_INTEREST);
        file_by_interest(seats, &member);
    }
    seat->group->puller_count += (size_t)may_pull(&member) - may_pull(present);
    member_free(present);
    *present = member;
    take_out(seats, seat, SEAT_BY_AGE);
    file(seats, seat, SEAT_BY_AGE, age_key(true));
}

static struct member *first_of(const struct filing *filing)
{
    return filing ? seat_member(filing->seat) : NULL;
}

struct member *seats_find_present(struct seats *seats, const struct online_group *group,
                                  struct client_line line)
{
    return first_of(find(seats, SEAT_BY_PLACE, line_key(seats, group, line)));
}

struct member *seats_find_oldest(struct seats *seats, bool is_present)
{
    return first_of(find(seats, SEAT_BY_AGE, age_key(is_present)));
}

struct filing *seats_on_line(struct seats *seats, struct client_line line)
{
    return find(seats, SEAT_BY_LINE, line_key(seats, NULL, line));
}

struct filing *seats_sharing(struct seats *seats, const struct shared_subscriptions *shared)
{
    uintptr_t key = (uintptr_t)shared;
    return find(seats, SEAT_BY_INTEREST, slice_of(&key, sizeof key));
}

struct filing *seats_with_id(struct seats *seats, struct slice client_id)
{
    return find(seats, SEAT_BY_ID, id_key(seats, NULL, client_id));
}

struct filing *seats_absent_with_id(struct seats *seats, const struct online_group *group,
                                    struct slice client_id)
{
    return find(seats, SEAT_BY_PLACE, id_key(seats, group, client_id));
}

struct filing *seats_absent_at(struct seats *seats, const struct online_group *group,
                               const struct host *address)
{
    return find(seats, SEAT_BY_ADDRESS, address_key(seats, group, address));
}

size_t seats_bytes_on_line(struct seats *seats, struct client_line line)
{
    const struct filing *first = seats_on_line(seats, line);
    return first ? *name_link_sum(&first->link) : 0;
}
