/* fuzz: the entry point that each target defines for libFuzzer. A broken invariant asserts. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
