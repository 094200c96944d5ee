#include "storaged/serve/committer.h"

#include "common/service/crash_point.h"
#include "common/thread/poller.h"

enum {
    RETRY_MS = 100
};

static void *run(void *argument)
{
    struct committer *committer = argument;
    struct crew *crew = committer->crew;
    while (worker_nap(&committer->worker,
                      committer->is_busy && !committer->is_borrowing ? RETRY_MS : -1)) {
        struct error err;
        if (!committer->is_busy)
            continue;
        CRASH_POINT("storaged.committing");
        bool is_written = log_writer_write(&committer->writer, &err);
        if (is_written)
            trouble_clear(&crew->write_trouble, "writing the log");
        else
            trouble_set(&crew->write_trouble, &err);
        committer->is_borrowing = false;
        committer->is_busy = !is_written;
        outbox_wake(&crew->outbox);
    }
    return NULL;
}

void committer_start(struct committer *committer, struct crew *crew)
{
    committer->crew = crew;
    log_writer_init(&committer->writer, &crew->store->log);
    worker_start(&committer->worker, "committer", run, committer);
}

void committer_stop(struct committer *committer)
{
    worker_stop(&committer->worker);
    log_writer_close(&committer->writer);
}

bool committer_take(struct committer *committer, struct log_writer *writer)
{
    if (committer->is_busy)
        return false;
    log_writer_pass(writer, &committer->writer);
    committer->is_borrowing = true;
    committer->is_busy = true;
    worker_wake(&committer->worker);
    return true;
}

static void await_attempt(const struct committer *committer)
{
    while (committer->is_borrowing ||
           (committer->is_busy && !committer->crew->write_trouble.present))
        wait_readable(-1, -1, 1);
}

void committer_drain(struct committer *committer, struct log_writer *writer)
{
    await_attempt(committer);
    if (log_writer_has_run(writer) && committer_take(committer, writer))
        await_attempt(committer);
    log_writer_keep(writer);
}
