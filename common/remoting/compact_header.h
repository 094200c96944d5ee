/* compact_header: a quick reader for the JSON headers that clients really send: no white space, no
 * nulls, and no escapes but \u0001 and its like. Whatever it accepts, json_header.h reads alike. */
#pragma once

#include "common/remoting/frame.h"

/* False for any other header, sound or not, and the frame is then in no defined state. */
MUST_USE bool compact_header_parse(struct slice header, struct frame *frame);
