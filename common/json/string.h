/* string: the text of a JSON string as it stands in the input, and what its escapes mean. */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "common/bytes/buffer.h"

#define JSON_ESCAPE_LETTERS  SLICE("\"\\/bfnrt")
#define JSON_ESCAPE_MEANINGS SLICE("\"\\/\b\f\n\r\t")

/* Only the reader makes these, so every escape in `raw` is well formed. */
struct json_string {
    struct slice raw; /* Without the quotes. It is the value itself unless `escaped`. */
    bool escaped;
    bool bare; /* It had no quotes: a number, a boolean, or an object used as a key. */
};

/* Writes the value as UTF-8, which never takes more than raw.size bytes. Half a surrogate pair
 * becomes '?', as in Java's String.getBytes. */
void json_unescape(struct json_string string, struct writer *w);

/* The value: `raw` if it has no escapes, else the new contents of `scratch`. */
struct slice json_string_value(struct json_string string, struct buffer *scratch);

/* The value with a NUL after it, which the caller frees. */
MUST_USE char *json_string_copy(struct json_string string);

/* Compares values, however they are escaped. */
bool json_string_equals(struct json_string a, struct json_string b);

static inline bool json_string_is(struct json_string string, const char *text)
{
    if (!string.escaped)
        return slice_is(string.raw, text);
    return json_string_equals(string, (struct json_string){.raw = slice_of_text(text)});
}

/* The index of the first quote or backslash from `at` on, or text.size. Every message's header
 * passes through here, so it looks at many bytes at a time. */
ALWAYS_INLINE size_t json_plain_end(struct slice text, size_t at)
{
#ifdef __SSE2__
    for (__m128i bytes; text.size - at >= sizeof bytes; at += sizeof bytes) {
        memcpy(&bytes, text.data + at, sizeof bytes);
        int found = _mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                                   _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
        if (found)
            return at + (unsigned)__builtin_ctz((unsigned)found);
    }
#endif
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (uint64_t word; text.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        uint64_t quotes = le64toh(word) ^ (ones * '"');
        uint64_t slashes = le64toh(word) ^ (ones * '\\');
        uint64_t zeros = (((quotes - ones) & ~quotes) | ((slashes - ones) & ~slashes)) & ones << 7;
        if (zeros)
            return at + (size_t)__builtin_ctzll(zeros) / 8;
    }
    while (at < text.size && text.data[at] != '"' && text.data[at] != '\\')
        at++;
    return at;
}

/* The most that json_quote writes for text of that size. */
static inline size_t json_quoted_size_max(size_t size)
{
    return 2 + size * sizeof "u0001";
}

void json_quote(struct slice text, struct writer *w);
