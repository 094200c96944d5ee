#include "brokerd/ops/pop.h"

#include <inttypes.h>

#include "brokerd/filter/tags.h"
#include "brokerd/net/limits.h"
#include "brokerd/ops/pop_sources.h"
#include "brokerd/ops/reading.h"
#include "brokerd/store/fetch.h"
#include "common/clock/clock.h"
#include "common/record/pop.h"
#include "common/record/properties.h"

enum {
    HOLD_MAX_MS = 3600 * 1000,
    TURN_WAIT_MS = 1000, /* Beyond its own time, while others claim the messages that there are. */
    RING_WAIT_MS = 20,
    SEEN_SIZE_MAX = MIB,
};

struct pop {
    struct waiting_pop waiting;
    struct append_listener listener;
    struct context *context;
    struct selector *selector;
    struct slice tags; /* Without a selector. */
    struct slice tag_hashes;
    struct permit permit;
    bool had_group;
    bool may_yield; /* See QUERY_POP_YIELDS. */
    bool yields;    /* In this round. */
    int64_t until_ms;
    uint64_t asked_at; /* The log's end, before storaged was last asked. */

    /* A notification with a filter reads the new messages, until it has seen too many in vain. */
    bool sifts;
    struct buffer seen;
    int64_t seen_count;
    size_t seen_size;

    /* The group's retry topics, if any, and then the topic itself. */
    struct pop_source sources[RETRY_TOPICS_MAX + 1];
    size_t source_count;
    size_t source;
    int64_t wait_ms; /* The least that those before have given. */

    /* Of the offer. */
    struct pop_event claim;
    size_t offered_count;
    struct claimed offered[POP_MESSAGES_MAX]; /* If they were hidden before, */
    uint32_t tries[POP_MESSAGES_MAX];         /* as are these. */
    struct popped popped;
    uint8_t texts[]; /* The tags, and the retry topics' names. */
};

static struct pending_query *pending_of(struct pop *pop)
{
    return &pop->waiting.read.pending;
}

static void drop_records(struct pop *pop)
{
    if (pop->popped.records)
        shared_bytes_release(TAKE(pop->popped.records));
    pop->popped.count = 0;
}

static void release(struct pending_query *pending)
{
    struct pop *pop = (struct pop *)pending;
    waiting_pop_end(&pop->waiting);
    drop_records(pop);
    selector_release(pop->selector);
    buffer_free(&pop->seen);
    permit_free(&pop->permit);
}

static void respond(struct pop *pop)
{
    struct pending_query *pending = pending_of(pop);
    struct tallies *tallies = &pop->context->tallies;
    const struct popped *popped = &pop->popped;
    if (popped->mode == POP_TAKES && popped->count > 0) {
        size_t size = popped->records->bytes.size;
        tallies_count(tallies,
                      tallies_obtain(tallies, SERIES_GET, pop->waiting.topic, pending->query.name),
                      popped->count, size);
        tallies_count(tallies, tallies->all_gets, popped->count, size);
    }
    pending->caller.origin->protocol->popped(pending->caller, popped);
    pending_query_free(pending);
}

static bool topic_exists(const struct held_read *read)
{
    const struct pop *pop = (const struct pop *)read;
    return catalog_has_topic(&pop->context->catalog, pop->waiting.topic, &(struct topic){0});
}

static bool is_deleted(const struct pop *pop)
{
    return !topic_exists(&pop->waiting.read) ||
           (pop->had_group &&
            !catalog_has_group(&pop->context->catalog, pop->claim.group, &(struct group){0}));
}

static bool is_at_retries(const struct pop *pop)
{
    return pop->source + 1 < pop->source_count;
}

