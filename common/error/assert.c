#include "common/error/assert.h"

#include <stdlib.h>

#include "common/log/log.h"

void assert_failed(const char *condition, const char *file, int line)
{
    log_error("bug at %s:%d: %s", file, line, condition);
    abort();
}
