#include "storaged/state/scheduler.h"

#include "common/clock/clock.h"
#include "common/remoting/frame.h"

enum {
    RETRY_MS = 200
};

/* One machine's failure holds up no other. */
static void build(struct task *task)
{
    struct scheduler *scheduler = (struct scheduler *)task;
    struct round *round = &scheduler->round;
    struct error failure = {0};
    round->is_full = false;
    round->topic.size = 0;
    for (enum machine_id id = 0; id < MACHINE_COUNT && !round->is_full; id++) {
        const struct table *table = &scheduler->state->tables[id];
        struct turn *turn = &scheduler->turns[id];
        struct error err;
        if (!turn->is_listed)
            continue;
        round->machine = id;
        round->added = 0;
        turn->has_failed = !table->machine->build(table->self, round, &err);
        turn->added = round->added;
        if (turn->has_failed)
            failure = err;
    }
    log_handle_close(&round->file); /* Or retention could not free it. */
    ring_publish(&scheduler->ring);

    if (failure.code == ERROR_DAMAGED)
        worker_wake(&scheduler->rebuilder->worker);
    else if (failure.code != ERROR_NONE)
        fault_set(&scheduler->fault, &failure);
    else
        fault_clear(&scheduler->fault, "delivering delayed messages");
}

static void come_back(struct task *task)
{
    ((struct scheduler *)task)->is_away = false;
}

static bool is_ready(const struct scheduler *scheduler, uint64_t taken)
{
    return store_role(scheduler->state->store).kind == ROLE_MASTER && !scheduler->is_away &&
           taken == scheduler->ring.write_position &&
           (!scheduler->round.is_full || ring_head(&scheduler->ring) != scheduler->head_before);
}

/* When the machine is next to be asked. */
static int64_t ask(struct state *state, struct table *table, struct turn *turn, int64_t now_ms)
{
    if (turn->has_failed || (turn->added > 0 && table->applied_count == turn->applied_before))
        turn->paused_until_ms = now_ms + RETRY_MS;
    *turn = (struct turn){.applied_before = table->applied_count,
                          .paused_until_ms = turn->paused_until_ms};
    if (state->is_leaving && !table->machine->works_while_leaving)
        return NEVER_DUE;
    if (now_ms < MAX(table->due_ms, turn->paused_until_ms))
        return MAX(table->due_ms, turn->paused_until_ms);
    turn->is_listed = state_ask_due(state, table, now_ms) <= now_ms;
    return table->due_ms;
}

int64_t scheduler_run(struct scheduler *scheduler, uint64_t taken)
{
    if (!is_ready(scheduler, taken))
        return NEVER_DUE;
    struct state *state = scheduler->state;
    int64_t now_ms = clock_monotonic_ms();
    int64_t next_ms = NEVER_DUE;
    for (enum machine_id id = 0; id < MACHINE_COUNT; id++) {
        int64_t due_ms = ask(state, &state->tables[id], &scheduler->turns[id], now_ms);
        next_ms = MIN(next_ms, due_ms);
    }
    if (state->is_leaving && next_ms == NEVER_DUE && !atomic_exchange(&state->has_left, true))
        wakeup_all(&state->store->log.progress);
    if (next_ms > now_ms)
        return next_ms;
    scheduler->is_away = true;
    scheduler->round.gives_way = scheduler->has_seen_sends;
    scheduler->has_seen_sends = false;
    scheduler->head_before = ring_head(&scheduler->ring);
    pool_run(&scheduler->pool, &scheduler->task);
    return NEVER_DUE;
}

bool scheduler_start(struct scheduler *scheduler, struct error *err)
{
    scheduler->task =
        (struct task){.work = build, .finish = come_back, .mailbox = scheduler->mailbox};
    scheduler->pool = pool_of("scheduler", 1);
    scheduler->round = (struct round){.store = scheduler->state->store,
                                      .ring = &scheduler->ring,
                                      .loop = scheduler->mailbox,
                                      .file = LOG_HANDLE_NONE};
    if (!ring_create(&scheduler->ring, "gantry-scheduler", FRAME_SIZE_MAX + KIB, err))
        return false;
    /* One mapping, so that by the language's rules too the ring orders all that a build wrote. */
    scheduler->loop_end = scheduler->ring;
    return true;
}

void scheduler_stop(struct scheduler *scheduler)
{
    pool_close(&scheduler->pool);
    ring_close(&scheduler->ring);
    buffer_free(&scheduler->round.bytes);
    buffer_free(&scheduler->round.topic);
}
