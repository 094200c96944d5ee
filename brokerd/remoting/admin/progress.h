/* progress: what counts as a group's lag, wherever it is told. Threads: a blocking request's. */
#pragma once

#include "brokerd/clients/consumers.h"
#include "brokerd/remoting/request/blocking_request.h"
#include "brokerd/store/queue_lag.h"

/* Whether the group's offsets in that topic count. If so, `out` is the topic. */
MUST_USE bool progress_is_followed(struct blocking_request *blocking, struct consumers *consumers,
                                   const char *group, const char *name, struct topic *out);

static inline int64_t progress_consumed(const Pb__QueueReport *queue)
{
    return MAX(queue->group_offset, 0) + queue->acked_beyond;
}