static void turn_to(struct pop *pop, size_t index)
{
    const struct pop_source *source = &pop->sources[index];
    struct query *query = &pending_of(pop)->query;
    pop->source = index;
    pop->claim.topic = pop->popped.topic = query->topic = source->topic;
    pop->popped.form = source->form;
    query->flags = source->flags | (pop->yields ? QUERY_POP_YIELDS : 0U);
    query->queue_id = source->first_queue;
    query->offset = source->queue_count;
    query->tag_hashes = source->form == RETRY_OF_PULLS ? SLICE("") : pop->tag_hashes;
    query->seen = is_at_retries(pop) ? SLICE("") : buffer_slice(&pop->seen);
}

static void begin_round(struct pop *pop)
{
    pop->yields =
        pop->may_yield && consumers_may_pull(&pop->context->clients->consumers, pop->claim.group);
    turn_to(pop, 0);
}

static void before_waking(struct held_read *read)
{
    struct pop *pop = (struct pop *)read;
    for (size_t i = 0; i < pop->source_count; i++)
        pop_source_refresh(pop->context, &pop->sources[i]);
    begin_round(pop);
    /* It would begin anew if it were given an offset, and a watch would make its queues again. */
    uint32_t *flags = &read->pending.query.flags;
    if (is_deleted(pop))
        *flags = (*flags | QUERY_POP_OF_RETRIES) & ~(uint32_t)QUERY_WATCH;
}

/* Asks again after that long at the latest, or at once with 0; unless its time is up by then. */
static void go_on(struct pop *pop, int64_t wait_ms, int64_t overtime_ms)
{
    struct pending_query *pending = pending_of(pop);
    const struct reactor *reactor = pop->context->reactor;
    int64_t until_ms = pop->until_ms + overtime_ms;
    drop_records(pop);
    turn_to(pop, 0);
    pop->wait_ms = INT64_MAX;
    pop->asked_at = pop->context->store.store->lanes.gauges->written;
    pop->waiting.read.until_ms = MIN(until_ms, reactor->now_ms + wait_ms);
    if (reactor->now_ms >= until_ms || reactor->is_stopping || pending->caller.origin->is_closed ||
        is_deleted(pop)) {
        respond(pop);
    } else if (wait_ms == 0) {
        pending_query_submit(pending);
    } else if (!waiting_pop_hold(&pop->waiting)) {
        caller_refuse(
            pending->caller, REFUSAL_OUT_OF_MEMORY,
            "there is nothing new, and no memory to hold another pop; ask again later, or "
            "raise connectionMemoryLimit");
        pending_query_free(pending);
    }
}

static void on_claimed(struct append_listener *listener, const struct stamp *stamp)
{
    struct pop *pop = CONTAINER_OF(listener, struct pop, listener);
    struct pending_query *pending = pending_of(pop);
    if (listener->state == APPEND_SUPERSEDED || (stamp && pop->popped.count == 0)) {
        go_on(pop, 0, TURN_WAIT_MS);
    } else if (stamp && durability_suffices(listener->durability)) {
        respond(pop);
    } else {
        caller_refuse(
            pending->caller, REFUSAL_NOT_STORED,
            "the pop could not be stored, and its messages will come again; see `gantry status`");
        pending_query_free(pending);
    }
}

static void claim(struct pop *pop, struct slice items)
{
    struct context *context = pop->context;
    struct pending_query *pending = pending_of(pop);
    pop->claim.pop_ms = pop->popped.pop_ms = clock_wall_ms();
    pop->claim.invisible_ms = pop->popped.invisible_ms;
    pop->claim.items = items;
    context->claim.body.size = 0;
    pop_draft_add(&context->claim, &pop->claim);
    struct record record = pop_draft_record(&context->claim);
    struct append_terms terms = {.condition = append_if(MACHINE_POPS, pop->asked_at),
                                 .waits = pop->popped.count > 0,
                                 .listener = &pop->listener};
    waiting_pop_pass_on(&pop->waiting, true);
    if (!pending_appends_try(&context->store, pending->caller, &record, &terms))
        go_on(pop, RING_WAIT_MS, TURN_WAIT_MS);
}

