#include "flushd/engine/workers.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "common/memory/vector.h"
#include "common/thread/thread.h"

struct workers {
    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    struct sync_job *waiting;
    struct sync_job *finished;
    bool closing;
    int event_fd;

    /* The submitter's. */
    size_t unreaped;
    size_t thread_limit;
    VECTOR(pthread_t) threads;
};

static struct sync_job *pop(struct sync_job **list)
{
    struct sync_job *job = *list;
    if (job)
        DL_DELETE(*list, job);
    return job;
}

static struct sync_job *wait_for_job(struct workers *workers)
{
    WITH_LOCK(&workers->mutex);
    while (!workers->waiting && !workers->closing)
        pthread_cond_wait(&workers->has_work, &workers->mutex);
    return pop(&workers->waiting);
}

static void finish(struct workers *workers, struct sync_job *job)
{
    WITH_LOCK(&workers->mutex);
    DL_APPEND(workers->finished, job);
}

static void *work(void *argument)
{
    static int (*const calls[])(int) = {
        [SYNC_DATA] = fdatasync, [SYNC_FILE] = fsync, [SYNC_FILE_SYSTEM] = syncfs};
    struct workers *workers = argument;
    for (struct sync_job *job; (job = wait_for_job(workers));) {
        job->system_errno = calls[job->scope](job->fd) == 0 ? 0 : errno;
        finish(workers, job);
        (void)eventfd_write(workers->event_fd, 1);
    }
    return NULL;
}

struct workers *workers_open(size_t thread_limit, int event_fd)
{
    struct workers *workers = NEW(struct workers);
    pthread_mutex_init(&workers->mutex, NULL);
    pthread_cond_init(&workers->has_work, NULL);
    workers->thread_limit = thread_limit;
    workers->event_fd = event_fd;
    return workers;
}

static void tell_to_close(struct workers *workers)
{
    WITH_LOCK(&workers->mutex);
    workers->closing = true;
    pthread_cond_broadcast(&workers->has_work);
}

void workers_close(struct workers *workers)
{
    tell_to_close(workers);
    VECTOR_EACH(thread, &workers->threads)
        thread_join(*thread);
    VECTOR_FREE(&workers->threads);
    free(workers);
}

void workers_submit(struct workers *workers, struct sync_job *job)
{
    workers->unreaped++;
    if (workers->threads.count < MIN(workers->unreaped, workers->thread_limit))
        VECTOR_PUSH(&workers->threads, thread_start("sync", work, workers));
    WITH_LOCK(&workers->mutex);
    DL_APPEND(workers->waiting, job);
    pthread_cond_signal(&workers->has_work);
}

struct sync_job *workers_reap(struct workers *workers)
{
    WITH_LOCK(&workers->mutex);
    struct sync_job *job = pop(&workers->finished);
    workers->unreaped -= job != NULL;
    return job;
}
