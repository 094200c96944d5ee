/* leaving: the control job that ends the log while brokerd can still feed it to the slaves. */
#include "storaged/control/admin/control_job.h"

bool leave_log(struct control_job *control_job, struct error *err)
{
    (void)err;
    const struct commit_log *log = &control_job->store->log;
    state_leave(control_job->threads->state);
    uint64_t stamped = log->stamped;
    uint64_t written = log->written;
    Pb__Leave left = PB__LEAVE__INIT;
    left.log_end = MAX(stamped, written);
    return control_job_answer(control_job, &CONTROL(LEAVE, leave, &left));
}
