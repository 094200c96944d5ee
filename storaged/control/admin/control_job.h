/* control_job: one request in the control worker's hands, and the functions that do each kind. One
 * that returns true has answered. */
#pragma once

#include "common/link/link.h"
#include "storaged/checkpoint/drop.h"
#include "storaged/threads/threads.h"

struct control_job {
    struct task task;
    const struct service *service;
    struct threads *threads;
    struct link *link;
    struct store *store;
    Pb__Control *request;
    struct drop drop; /* Begun on the main thread, in step with the catalog. */
};

/* Returns true. A broken link shows at the next receive. */
bool control_job_answer(const struct control_job *control_job, Pb__Control *answer);
bool control_job_done(const struct control_job *control_job);

/* reports.c */
bool report_queues(struct control_job *control_job, struct error *err);
bool list_entries(struct control_job *control_job, struct error *err);

/* progress.c */
bool list_offsets(struct control_job *control_job, struct error *err);
bool list_timers(struct control_job *control_job, struct error *err);
bool change_offsets(struct control_job *control_job, struct error *err);

/* checks.c */
bool take_checks(struct control_job *control_job, struct error *err);

/* removal.c. The first of each pair runs on the main thread, and does not answer. */
bool begin_drop(struct control_job *control_job, struct error *err);
bool finish_drop(struct control_job *control_job, struct error *err);
bool begin_clean_up(struct control_job *control_job, struct error *err);
bool finish_clean_up(struct control_job *control_job, struct error *err);
bool find_unknown_queues(struct control_job *control_job, struct error *err);
bool list_unknown_queues(struct control_job *control_job, struct error *err);

/* leaving.c */
bool leave_log(struct control_job *control_job, struct error *err);

/* mending.c */
bool mend_record(struct control_job *control_job, struct error *err);

/* reconfigure.c */
bool change_settings(struct control_job *control_job, struct error *err);
