#include "common/json/rewrite.h"

void json_copy_key(struct json_string key, struct json_writer *w)
{
    /* A quoted key's quotes lie on either side of its text. */
    json_key_raw(w, key.bare ? key.raw : slice_of(key.raw.data - 1, key.raw.size + 2));
}

void json_copy(struct json_reader *r, struct json_writer *w)
{
    enum json_type type = json_peek(r);
    if (type == JSON_OBJECT) {
        json_enter_object(r);
        json_begin_object(w);
        for (struct json_string key; json_next_field(r, &key);) {
            json_copy_key(key, w);
            json_copy(r, w);
        }
        json_end_object(w);
    } else if (type == JSON_ARRAY) {
        json_enter_array(r);
        json_begin_array(w);
        while (json_next_item(r))
            json_copy(r, w);
        json_end_array(w);
    } else {
        json_write_raw(w, json_skip(r));
    }
}

bool json_compact(struct slice json, struct buffer *out, struct error *err)
{
    size_t start = out->size;
    struct json_reader r = json_reader_over(json);
    struct json_writer w = json_writer_over(out, JSON_COMPACT);
    json_copy(&r, &w);
    if (json_finish(&r, err))
        return true;
    out->size = start;
    return false;
}

static struct json_reader enter(struct slice object)
{
    struct json_reader r = json_reader_over(object.size > 0 ? object : SLICE("{}"));
    json_enter_object(&r);
    return r;
}

/* Leaves *out at the field's value. */
static bool has_field(struct slice object, struct json_string name, struct json_reader *out)
{
    *out = enter(object);
    for (struct json_string key; json_next_field(out, &key); json_skip(out))
        if (json_string_equals(key, name))
            return true;
    return false;
}

bool json_merge(struct slice base, struct slice changes, struct buffer *out, struct error *err)
{
    size_t start = out->size;
    struct json_writer w = json_writer_over(out, JSON_COMPACT);
    struct json_reader other;
    json_begin_object(&w);

    struct json_reader old = enter(base);
    for (struct json_string key; json_next_field(&old, &key);) {
        json_copy_key(key, &w);
        if (has_field(changes, key, &other)) {
            json_copy(&other, &w);
            json_skip(&old);
        } else {
            json_copy(&old, &w);
        }
    }
    struct json_reader added = enter(changes);
    for (struct json_string key; json_next_field(&added, &key);) {
        if (has_field(base, key, &other)) {
            json_skip(&added);
        } else {
            json_copy_key(key, &w);
            json_copy(&added, &w);
        }
    }
    json_end_object(&w);
    if (json_finish(&old, err) && json_finish(&added, err))
        return true;
    out->size = start;
    return false;
}
