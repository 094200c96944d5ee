#include "brokerd/store/pending_appends.h"

#include "brokerd/store/store_client.h"
#include "common/service/crash_point.h"

static struct pending_append *pending_at(const struct pending_appends *appends, size_t index)
{
    return &appends->circle[(appends->first + index) & (appends->capacity - 1)];
}

static struct pending_append *push(struct pending_appends *appends)
{
    if (appends->count == appends->capacity) {
        struct pending_appends larger = *appends;
        larger.capacity = MAX(appends->capacity * 2, 256);
        larger.circle = memory_zeroed(larger.capacity, sizeof *larger.circle);
        larger.first = 0;
        for (size_t i = 0; i < appends->count; i++)
            larger.circle[i] = *pending_at(appends, i);
        free(appends->circle);
        *appends = larger;
    }
    return pending_at(appends, appends->count++);
}

static int64_t last_progress_ms(struct store_client *client)
{
    struct pending_appends *appends = &client->appends;
    uint64_t shown = client->store->lanes.gauges->shown;
    if (shown != appends->shown) {
        appends->shown = shown;
        appends->progress_ms = client->reactor->now_ms;
    }
    return appends->progress_ms;
}

bool pending_append_is_overdue(struct store_client *client, bool is_urgent, int64_t arrived_ms)
{
    const struct settings *settings = client->settings;
    int64_t progress_ms = last_progress_ms(client);
    return client->reactor->now_ms - MAX(arrived_ms, progress_ms) >
           (is_urgent ? settings->send_outage_timeout_ms : settings->store_outage_timeout_ms);
}

void pending_append_refuse_overdue(struct caller caller)
{
    caller_refuse(caller, REFUSAL_NOT_STORED,
                  "the store has taken no writes for too long, and may be recovering; the message "
                  "was not stored");
}

/* Pairs with storaged's release of the state, which guards the stamp. */
static enum append_state state_of(const struct pending_append *append)
{
    return atomic_load_explicit(&append->header->state, memory_order_acquire);
}

bool pending_appends_reserve(struct store_client *client, struct caller caller, size_t size,
                             bool is_urgent, struct writer *out)
{
    struct pending_appends *appends = &client->appends;
    if (append_reserve(&client->lane->appends, size, out)) {
        appends->full_since_ms = 0;
        return true;
    }
    /* A copy of a message from the days of a higher limit. */
    if (size > append_size_max(client->settings))
        return REFUSE(caller, REFUSAL_MESSAGE_TOO_LARGE,
                      "the message is larger than maxMessageSize allows");
    if (appends->full_since_ms == 0)
        appends->full_since_ms = client->reactor->now_ms;
    if (pending_append_is_overdue(client, is_urgent, appends->full_since_ms))
        pending_append_refuse_overdue(caller);
    else
        caller.origin->parking = PARKED_FOR_RING;
    return false;
}

/* Once a send is stamped it cannot be taken back, so none should join those that are stuck. */
static bool sync_is_stuck(struct store_client *client)
{
    const struct settings *settings = client->settings;
    const struct pending_append *oldest =
        client->appends.count > 0 ? pending_at(&client->appends, 0) : NULL;
    return oldest &&
           client->reactor->now_ms - oldest->sent_us / 1000 > settings->send_outage_timeout_ms &&
           state_of(oldest) == APPEND_APPENDED &&
           oldest->next > ring_head(&client->lane->appends) &&
           pending_append_is_overdue(client, true, oldest->sent_us / 1000);
}

static bool is_eager(const struct store_client *client, const struct pending_append *append)
{
    const struct settings *settings = client->settings;
    return !append->terms.waits &&
           (settings->flush_disk_type == FLUSH_SYNC || settings_want_one_slave(settings));
}

/* NULL if there is none. */
static const char *obstacle_to_send(struct store_client *client, const struct append_terms *terms)
{
    int64_t set_size = (int64_t)client->store->slaves.set_size;
    if (terms->is_urgent && terms->waits && sync_is_stuck(client))
        return "the log has not been synced for too long";
    if (terms->condition.kind == APPEND_SEND && set_size > 0 &&
        set_size < client->settings->min_in_sync_replicas)
        return "in-sync replicas not enough";
    return NULL;
}

