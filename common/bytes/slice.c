#include "common/bytes/slice.h"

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

bool slice_to_i64(struct slice slice, int64_t *out)
{
    bool negative = slice.size > 0 && slice.data[0] == '-';
    if (negative || (slice.size > 0 && slice.data[0] == '+'))
        slice = slice_from(slice, 1);
    if (slice.size == 0)
        return false;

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
