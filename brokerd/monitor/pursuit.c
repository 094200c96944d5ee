#include "brokerd/monitor/pursuit.h"

enum pursuit_news pursuit_update(struct pursuit *pursuit, uint64_t leader, uint64_t follower,
                                 int64_t patience_ms, int64_t now_ms)
{
    bool is_overdue = now_ms - pursuit->since_ms >= patience_ms;
    /* A leader goes back when recovery cuts the log. */
    if (follower >= pursuit->target || leader < pursuit->target) {
        pursuit->target = leader;
        pursuit->since_ms = now_ms;
        /* To reach an old target late is not to have caught up. */
        if (!pursuit->is_late || (is_overdue && follower < leader))
            return PURSUIT_NO_NEWS;
        pursuit->is_late = false;
        return PURSUIT_CAUGHT_UP;
    }
    if (!is_overdue || (pursuit->is_late && now_ms - pursuit->reported_ms < PURSUIT_REPEAT_MS))
        return PURSUIT_NO_NEWS;
    pursuit->is_late = true;
    pursuit->reported_ms = now_ms;
    return PURSUIT_LATE;
}