void pending_appends_commit(struct store_client *client, struct caller caller,
                            const struct writer *entry, uint32_t record_count,
                            const struct append_terms *terms)
{
    const char *obstacle = terms->listener ? NULL : obstacle_to_send(client, terms);
    if (obstacle) {
        caller_refuse(caller, REFUSAL_NOT_STORED, "%s; the message was not stored", obstacle);
        return;
    }
    struct append_condition condition = terms->condition;
    condition.epoch = membership_role(&client->store->link.membership).epoch;
    struct append_header *header =
        append_commit(&client->lane->appends, entry, condition, record_count);
    CRASH_POINT("brokerd.committed");

    struct pending_append *append = push(&client->appends);
    *append = (struct pending_append){.caller = caller_hold(caller),
                                      .terms = *terms,
                                      .header = header,
                                      .next = client->lane->appends.write_position,
                                      .sent_us = client->reactor->now_us,
                                      .arrived_ms = origin_arrival_ms(caller.origin),
                                      .size = (uint32_t)(entry->size - sizeof *header)};
    append->terms.condition = condition;
    append->terms.waits |= client->settings->enable_controller_mode;
    client->appends.eager += is_eager(client, append);
}

bool pending_appends_add(struct store_client *client, struct caller caller,
                         const struct record *record, const struct append_terms *terms)
{
    struct writer entry;
    if (record->properties.size > RECORD_PROPERTIES_MAX)
        return REFUSE(caller, REFUSAL_PROPERTIES_TOO_LARGE,
                      "the properties have %zu bytes; the limit is %d", record->properties.size,
                      RECORD_PROPERTIES_MAX);
    if (!pending_appends_reserve(client, caller, record_size(record), terms->is_urgent, &entry))
        return false;
    record_draft(&entry, record);
    pending_appends_commit(client, caller, &entry, 1, terms);
    return true;
}

bool pending_appends_try(struct store_client *client, struct caller caller,
                         const struct record *record, const struct append_terms *terms)
{
    struct writer entry;
    if (!append_reserve(&client->lane->appends, record_size(record), &entry))
        return false;
    record_draft(&entry, record);
    pending_appends_commit(client, caller, &entry, 1, terms);
    return true;
}

static void count_stored(struct store_client *client, const struct pending_append *append)
{
    struct tallies *tallies = client->tallies;
    uint32_t messages =
        append->terms.condition.kind == APPEND_SEND ? append->header->record_count : 1;
    if (append->terms.group_tally)
        tallies_count(tallies, append->terms.group_tally, messages, append->size);
    if (!append->terms.tally)
        return;
    tallies_count(tallies, append->terms.tally, messages, append->size);
    tallies_count(tallies, tallies->all_puts, messages, append->size);
    buckets_add(&tallies->message_size, append->size / messages);
    buckets_add(&tallies->send_time_us, (uint64_t)(client->reactor->now_us - append->sent_us));
}

static void answer_stored(const struct pending_append *append, enum durability durability)
{
    const struct append_header *header = append->header;
    bool is_repeat = state_of(append) == APPEND_DUPLICATE;
    append->caller.origin->protocol->stored(
        append->caller,
        &(struct stored){.durability = durability,
                         .is_repeat = is_repeat,
                         .is_half = append->terms.is_half,
                         .is_copy = append->terms.is_copy,
                         .is_timer = append->terms.is_timer && !is_repeat,
                         .queue_id = is_repeat ? header->original.queue_id : append->terms.queue_id,
                         .stamp = header->stamp,
                         .record_count = header->record_count,
                         .records = slice_of(header + 1, append->size)});
}

/* Its fate is then the next master's to decide. */
static bool has_outlived_role(const struct store_client *client,
                              const struct pending_append *append)
{
    return client->settings->enable_controller_mode &&
           !role_equals(membership_role(&client->store->link.membership),
                        (struct role){append->terms.condition.epoch, ROLE_MASTER});
}

