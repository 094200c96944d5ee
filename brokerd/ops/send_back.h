/* send_back: a consumer has failed on a message. A copy goes to its group's retry topic after a
 * delay, or to its dead letters.
 *
 * No retry can be stored for a group whose name does not fit a topic's, nor of a message whose
 * properties are at their limit. A client that is refused tries such a message again by itself, so
 * it is refused once for each retry that it is due, and then the message is a dead letter. */
#pragma once

#include "brokerd/ops/send.h"
#include "common/record/pop.h"

struct send_back_args {
    struct slice group;
    int64_t log_offset;
    int64_t delay_level; /* 0: the next that is due. Negative: it is a dead letter now. */
    int64_t retry_limit; /* Or RETRY_LIMIT_OF_GROUP. */
    int32_t deliveries;  /* Of a popped message, whose record does not count them. */
    /* Or NULL. The ack of a popped message, which is stored with its dead letter: both or neither.
     * Unless its handle is the current one, that is refused as stale. */
    const struct pop_event *ack;
};

/* Answers `stored`, or `done` if there is nothing to store. */
void op_send_back(struct context *context, struct caller caller, const struct send_back_args *args);
