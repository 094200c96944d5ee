#include "common/log/trouble.h"

#include "common/log/log.h"
#include "common/thread/thread.h"

void trouble_set(struct trouble *trouble, const struct error *cause)
{
    WITH_LOCK(&trouble->mutex);
    if (!trouble->present || trouble->cause.code != cause->code ||
        trouble->cause.system_errno != cause->system_errno)
        log_failure(LOG_LEVEL_ERROR, cause);
    trouble->cause = *cause;
    trouble->present = true;
}

void trouble_clear(struct trouble *trouble, const char *activity)
{
    if (trouble->present && atomic_exchange(&trouble->present, false))
        log_info("%s works again", activity);
}

bool trouble_describe(struct trouble *trouble, struct buffer *out)
{
    if (!trouble->present)
        return false;
    WITH_LOCK(&trouble->mutex);
    buffer_add_text(out, trouble->cause.message);
    return true;
}