static void answer(struct store_client *client, struct pending_append *append,
                   enum durability durability)
{
    char note[RING_NOTE_SIZE];
    append->is_answered = true;
    client->appends.eager -= is_eager(client, append);
    enum append_state state = state_of(append);
    if (state == APPEND_STAMPED && settings_use_pool(client->settings))
        state = APPEND_APPENDED;
    if (has_outlived_role(client, append))
        state = APPEND_FENCED;
    if (state == APPEND_APPENDED)
        count_stored(client, append);
    if (append->terms.listener) {
        append->terms.listener->state = state;
        append->terms.listener->durability = durability;
        append->terms.listener->done(append->terms.listener,
                                     state == APPEND_APPENDED ? &append->header->stamp : NULL);
        return;
    }
    switch (state) {
    case APPEND_SUPERSEDED:
        if (append->terms.condition.machine == MACHINE_TIMERS)
            caller_refuse(append->caller, REFUSAL_CANNOT_RECALL, "the message has come due");
        else if (append->terms.condition.machine == MACHINE_POPS)
            caller_refuse(append->caller, REFUSAL_STALE_HANDLE, "the handle is stale");
        else
            caller_refuse(append->caller, REFUSAL_DECIDED_ALREADY,
                          "the transaction is decided already, and the first decision stands");
        break;
    case APPEND_DELETED:
        if (append->terms.is_moot_if_deleted)
            caller_done(append->caller);
        else
            caller_refuse(append->caller, REFUSAL_TOPIC_DELETED,
                          "the message's topic has been deleted since it was sent");
        break;
    case APPEND_APPENDED:
    case APPEND_DUPLICATE:
        answer_stored(append, durability);
        break;
    case APPEND_REFUSED:
        ring_get_note(&client->lane->appends, note);
        caller_refuse(append->caller, REFUSAL_NOT_STORED, "the message was not stored: %s", note);
        break;
    case APPEND_TOO_LARGE:
        caller_refuse(append->caller, REFUSAL_MESSAGE_TOO_LARGE,
                      "the message is larger than a commit-log file");
        break;
    case APPEND_WITHDRAWN:
        pending_append_refuse_overdue(append->caller);
        break;
    case APPEND_FENCED:
        caller_refuse(
            append->caller, REFUSAL_NOT_STORED,
            "this broker is master no longer; the next one may or may not have the message");
        break;
    case APPEND_WAITING:
    case APPEND_STAMPED:
    case APPEND_OBSTRUCTED:
    default:
        connection_close(append->caller.origin->connection,
                         "storaged left a send without an outcome");
    }
}

static bool is_late_for_slaves(const struct store_client *client,
                               const struct pending_append *append)
{
    return (client->reactor->now_us - append->sent_us) / 1000 >= client->settings->slave_timeout_ms;
}

/* The answer looks at the role after this has looked at the log, which another role may have cut.
 */
static bool find_confirmation(const struct store_client *client,
                              const struct pending_append *append, uint64_t end,
                              enum durability *out)
{
    const struct settings *settings = client->settings;
    if (settings->all_ack_in_sync_state_set
            ? client->store->lanes.gauges->confirmed >= end
            : settings->in_sync_replicas <= 1 || client->store->slaves.replicated >= end)
        return true;
    *out = DURABILITY_UNCONFIRMED;
    return is_late_for_slaves(client, append) || has_outlived_role(client, append);
}

/* False while it is to wait for slaves. */
static bool find_replication(const struct store_client *client, const struct pending_append *append,
                             enum durability *out)
{
    const struct settings *settings = client->settings;
    const struct slave_progress *slaves = &client->store->slaves;
    if (!(settings->enable_controller_mode || settings_want_one_slave(settings)) ||
        !append->terms.waits || append->is_answered)
        return true;
    enum append_state state = state_of(append);
    if (state != APPEND_APPENDED && state != APPEND_DUPLICATE)
        return true;
    uint64_t end = append->header->stamp.commitlog_offset +
                   (state == APPEND_DUPLICATE ? append->header->original.size : append->size);
    if (settings->enable_controller_mode)
        return find_confirmation(client, append, end, out);
    uint64_t replicated = slaves->replicated;
    if (replicated >= end)
        return true;
    bool is_hopeless =
        slaves->count == 0 ||
        end - replicated >= (uint64_t)settings->ha_slave_fallbehind_max + append->size;
    *out = is_hopeless ? DURABILITY_NO_SLAVE : DURABILITY_SLAVE_LATE;
    return is_hopeless || is_late_for_slaves(client, append);
}

/* The oldest send, if its outcome is final. `head` is the ring's. */
static struct pending_append *first_finished(const struct store_client *client, uint64_t head,
                                             enum durability *out_durability)
{
    struct pending_append *append =
        client->appends.count > 0 ? pending_at(&client->appends, 0) : NULL;
    *out_durability = DURABILITY_FULL;
    return append && append->next <= head && find_replication(client, append, out_durability)
               ? append
               : NULL;
}

