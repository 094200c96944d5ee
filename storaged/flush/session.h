/* session: the flusher's thread, which runs one session with flushd after another. */
#pragma once

#include "storaged/flush/flusher.h"

void *flush_sessions_run(void *argument);

/* With the send mutex held. */
MUST_USE bool flush_session_send_file(struct flusher *flusher, uint64_t base, struct error *err);

/* With the mutex held. */
void flush_session_post_order(struct flusher *flusher);
void flush_session_count_failure(struct flusher *flusher, const struct error *failure);
