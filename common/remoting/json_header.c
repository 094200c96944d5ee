#include "common/remoting/json_header.h"

/* A problem sticks and ends the input, so that every loop stops; check it once at the end. */
struct scanner {
    struct slice text;
    size_t at;
    struct writer unescaped; /* As long as the text: no escape is shorter than its meaning. */
    const char *problem;
    size_t problem_at;
};

static void fail(struct scanner *s, const char *problem)
{
    if (!s->problem) {
        s->problem = problem;
        s->problem_at = s->at;
    }
    s->at = s->text.size;
}

/* The next byte that is not white space, or 0 at the end. */
static inline uint8_t peek(struct scanner *s)
{
    for (; s->at < s->text.size; s->at++) {
        uint8_t byte = s->text.data[s->at];
        if (byte > ' ' || (byte != ' ' && byte != '\t' && byte != '\n' && byte != '\r'))
            return byte;
    }
    return 0;
}

static inline bool accept(struct scanner *s, uint8_t byte)
{
    if (peek(s) != byte)
        return false;
    s->at++;
    return true;
}

static inline void expect(struct scanner *s, uint8_t byte, const char *problem)
{
    if (!accept(s, byte))
        fail(s, problem);
}

/* Steps to the next quote or backslash, eight bytes at a time where it can. */
static inline struct slice scan_plain_run(struct scanner *s)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    size_t start = s->at;
    size_t at = start;
    for (uint64_t word; s->text.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, s->text.data + at, sizeof word);
        uint64_t quotes = le64toh(word) ^ (ones * '"');
        uint64_t slashes = le64toh(word) ^ (ones * '\\');
        uint64_t zeros = (((quotes - ones) & ~quotes) | ((slashes - ones) & ~slashes)) & ones << 7;
        if (zeros) {
            s->at = at + (size_t)__builtin_ctzll(zeros) / 8;
            return slice_of(s->text.data + start, s->at - start);
        }
    }
    while (at < s->text.size && s->text.data[at] != '"' && s->text.data[at] != '\\')
        at++;
    s->at = at;
    return slice_part(s->text, start, at - start);
}

static uint8_t next_byte(struct scanner *s)
{
    if (s->at < s->text.size)
        return s->text.data[s->at++];
    fail(s, "a string does not end");
    return 0;
}

static uint32_t scan_utf16_unit(struct scanner *s)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        uint32_t byte = next_byte(s);
        if (byte - '0' < 10)
            unit = unit << 4 | (byte - '0');
        else if ((byte | 0x20) - 'a' < 6)
            unit = unit << 4 | ((byte | 0x20) - 'a' + 10);
        else
            fail(s, "\\u needs four hex digits");
    }
    return s->problem ? 0 : unit;
}

/* Half a surrogate pair becomes '?', as it does when Java encodes it. */
static uint32_t scan_code_point(struct scanner *s)
{
    uint32_t first = scan_utf16_unit(s);
    if (first < 0xD800 || first > 0xDFFF)
        return first;
    if (first >= 0xDC00 || !slice_starts_with(slice_from(s->text, s->at), SLICE("\\u")))
        return '?';
    size_t second_at = s->at;
    s->at += 2;
    uint32_t second = scan_utf16_unit(s);
    if (second >= 0xDC00 && second <= 0xDFFF)
        return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
    if (!s->problem)
        s->at = second_at;
    return '?';
}

static void write_utf8(struct writer *w, uint32_t code_point)
{
    static const uint8_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int following = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    write_u8(w, (uint8_t)(leads[following] | code_point >> (6 * following)));
    while (following-- > 0)
        write_u8(w, (uint8_t)(0x80 | (code_point >> (6 * following) & 0x3F)));
}

static void scan_escape(struct scanner *s)
{
    const struct slice letters = SLICE("\"\\/bfnrt");
    const struct slice meanings = SLICE("\"\\/\b\f\n\r\t");
    uint8_t letter = next_byte(s);
    if (letter == 'u')
        write_utf8(&s->unescaped, scan_code_point(s));
    else if (slice_contains(letters, letter))
        write_u8(&s->unescaped, meanings.data[slice_index_of(letters, letter)]);
    else
        fail(s, "unknown escape");
}