/* The next send that storaged has dealt with, if it is to be answered from the transient pool. */
static struct pending_append *next_pooled(const struct store_client *client)
{
    const struct pending_appends *appends = &client->appends;
    bool is_there = settings_use_pool(client->settings) && appends->pooled < appends->count &&
                    state_of(pending_at(appends, appends->pooled)) != APPEND_WAITING;
    return is_there ? pending_at(appends, appends->pooled) : NULL;
}

bool pending_appends_have_news(struct store_client *client)
{
    return next_pooled(client) ||
           first_finished(client, ring_head(&client->lane->appends), &(enum durability){0});
}

bool pending_appends_answer(struct store_client *client)
{
    struct pending_appends *appends = &client->appends;
    uint64_t head = ring_head(&client->lane->appends);
    uint64_t reclaimed = 0;
    enum durability durability;
    for (struct pending_append *append; (append = first_finished(client, head, &durability));
         appends->first++, appends->count--) {
        CRASH_POINT("brokerd.answering");
        if (!append->is_answered)
            answer(client, append, durability);
        caller_release(append->caller);
        reclaimed = append->next;
        appends->pooled -= appends->pooled > 0;
        appends->appended -= appends->appended > 0;
    }
    for (struct pending_append *append; (append = next_pooled(client)); appends->pooled++)
        if (!append->is_answered && !append->terms.is_read_back && !append->terms.is_copy &&
            append->terms.condition.kind == APPEND_SEND)
            answer(client, append, DURABILITY_FULL);
    if (reclaimed) {
        ring_reclaim(&client->lane->appends, reclaimed);
        appends->full_since_ms = 0;
    }
    for (; appends->eager > 0 && appends->appended < appends->count; appends->appended++) {
        struct pending_append *append = pending_at(appends, appends->appended);
        enum append_state state = state_of(append);
        if (state == APPEND_WAITING || state == APPEND_STAMPED)
            break;
        if (!append->is_answered && is_eager(client, append) && state == APPEND_APPENDED)
            answer(client, append, DURABILITY_FULL);
    }
    return reclaimed;
}

static bool has_failed(enum append_state state)
{
    switch (state) {
    case APPEND_WAITING:
    case APPEND_STAMPED:
    case APPEND_APPENDED:
    case APPEND_DUPLICATE:
        return false;
    case APPEND_REFUSED:
    case APPEND_TOO_LARGE:
    case APPEND_WITHDRAWN:
    case APPEND_SUPERSEDED:
    case APPEND_OBSTRUCTED:
    case APPEND_DELETED:
    case APPEND_FENCED:
        break;
    }
    return true;
}

/* A stamped send gets no answer here: it may or may not be stored, and only storaged can say. */
void pending_appends_check_timeouts(struct store_client *client)
{
    const struct settings *settings = client->settings;
    last_progress_ms(client); /* So that old progress is not taken for new. */
    for (size_t i = 0; i < client->appends.count; i++) {
        struct pending_append *append = pending_at(&client->appends, i);
        int64_t waited_ms = (client->reactor->now_us - append->sent_us) / 1000;
        uint32_t state = state_of(append);
        if (append->is_answered)
            continue;
        if (state == APPEND_WAITING &&
            pending_append_is_overdue(client, append->terms.is_urgent, append->arrived_ms) &&
            atomic_compare_exchange_strong(&append->header->state, &state, APPEND_WITHDRAWN))
            state = APPEND_WITHDRAWN;
        bool sync_is_late = state == APPEND_APPENDED && settings->flush_disk_type == FLUSH_SYNC &&
                            append->terms.waits && waited_ms > settings->sync_flush_timeout_ms &&
                            append->next > ring_head(&client->lane->appends);
        if (sync_is_late || has_failed(state) || has_outlived_role(client, append))
            answer(client, append, DURABILITY_SYNC_LATE);
    }
}

void pending_appends_free(struct store_client *client)
{
    for (size_t i = 0; i < client->appends.count; i++) {
        struct pending_append *append = pending_at(&client->appends, i);
        if (append->terms.listener && !append->is_answered)
            append->terms.listener->done(append->terms.listener, NULL);
        caller_release(append->caller);
    }
    free(client->appends.circle);
    client->appends = (struct pending_appends){0};
}
