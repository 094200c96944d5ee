/* delay_levels: the value of messageDelayLevel. Its readers are declared in settings.h. */
#pragma once

#include "common/config/settings.h"

bool normalize_delay_levels(struct slice text, struct buffer *out, struct error *err);
