/* respond: writes the response to a frame, now or later. Threads: the caller's reactor. */
#pragma once

#include "brokerd/remoting/request/channel.h"
#include "common/remoting/frame_writer.h"

/* For a caller that wants no answer or is gone, the frame goes nowhere. End it with frame_end. */
struct frame_writer respond_begin(struct caller caller, enum response_code code,
                                  struct slice remark);
/* In place of frame_end, for a body that need not be copied if it is all of `shared`. That may be
 * NULL. */
void respond_end_with(struct caller caller, struct frame_writer *w, struct slice body,
                      struct shared_bytes *shared);
void respond_ok(struct caller caller);
void respond_number(struct caller caller, const char *name, int64_t value);
void respond_body(struct caller caller, struct slice body);
void respond_error(struct caller caller, enum response_code code, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* With the code that the ACL in force refuses with. */
void respond_denied(struct caller caller, const char *remark);
