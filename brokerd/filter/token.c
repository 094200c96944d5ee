#include "brokerd/filter/token.h"

#include <ctype.h>

#include "common/memory/memory.h"

/* Each measure_ function gives the size of its kind of token at the start of `text`, or 0. */

static uint8_t byte_at(struct slice text, size_t index)
{
    return index < text.size ? text.data[index] : 0;
}

static bool is_at(struct slice text, size_t index, const char *set)
{
    return slice_contains(slice_of_text(set), byte_at(text, index));
}

static size_t after_digits(struct slice text, size_t index)
{
    while (isdigit(byte_at(text, index)))
        index++;
    return index;
}

static size_t measure_gap(struct slice text)
{
    if (is_at(text, 0, " \t\n\r\f"))
        return 1;
    if (slice_starts_with(text, SLICE("/*"))) {
        size_t end = 2 + slice_find(slice_from(text, 2), SLICE("*/"));
        return end < text.size ? end + 2 : 0;
    }
    /* With no line end after them, these are two minus signs. */
    if (slice_starts_with(text, SLICE("--")))
        for (size_t end = 2; end < text.size; end++)
            if (is_at(text, end, "\n\r"))
                return end;
    return 0;
}

static size_t measure_word(struct slice text)
{
    size_t size = 0;
    while (isalnum(byte_at(text, size)) || is_at(text, size, "_$"))
        size++;
    return size;
}

static size_t measure_real(struct slice text)
{
    size_t whole = after_digits(text, 0);
    size_t size = is_at(text, whole, ".") ? after_digits(text, whole + 1) : whole;
    if (whole == 0 && size <= 1)
        return 0;
    size_t exponent = size + 1 + is_at(text, size + 1, "+-");
    if (is_at(text, size, "eE") && isdigit(byte_at(text, exponent)))
        size = after_digits(text, exponent);
    return size > whole ? size : 0;
}

static size_t measure_integer(struct slice text)
{
    if (is_at(text, 0, "0"))
        return 1;
    size_t size = after_digits(text, 0);
    return size + (size > 0 && is_at(text, size, "lL"));
}

static size_t measure_string(struct slice text)
{
    size_t size = 0; /* The longest that is closed: a doubled quote may end one or go on. */
    while (is_at(text, size, "'")) {
        size_t closing = size + 1 + slice_index_of(slice_from(text, size + 1), '\'');
        if (closing == text.size)
            break;
        size = closing + 1;
    }
    return size;
}

static size_t measure_sign(struct slice text)
{
    if ((is_at(text, 0, "<") && is_at(text, 1, "=>")) || slice_starts_with(text, SLICE(">=")))
        return 2;
    return is_at(text, 0, "=<>(),+-");
}

/* The first that fits wins. */
static const struct {
    enum token_kind kind;
    size_t (*measure)(struct slice text);
} shapes[] = {
    {TOKEN_REAL, measure_real},     {TOKEN_INTEGER, measure_integer}, {TOKEN_WORD, measure_word},
    {TOKEN_STRING, measure_string}, {TOKEN_SIGN, measure_sign},
};

struct token token_at(struct slice text, size_t from)
{
    for (size_t gap; (gap = measure_gap(slice_from(text, from))) > 0;)
        from += gap;
    struct slice rest = slice_from(text, from);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        size_t size = shapes[i].measure(rest);
        if (size > 0)
            return (struct token){shapes[i].kind, from, slice_part(rest, 0, size)};
    }
    return (struct token){rest.size > 0 ? TOKEN_BAD : TOKEN_END, from, rest};
}
