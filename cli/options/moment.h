/* moment: a point in time as a person types it. */
#pragma once

#include "cli/options/options.h"

#define MOMENT_HELP                                                                                \
    "A TIME is '2026-01-31 08:00', in local time unless it ends in Z or +01:00;\n"                 \
    "or an age: 45s, 90m, 12h, 7d; or @ and milliseconds since 1970."

/* False if `text` is none of those, or lies before 1970. */
MUST_USE bool moment_parse(const char *text, int64_t now_ms, int64_t *out_ms);

/* The value of a flag. Exits after a mistake. */
int64_t moment_of_flag(const struct usage *usage, const char *flag, const char *text);
