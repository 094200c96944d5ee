/* retention: decides whether the log's first file goes. It does no I/O. */
#pragma once

#include "common/config/settings.h"

struct retention_facts {
    int hour;             /* Local. */
    int64_t disk_percent; /* In use, rounded up. */
    int64_t file_age_ms;
    bool is_requested; /* By an operator. */
};

enum retention_verdict {
    RETAIN,
    DELETE_EXPIRED,
    DELETE_FORCIBLY
};

enum retention_verdict retention_decide(const struct settings *settings,
                                        struct retention_facts facts);
