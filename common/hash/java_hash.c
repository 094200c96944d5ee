#include "common/hash/java_hash.h"

enum {
    REPLACEMENT = 0xFFFD
};

/* Decodes the sequence that starts with a non-ASCII byte at *at. A malformed one is replaced as
 * far as it was a valid beginning, and an encoded surrogate whole, as Java's decoder does. */
static uint32_t decode_sequence(struct slice text, size_t *at)
{
    uint8_t lead = text.data[(*at)++];
    if (lead < 0xC2 || lead > 0xF4)
        return REPLACEMENT;

    unsigned following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xF4 ? 0x8F : 0xBF;
    uint32_t point = lead & (0x3FU >> following);
    for (; following > 0; following--) {
        if (*at == text.size || text.data[*at] < lowest || text.data[*at] > highest)
            return REPLACEMENT;
        point = point << 6 | (text.data[(*at)++] & 0x3FU);
        lowest = 0x80;
        highest = 0xBF;
    }
    return point >= 0xD800 && point <= 0xDFFF ? REPLACEMENT : point;
}

int32_t java_hash_extend(int32_t hash, struct slice utf8)
{
    uint32_t sum = (uint32_t)hash;
    for (size_t at = 0; at < utf8.size;) {
        uint32_t point = utf8.data[at] < 0x80 ? utf8.data[at++] : decode_sequence(utf8, &at);
        if (point > 0xFFFF) {
            sum = 31 * sum + 0xD800 + ((point - 0x10000) >> 10);
            point = 0xDC00 + (point & 0x3FF);
        }
        sum = 31 * sum + point;
    }
    return (int32_t)sum;
}