static struct slice scan_escaped_string(struct scanner *s, struct slice first_run)
{
    size_t start = s->unescaped.size;
    write_slice(&s->unescaped, first_run);
    while (next_byte(s) == '\\') {
        scan_escape(s);
        write_slice(&s->unescaped, scan_plain_run(s));
    }
    return slice_from(writer_slice(&s->unescaped), start);
}

static inline struct slice scan_string(struct scanner *s)
{
    expect(s, '"', "expected a string");
    struct slice run = scan_plain_run(s);
    return accept(s, '"') ? run : scan_escaped_string(s, run);
}

static bool is_word_byte(uint8_t byte)
{
    return (uint8_t)(byte - '0') < 10 || (uint8_t)((byte | 0x20) - 'a') < 26 || byte == '-' ||
           byte == '+' || byte == '.';
}

/* A string's contents, or the text of a number or boolean, as fastjson coerces them. Null is
 * the only value whose data is NULL. */
static inline struct slice scan_scalar(struct scanner *s)
{
    if (peek(s) == '"')
        return scan_string(s);
    size_t start = s->at;
    while (s->at < s->text.size && is_word_byte(s->text.data[s->at]))
        s->at++;
    struct slice word = slice_part(s->text, start, s->at - start);
    if (word.size == 0)
        fail(s, "expected a string, a number or a boolean");
    return slice_equals(word, SLICE("null")) ? slice_of(NULL, 0) : word;
}

static int32_t scan_i32(struct scanner *s)
{
    int64_t value = 0;
    if (!slice_to_i64(scan_scalar(s), &value) || value != (int32_t)value)
        fail(s, "expected a 32-bit integer");
    return (int32_t)value;
}

static void skip_value(struct scanner *s)
{
    int depth = 0;
    do {
        if (accept(s, '{') || accept(s, '[')) {
            if (++depth > JSON_HEADER_DEPTH_MAX)
                fail(s, "nested too deeply");
        } else if (depth > 0 && (accept(s, '}') || accept(s, ']'))) {
            depth--;
        } else if (depth == 0 || !(accept(s, ',') || accept(s, ':'))) {
            scan_scalar(s);
        }
    } while (depth > 0 && !s->problem);
}

/* Calls `scan_value` with each member's name, to take its value. */
static inline void scan_object(struct scanner *s, struct frame *frame,
                               void (*scan_value)(struct scanner *, struct slice, struct frame *))
{
    expect(s, '{', "expected an object");
    if (accept(s, '}'))
        return;
    do {
        struct slice name = scan_string(s);
        expect(s, ':', "expected a colon");
        scan_value(s, name, frame);
    } while (accept(s, ','));
    expect(s, '}', "expected a comma or a closing brace");
}

static inline void scan_field(struct scanner *s, struct slice name, struct frame *frame)
{
    struct slice value = scan_scalar(s);
    if (frame->field_count == FRAME_FIELDS_MAX)
        fail(s, "too many fields");
    else if (value.data)
        frame->fields[frame->field_count++] = (struct frame_field){name, value};
}

static void scan_member(struct scanner *s, struct slice name, struct frame *frame)
{
    if (slice_equals(name, SLICE("code")))
        frame->head.code = scan_i32(s);
    else if (slice_equals(name, SLICE("extFields")) && peek(s) != 'n')
        scan_object(s, frame, scan_field);
    else if (slice_equals(name, SLICE("flag")))
        frame->head.flag = scan_i32(s);
    else if (slice_equals(name, SLICE("language")))
        frame->head.language = language_of_name(scan_scalar(s));
    else if (slice_equals(name, SLICE("opaque")))
        frame->head.opaque = scan_i32(s);
    else if (slice_equals(name, SLICE("remark")))
        frame->head.remark = scan_scalar(s);
    else if (slice_equals(name, SLICE("version")))
        frame->head.version = scan_i32(s);
    else
        skip_value(s);
}

bool json_header_parse(struct slice header, struct frame *frame, struct error *err)
{
    struct scanner s = {
        .text = header,
        .unescaped = writer_over(buffer_reserve(&frame->scratch, header.size), header.size),
    };
    scan_object(&s, frame, scan_member);
    peek(&s);
    if (s.at < header.size)
        fail(&s, "text follows the object");
    if (s.problem)
        return error_set(err, ERROR_MALFORMED, "JSON header, byte %zu: %s", s.problem_at,
                         s.problem);
    return true;
}
