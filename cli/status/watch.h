/* watch: `gantry status --watch`: a line for each broker after each interval.
 *
 * It outlasts a broker's restart, which shows as lines that say why there was no answer. */
#pragma once

#include "cli/client/fleet.h"

struct watch {
    int64_t interval_s; /* 0: one second. */
    int64_t count;      /* 0: until it is interrupted. */
    bool is_json;
};

/* Returns the status to exit with, which goes by the last lines. */
int watch_fleet(const struct watch *watch, const struct fleet *fleet);
