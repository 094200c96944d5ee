/* json_header: the JSON form of a frame's header, for frame.c. */
#pragma once

#include "common/remoting/frame.h"

/* Fills in the head and the fields of a frame that has none. */
MUST_USE bool json_header_parse(struct slice header, struct frame *frame, struct error *err);
