#include "flushd/session/file_sync.h"

#include <errno.h>

#include "common/memory/memory.h"

struct file_sync {
    struct link *link;
    struct parcel request;
    size_t unfinished;
    struct sync_job jobs[LINK_FDS_MAX];
};

static bool check_results(const struct file_sync *sync, struct error *err)
{
    const Pb__SyncFiles *files = sync->request.control->sync_files;
    if (sync->request.fd_count != files->n_paths)
        return error_from_errno(err, EMFILE, "flushd did not get the files to sync");
    for (size_t i = 0; i < files->n_paths; i++)
        if (sync->jobs[i].system_errno)
            return error_from_errno(err, sync->jobs[i].system_errno, "cannot sync %s",
                                    files->paths[i]);
    return true;
}

static void answer(struct file_sync *sync)
{
    Pb__Done done = PB__DONE__INIT;
    Pb__Control control = CONTROL(DONE, done, &done);
    control.id = sync->request.control->id;

    struct error err;
    if (!check_results(sync, &err))
        link_send_failure(sync->link, control.id, &err);
    else if (!link_send(sync->link, &control, NULL, 0, &err))
        link_shut_down(sync->link);
    parcel_free(&sync->request);
    free(sync);
}

static void on_synced(struct sync_job *job)
{
    struct file_sync *sync = job->owner;
    if (--sync->unfinished == 0)
        answer(sync);
}

void file_sync_start(struct engine *engine, struct link *link, struct parcel *request)
{
    struct file_sync *sync = NEW(struct file_sync);
    sync->link = link;
    sync->request = *request;
    *request = (struct parcel){0};

    size_t count = sync->request.fd_count;
    bool whole = sync->request.control->sync_files->whole_file_system;
    sync->unfinished = count;
    if (count == 0) {
        answer(sync);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        sync->jobs[i] = (struct sync_job){.fd = sync->request.fds[i],
                                          .scope = whole ? SYNC_FILE_SYSTEM : SYNC_FILE,
                                          .done = on_synced,
                                          .owner = sync};
        engine_submit(engine, &sync->jobs[i]);
    }
}
