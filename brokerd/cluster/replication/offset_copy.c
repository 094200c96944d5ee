#include "brokerd/cluster/replication/offset_copy.h"

#include "common/bytes/reader.h"
#include "common/config/built_in_topics.h"
#include "common/record/name.h"

struct offset_lists {
    VECTOR(Pb__GroupOffset *) groups;
    VECTOR(Pb__GroupOffset *) transactions;
    VECTOR(Pb__DelayOffset *) delays;
    Pb__TimerProgress timers;
};

static void offset_lists_free(struct offset_lists *lists)
{
    VECTOR_EACH(offset, &lists->groups)
        pb__group_offset__free_unpacked(*offset, NULL);
    VECTOR_EACH(offset, &lists->transactions)
        pb__group_offset__free_unpacked(*offset, NULL);
    VECTOR_EACH(offset, &lists->delays)
        free(*offset);
    VECTOR_FREE(&lists->groups);
    VECTOR_FREE(&lists->transactions);
    VECTOR_FREE(&lists->delays);
}

static bool read_group_offsets(struct slice page, struct offset_lists *out, struct error *err)
{
    struct json_reader r = json_find(page, "offsetTable");
    json_enter_object(&r);
    for (struct json_string key; json_next_field(&r, &key);) {
        AUTO_BUFFER struct buffer scratch = {0};
        struct slice group = json_string_value(key, &scratch);
        struct slice topic = name_split_topic(&group);
        json_enter_object(&r);
        for (struct json_string queue_id; json_next_field(&r, &queue_id);) {
            Pb__GroupOffset *offset = NEW(Pb__GroupOffset);
            pb__group_offset__init(offset);
            offset->topic = slice_copy(topic);
            offset->group = slice_copy(group);
            offset->queue_id = (uint32_t)slice_to_i64_or(queue_id.raw, 0);
            offset->offset = json_read_i64(&r);
            if (slice_is(group, TRANSACTION_GROUP))
                VECTOR_PUSH(&out->transactions, offset);
            else
                VECTOR_PUSH(&out->groups, offset);
        }
    }
    return check_masters_table(&r, err);
}

/* RocketMQ ignores the cursor, and answers with all. */
static bool fetch_group_offsets(struct client *client, struct offset_lists *out, struct error *err)
{
    for (int64_t cursor = 0;;) {
        struct frame_writer w = client_begin(client, REQUEST_GET_ALL_CONSUMER_OFFSET);
        frame_add_number(&w, FIELD_OFFSET_CURSOR, cursor);
        if (!client_call_ok(client, &w, err) || !read_group_offsets(client->frame.body, out, err))
            return false;
        int64_t next = json_find_i64(client->frame.body, FIELD_OFFSET_CURSOR, 0);
        if (next <= cursor)
            return next == 0 ||
                   error_set(err, ERROR_MALFORMED, "its pages of offsets go backwards");
        cursor = next;
    }
}

static bool fetch_delay_offsets(const struct replication *replication, struct client *client,
                                struct offset_lists *out, struct error *err)
{
    struct json_reader r;
    if (!ask_master_for_table(client, replication->settings->listen_port,
                              REQUEST_GET_ALL_DELAY_OFFSET, "offsetTable", &r, err))
        return false;
    for (struct json_string level; json_next_field(&r, &level);) {
        Pb__DelayOffset *offset = NEW(Pb__DelayOffset);
        pb__delay_offset__init(offset);
        offset->level = (uint32_t)slice_to_i64_or(level.raw, 0);
        offset->offset = json_read_i64(&r);
        VECTOR_PUSH(&out->delays, offset);
    }
    return check_masters_table(&r, err);
}

