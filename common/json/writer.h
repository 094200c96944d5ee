/* writer: appends JSON to a buffer, and places the commas and the white space.
 *
 *     struct json_writer w = json_writer_over(&out, JSON_COMPACT);
 *     json_begin_object(&w);
 *     json_field_i64(&w, "code", 0);
 *     json_key(&w, "brokerAddrs");
 *     json_begin_object(&w);
 *     json_key_i64(&w, 0);
 *     json_write_text(&w, address);
 *     json_end_object(&w);
 *     json_end_object(&w);
 *
 * Bytes above ASCII are copied as they are. */
#pragma once

#include "common/bytes/buffer.h"

enum json_layout {
    JSON_COMPACT,  /* No white space at all, which the Go client needs. */
    JSON_INDENTED, /* A line for each field and item, indented by tabs. */
};

struct json_writer {
    struct buffer *out;
    enum json_layout layout;
    uint32_t depth;
    bool comma_due;
    bool after_key;
};

static inline struct json_writer json_writer_over(struct buffer *out, enum json_layout layout)
{
    return (struct json_writer){.out = out, .layout = layout};
}

void json_begin_object(struct json_writer *w);
void json_end_object(struct json_writer *w);
void json_begin_array(struct json_writer *w);
void json_end_array(struct json_writer *w);

void json_key(struct json_writer *w, const char *name);
void json_key_slice(struct json_writer *w, struct slice name);
/* The two that only fastjson reads: a bare integer, and text copied as it is (an object). */
void json_key_i64(struct json_writer *w, int64_t key);
void json_key_raw(struct json_writer *w, struct slice json);

void json_write_text(struct json_writer *w, const char *text);
void json_write_slice(struct json_writer *w, struct slice text);
void json_write_i64(struct json_writer *w, int64_t value);
/* With that many decimals; null if the value is not finite. */
void json_write_double(struct json_writer *w, double value, int decimals);
void json_write_bool(struct json_writer *w, bool value);
void json_write_null(struct json_writer *w);
/* One valid value, copied as it is. json_copy (rewrite.h) checks it and lays it out anew. */
void json_write_raw(struct json_writer *w, struct slice json);

/* A key and its value. */
void json_field_text(struct json_writer *w, const char *name, const char *text);
void json_field_slice(struct json_writer *w, const char *name, struct slice text);
void json_field_i64(struct json_writer *w, const char *name, int64_t value);
void json_field_bool(struct json_writer *w, const char *name, bool value);
void json_field_raw(struct json_writer *w, const char *name, struct slice json);
