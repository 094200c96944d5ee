/* patch: covers a bad span of the log with tombstones, so that both brokers can follow it. */
#pragma once

#include "cli/store/audit.h"

/* First saves what was there, as `keep_folder`/log-<offset>. A missing file is made. */
MUST_USE bool patch_span(struct commit_log *log, struct bad_span span, const char *keep_folder,
                         struct error *err);