/* A message that comes again shows its tries, unless the answer to an ordered pop has them. */
static void add_message(struct pop *pop, struct record record, struct slice bytes, uint32_t tries)
{
    struct popped *popped = &pop->popped;
    popped->messages[popped->count++] = (struct popped_message){record.stamp.queue_offset, tries};
    if (tries == 0 || popped->is_ordered) {
        buffer_add(&popped->records->bytes, bytes);
        return;
    }
    record.reconsume_times += tries;
    record.is_bare = true;
    struct writer w = buffer_extend(&popped->records->bytes, record_size(&record));
    record_write(&w, &record);
}

/* The retries of pulls are of all topics, so the filter of one does not apply. Two groups can have
 * the same name for their other retry topics. */
static bool is_wanted(const struct pop *pop, const struct record *record)
{
    if (pop->popped.form == RETRY_OF_PULLS)
        return true;
    struct slice group =
        is_at_retries(pop) ? properties_find(record->properties, SLICE("ORIGIN_GROUP")) : SLICE("");
    return (group.size == 0 || slice_equals(group, pop->claim.group)) &&
           (pop->selector ? selector_matches(pop->selector, record->properties)
                          : tags_match(pop->tags, record->properties));
}

/* One that was hidden before is passed over if it is damaged or deleted, or the filter has changed.
 */
static void select_messages(struct pop *pop, struct slice records, struct buffer *items)
{
    size_t at = 0;
    for (struct record record; records.size > 0 && record_parse(records, &record) == RECORD_SOUND;
         records = slice_from(records, record.size)) {
        if (!is_wanted(pop, &record))
            continue;
        for (; at < pop->offered_count &&
               pop->offered[at].log_offset != record.stamp.commitlog_offset;
             at++)
            claimed_write(items, pop->offered[at]);
        add_message(pop, record, slice_part(records, 0, record.size),
                    at < pop->offered_count ? pop->tries[at++] : 0);
        claimed_write(items, (struct claimed){record.stamp.queue_offset,
                                              record.stamp.commitlog_offset, record.size});
    }
    for (; at < pop->offered_count; at++)
        claimed_write(items, pop->offered[at]);
}

static bool check_again(struct pop *pop)
{
    return reading_check_again(pop->context, &pop->waiting.read, &pop->permit, pop->waiting.topic,
                               pending_of(pop)->query.name);
}

/* Only a pop moves the group past what it does not want, so one is called for in the end. */
static void look_further(struct pop *pop, size_t size)
{
    struct seen seen = {pop->claim.queue_id, (int64_t)pop->claim.until};
    buffer_add(&pop->seen, slice_of(&seen, sizeof seen));
    pop->seen_count += MAX(seen.until - (int64_t)pop->claim.from, 1);
    pop->seen_size += size;
    if (pop->seen_count < QUERY_SEEN_MAX && pop->seen_size < SEEN_SIZE_MAX) {
        go_on(pop, 0, TURN_WAIT_MS);
        return;
    }
    pop->popped.count = 1;
    respond(pop);
}

static void on_records(struct pending_query *pending, const struct reply *reply,
                       struct records records)
{
    (void)reply;
    struct pop *pop = (struct pop *)pending;
    struct buffer *items = &pop->context->text;
    if (!check_again(pop))
        return;
    items->size = 0;
    pop->popped.records = &readings_add(&pending->client->readings, records.bytes.size)->shared;
    select_messages(pop, records.bytes, items);
    if (pop->popped.mode == POP_TAKES)
        claim(pop, buffer_slice(items));
    else if (pop->sifts && pop->popped.count == 0)
        look_further(pop, records.bytes.size);
    else
        respond(pop);
}

