/* slice: a borrowed run of bytes, not NUL-terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/error/assert.h"

struct slice {
    const uint8_t *data; /* May be NULL if size is 0. */
    size_t size;
};

#define SLICE(literal) ((struct slice){(const uint8_t *)"" literal, sizeof(literal) - 1})

/* For "%.*s". Text from a client goes through ESCAPED (common/log/log.h) instead. */
#define SLICE_ARG(slice) (int)(slice).size, (slice).data ? (const char *)(slice).data : ""

static inline struct slice slice_of(const void *data, size_t size)
{
    return (struct slice){data, size};
}

ALWAYS_INLINE struct slice slice_of_text(const char *text)
{
    return slice_of(text, strlen(text));
}

ALWAYS_INLINE bool slice_equals(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

ALWAYS_INLINE bool slice_is(struct slice slice, const char *text)
{
    return slice_equals(slice, slice_of_text(text));
}

ALWAYS_INLINE struct slice slice_part(struct slice slice, size_t start, size_t size)
{
    ASSERT(start <= slice.size && size <= slice.size - start);
    return slice_of(start > 0 ? slice.data + start : slice.data, size);
}

ALWAYS_INLINE struct slice slice_from(struct slice slice, size_t start)
{
    return slice_part(slice, start, slice.size - start);
}

ALWAYS_INLINE bool slice_starts_with(struct slice slice, struct slice prefix)
{
    return slice.size >= prefix.size && slice_equals(slice_part(slice, 0, prefix.size), prefix);
}

/* The index of the first `byte`, or slice.size. */
static inline size_t slice_index_of(struct slice slice, uint8_t byte)
{
    const uint8_t *found = slice.size ? memchr(slice.data, byte, slice.size) : NULL;
    return found ? (size_t)(found - slice.data) : slice.size;
}

static inline bool slice_contains(struct slice slice, uint8_t byte)
{
    return slice_index_of(slice, byte) < slice.size;
}

/* Returns what precedes the first `separator` (or everything), leaving in *rest what follows. */
static inline struct slice slice_split(struct slice *rest, uint8_t separator)
{
    struct slice field = slice_part(*rest, 0, slice_index_of(*rest, separator));
    *rest = slice_from(*rest, field.size + (field.size < rest->size ? 1 : 0));
    return field;
}

/* The index of the first occurrence of a non-empty `needle`, or slice.size. */
size_t slice_find(struct slice slice, struct slice needle);
bool slice_is_ignoring_case(struct slice slice, const char *text);
bool slice_is_zero(struct slice slice);
/* Without leading and trailing bytes up to the space character, like Java's String.trim. */
struct slice slice_trim(struct slice slice);
/* Accepts an optional sign and decimal digits, and nothing else. */
MUST_USE bool slice_to_i64(struct slice slice, int64_t *out);

static inline int64_t slice_to_i64_or(struct slice slice, int64_t fallback)
{
    int64_t number = 0;
    return slice_to_i64(slice, &number) ? number : fallback;
}
/* A NUL-terminated copy, which the caller frees. */
MUST_USE char *slice_copy(struct slice slice);
