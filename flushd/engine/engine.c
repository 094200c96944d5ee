#include "flushd/engine/engine.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "common/file/fd.h"
#include "common/log/log.h"
#include "common/memory/memory.h"
#include "flushd/engine/uring.h"
#include "flushd/engine/workers.h"

enum {
    URGENT_WORKERS = 1,
    BULK_WORKERS = 8,
};

struct engine {
    int event_fd;
    size_t in_flight;
    struct uring *uring; /* NULL: everything runs on the workers. */
    struct workers *urgent;
    struct workers *bulk; /* Also syncfs, which io_uring lacks. */
};

static bool open_uring(struct engine *engine, enum flush_engine choice, struct error *err)
{
    if (choice == FLUSH_ENGINE_THREADS || uring_open(engine->event_fd, &engine->uring, err))
        return true;
    if (choice == FLUSH_ENGINE_IO_URING) {
        err->code = ERROR_UNSUPPORTED;
        return error_remedy(err, "Allow io_uring, or set flushEngine=AUTO.");
    }
    log_info("%s; syncing on threads instead", err->message);
    return true;
}

bool engine_open(enum flush_engine choice, struct engine **out, struct error *err)
{
    AUTO_CLOSE int event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (event_fd < 0)
        return error_from_errno(err, errno, "cannot make an eventfd");
    AUTO_FREE struct engine *engine = NEW(struct engine);
    engine->event_fd = event_fd;
    if (!open_uring(engine, choice, err))
        return false;
    engine->urgent = workers_open(URGENT_WORKERS, event_fd);
    engine->bulk = workers_open(BULK_WORKERS, event_fd);
    take_fd(&event_fd);
    *out = TAKE(engine);
    return true;
}

void engine_close(struct engine *engine)
{
    ASSERT(engine->in_flight == 0);
    if (engine->uring)
        uring_close(engine->uring);
    workers_close(engine->urgent);
    workers_close(engine->bulk);
    close(engine->event_fd);
    free(engine);
}

const char *engine_name(const struct engine *engine)
{
    return engine->uring ? "io_uring" : "threads";
}

int engine_fd(const struct engine *engine)
{
    return engine->event_fd;
}

void engine_submit(struct engine *engine, struct sync_job *job)
{
    engine->in_flight++;
    if (engine->uring && job->scope != SYNC_FILE_SYSTEM)
        uring_submit(engine->uring, job);
    else
        workers_submit(job->urgent ? engine->urgent : engine->bulk, job);
}

static struct sync_job *reap(struct engine *engine)
{
    struct sync_job *job = engine->uring ? uring_reap(engine->uring) : NULL;
    if (!job)
        job = workers_reap(engine->urgent);
    return job ? job : workers_reap(engine->bulk);
}

void engine_poll(struct engine *engine)
{
    eventfd_t signals = 0;
    (void)eventfd_read(engine->event_fd, &signals);
    for (struct sync_job *job; (job = reap(engine));) {
        engine->in_flight--;
        job->done(job);
    }
}

void engine_drain(struct engine *engine)
{
    for (engine_poll(engine); engine->in_flight > 0; engine_poll(engine))
        poll(&(struct pollfd){.fd = engine->event_fd, .events = POLLIN}, 1, -1);
}
