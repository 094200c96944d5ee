/* leaving: the control job that ends the log while brokerd can still feed it to the slaves. */
#include "storaged/control/admin/control_job.h"

enum {
    WRITE_PATIENCE_MS = 2000
};

bool leave_log(struct control_job *control_job, struct error *err)
{
    struct commit_log *log = &control_job->store->log;
    /* If the store were opened again, it would lose what only the transient pool has. */
    uint64_t stamped = commit_log_hasten(log);
    if (!WAIT_UNTIL(&log->progress, WRITE_PATIENCE_MS, log->written >= stamped))
        return error_set(err, ERROR_TIMEOUT, "the transient pool is not being written to the log");
    state_leave(control_job->threads->state);
    Pb__Leave left = PB__LEAVE__INIT;
    left.log_end = commit_log_stamped_end(log);
    return control_job_answer(control_job, &CONTROL(LEAVE, leave, &left));
}
