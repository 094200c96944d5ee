/* crc32: zlib's CRC-32, computed by ISA-L where the build found it. */
#pragma once

#include "common/bytes/slice.h"

uint32_t crc32_of(struct slice bytes);

/* RocketMQ keeps 31 bits of every CRC (UtilAll.crc32). */
static inline uint32_t crc32_masked(struct slice bytes)
{
    return crc32_of(bytes) & 0x7FFFFFFF;
}
