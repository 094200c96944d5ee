/* pop: takes a group's next messages and hides them for a time, or only looks for some.
 *
 * storaged offers the messages of one queue. They are read and filtered as for a pull, and answered
 * once their claim is stored as durably as a send. If another pop was quicker, it begins again. */
#pragma once

#include "brokerd/access/access.h"
#include "brokerd/ops/context.h"

#define INVISIBLE_MAX_MS (INT64_C(366) * 24 * 3600 * 1000)

struct pop_args {
    const struct principal *principal;
    enum pop_mode mode;
    struct slice group;
    struct slice topic;
    int32_t queue_id; /* Negative: any. */
    int32_t max_count;
    int64_t invisible_ms;
    int64_t hold_ms;
    bool is_from_first;       /* Where the group has no offset. */
    bool takes_pulls_retries; /* Its caller would never ask for that topic. See RETRY_OF_PULLS. */
    bool yields_to_pulls;     /* Its caller is not told which queues are its own. */
    struct slice expression_type;
    struct slice expression;
    bool is_ordered;
    struct slice attempt; /* An ordered pop with that of the last gets its messages again, */
    bool is_new_attempt;  /* unless the caller has had those. */
};

/* Answers `popped`. */
void op_pop(struct context *context, struct caller caller, const struct pop_args *args);
