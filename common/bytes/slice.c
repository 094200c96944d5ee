#include "common/bytes/slice.h"

#include <endian.h>
#include <strings.h>

#include "common/memory/memory.h"

size_t slice_find(struct slice slice, struct slice needle)
{
    if (slice.size < needle.size)
        return slice.size;
    const uint8_t *found = memmem(slice.data, slice.size, needle.data, needle.size);
    return found ? (size_t)(found - slice.data) : slice.size;
}

bool slice_is_ignoring_case(struct slice slice, const char *text)
{
    return slice.size == strlen(text) &&
           (slice.size == 0 || strncasecmp((const char *)slice.data, text, slice.size) == 0);
}

bool slice_is_zero(struct slice slice)
{
    return slice.size == 0 ||
           (slice.data[0] == 0 && memcmp(slice.data, slice.data + 1, slice.size - 1) == 0);
}

struct slice slice_trim(struct slice slice)
{
    while (slice.size > 0 && slice.data[0] <= ' ')
        slice = slice_from(slice, 1);
    while (slice.size > 0 && slice.data[slice.size - 1] <= ' ')
        slice.size--;
    return slice;
}

/* The first `count` of the eight bytes there, 1 to 8. Neighbours are joined in three steps. */
static bool read_digits(const uint8_t *data, size_t count, int64_t *out)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t word = 0;
    memcpy(&word, data, sizeof word);
    word = (le64toh(word) ^ (ones * '0')) << 8 * (sizeof word - count);
    if ((word | (word + ones * 6)) & (ones * 0xF0))
        return false;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    *out = (uint32_t)(word * 10000 + (word >> 32));
    return true;
}

bool slice_to_i64(struct slice slice, int64_t *out)
{
    bool negative = slice.size > 0 && slice.data[0] == '-';
    if (negative || (slice.size > 0 && slice.data[0] == '+'))
        slice = slice_from(slice, 1);
    if (slice.size == 0)
        return false;

    /* Times have thirteen digits, and are in every timer. */
    int64_t high = 0, low = 0;
    if (slice.size > 8 && slice.size <= 16 && read_digits(slice.data, slice.size - 8, &high) &&
        read_digits(slice.data + slice.size - 8, 8, &low)) {
        *out = (high * 100000000 + low) * (negative ? -1 : 1);
        return true;
    }
    int64_t value = 0;
    for (size_t i = 0; i < slice.size; i++) {
        int digit = slice.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value))
            return false;
    }
    *out = value;
    return true;
}

char *slice_copy(struct slice slice)
{
    char *text = memory_resize(NULL, slice.size + 1, 1);
    if (slice.size > 0)
        memcpy(text, slice.data, slice.size);
    text[slice.size] = '\0';
    return text;
}
