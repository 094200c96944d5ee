#include "storaged/keep/retention.h"

enum {
    MS_PER_HOUR = 3600 * 1000
};

enum retention_verdict retention_decide(const struct settings *settings,
                                        struct retention_facts facts)
{
    bool is_expired = facts.file_age_ms >= settings->file_reserved_time_hours * MS_PER_HOUR;
    bool is_time = facts.is_requested || (settings->delete_when >> facts.hour & 1) ||
                   facts.disk_percent > settings->disk_max_used_space_ratio;
    /* A store that refuses sends must also make room. */
    bool is_urgent = facts.disk_percent > settings->disk_space_clean_forcibly_ratio ||
                     facts.disk_percent > settings->disk_space_warning_level_ratio;
    if (is_expired)
        return is_time || is_urgent ? DELETE_EXPIRED : RETAIN;
    return is_urgent && settings->clean_file_forcibly_enable ? DELETE_FORCIBLY : RETAIN;
}
