#include "brokerd/net/helpers.h"

#include <utlist.h>

#include "brokerd/net/reactor.h"

static struct task *wait_for_task(struct helpers *helpers)
{
    WITH_LOCK(&helpers->mutex);
    while (!helpers->waiting && !helpers->stopping)
        pthread_cond_wait(&helpers->has_work, &helpers->mutex);
    struct task *task = helpers->waiting;
    if (task)
        DL_DELETE(helpers->waiting, task);
    return task;
}

static void *run(void *helpers)
{
    for (struct task *task; (task = wait_for_task(helpers));) {
        struct reactor *reactor = task->reactor;
        task->work(task);
        if (reactor)
            reactor_post(reactor, task);
    }
    return NULL;
}

void helpers_start(struct helpers *helpers, const char *name, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&helpers->threads, thread_start(name, run, helpers));
}

void helpers_stop(struct helpers *helpers)
{
    pthread_mutex_lock(&helpers->mutex);
    helpers->stopping = true;
    pthread_cond_broadcast(&helpers->has_work);
    pthread_mutex_unlock(&helpers->mutex);
    VECTOR_EACH(thread, &helpers->threads)
        thread_join(*thread);
    VECTOR_FREE(&helpers->threads);
}

void helpers_run(struct helpers *helpers, struct task *task)
{
    WITH_LOCK(&helpers->mutex);
    DL_APPEND(helpers->waiting, task);
    pthread_cond_signal(&helpers->has_work);
}