static void note_offer(struct pop *pop, const struct reply *reply)
{
    bool is_again = reply->status == REPLY_HIDDEN_BEFORE;
    pop->popped.queue_id = pop->claim.queue_id = reply->queue_id;
    pop->popped.backlog = MAX(reply->max_offset - reply->value, 0);
    pop->claim.flags = (pop->popped.is_ordered ? POP_ORDERED : 0) | (is_again ? POP_AGAIN : 0);
    pop->offered_count = 0;
    uint32_t digest = 0;
    for (struct reader r = reader_over(reply->text);
         is_again && r.rest.size > 0 && pop->offered_count < POP_MESSAGES_MAX;
         pop->offered_count++) {
        struct retried retried;
        read_into(&r, &retried, sizeof retried);
        pop->offered[pop->offered_count] =
            (struct claimed){retried.queue_offset, retried.log_offset, 0};
        pop->tries[pop->offered_count] = retried.tries - (retried.is_repeat && retried.tries > 0);
        pop->claim.flags |= retried.is_repeat ? POP_UNCOUNTED : 0;
        digest = tries_digest_add(digest, retried.tries);
    }
    pop->claim.from = is_again ? digest : (uint64_t)reply->from;
    pop->claim.until = is_again ? digest : (uint64_t)reply->value;
}

static void confirm_beginning(struct pending_query *pending, const struct reply *reply)
{
    pending->query.kind = QUERY_CONFIRM_OFFSET;
    pending->query.flags = 0;
    pending->query.queue_id = reply->queue_id;
    pending->query.offset = reply->from;
    pending_query_submit(pending);
}

static void on_reply(struct pending_query *pending, const struct reply *reply)
{
    struct pop *pop = (struct pop *)pending;
    if (!check_again(pop))
        return;
    if (reply->status == REPLY_BEGUN) {
        confirm_beginning(pending, reply);
        return;
    }
    if (pending->query.kind == QUERY_CONFIRM_OFFSET) {
        pending->query.kind = QUERY_POP;
        turn_to(pop, pop->source);
        pending_query_submit(pending);
        return;
    }
    if (reply->status == REPLY_NOT_FOUND || reply->status == REPLY_QUEUES_TAKEN) {
        pop->popped.backlog = 0;
        pop->wait_ms = MIN(pop->wait_ms, MAX(reply->value, 1));
        if (is_at_retries(pop) && !is_deleted(pop)) {
            turn_to(pop, pop->source + 1);
            pending_query_submit(pending);
        } else {
            go_on(pop, pop->wait_ms, reply->status == REPLY_QUEUES_TAKEN ? TURN_WAIT_MS : 0);
        }
        return;
    }
    if (pop->waiting.read.has_been_held && is_deleted(pop)) {
        respond(pop);
        return;
    }
    note_offer(pop, reply);
    if (pop->popped.mode == POP_NOTIFIES &&
        !(pop->sifts && reply->status == REPLY_OK && !is_at_retries(pop))) {
        pop->popped.count = 1;
        respond(pop);
    } else if (reply->status == REPLY_OK || reply->status == REPLY_HIDDEN_BEFORE) {
        fetch_records(pending, reply, RECORDS_ARE_COPIED, on_records);
    } else if (pop->popped.mode == POP_TAKES && reply->value > reply->from) {
        claim(pop, SLICE("")); /* Past what is filtered out or has expired. */
    } else {
        go_on(pop, RING_WAIT_MS, 0);
    }
}

static const struct pending_query_kind POP = {.on_reply = on_reply, .release = release};

static bool check_args(struct caller caller, const struct pop_args *args)
{
    if (args->max_count < 1 || args->max_count > POP_MESSAGES_MAX)
        return REFUSE(caller, REFUSAL_BAD_POP, "a pop takes 1 to %d messages, not %d",
                      POP_MESSAGES_MAX, args->max_count);
    return args->mode != POP_TAKES ||
           (args->invisible_ms > 0 && args->invisible_ms <= INVISIBLE_MAX_MS) ||
           REFUSE(caller, REFUSAL_BAD_POP,
                  "the invisible time is 1 ms to 366 days, not %" PRId64 " ms", args->invisible_ms);
}

