#include "common/remoting/json_header.h"

#include "common/json/reader.h"

/* `unescaped` is as long as the header, and no escape is shorter than its meaning. */
static inline struct slice value_of(struct json_string string, struct writer *unescaped)
{
    if (!string.escaped)
        return string.raw;
    size_t start = unescaped->size;
    json_unescape(string, unescaped);
    return slice_from(writer_slice(unescaped), start);
}

static int32_t read_i32(struct json_reader *r)
{
    int64_t value = json_read_i64(r);
    if (value != (int32_t)value)
        json_fail(r, "expected a 32-bit integer");
    return (int32_t)value;
}

static void read_fields(struct json_reader *r, struct writer *unescaped, struct frame *frame)
{
    json_enter_object(r);
    for (struct json_string name; json_next_field(r, &name);) {
        if (json_read_null(r))
            continue;
        if (frame->field_count == FRAME_FIELDS_MAX) {
            json_fail(r, "too many fields");
            return;
        }
        struct frame_field *field = &frame->fields[frame->field_count++];
        field->name = value_of(name, unescaped);
        field->value = value_of(json_read_string(r), unescaped);
    }
}

bool json_header_parse(struct slice header, struct frame *frame, struct error *err)
{
    struct writer unescaped =
        writer_over(buffer_reserve(&frame->scratch, header.size), header.size);
    struct json_reader r = json_reader_over(header);
    json_enter_object(&r);
    for (struct json_string key; json_next_field(&r, &key);) {
        if (json_read_null(&r))
            continue;
        if (json_string_is(key, "code"))
            frame->head.code = read_i32(&r);
        else if (json_string_is(key, "extFields"))
            read_fields(&r, &unescaped, frame);
        else if (json_string_is(key, "flag"))
            frame->head.flag = read_i32(&r);
        else if (json_string_is(key, "language"))
            frame->head.language = language_of_name(json_read_string(&r).raw);
        else if (json_string_is(key, "opaque"))
            frame->head.opaque = read_i32(&r);
        else if (json_string_is(key, "remark"))
            frame->head.remark = value_of(json_read_string(&r), &unescaped);
        else if (json_string_is(key, "version"))
            frame->head.version = read_i32(&r);
        else
            json_skip(&r);
    }
    return json_finish(&r, err) || error_wrap(err, "header");
}
