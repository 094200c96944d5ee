#include "brokerd/clients/member_table.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/clock/clock.h"
#include "common/json/writer.h"
#include "common/net/address.h"
#include "common/record/name.h"

enum {
    /* Every client sends a heartbeat each 30 s, and may lose 3 s to a dead broker before this. */
    ABSENCE_MS = 35000
};

struct online_group *member_table_find(const struct member_table *table, struct slice name)
{
    struct online_group *group = NULL;
    if (name.size > 0)
        HASH_FIND(hh, table->groups, name.data, (unsigned)name.size, group);
    return group;
}

static struct online_group *obtain(struct member_table *table, struct slice name)
{
    struct online_group *group = member_table_find(table, name);
    if (!group) {
        group = NEW(struct online_group);
        group->name = slice_copy(name);
        HASH_ADD_KEYPTR(hh, table->groups, group->name, (unsigned)name.size, group);
    }
    return group;
}

static void free_group(struct online_group *group)
{
    members_free(&group->present);
    members_free(&group->absent);
    free(group->name);
    free(group);
}

void member_table_free(struct member_table *table)
{
    for (struct member *member; (member = seats_find_oldest(&table->seats, true)) ||
                                (member = seats_find_oldest(&table->seats, false));)
        seats_remove(&table->seats, member);
    buffer_free(&table->seats.key);
    TABLE_FREE(table->groups, free_group);
}

void member_table_freeze(struct member_table *table)
{
    WITH_LOCK(&table->mutex);
    table->is_frozen = true;
}

static uint64_t put_row(struct member_table *table, const struct member *member, struct slice json)
{
    AUTO_FREE char *name = text_format("%s%" PRIu64, table->row_prefix, member->number);
    return saved_rows_put(table->saved, name, json);
}

static uint64_t save(struct member_table *table, const struct online_group *group,
                     const struct member *member)
{
    AUTO_BUFFER struct buffer json = {0};
    struct json_writer w = json_writer_over(&json, JSON_COMPACT);
    json_begin_object(&w);
    json_field_text(&w, "group", group->name);
    json_field_text(&w, "clientId", member->client_id);
    json_field_text(&w, "accessKey", member->access_key);
    if (member->password_id != 0)
        json_field_i64(&w, "passwordId", member->password_id);
    json_field_text(&w, "ip", host_format_ip(&member->address).text);
    if (member->only_pops)
        json_field_bool(&w, "onlyPops", true);
    if (member->interest.shared) {
        AUTO_BUFFER struct buffer data = {0};
        struct subscriptions own = interest_borrow(member->interest);
        subscriptions_write(&own, &data);
        VECTOR_FREE(&own.all);
        json_field_raw(&w, "consumerData", buffer_slice(&data));
    }
    json_end_object(&w);
    return put_row(table, member, buffer_slice(&json));
}

bool member_table_restore(struct member_table *table, const char *row_name, struct slice json)
{
    struct slice name = slice_of_text(row_name);
    struct slice prefix = slice_of_text(table->row_prefix);
    AUTO_FREE char *group = json_string_copy(json_find_string(json, "group"));
    if (!slice_starts_with(name, prefix) || !group_name_is_valid(slice_of_text(group)))
        return false;
    AUTO_FREE char *access_key = json_string_copy(json_find_string(json, "accessKey"));
    AUTO_FREE char *ip = json_string_copy(json_find_string(json, "ip"));
    struct member member = {.client_id = json_string_copy(json_find_string(json, "clientId")),
                            .password_id = (uint32_t)json_find_i64(json, "passwordId", 0),
                            .only_pops = json_find_bool(json, "onlyPops", false),
                            .number = (uint64_t)slice_to_i64_or(slice_from(name, prefix.size), 0)};
    (void)snprintf(member.access_key, sizeof member.access_key, "%s", access_key);
    if (!host_from_ip(ip, 0, &member.address))
        member.address = (struct host){0};

    WITH_LOCK(&table->mutex);
    if (table->has_consumers) {
        struct subscriptions parsed = subscriptions_parse(json_find_raw(json, "consumerData"));
        member.interest = interest_new(&table->interests, &parsed);
    }
    member.heard_ms = clock_monotonic_ms();
    seats_add(&table->seats, obtain(table, slice_of_text(group)), member);
    table->last_number = MAX(table->last_number, member.number);
    table->absent_count++;
    return true;
}

static uint64_t remove_member(struct member_table *table, struct member *member)
{
    uint64_t change = put_row(table, member, SLICE(""));
    table->absent_count -= !member_is_present(member);
    seats_remove(&table->seats, member);
    return change;
}

/* It may free the member's group. */
static uint64_t dismiss(struct member_table *table, struct member *member)
{
    struct online_group *group = member->seat->group;
    uint64_t change = remove_member(table, member);
    if (table->on_shrunk)
        table->on_shrunk(table, group);
    if (group->present.all.count > 0 || group->absent.all.count > 0)
        return change;
    ASSERT(table->groups);
    HASH_DEL(table->groups, group);
    free_group(group);
    return change;
}

