#include "common/remoting/compact_header.h"

#include "common/json/string.h"

ALWAYS_INLINE bool take(struct slice text, size_t *at, uint8_t byte)
{
    if (*at == text.size || text.data[*at] != byte)
        return false;
    ++*at;
    return true;
}

ALWAYS_INLINE bool take_digit(struct slice text, size_t *at, uint8_t *out)
{
    if (*at == text.size || (*out = (uint8_t)(text.data[*at] - '0')) > 9)
        return false;
    ++*at;
    return true;
}

ALWAYS_INLINE bool take_i32(struct slice text, size_t *at, int32_t *out)
{
    bool is_negative = take(text, at, '-');
    size_t start = *at;
    int64_t value = 0;
    for (uint8_t digit; value <= INT32_MAX && take_digit(text, at, &digit);)
        value = value * 10 + digit;
    *out = (int32_t)(is_negative ? -value : value);
    return *at > start && value <= INT32_MAX;
}

/* Up to the next quote or backslash. */
ALWAYS_INLINE struct slice take_run(struct slice text, size_t *at)
{
    size_t start = *at;
    *at = json_plain_end(text, start);
    return slice_of(text.data + start, *at - start);
}

ALWAYS_INLINE bool take_plain(struct slice text, size_t *at, struct slice *out)
{
    if (!take(text, at, '"'))
        return false;
    *out = take_run(text, at);
    return take(text, at, '"');
}

/* With its colon. The names in a send are one letter each, which takes no search. */
ALWAYS_INLINE bool take_name(struct slice text, size_t *at, struct slice *out)
{
    const size_t short_size = SLICE("\"a\":").size;
    const uint8_t *next = text.data + *at;
    if (text.size - *at < short_size || next[0] != '"' || next[1] < 'a' || next[2] != '"' ||
        next[3] != ':')
        return take_plain(text, at, out) && take(text, at, ':');
    *out = slice_of(next + 1, 1);
    *at += short_size;
    return true;
}

ALWAYS_INLINE bool take_escaped(struct slice text, size_t *at, struct writer *unescaped,
                                struct slice *out)
{
    const struct slice escape = SLICE("\\u000");
    if (!take(text, at, '"'))
        return false;
    *out = take_run(text, at);
    if (take(text, at, '"'))
        return true;
    size_t start = unescaped->size;
    write_slice(unescaped, *out);
    while (slice_starts_with(slice_from(text, *at), escape)) {
        uint8_t control = 0;
        *at += escape.size;
        if (!take_digit(text, at, &control))
            return false;
        write_u8(unescaped, control);
        write_slice(unescaped, take_run(text, at));
    }
    *out = slice_from(writer_slice(unescaped), start);
    return take(text, at, '"');
}

ALWAYS_INLINE bool take_fields(struct slice text, size_t *at, struct writer *unescaped,
                               struct frame *frame)
{
    if (!take(text, at, '{'))
        return false;
    if (take(text, at, '}'))
        return true;
    do {
        struct frame_field *field = &frame->fields[frame->field_count];
        if (frame->field_count++ == FRAME_FIELDS_MAX || !take_name(text, at, &field->name) ||
            !take_escaped(text, at, unescaped, &field->value))
            return false;
    } while (take(text, at, ','));
    return take(text, at, '}');
}

ALWAYS_INLINE bool take_value(struct slice text, size_t *at, struct slice key,
                              struct writer *unescaped, struct frame *frame)
{
    struct slice value;
    if (slice_equals(key, SLICE("code")))
        return take_i32(text, at, &frame->head.code);
    if (slice_equals(key, SLICE("flag")))
        return take_i32(text, at, &frame->head.flag);
    if (slice_equals(key, SLICE("opaque")))
        return take_i32(text, at, &frame->head.opaque);
    if (slice_equals(key, SLICE("version")))
        return take_i32(text, at, &frame->head.version);
    if (slice_equals(key, SLICE("extFields")))
        return take_fields(text, at, unescaped, frame);
    if (!take_plain(text, at, &value))
        return false;
    if (slice_equals(key, SLICE("language")))
        frame->head.language = language_of_name(value);
    else if (slice_equals(key, SLICE("remark")))
        frame->head.remark = value;
    return true;
}

bool compact_header_parse(struct slice header, struct frame *frame)
{
    struct writer unescaped =
        writer_over(buffer_reserve(&frame->scratch, header.size), header.size);
    size_t at = 0;
    if (!take(header, &at, '{'))
        return false;
    do {
        struct slice key;
        if (!take_plain(header, &at, &key) || !take(header, &at, ':') ||
            !take_value(header, &at, key, &unescaped, frame))
            return false;
    } while (take(header, &at, ','));
    return take(header, &at, '}') && at == header.size;
}
