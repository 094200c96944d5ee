#include "storaged/read/queries.h"

#include <utlist.h>

#include "common/clock/clock.h"

enum {
    QUERIES_PER_TURN = 128,
    BACKLOG_POLL_MS = 2,
    UNCONFIRMED_POLL_MS = 100,
};

void queries_close(struct queries *queries)
{
    answer_free(&queries->answer);
}

static bool put(struct queries *queries, size_t lane, const struct answer *answer)
{
    struct reply reply = answer_reply(answer);
    return reply_put(&queries->lanes->lanes[lane].replies, &reply);
}

static void send_answer(struct queries *queries, size_t lane, const struct answer *answer)
{
    if (!queries->backlogs[lane] && put(queries, lane, answer))
        return;
    struct job *job = job_new(&(struct query){0}, queries->session, lane);
    answer_copy(answer, &job->answer);
    DL_APPEND(queries->backlogs[lane], job);
}

static void tell_growth(void *context, size_t lane, const struct queue *queue)
{
    struct queries *queries = context;
    answer_reset(&queries->answer, 0);
    queries->answer.reply.status = REPLY_QUEUE_GREW;
    queries->answer.reply.value = queue->key.id;
    buffer_add(&queries->answer.text, queue_topic(queue));
    send_answer(queries, lane, &queries->answer);
}

static void await_confirmation(struct queries *queries, size_t lane, const struct query *query)
{
    struct job *job = job_new(&(struct query){0}, queries->session, lane);
    answer_reset(&job->answer, query->ticket);
    job->asked_ms = clock_monotonic_ms();
    job->note_ticket =
        store_role(queries->store).kind == ROLE_MASTER
            ? offsets_note(&queries->store->offsets, query->topic, query->name, query->queue_id)
            : UINT64_MAX;
    DL_APPEND(queries->unconfirmed, job);
}

static void answer_confirmed(struct queries *queries)
{
    const struct store *store = queries->store;
    for (struct job *job; (job = queries->unconfirmed); job_free(job)) {
        if (job->note_ticket > store->offsets.notes.confirmed) {
            if (store_role(store).kind == ROLE_MASTER &&
                clock_monotonic_ms() - job->asked_ms < store->settings->slave_timeout_ms)
                return;
            answer_fail(&job->answer, &NOT_CONFIRMED);
        }
        DL_DELETE(queries->unconfirmed, job);
        send_answer(queries, job->lane, &job->answer);
    }
}

static void finish(struct queries *queries, size_t lane, const struct query *query,
                   struct answer *answer)
{
    struct reply *reply = &answer->reply;
    if (query->kind == QUERY_CONFIRM_OFFSET && reply->status != REPLY_FAILED &&
        queries->store->settings->enable_controller_mode) {
        await_confirmation(queries, lane, query);
        return;
    }
    reply->queue_id = query->queue_id;
    reply->from = query->offset;
    send_answer(queries, lane, answer);
    if (query->kind == QUERY_PULL && reply->max_offset > 0 && query->name.size > 0)
        offsets_commit(&queries->store->offsets, query->topic, query->name, QUEUE_OF_READERS, 0);
    if (query->kind == QUERY_PULL && reply->status != REPLY_FAILED && query->name.size > 0) {
        offsets_note_pull(&queries->store->offsets, query->topic, query->name, query->queue_id,
                          reply->value);
        offsets_note_puller(&queries->store->offsets, query->topic, query->name, query->queue_id);
    }
    bool is_at_end = reply->value >= reply->max_offset && reply->status != REPLY_OK &&
                     reply->status != REPLY_FAILED;
    if (query->kind == QUERY_PULL && (query->flags & QUERY_WATCH) && is_at_end)
        watches_add(queries->watches, &queries->store->queues, query->topic, query->queue_id, lane,
                    (uint64_t)reply->value);
}

/* A member that still pulls repeats its last commit, which is where others have begun to pop. */
static bool would_undo_pops(struct queries *queries, const struct query *query)
{
    if (query->flags & (QUERY_RESETS | QUERY_IS_DELIBERATE))
        return false;
    struct popped_span span =
        queries->pops.find_span(queries->pops.context, reader_place_of(query));
    return query->flags & QUERY_HANDS_BACK ? query->offset <= span.floor
                                           : span.from >= 0 && query->offset == span.from;
}

