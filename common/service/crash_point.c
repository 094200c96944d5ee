#include "common/service/crash_point.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/bytes/slice.h"
#include "common/service/service.h"

#ifdef GANTRY_CRASH_POINTS
void crash_point_pass(const char *name)
{
    static _Atomic int64_t passes;
    const char *wanted = getenv("GANTRY_CRASH_AT");
    if (!wanted || getenv(ENV_LAST_EXIT))
        return;
    struct slice rest = slice_of_text(wanted);
    int64_t count = 1;
    if (!slice_is(slice_split(&rest, ':'), name) || (rest.size > 0 && !slice_to_i64(rest, &count)))
        return;
    if (atomic_fetch_add(&passes, 1) + 1 == count)
        (void)raise(SIGKILL);
}
#endif