/* RocketMQ 4 has none. */
static bool fetch_timer_progress(struct client *client, Pb__TimerProgress *out, struct error *err)
{
    struct frame_writer w = client_begin(client, REQUEST_GET_TIMER_CHECK_POINT);
    if (!client_call(client, &w, err))
        return false;
    struct reader r =
        reader_over(client->frame.head.code == RESPONSE_SUCCESS ? client->frame.body : SLICE(""));
    pb__timer_progress__init(out);
    out->read_ms = (int64_t)read_be64(&r);
    read_be64(&r);
    out->queue_offset = read_be64(&r);
    return true;
}

static int compare_places(const void *a, const void *b)
{
    const Pb__GroupOffset *left = *(Pb__GroupOffset *const *)a;
    const Pb__GroupOffset *right = *(Pb__GroupOffset *const *)b;
    int order = strcmp(left->topic, right->topic);
    return order != 0 ? order : strcmp(left->group, right->group);
}

static bool lists_group_in_topic(const struct offset_lists *lists, Pb__GroupOffset *offset)
{
    return lists->groups.count > 0 && bsearch(&offset, lists->groups.items, lists->groups.count,
                                              sizeof(Pb__GroupOffset *), compare_places);
}

static bool list_here(struct replication *replication, bool only_own, struct parcel *out,
                      struct error *err)
{
    Pb__ListOffsets request = PB__LIST_OFFSETS__INIT;
    request.only_own = only_own;
    return store_link_call(
        &replication->store->link, &CONTROL(LIST_OFFSETS, list_offsets, &request),
        PB__CONTROL__BODY_OFFSET_LIST, replication->settings->store_outage_timeout_ms, out, err);
}

static int compare_queues(const void *a, const void *b)
{
    uint32_t left = (*(Pb__GroupOffset *const *)a)->queue_id;
    uint32_t right = (*(Pb__GroupOffset *const *)b)->queue_id;
    int order = compare_places(a, b);
    return order != 0 ? order : (left > right) - (left < right);
}

static Pb__GroupOffset *add_copy(struct offset_lists *lists, const Pb__GroupOffset *original)
{
    Pb__GroupOffset *copy = NEW(Pb__GroupOffset);
    pb__group_offset__init(copy);
    copy->topic = text_copy(original->topic);
    copy->group = text_copy(original->group);
    copy->queue_id = original->queue_id;
    VECTOR_PUSH(&lists->groups, copy);
    return copy;
}

/* The master's log has any reset of what consumers have committed here, which then takes its place.
 */
static bool await_resets(struct replication *replication, struct client *client, bool *out_has_them,
                         struct error *err)
{
    AUTO_PARCEL struct parcel own = {0};
    *out_has_them = true;
    return list_here(replication, true, &own, err) &&
           (own.control->offset_list->n_offsets == 0 ||
            await_masters_end(replication, client, out_has_them, err));
}

/* What consumers have committed here while the master was away, where that is further on. The lists
 * then have it too, which ends the matter: handed back again, it could undo a reset. */
static bool hand_back_commits(struct replication *replication, struct client *client,
                              struct offset_lists *lists, struct error *err)
{
    AUTO_PARCEL struct parcel own = {0};
    if (!list_here(replication, true, &own, err))
        return false;
    const Pb__OffsetList *here = own.control->offset_list;
    size_t count = lists->groups.count;
    if (here->n_offsets > 0)
        VECTOR_SORT(&lists->groups, compare_queues);
    for (size_t i = 0; i < here->n_offsets; i++) {
        const Pb__GroupOffset *ours = here->offsets[i];
        Pb__GroupOffset **theirs = count > 0 ? bsearch(&ours, lists->groups.items, count,
                                                       sizeof(Pb__GroupOffset *), compare_queues)
                                             : NULL;
        if (theirs && (*theirs)->offset >= ours->offset)
            continue;
        struct frame_writer w = client_begin(client, REQUEST_UPDATE_CONSUMER_OFFSET);
        frame_add_text(&w, "consumerGroup", ours->group);
        frame_add_text(&w, "topic", ours->topic);
        frame_add_number(&w, "queueId", ours->queue_id);
        frame_add_number(&w, "commitOffset", ours->offset);
        frame_add_text(&w, FIELD_IS_HANDED_BACK, "true");
        if (!client_call(client, &w, err))
            return false;
        /* It may have deleted the topic or the group, so a refusal is no failure. */
        if (client->frame.head.code == RESPONSE_SUCCESS)
            (theirs ? *theirs : add_copy(lists, ours))->offset = ours->offset;
    }
    return true;
}