static void commit_offset(struct queries *queries, const struct query *query)
{
    struct store *store = queries->store;
    struct reader_place place = reader_place_of(query);
    if (!(query->flags & QUERY_RESETS) && stale_readers_refuse_commit(store, place, query->offset))
        return;
    if ((query->flags & QUERY_HANDS_BACK) &&
        !offsets_would_advance(&store->offsets, query->topic, query->name, query->queue_id,
                               query->offset))
        return;
    if (would_undo_pops(queries, query))
        return;
    if (!store->is_slave)
        offsets_move(&store->offsets, query->topic, query->name, query->queue_id, query->offset,
                     query->flags & QUERY_RESETS);
    else if (!store->settings->enable_controller_mode)
        offsets_commit_own(&store->offsets, query->topic, query->name, query->queue_id,
                           query->offset);
    queries->pops.note_commit(queries->pops.context, place);
    if (query->flags & QUERY_RESETS) {
        offsets_note_pull(&store->offsets, query->topic, query->name, query->queue_id, 0);
        stale_readers_add_reset(store, place, query->offset);
    }
}

/* False if it needs a sync. */
static bool confirm(struct queries *queries, size_t lane, const struct query *query)
{
    struct offsets *offsets = &queries->store->offsets;
    char note[RING_NOTE_SIZE];
    int64_t value = -1;
    bool needs_sync = false;
    struct error err;
    bool resets = query->flags & QUERY_RESETS;
    /* The storaged that took the reset may have died before it was saved. */
    if (resets && query->end_ms <= queries->store->stale_readers.loaded_ms)
        commit_offset(queries, query);
    ring_get_note(&queries->lanes->lanes[lane].queries, note);
    if (!offsets_confirm(offsets, query->topic, query->name, query->queue_id, &needs_sync, &err))
        answer_fail_commit(&queries->answer, err.message);
    else if (note[0] &&
             (!offsets_get(offsets, query->topic, query->name, query->queue_id, &value) ||
              value != query->offset))
        answer_fail_commit(&queries->answer,
                           "it was replaced, or lost while the disk took no writes");
    else
        return !needs_sync && !resets;
    return true;
}

static bool find_offset(struct queries *queries, struct reader_place place, int64_t *out)
{
    if (!offsets_get(&queries->store->offsets, place.topic, place.group, place.queue_id, out))
        return false;
    *out = MAX(*out, queries->pops.find_span(queries->pops.context, place).floor);
    return true;
}

/* False if another thread must answer it. */
static bool answer_at_once(struct queries *queries, size_t lane, struct query *query)
{
    struct store *store = queries->store;
    struct answer *answer = &queries->answer;
    answer_reset(answer, query->ticket);
    if (query->kind == QUERY_COMMIT_OFFSET) {
        commit_offset(queries, query);
        if (query->flags & QUERY_RESETS)
            watches_fire_queue(&store->queues, query->topic, query->queue_id, tell_growth, queries);
        else if (query->queue_id != QUEUE_OF_READERS)
            offsets_note_puller(&store->offsets, query->topic, query->name, query->queue_id);
        return true;
    }
    bool is_pop = query->kind == QUERY_POP;
    struct lookup lookup = {.store = store,
                            .in_memory_bytes = queries->readers->in_memory_bytes,
                            .query = query,
                            .answer = answer};
    if (is_pop && queries->pops.answer(queries->pops.context, query, lane, answer))
        return lookup_run(&lookup) == LOOKUP_DONE;
    if (query->kind == QUERY_CONFIRM_OFFSET)
        return confirm(queries, lane, query);
    if (query->kind == QUERY_CONSUMER_OFFSET && (query->flags & QUERY_BEGINS_ANEW))
        stale_readers_end(store, reader_place_of(query), STALE_BY_DELETION | STALE_IN_COMMITS);
    if (query->kind == QUERY_CONSUMER_OFFSET && (query->flags & QUERY_ENDS_RESET))
        stale_readers_end(store, reader_place_of(query),
                          STALE_BY_RESET | STALE_BY_LOSS | STALE_IN_COMMITS);
    if (query->kind == QUERY_CONSUMER_OFFSET &&
        find_offset(queries, reader_place_of(query), &answer->reply.value))
        return true;
    if (query->kind == QUERY_KEY || lookup_run(&lookup) != LOOKUP_DONE)
        return false;
    if (is_pop)
        queries->pops.note_pulled(queries->pops.context, &answer->reply);
    return true;
}

