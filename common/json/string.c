#include "common/json/string.h"

#include "common/bytes/reader.h"
#include "common/memory/memory.h"

static uint32_t read_utf16_unit(struct reader *r)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        uint32_t digit = read_u8(r);
        unit = unit << 4 | (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return unit;
}

static uint32_t read_code_point(struct reader *r)
{
    uint32_t first = read_utf16_unit(r);
    if (first < 0xD800 || first > 0xDFFF)
        return first;
    if (first >= 0xDC00 || !slice_starts_with(r->rest, SLICE("\\u")))
        return '?';
    struct reader ahead = reader_over(slice_from(r->rest, 2));
    uint32_t second = read_utf16_unit(&ahead);
    if (second < 0xDC00 || second > 0xDFFF)
        return '?';
    *r = ahead;
    return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
}

void json_unescape(struct json_string string, struct writer *w)
{
    if (!string.escaped) {
        write_slice(w, string.raw);
        return;
    }
    struct reader r = reader_over(string.raw);
    while (r.rest.size > 0) {
        write_slice(w, slice_split(&r.rest, '\\'));
        if (r.rest.size == 0)
            return;
        uint8_t letter = read_u8(&r);
        if (letter == 'u')
            write_utf8(w, read_code_point(&r));
        else
            write_u8(w, JSON_ESCAPE_MEANINGS.data[slice_index_of(JSON_ESCAPE_LETTERS, letter)]);
    }
}

struct slice json_string_value(struct json_string string, struct buffer *scratch)
{
    if (!string.escaped)
        return string.raw;
    scratch->size = 0;
    struct writer w = writer_over(buffer_reserve(scratch, string.raw.size), string.raw.size);
    json_unescape(string, &w);
    scratch->size = w.size;
    return buffer_slice(scratch);
}

char *json_string_copy(struct json_string string)
{
    AUTO_BUFFER struct buffer scratch = {0};
    return slice_copy(json_string_value(string, &scratch));
}

bool json_string_equals(struct json_string a, struct json_string b)
{
    AUTO_BUFFER struct buffer a_scratch = {0};
    AUTO_BUFFER struct buffer b_scratch = {0};
    return slice_equals(json_string_value(a, &a_scratch), json_string_value(b, &b_scratch));
}

void json_quote(struct slice text, struct writer *w)
{
    write_u8(w, '"');
    size_t run_start = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        write_slice(w, slice_part(text, run_start, i - run_start));
        run_start = i + 1;
        if (byte < ' ') {
            write_slice(w, byte < 0x10 ? SLICE("\\u000") : SLICE("\\u001"));
            write_u8(w, SLICE("0123456789ABCDEF").data[byte & 0xF]);
        } else {
            write_u8(w, '\\');
            write_u8(w, byte);
        }
    }
    write_slice(w, slice_from(text, run_start));
    write_u8(w, '"');
}
