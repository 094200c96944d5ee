/* json_header: the JSON form of a frame's header, for frame.c.
 *
 * Every message passes through here, so this is one pass over a fixed shape, not a general
 * reader: it builds no tree, and steps over unknown members without looking inside. */
#pragma once

#include "common/remoting/frame.h"

enum {
    JSON_HEADER_DEPTH_MAX = 16 /* Of a member that is skipped. */
};

/* Fills in the head and the fields of a frame that has none. */
MUST_USE bool json_header_parse(struct slice header, struct frame *frame, struct error *err);
