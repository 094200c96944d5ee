#include "common/hash/crc32.h"

#ifdef HAVE_ISAL
#include <isa-l/crc.h>
#else
#include <zlib.h>
#endif

uint32_t crc32_of(struct slice bytes)
{
    if (bytes.size == 0)
        return 0;
#ifdef HAVE_ISAL
    return crc32_gzip_refl(0, bytes.data, bytes.size);
#else
    return (uint32_t)crc32_z(0, bytes.data, bytes.size);
#endif
}
