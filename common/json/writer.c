#include "common/json/writer.h"

#include <math.h>

#include "common/json/string.h"

static void break_line(struct json_writer *w)
{
    if (w->layout == JSON_COMPACT)
        return;
    buffer_add_u8(w->out, '\n');
    for (uint32_t i = 0; i < w->depth; i++)
        buffer_add_u8(w->out, '\t');
}

/* Writes what goes before a key or a value, and returns the buffer for it. */
static struct buffer *place(struct json_writer *w)
{
    if (!w->after_key) {
        if (w->comma_due)
            buffer_add_u8(w->out, ',');
        if (w->depth > 0)
            break_line(w);
    }
    w->after_key = false;
    w->comma_due = true;
    return w->out;
}

static void begin(struct json_writer *w, uint8_t bracket)
{
    buffer_add_u8(place(w), bracket);
    w->depth++;
    w->comma_due = false;
}

static void end(struct json_writer *w, uint8_t bracket)
{
    w->depth--;
    if (w->comma_due)
        break_line(w);
    buffer_add_u8(w->out, bracket);
    w->comma_due = true;
}

void json_begin_object(struct json_writer *w)
{
    begin(w, '{');
}

void json_end_object(struct json_writer *w)
{
    end(w, '}');
}

void json_begin_array(struct json_writer *w)
{
    begin(w, '[');
}

void json_end_array(struct json_writer *w)
{
    end(w, ']');
}

static void end_key(struct json_writer *w)
{
    buffer_add_u8(w->out, ':');
    w->after_key = true;
}

void json_key(struct json_writer *w, const char *name)
{
    json_key_slice(w, slice_of_text(name));
}

void json_key_slice(struct json_writer *w, struct slice name)
{
    json_write_slice(w, name);
    end_key(w);
}

void json_key_i64(struct json_writer *w, int64_t key)
{
    json_write_i64(w, key);
    end_key(w);
}

void json_key_raw(struct json_writer *w, struct slice json)
{
    json_write_raw(w, json);
    end_key(w);
}

void json_write_text(struct json_writer *w, const char *text)
{
    json_write_slice(w, slice_of_text(text));
}

void json_write_slice(struct json_writer *w, struct slice text)
{
    size_t room = json_quoted_size_max(text.size);
    struct writer quoted = writer_over(buffer_reserve(place(w), room), room);
    json_quote(text, &quoted);
    w->out->size += quoted.size;
}

void json_write_i64(struct json_writer *w, int64_t value)
{
    buffer_add_decimal(place(w), value);
}

void json_write_double(struct json_writer *w, double value, int decimals)
{
    if (isfinite(value))
        buffer_printf(place(w), "%.*f", decimals, value);
    else
        json_write_null(w);
}

void json_write_bool(struct json_writer *w, bool value)
{
    json_write_raw(w, value ? SLICE("true") : SLICE("false"));
}

void json_write_null(struct json_writer *w)
{
    json_write_raw(w, SLICE("null"));
}

void json_write_raw(struct json_writer *w, struct slice json)
{
    buffer_add(place(w), json);
}

void json_field_text(struct json_writer *w, const char *name, const char *text)
{
    json_field_slice(w, name, slice_of_text(text));
}

void json_field_slice(struct json_writer *w, const char *name, struct slice text)
{
    json_key(w, name);
    json_write_slice(w, text);
}

void json_field_i64(struct json_writer *w, const char *name, int64_t value)
{
    json_key(w, name);
    json_write_i64(w, value);
}

void json_field_bool(struct json_writer *w, const char *name, bool value)
{
    json_key(w, name);
    json_write_bool(w, value);
}

void json_field_raw(struct json_writer *w, const char *name, struct slice json)
{
    json_key(w, name);
    json_write_raw(w, json);
}