static void finish_job(struct task *task)
{
    struct job *job = (struct job *)task;
    struct queries *queries = job->asker;
    if (job->session == queries->session)
        finish(queries, job->lane, &job->query, &job->answer);
    job_free(job);
}

static void take(struct queries *queries, size_t lane, struct query *query)
{
    if (answer_at_once(queries, lane, query)) {
        if (query->ticket != 0)
            finish(queries, lane, query, &queries->answer);
        return;
    }
    struct job *job = job_new(query, queries->session, lane);
    job->task.finish = finish_job;
    job->asker = queries;
    job->shown_offset = store_shown_offset(queries->store);
    if (query->kind == QUERY_POP)
        answer_copy(&queries->answer, &job->answer);
    if (query->kind == QUERY_KEY)
        indexer_ask(queries->indexer, job);
    else
        readers_ask(queries->readers, job);
}

/* Reads the query at *position, and moves on. */
static enum ring_state next_query(struct ring *ring, uint64_t *position, struct query *out)
{
    struct ring_entry entry;
    enum ring_state state = ring_peek(ring, *position, &entry);
    if (state != RING_ENTRY)
        return state;
    if (!query_decode(slice_of(entry.data, entry.size), out))
        return RING_DAMAGED;
    *position = entry.next;
    return RING_ENTRY;
}

/* The commits among them share their writes. */
static void consume(struct queries *queries, struct ring *ring, uint64_t position)
{
    struct error err;
    if (!offsets_write(&queries->store->offsets, &err))
        ring_set_note(ring, err.message);
    ring_consume(ring, position);
}

bool queries_take(struct queries *queries, size_t lane, bool *worked, struct error *err)
{
    struct job **backlog = &queries->backlogs[lane];
    while (*backlog && put(queries, lane, &(*backlog)->answer)) {
        struct job *sent = *backlog;
        DL_DELETE(*backlog, sent);
        job_free(sent);
    }
    struct ring *ring = &queries->lanes->lanes[lane].queries;
    uint64_t head = ring_head(ring);
    uint64_t position = head;
    enum ring_state state = RING_EMPTY;
    struct query query;
    for (size_t i = 0;
         i < QUERIES_PER_TURN && !*backlog && !pool_is_full(&queries->readers->pool) &&
         (state = next_query(ring, &position, &query)) == RING_ENTRY;
         i++)
        take(queries, lane, &query);
    if (position != head) {
        consume(queries, ring, position);
        *worked = true;
    }
    return state != RING_DAMAGED || error_set(err, ERROR_MALFORMED, "a query ring is damaged");
}

void queries_deliver(struct queries *queries)
{
    watches_fire(queries->watches, queries->store, tell_growth, queries);
    answer_confirmed(queries);
    /* What found no room before. The checkpointer reports the trouble. */
    struct error err;
    (void)!offsets_write(&queries->store->offsets, &err);
}

int queries_patience_ms(const struct queries *queries)
{
    for (size_t i = 0; i < queries->lanes->count; i++)
        if (queries->backlogs[i])
            return BACKLOG_POLL_MS;
    return queries->unconfirmed                    ? UNCONFIRMED_POLL_MS
           : queries->store->offsets.has_unwritten ? OFFSET_TABLE_RETRY_MS
                                                   : -1;
}

void queries_end_session(struct queries *queries)
{
    for (size_t i = 0; i < queries->lanes->count; i++) {
        struct ring *ring = &queries->lanes->lanes[i].queries;
        struct query query;
        uint64_t position = ring_head(ring);
        while (next_query(ring, &position, &query) == RING_ENTRY)
            if (query.kind == QUERY_COMMIT_OFFSET)
                commit_offset(queries, &query);
        consume(queries, ring, position);
        jobs_free(&queries->backlogs[i]);
    }
    jobs_free(&queries->unconfirmed);
    queries->session++;
    watches_clear(queries->watches, &queries->store->queues);
}
