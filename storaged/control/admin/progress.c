/* progress: the control jobs that list and change how far groups, delay levels and timers have
 * come. */
#include "common/link/messages.h"
#include "common/record/name.h"
#include "storaged/control/admin/control_job.h"
#include "storaged/state/delays/delays.h"
#include "storaged/state/pops/pops.h"
#include "storaged/state/timers/timers.h"
#include "storaged/state/transactions/transactions.h"

static size_t list_delays(struct state *state, Pb__DelayOffset **out)
{
    struct delays_view progress = delays_durable_progress(state);
    size_t count = 0;
    for (uint32_t id = 0; id < DELAY_LEVELS_MAX; id++) {
        out[count]->level = id + 1;
        out[count]->offset = (int64_t)progress.next[id];
        count += out[count]->offset > 0;
    }
    return count;
}

bool list_offsets(struct control_job *control_job, struct error *err)
{
    const Pb__ListOffsets *request = control_job->request->list_offsets;
    AUTO_GROUP_OFFSETS struct group_offsets found = {0};
    uint64_t cursor = request->cursor;
    if (request->only_own)
        offsets_list_own(&control_job->store->offsets, &found);
    else if (request->n_groups > 0)
        offsets_list_of_groups(&control_job->store->offsets, request->groups, request->n_groups,
                               &found);
    else if (!request->is_paged)
        offsets_list(&control_job->store->offsets, slice_of_text(request->topic),
                     slice_of_text(request->group), &found);
    else if (!offsets_list_page(&control_job->store->offsets, &cursor, &found, err))
        return false;

    AUTO_FREE Pb__GroupOffset **offsets =
        messages_new(&pb__group_offset__descriptor, found.all.count);
    AUTO_FREE Pb__DelayOffset **delays =
        messages_new(&pb__delay_offset__descriptor, DELAY_LEVELS_MAX);
    AUTO_NAMES struct names copies = {0};
    Pb__OffsetList answer = PB__OFFSET_LIST__INIT;
    answer.offsets = offsets;
    answer.next_cursor = cursor;
    answer.delays = delays;
    answer.n_delays = list_delays(control_job->threads->state, delays);
    VECTOR_EACH(each, &found.all) {
        Pb__GroupOffset *offset = offsets[answer.n_offsets++];
        names_add(&copies, offset->topic = slice_copy(each->topic));
        names_add(&copies, offset->group = slice_copy(each->group));
        offset->queue_id = each->queue_id;
        offset->offset = each->value;
    }
    return control_job_answer(control_job, &CONTROL(OFFSET_LIST, offset_list, &answer));
}

struct timer_counts {
    VECTOR(Pb__TimerCount *) all;
};

static void add_count(void *context, const char *topic, uint64_t count)
{
    Pb__TimerCount *added = NEW(Pb__TimerCount);
    pb__timer_count__init(added);
    added->topic = text_copy(topic);
    added->count = count;
    VECTOR_PUSH(&((struct timer_counts *)context)->all, added);
}

bool list_timers(struct control_job *control_job, struct error *err)
{
    (void)err;
    const Pb__ListTimers *request = control_job->request->list_timers;
    struct state *state = control_job->threads->state;
    struct timer_counts counts = {0};
    struct timers_progress progress;
    Pb__TimerProgress known = PB__TIMER_PROGRESS__INIT;
    Pb__TimerList answer = PB__TIMER_LIST__INIT;
    if (timers_durable_progress(state, &progress)) {
        known.read_ms = progress.read_ms;
        known.queue_offset = progress.queue_offset;
        answer.progress = &known;
    }
    if (request->wants_counts)
        timers_visit_counts(state, slice_of_text(request->topic), add_count, &counts);
    answer.counts = counts.all.items;
    answer.n_counts = counts.all.count;
    control_job_answer(control_job, &CONTROL(TIMER_LIST, timer_list, &answer));
    VECTOR_EACH(count, &counts.all)
        pb__timer_count__free_unpacked(*count, NULL);
    VECTOR_FREE(&counts.all);
    return true;
}

static void follow_master(struct state *state, const Pb__ChangeOffsets *change)
{
    struct delays_view progress = {0};
    for (size_t i = 0; i < change->n_delays; i++) {
        const Pb__DelayOffset *delay = change->delays[i];
        if (delay->level >= 1 && delay->level <= DELAY_LEVELS_MAX && delay->offset > 0)
            progress.next[delay->level - 1] = (uint64_t)delay->offset;
    }
    delays_follow_master(state, progress);
    transactions_follow_master(state);
    if (change->timers)
        timers_follow_master(
            state, (struct timers_progress){change->timers->read_ms, change->timers->queue_offset});
}

static void set_offset(struct state *state, const Pb__ChangeOffsets *change,
                       const Pb__GroupOffset *offset)
{
    struct store *store = state->store;
    struct reader_place place = {slice_of_text(offset->topic), slice_of_text(offset->group),
                                 offset->queue_id};
    if (!topic_name_is_valid(place.topic) || !group_name_is_valid(place.group) ||
        (change->is_copy && deletions_cover_topic(&store->deletions, place.topic, change->as_of)))
        return;
    if (!change->is_copy) {
        pops_reset(state, place, offset->offset);
        offsets_move(&store->offsets, place.topic, place.group, place.queue_id, offset->offset,
                     !store->is_slave);
    } else if (!offsets_take_copy(&store->offsets, place.topic, place.group, place.queue_id,
                                  offset->offset, change->as_of)) {
        return;
    }
    offsets_note_pull(&store->offsets, place.topic, place.group, place.queue_id, 0);
    stale_readers_trust(store, place);
}

bool change_offsets(struct control_job *control_job, struct error *err)
{
    const Pb__ChangeOffsets *change = control_job->request->change_offsets;
    struct offsets *offsets = &control_job->store->offsets;
    struct state *state = control_job->threads->state;
    /* It may have been asked of the store as it was before a promotion. */
    if (change->is_copy && !control_job->store->is_slave)
        return error_set(err, ERROR_INVALID, "this store is no slave's now");
    if (change->forget_group[0]) {
        pops_reset(state, (struct reader_place){.group = slice_of_text(change->forget_group)}, -1);
        offsets_forget(offsets, SLICE(""), slice_of_text(change->forget_group));
    }
    for (size_t i = 0; i < change->n_forgotten; i++)
        offsets_forget_copied(offsets, slice_of_text(change->forgotten[i]->topic),
                              slice_of_text(change->forgotten[i]->group),
                              change->is_copy ? change->as_of : UINT64_MAX);
    for (size_t i = 0; i < change->n_offsets; i++)
        set_offset(state, change, change->offsets[i]);
    if (control_job->store->is_slave)
        follow_master(state, change);
    return offsets_sync(offsets, err) && threads_await_resets(control_job->threads, err) &&
           threads_await_confirmation(control_job->threads, err) && control_job_done(control_job);
}
