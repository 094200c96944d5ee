#include "storaged/control/control_worker.h"

#include "storaged/control/admin/control_job.h"

static const struct control_job_kind {
    Pb__Control__BodyCase body;
    bool (*begin)(struct control_job *control_job,
                  struct error *err); /* On the main thread; may be NULL. */
    bool (*finish)(struct control_job *control_job, struct error *err);
} KINDS[] = {
    {PB__CONTROL__BODY_REPORT_QUEUES, NULL, report_queues},
    {PB__CONTROL__BODY_LIST_ENTRIES, NULL, list_entries},
    {PB__CONTROL__BODY_LIST_OFFSETS, NULL, list_offsets},
    {PB__CONTROL__BODY_LIST_TIMERS, NULL, list_timers},
    {PB__CONTROL__BODY_CHANGE_OFFSETS, NULL, change_offsets},
    {PB__CONTROL__BODY_TAKE_CHECKS, NULL, take_checks},
    {PB__CONTROL__BODY_CHANGE_SETTINGS, NULL, change_settings},
    {PB__CONTROL__BODY_MEND_RECORD, NULL, mend_record},
    {PB__CONTROL__BODY_LEAVE, NULL, leave_log},
    {PB__CONTROL__BODY_DROP_QUEUES, begin_drop, finish_drop},
    {PB__CONTROL__BODY_CLEAN_UP, begin_clean_up, finish_clean_up},
    {PB__CONTROL__BODY_LIST_UNKNOWN_QUEUES, find_unknown_queues, list_unknown_queues},
};

static const struct control_job_kind *kind_of(const Pb__Control *request)
{
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (KINDS[i].body == request->body_case)
            return &KINDS[i];
    return NULL;
}

/* `failure` is NULL if it has been answered. */
static void end(struct control_job *control_job, const struct error *failure)
{
    drop_end(&control_job->drop);
    if (failure && failure->code == ERROR_DAMAGED)
        worker_wake(&control_job->threads->rebuilder.worker);
    if (failure)
        link_send_failure(control_job->link, control_job->request->id, failure);
    pb__control__free_unpacked(control_job->request, NULL);
    free(control_job);
}

static void work(struct task *task)
{
    struct control_job *control_job = (struct control_job *)task;
    struct error err;
    end(control_job, kind_of(control_job->request)->finish(control_job, &err) ? NULL : &err);
}

struct control_worker control_worker_of(const struct service *service, struct threads *threads,
                                        struct link *link)
{
    return (struct control_worker){service, threads, link, pool_of("control-worker", 1)};
}

bool control_worker_take(struct control_worker *control_worker, struct parcel *parcel)
{
    const struct control_job_kind *kind = kind_of(parcel->control);
    if (!kind)
        return false;
    struct control_job *control_job = NEW(struct control_job);
    *control_job = (struct control_job){.task.work = work,
                                        .service = control_worker->service,
                                        .threads = control_worker->threads,
                                        .link = control_worker->link,
                                        .store = control_worker->threads->store,
                                        .request = TAKE(parcel->control)};
    struct error err;
    if (kind->begin && !kind->begin(control_job, &err))
        end(control_job, &err);
    else
        pool_run(&control_worker->pool, &control_job->task);
    return true;
}

void control_worker_stop(struct control_worker *control_worker)
{
    pool_close(&control_worker->pool);
}
