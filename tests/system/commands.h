/* commands: what the tests of the `gantry` command share. */
#pragma once

#include "tests/harness/wire.h"

#define ASSERT_EXIT(run, wanted_status, part)                                                      \
    do {                                                                                           \
        struct outcome outcome_ = (run);                                                           \
        cr_assert_eq(outcome_.status, wanted_status, "status %d:\n%.900s", outcome_.status,        \
                     outcome_.output);                                                             \
        ASSERT_CONTAINS(outcome_.output, part);                                                    \
    } while (0)