static void set_sources(struct pop *pop, const struct retry_topics *retries, struct pop_source main)
{
    struct writer w = writer_over(pop->texts + pop->tags.size, retries->names_size);
    for (size_t i = 0; i < retries->count; i++) {
        pop->sources[i] = retries->all[i];
        pop->sources[i].topic.data = w.data + w.size;
        write_slice(&w, retries->all[i].topic);
    }
    main.topic = pop->waiting.topic;
    pop->sources[retries->count] = main;
    pop->source_count = retries->count + 1;
    begin_round(pop);
}

void op_pop(struct context *context, struct caller caller, const struct pop_args *args)
{
    struct group group;
    struct topic topic;
    struct selector *selector = NULL;
    struct buffer *hashes = &context->text;
    hashes->size = 0;
    if (!check_args(caller, args) || !reading_check_topic(context, caller, args->topic, &topic) ||
        !reading_check_queue(caller, args->topic, &topic, MAX(args->queue_id, 0),
                             REFUSAL_BAD_POP) ||
        !reading_check_group(context, caller, args->group, &group) ||
        !reading_check_ban(context, caller, args->group, args->topic) ||
        !reading_compile(caller, args->expression_type, args->expression, hashes, &selector))
        return;
    struct slice tags = selector ? SLICE("") : args->expression;
    struct retry_topics retries;
    pop_sources_find_retries(context, args, &retries);
    uint64_t attempt = args->is_ordered ? pop_attempt_of(args->attempt) : 0;
    bool sifts = args->mode == POP_NOTIFIES && (selector || hashes->size > 0);
    struct query query = {.kind = QUERY_POP,
                          .topic = args->topic,
                          .name = args->group,
                          .max_count = sifts ? POP_MESSAGES_MAX : (uint32_t)args->max_count,
                          .max_bytes = WIRE_SIZE_MAX / 2,
                          .begin_ms = args->is_new_attempt ? 0 : (int64_t)attempt,
                          .tag_hashes = sifts ? SLICE("") : buffer_slice(hashes)};
    struct pop *pop = pending_query_new(
        &context->store, sizeof *pop + tags.size + retries.names_size, &POP, caller, &query);
    query = pending_of(pop)->query;
    struct writer texts = writer_over(pop->texts, tags.size);
    write_slice(&texts, tags);
    pop->tags = writer_slice(&texts);
    pop->tag_hashes = query.tag_hashes;
    pop->sifts = sifts;
    pop->may_yield = args->yields_to_pulls;
    if (sifts)
        pop->waiting.filter_hash = table_hash(args->expression.data, args->expression.size);
    pop->waiting.topic = query.topic;
    pop->wait_ms = INT64_MAX;
    pop->waiting.read.topic_exists = topic_exists;
    pop->waiting.read.before_waking = before_waking;
    pop->had_group = catalog_has_group(&context->catalog, args->group, &(struct group){0});
    pop->waiting.read.keeps_watching = true;
    pop->waiting.turns = &context->pop_turns;
    pop->waiting.queue_id = args->queue_id < 0 ? ANY_QUEUE : (uint32_t)args->queue_id;
    pop->listener.done = on_claimed;
    pop->context = context;
    pop->selector = selector;
    pop->permit = permit_issue(args->principal);
    pop->until_ms = context->reactor->now_ms + MAX(0, MIN(args->hold_ms, HOLD_MAX_MS));
    pop->asked_at = context->store.store->lanes.gauges->written;
    pop->claim = (struct pop_event){.kind = POP_CLAIM, .group = query.name, .attempt = attempt};
    pop->popped = (struct popped){.mode = args->mode,
                                  .is_ordered = args->is_ordered,
                                  .pop_ms = clock_wall_ms(),
                                  .invisible_ms = args->invisible_ms};
    set_sources(pop, &retries, pop_source_of_topic(context, args, &topic, &group));
    pending_query_submit(pending_of(pop));
}
