/* calls: what pops, commits, resets and reports ask of the pops' machine. */
#include "storaged/state/pops/offers.h"
#include "storaged/state/pops/pops.h"
#include "storaged/state/pops/table.h"

enum {
    PROGRESS_PER_CALL = 1024
};

static void offer(void *self, void *argument)
{
    struct pops *pops = self;
    struct store *store = pops->store;
    struct asking *asking = argument;
    asking->store = store;
    asking->cursors = &pops->cursors;
    asking->watches = pops->watches;
    asking->wall_ms = log_clock_stamp(&store->clock, commit_log_stamped_end(&store->log));
    asking->must_wait = pops->legacy;
    pops_follow_clock(pops);
    offers_answer(asking);
    pops->extendable = asking->extendable;
}

static void note_pulled(void *state, const struct reply *reply)
{
    struct pops *pops = ((struct state *)state)->tables[MACHINE_POPS].self;
    struct cursor *cursor = TAKE(pops->extendable);
    if (cursor && reply->status == REPLY_OK)
        cursor->offered_until = reply->value;
}

static bool answer_pop(void *state, struct query *query, size_t lane, struct answer *answer)
{
    struct asking asking = {.query = query, .lane = lane, .answer = answer};
    state_give(state, MACHINE_POPS, offer, &asking);
    return asking.is_answered;
}

struct reset {
    struct reader_place place;
    int64_t offset;
};

static void reset(void *self, void *argument)
{
    struct pops *pops = self;
    const struct reset *reset = argument;
    struct reader_place place = reset->place;
    if (!pops_is_master(pops))
        return;
    if (reset->offset >= 0)
        offsets_commit(&pops->store->offsets, place.topic, place.group, place.queue_id,
                       reset->offset);
    struct cursor *cursor = cursors_find(&pops->cursors, place);
    if (cursor)
        offsets_note(&pops->store->offsets, place.topic, place.group, place.queue_id);
    pops_forget(pops, cursor, 0);
    for (struct name_link *link = name_index_first(&pops->cursors.by_group, place.group);
         link && place.topic.size == 0; link = link->next)
        pops_forget(pops, CONTAINER_OF(link, struct cursor, of_group), POP_OF_DELETION);
}

/* A group that pulls has left its pops behind. */
static void note_commit(void *state, struct reader_place place)
{
    const struct pops *pops = ((struct state *)state)->tables[MACHINE_POPS].self;
    if (pops->cursors.by_key)
        state_give(state, MACHINE_POPS, reset, &(struct reset){place, -1});
}

static struct popped_span find_span(void *state, struct reader_place place)
{
    struct pops *pops = ((struct state *)state)->tables[MACHINE_POPS].self;
    const struct cursor *cursor = cursors_find(&pops->cursors, place);
    return cursor && cursor->is_known && !cursor->is_reset && pops_is_master(pops) && !pops->legacy
               ? (struct popped_span){(int64_t)cursor->known_from, (int64_t)cursor_floor(cursor)}
               : (struct popped_span){-1, -1};
}

struct pop_hooks pops_hooks(struct state *state, struct watches *watches)
{
    struct pops *pops = state->tables[MACHINE_POPS].self;
    pops->watches = watches;
    pops->cursors.skew_ms = pops->store->clock.skew_ms;
    return (struct pop_hooks){state, answer_pop, note_pulled, note_commit, find_span};
}

void pops_reset(struct state *state, struct reader_place place, int64_t offset)
{
    state_call(state, MACHINE_POPS, reset, &(struct reset){place, offset});
}

static void find_end(void *self, void *out)
{
    const struct pops *pops = self;
    *(uint64_t *)out = outbox_size(&pops->outbox) > 0 ? UINT64_MAX : pops->outbox.applied_until;
}

uint64_t pops_resets_end(struct state *state)
{
    uint64_t end = 0;
    state_call(state, MACHINE_POPS, find_end, &end);
    return end;
}

struct survey {
    struct pop_progress *all;
    size_t count;
};

static void survey(void *self, void *argument)
{
    struct pops *pops = self;
    const struct survey *survey = argument;
    for (struct pop_progress *each = survey->all; each < survey->all + survey->count; each++) {
        struct cursor *cursor = cursors_find(&pops->cursors, each->place);
        each->is_popped = cursor && cursor->is_known && !cursor->is_reset;
        if (!each->is_popped)
            continue;
        cursor_drop_expired(&pops->cursors, cursor, pops->store->log.min);
        each->floor = cursor_floor(cursor);
        each->next = cursor->next;
        each->hidden_count = HASH_COUNT(cursor->hidden);
    }
}

void pops_find_progress(struct state *state, struct pop_progress *all, size_t count)
{
    for (size_t at = 0; at < count; at += PROGRESS_PER_CALL)
        state_call(state, MACHINE_POPS, survey,
                   &(struct survey){&all[at], MIN(count - at, (size_t)PROGRESS_PER_CALL)});
}