/* Or a deleted group would find its offsets again after a promotion. `here` was listed before the
 * commits were handed back, so it has none that the master has yet to hear of. */
static bool forget_unlisted(struct replication *replication, const Pb__OffsetList *here,
                            struct offset_lists *lists, uint64_t as_of, struct error *err)
{
    AUTO_FREE Pb__GroupOffset **gone =
        memory_zeroed(here->n_offsets + 1, sizeof(Pb__GroupOffset *));
    Pb__ChangeOffsets change = PB__CHANGE_OFFSETS__INIT;
    VECTOR_SORT(&lists->groups, compare_places);
    for (size_t i = 0; i < here->n_offsets; i++)
        if ((i == 0 || compare_places(&here->offsets[i - 1], &here->offsets[i]) != 0) &&
            strcmp(here->offsets[i]->group, TRANSACTION_GROUP) != 0 &&
            !lists_group_in_topic(lists, here->offsets[i]))
            gone[change.n_forgotten++] = here->offsets[i];
    change.forgotten = gone;
    change.is_copy = true;
    change.as_of = as_of;
    return change.n_forgotten == 0 ||
           store_link_do(&replication->store->link,
                         &CONTROL(CHANGE_OFFSETS, change_offsets, &change), err);
}

/* `as_of` is where this log ended before the master was asked. */
static bool put_group_offsets(struct replication *replication, const struct offset_lists *lists,
                              uint64_t as_of, struct error *err)
{
    Pb__ChangeOffsets change = PB__CHANGE_OFFSETS__INIT;
    change.offsets = lists->groups.items;
    change.n_offsets = lists->groups.count;
    change.is_copy = true;
    change.as_of = as_of;
    return store_link_do(&replication->store->link,
                         &CONTROL(CHANGE_OFFSETS, change_offsets, &change), err);
}

static bool put_progress(struct replication *replication, struct offset_lists *lists,
                         struct error *err)
{
    Pb__ChangeOffsets change = PB__CHANGE_OFFSETS__INIT;
    change.offsets = lists->transactions.items;
    change.n_offsets = lists->transactions.count;
    change.delays = lists->delays.items;
    change.n_delays = lists->delays.count;
    change.timers = &lists->timers;
    return store_link_do(&replication->store->link,
                         &CONTROL(CHANGE_OFFSETS, change_offsets, &change), err);
}

/* The progress of delays, timers and transactions says that certain records exist. Taken without
 * them, it would lose their messages at a promotion. And a deleted topic's offsets wait for its
 * record, which makes their groups distrusted. */
bool offset_copy_all(struct replication *replication, struct client *client, struct error *err)
{
    __attribute__((cleanup(offset_lists_free))) struct offset_lists lists = {0};
    AUTO_PARCEL struct parcel known = {0};
    bool has_resets = false;
    bool has_records = false;
    if (!list_here(replication, false, &known, err) ||
        !await_resets(replication, client, &has_resets, err))
        return false;
    uint64_t as_of = replication->store->lanes.gauges->written;
    return fetch_group_offsets(client, &lists, err) &&
           (!has_resets || hand_back_commits(replication, client, &lists, err)) &&
           put_group_offsets(replication, &lists, as_of, err) &&
           fetch_delay_offsets(replication, client, &lists, err) &&
           fetch_timer_progress(client, &lists.timers, err) &&
           await_masters_end(replication, client, &has_records, err) &&
           (!has_records || put_progress(replication, &lists, err)) &&
           (!has_records || !has_resets ||
            forget_unlisted(replication, known.control->offset_list, &lists, as_of, err));
}