static bool is_same_client(const struct member *a, const struct member *b)
{
    return member_is(a, slice_of_text(b->client_id), slice_of_text(b->access_key));
}

/* Two processes may have the same id, and then their subscriptions tell them apart. */
static struct member *find_former_self(struct member_table *table, const struct online_group *group,
                                       const struct member *member)
{
    struct member *found = NULL;
    FILING_EACH(filing,
                seats_absent_with_id(&table->seats, group, slice_of_text(member->client_id))) {
        struct member *absent = seat_member(filing->seat);
        if (is_same_client(absent, member) && absent->interest.shared == member->interest.shared)
            return absent;
        if (is_same_client(absent, member) && !found)
            found = absent;
    }
    return found;
}

static bool has_same_row(const struct member *former, const struct member *member)
{
    struct sender sender = {.access_key = slice_of_text(member->access_key),
                            .address = &member->address};
    return sender_may_be(sender, former) && former->password_id == member->password_id &&
           former->only_pops == member->only_pops &&
           interest_equals(former->interest, member->interest);
}

struct arrival member_table_join(struct member_table *table, struct slice name,
                                 struct member member)
{
    struct online_group *group = obtain(table, name);
    struct member *present = seats_find_present(&table->seats, group, member.line);
    if (present && !is_same_client(present, &member))
        remove_member(table, TAKE(present));
    struct member *former = present ? present : find_former_self(table, group, &member);

    struct arrival arrival = {
        .group = group,
        .is_back = former && !present,
        .is_news = !former || !interest_has_topics_of(former->interest, member.interest)};
    member.client_id = text_copy(member.client_id);
    member.number = former ? former->number : ++table->last_number;
    if (!former || !has_same_row(former, &member))
        arrival.change = save(table, group, &member);
    if (present) {
        seats_renew(&table->seats, present, member);
        return arrival;
    }
    if (former) {
        seats_remove(&table->seats, former);
        table->absent_count--;
    }
    seats_add(&table->seats, group, member);
    return arrival;
}

uint64_t member_table_leave(struct member_table *table, struct slice name, struct sender sender,
                            struct slice client_id)
{
    WITH_LOCK(&table->mutex);
    const struct online_group *group = member_table_find(table, name);
    if (!group)
        return 0;
    struct member *present = seats_find_present(&table->seats, group, sender.line);
    if (present)
        return dismiss(table, present);
    FILING_EACH(filing, seats_absent_with_id(&table->seats, group, client_id))
        if (member_is(seat_member(filing->seat), client_id, sender.access_key))
            return dismiss(table, seat_member(filing->seat));
    return 0;
}

void member_table_disconnect(struct member_table *table, struct client_line line)
{
    WITH_LOCK(&table->mutex);
    for (const struct filing *first;
         !table->is_frozen && (first = seats_on_line(&table->seats, line));)
        dismiss(table, seat_member(first->seat));
}

/* One at a time, so that nobody waits for the lock while thousands go. */
static bool expire_oldest(struct member_table *table, bool is_present, int64_t cutoff_ms)
{
    WITH_LOCK(&table->mutex);
    struct member *member = seats_find_oldest(&table->seats, is_present);
    if (table->is_frozen || !member || member->heard_ms >= cutoff_ms)
        return false;
    if (is_present && table->on_silent)
        table->on_silent(member->seat->group, member);
    dismiss(table, member);
    return true;
}

void member_table_expire(struct member_table *table, int64_t cutoff_ms)
{
    int64_t absent_cutoff_ms = MAX(cutoff_ms, clock_monotonic_ms() - ABSENCE_MS);
    while (expire_oldest(table, false, absent_cutoff_ms) || expire_oldest(table, true, cutoff_ms))
        continue;
}

size_t member_table_bytes_of(struct member_table *table, struct client_line line)
{
    WITH_LOCK(&table->mutex);
    return seats_bytes_on_line(&table->seats, line);
}

size_t member_table_bytes_in(struct member_table *table, struct slice name, struct client_line line)
{
    WITH_LOCK(&table->mutex);
    const struct online_group *group = member_table_find(table, name);
    const struct member *member = group ? seats_find_present(&table->seats, group, line) : NULL;
    return member ? member->bytes : 0;
}

/* Each with a NUL after it. */
static void list_names(struct member_table *table, struct buffer *out)
{
    WITH_LOCK(&table->mutex);
    for (const struct online_group *group = table->groups; group; group = group->hh.next)
        buffer_add(out, slice_of(group->name, group->hh.keylen + 1));
}

void member_table_visit(struct member_table *table, struct slice name,
                        void (*visit)(void *context, const struct online_group *group),
                        void *context)
{
    AUTO_BUFFER struct buffer names = {0};
    if (name.size == 0)
        list_names(table, &names);
    for (struct slice rest = name.size > 0 ? name : buffer_slice(&names); rest.size > 0;) {
        WITH_LOCK(&table->mutex);
        const struct online_group *group = member_table_find(table, slice_split(&rest, 0));
        if (group)
            visit(context, group);
    }
}
