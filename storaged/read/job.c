#include "storaged/read/job.h"

#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/memory/memory.h"

void answer_reset(struct answer *answer, uint64_t ticket)
{
    answer->reply = (struct reply){.ticket = ticket};
    answer->extents.size = answer->text.size = 0;
}

void answer_free(struct answer *answer)
{
    buffer_free(&answer->extents);
    buffer_free(&answer->text);
}

void answer_copy(const struct answer *answer, struct answer *empty)
{
    empty->reply = answer->reply;
    buffer_add(&empty->extents, buffer_slice(&answer->extents));
    buffer_add(&empty->text, buffer_slice(&answer->text));
}

void answer_add_extent(struct answer *answer, uint64_t offset, uint64_t size)
{
    buffer_add(&answer->extents, slice_of(&(struct extent){offset, size}, sizeof(struct extent)));
}

void answer_fail(struct answer *answer, const struct error *failure)
{
    static struct log_limit limit;
    if (log_limit_allows(&limit))
        log_failure(LOG_LEVEL_ERROR, failure);
    answer_reset(answer, answer->reply.ticket);
    answer->reply.status = REPLY_FAILED;
    buffer_add_text(&answer->text, failure->message);
}

void answer_fail_commit(struct answer *answer, const char *cause)
{
    answer->reply.status = REPLY_FAILED;
    buffer_printf(&answer->text, "the offset is not stored yet: %s", cause);
}

struct reply answer_reply(const struct answer *answer)
{
    struct reply reply = answer->reply;
    reply.extents = buffer_slice(&answer->extents);
    reply.text = buffer_slice(&answer->text);
    return reply;
}

struct job *job_new(const struct query *query, uint64_t session, size_t lane)
{
    struct job *job = memory_zeroed(1, sizeof *job + query_slices_size(query));
    job->session = session;
    job->lane = lane;
    job->query = *query;
    job->asked_ms = clock_monotonic_ms();
    job->answer.reply.ticket = query->ticket;
    query_move_slices(&job->query, job->copies);
    return job;
}

void job_free(struct job *job)
{
    answer_free(&job->answer);
    free(job);
}

void jobs_free(struct job **list)
{
    while (*list) {
        struct job *job = *list;
        *list = job->next;
        job_free(job);
    }
}
