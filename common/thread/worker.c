#include "common/thread/worker.h"

#include "common/clock/clock.h"

void worker_start(struct worker *worker, const char *name, void *(*run)(void *), void *argument)
{
    worker->started = true;
    worker->thread = thread_start(name, run, argument);
}

void worker_wake(struct worker *worker)
{
    WITH_LOCK(&worker->mutex);
    worker->woken = true;
    pthread_cond_signal(&worker->changed);
}

void worker_interrupt(struct worker *worker)
{
    WITH_LOCK(&worker->mutex);
    worker->stopping = true;
    pthread_cond_signal(&worker->changed);
}

void worker_stop(struct worker *worker)
{
    worker_interrupt(worker);
    if (worker->started)
        thread_join(worker->thread);
    worker->started = false;
}

bool worker_nap(struct worker *worker, int64_t timeout_ms)
{
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    WITH_LOCK(&worker->mutex);
    while (!worker->woken && !worker->stopping) {
        if (timeout_ms < 0)
            pthread_cond_wait(&worker->changed, &worker->mutex);
        else if (!condition_wait_until(&worker->changed, &worker->mutex, deadline_ms))
            break;
    }
    worker->woken = false;
    return !worker->stopping;
}

bool worker_is_stopping(struct worker *worker)
{
    WITH_LOCK(&worker->mutex);
    return worker->stopping;
}
