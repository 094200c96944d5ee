/* print: a broker's status for a person. */
#pragma once

#include "common/bytes/slice.h"

void print_report(struct slice json);
