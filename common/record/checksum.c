#include "common/record/checksum.h"

#include "common/bytes/reader.h"
#include "common/hash/crc32.h"
#include "common/record/properties.h"

#define END_MARK SLICE("\002\002__CRC32#")
#define NAME     SLICE("__CRC32#")

enum {
    END_SIZE = CHECKSUM_SIZE - 1,
    UNCOVERED_SIZE = 20,
    HIDING_MARK = ':',
};

/* The lowest eight, as text with the lowest first. Each step splits every part of the word in two,
 * and divides by multiplying. */
ALWAYS_INLINE uint64_t low_digits(uint32_t crc)
{
    uint64_t word = crc % 10000 | (uint64_t)(crc / 10000 % 10000) << 32;
    uint64_t highs = word * 10486 >> 20 & UINT64_C(0x0000007F0000007F);
    word = (word - highs * 100) | highs << 16;
    highs = word * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    word = (word - highs * 10) | highs << 8;
    return __builtin_bswap64(word | UINT64_C(0x3030303030303030));
}

ALWAYS_INLINE uint16_t high_digits(uint32_t crc)
{
    return (uint16_t)(('0' + crc / 100000000 % 10) << 8 | ('0' + crc / 1000000000));
}

ALWAYS_INLINE void write_uncovered(struct writer *w, enum checksum_form form, uint32_t crc)
{
    write_slice(w, NAME);
    write_u8(w, form == CHECKSUM_HIDDEN ? HIDING_MARK : PROPERTY_NAME_END);
    write_be64(w, low_digits(crc));
    write_be16(w, high_digits(crc));
    write_u8(w, PROPERTY_END);
}

void checksum_wrap(struct writer *w, struct slice properties)
{
    write_u8(w, PROPERTY_END);
    write_slice(w, properties);
    struct writer end = writer_over(write_space(w, END_SIZE), END_SIZE);
    write_u8(&end, PROPERTY_END);
    write_u8(&end, PROPERTY_END);
    write_uncovered(&end, CHECKSUM_HIDDEN, 0);
}

bool checksum_unwrap(struct slice *properties)
{
    bool is_marked =
        properties->size >= CHECKSUM_SIZE &&
        (properties->data[0] == PROPERTY_END ||
         slice_starts_with(slice_from(*properties, properties->size - END_SIZE), END_MARK));
    if (is_marked)
        *properties = slice_part(*properties, 1, properties->size - CHECKSUM_SIZE);
    return is_marked;
}

void checksum_fill(uint8_t *record, size_t size, enum checksum_form form)
{
    size_t covered = size - UNCOVERED_SIZE;
    struct writer w = writer_over(record + covered, UNCOVERED_SIZE);
    write_uncovered(&w, form, crc32_masked(slice_of(record, covered)));
}

bool checksum_holds(struct slice record)
{
    size_t covered = record.size - UNCOVERED_SIZE;
    uint32_t crc = crc32_masked(slice_part(record, 0, covered));
    struct reader r = reader_over(slice_part(record, covered, UNCOVERED_SIZE));
    bool has_name = slice_equals(read_slice(&r, NAME.size), NAME);
    uint8_t mark = read_u8(&r);
    return has_name && (mark == HIDING_MARK || mark == PROPERTY_NAME_END) &&
           read_be64(&r) == low_digits(crc) && read_be16(&r) == high_digits(crc) &&
           read_u8(&r) == PROPERTY_END;
}
