/* permission: a topic's permission as the commands spell it. */
#pragma once

#include <stdint.h>

#include "common/remoting/codes.h"

static inline const char *permission_name(int64_t permission)
{
    static const char *const names[] = {"none", "w", "r", "rw"};
    return names[(permission & PERMISSION_READ_WRITE) / PERMISSION_WRITE];
}
