/* report: a broker's answer to Gantry's status request. */
#pragma once

#include "common/json/reader.h"
#include "common/net/address.h"

/* Replaces the contents of `json`. */
MUST_USE bool report_fetch(const struct address *broker, struct buffer *json, struct error *err);

/* That process's object, or an empty slice. */
struct slice report_process(struct slice json, const char *name);
