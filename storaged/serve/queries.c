#include "storaged/serve/queries.h"

#include <utlist.h>

enum {
    QUERIES_PER_TURN = 128
};

void queries_init(struct queries *queries, struct crew *crew, struct watches *watches,
                  struct lane_set *lanes)
{
    *queries = (struct queries){.crew = crew,
                                .watches = watches,
                                .lanes = lanes,
                                .in_memory_bytes = settings_in_memory_bytes(crew->store->settings)};
}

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
    job->answer.reply = answer->reply;
    buffer_add(&job->answer.extents, buffer_slice(&answer->extents));
    buffer_add(&job->answer.text, buffer_slice(&answer->text));
    DL_APPEND(queries->backlogs[lane], job);
}

static void finish(struct queries *queries, size_t lane, const struct query *query,
                   const struct answer *answer)
{
    const struct reply *reply = &answer->reply;
    send_answer(queries, lane, answer);
    bool is_at_end = reply->value >= reply->max_offset && reply->status != REPLY_OK &&
                     reply->status != REPLY_FAILED;
    if (query->kind == QUERY_PULL && (query->flags & QUERY_WATCH) && is_at_end)
        watches_add(queries->watches, &queries->crew->store->queues, query->topic, query->queue_id,
                    lane, (uint64_t)reply->value);
}

static void commit_offset(struct queries *queries, const struct query *query)
{
    offsets_commit(&queries->crew->store->offsets, query->topic, query->name, query->queue_id,
                   query->offset);
}

/* False if another thread must answer it. */
static bool answer_at_once(struct queries *queries, const struct query *query)
{
    struct store *store = queries->crew->store;
    struct answer *answer = &queries->answer;
    answer_reset(answer, query->ticket);
    if (query->kind == QUERY_COMMIT_OFFSET) {
        commit_offset(queries, query);
        return true;
    }
    if (query->kind == QUERY_CONSUMER_OFFSET &&
        offsets_get(&store->offsets, query->topic, query->name, query->queue_id,
                    &answer->reply.value))
        return true;
    struct lookup lookup = {.store = store,
                            .in_memory_bytes = queries->in_memory_bytes,
                            .query = query,
                            .answer = answer};
    return query->kind != QUERY_KEY && lookup_run(&lookup) == LOOKUP_DONE;
}

static void take(struct queries *queries, size_t lane, const struct query *query)
{
    struct crew *crew = queries->crew;
    if (answer_at_once(queries, query)) {
        if (query->ticket != 0)
            finish(queries, lane, query, &queries->answer);
        return;
    }
    struct job *job = job_new(query, queries->session, lane);
    job->shown_offset = store_shown_offset(crew->store);
    if (query->kind == QUERY_KEY)
        indexer_ask(&crew->indexer, job);
    else
        readers_ask(&crew->readers, job);
}

static enum ring_state peek(struct ring *ring, struct query *query, uint64_t *out_next)
{
    struct ring_entry entry;
    enum ring_state state = ring_peek(ring, ring_head(ring), &entry);
    if (state != RING_ENTRY)
        return state;
    *out_next = entry.next;
    return query_decode(slice_of(entry.data, entry.size), query) ? RING_ENTRY : RING_DAMAGED;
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
    for (size_t i = 0; i < QUERIES_PER_TURN && !*backlog; i++) {
        struct query query;
        uint64_t next = 0;
        enum ring_state state = peek(ring, &query, &next);
        if (state != RING_ENTRY)
            return state == RING_EMPTY ||
                   error_set(err, ERROR_MALFORMED, "a query ring is damaged");
        take(queries, lane, &query);
        ring_consume(ring, next);
        *worked = true;
    }
    return true;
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

void queries_deliver(struct queries *queries)
{
    struct job *jobs = outbox_take(&queries->crew->outbox);
    for (const struct job *job = jobs; job; job = job->next)
        if (job->session == queries->session)
            finish(queries, job->lane, &job->query, &job->answer);
    jobs_free(&jobs);
    watches_fire(queries->watches, queries->crew->store, tell_growth, queries);
}

bool queries_have_backlog(const struct queries *queries)
{
    for (size_t i = 0; i < queries->lanes->count; i++)
        if (queries->backlogs[i])
            return true;
    return false;
}

void queries_end_session(struct queries *queries)
{
    for (size_t i = 0; i < queries->lanes->count; i++) {
        struct ring *ring = &queries->lanes->lanes[i].queries;
        struct query query;
        for (uint64_t next = 0; peek(ring, &query, &next) == RING_ENTRY; ring_consume(ring, next))
            if (query.kind == QUERY_COMMIT_OFFSET)
                commit_offset(queries, &query);
        jobs_free(&queries->backlogs[i]);
    }
    queries->session++;
    watches_clear(queries->watches, &queries->crew->store->queues);
}
