#include <math.h>

#include "common/json/rewrite.h"
#include "tests/common/checks.h"
#include "tests/support/random.h"

static struct error err;

static bool is_json(struct slice text)
{
    AUTO_FREE uint8_t *bytes = exact_copy(text);
    struct json_reader r = json_reader_over(slice_of(bytes, text.size));
    json_skip(&r);
    return json_finish(&r, &err);
}

Test(json, malformed_text_is_refused_with_its_position)
{
    const char *const cases[][2] = {
        {"", "byte 0"},
        {"[1,]", "byte 3"},
        {"[1 2]", "byte 3: expected a comma"},
        {"{\"a\" 1}", "byte 5: expected a colon"},
        {"\"abc", "a string does not end"},
        {"\"\\x\"", "byte 2: a bad escape"},
        {"\"\\u12\"", "a bad escape"},
        {"nul", "an unknown word"},
        {"1.", "expected a digit"},
        {"{} x", "byte 3: text follows"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(is_json(slice_of_text(cases[i][0])), "%s", cases[i][0]);
        expect_error(&err, ERROR_MALFORMED, cases[i][1]);
    }
}

Test(json, nesting_is_allowed_up_to_the_limit_even_through_keys)
{
    static char text[100000];
    memset(text, '[', JSON_DEPTH_MAX);
    memset(text + JSON_DEPTH_MAX, ']', JSON_DEPTH_MAX);
    MUST(is_json(slice_of_text(text)));
    for (const char *bracket = "[{"; *bracket; bracket++) {
        memset(text, *bracket, sizeof text);
        cr_assert_not(is_json(slice_of(text, sizeof text)));
        expect_error(&err, ERROR_MALFORMED, "nested too deeply");
    }
}

Test(json, the_dialect_of_fastjson_is_read)
{
    struct slice text = SLICE("{0:\"a\",{\"q\":1}:2,\"n\":\"-7\",\"b\":\"true\",\"s\":12}");
    MUST(is_json(text));
    expect_text(json_find_string(text, "0").raw, "a");
    cr_assert_eq(json_find_i64(text, "{\"q\":1}", 0), 2);
    cr_assert_eq(json_find_i64(text, "n", 0), -7);
    cr_assert(json_find_bool(text, "b", false));
    expect_text(json_find_string(text, "s").raw, "12");
}

Test(json, a_field_that_is_not_a_64_bit_integer_gives_the_fallback)
{
    struct slice text = SLICE("{\"min\":-9223372036854775808,\"over\":9223372036854775808,"
                              "\"half\":1.5,\"null\":null,\"list\":[1]}");
    cr_assert_eq(json_find_i64(text, "min", 42), INT64_MIN);
    const char *const names[] = {"over", "half", "null", "list", "absent"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_eq(json_find_i64(text, names[i], 42), 42, "%s", names[i]);
}

Test(json, escapes_become_utf8_and_half_a_surrogate_pair_a_question_mark)
{
    struct slice text = SLICE("{\"\\u006b\":\"\\u4e2D\\ud83d\\ude00\\n\\/\\ud83d\\u0041\\ude00\"}");
    AUTO_FREE char *value = json_string_copy(json_find_string(text, "k"));
    cr_assert_str_eq(value, "\u4E2D\U0001F600\n/?A?");
}

Test(json, any_bytes_survive_being_written_and_read_as_a_string)
{
    struct random random = random_seeded(1);
    for (int round = 0; round < 3000; round++) {
        uint8_t bytes[70];
        random_fill(&random, bytes, sizeof bytes);
        struct slice value = slice_of(bytes, random_below(&random, sizeof bytes));
        AUTO_BUFFER struct buffer text = {0};
        AUTO_BUFFER struct buffer scratch = {0};
        struct json_writer w = json_writer_over(&text, JSON_COMPACT);
        json_write_slice(&w, value);
        struct json_reader r = json_reader_over(buffer_slice(&text));
        expect_bytes(json_string_value(json_read_string(&r), &scratch), value);
        MUST(json_finish(&r, &err));
    }
}

static void write_random_value(struct json_writer *w, struct random *random, int depth)
{
    uint64_t kind =
        depth == 0 ? 4 + random_below(random, 2) : random_below(random, depth < 4 ? 6 : 4);
    uint64_t bits = random_next(random);
    if (kind == 0) {
        json_write_null(w);
    } else if (kind == 1) {
        json_write_bool(w, bits & 1);
    } else if (kind == 2) {
        json_write_i64(w, (int64_t)bits);
    } else if (kind == 3) {
        json_write_slice(w, slice_of(&bits, bits % 9));
    } else if (kind == 4) {
        json_begin_array(w);
        for (uint64_t i = 0; i < bits % 5; i++)
            write_random_value(w, random, depth + 1);
        json_end_array(w);
    } else {
        json_begin_object(w);
        for (uint64_t i = 0; i < bits % 5; i++) {
            if (i % 2)
                json_key_i64(w, (int64_t)i);
            else
                json_key_slice(w, slice_of(&bits, i));
            write_random_value(w, random, depth + 1);
        }
        json_end_object(w);
    }
}

static void write_document(uint64_t seed, enum json_layout layout, struct buffer *out)
{
    struct random random = random_seeded(seed);
    struct json_writer w = json_writer_over(out, layout);
    write_random_value(&w, &random, 0);
}

Test(json, any_indented_document_compacts_to_its_compact_form_and_no_part_of_it_parses)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        AUTO_BUFFER struct buffer compact = {0};
        AUTO_BUFFER struct buffer indented = {0};
        AUTO_BUFFER struct buffer compacted = {0};
        write_document(seed, JSON_COMPACT, &compact);
        write_document(seed, JSON_INDENTED, &indented);
        MUST(json_compact(buffer_slice(&indented), &compacted, &err));
        expect_bytes(buffer_slice(&compacted), buffer_slice(&compact));
        for (size_t size = 0; size < compact.size; size++)
            cr_assert_not(is_json(slice_of(compact.data, size)));
    }
}

Test(json, merging_replaces_named_fields_and_keeps_unknown_ones_as_they_were)
{
    AUTO_BUFFER struct buffer out = {0};
    MUST(json_merge(SLICE("{\"a\":{\"x\":1}, \"later\":1.50e3}"), SLICE("{\"b\":2,\"a\":{}}"), &out,
                    &err));
    expect_text(buffer_slice(&out), "{\"a\":{},\"later\":1.50e3,\"b\":2}");
}

Test(json, a_failed_rewrite_appends_nothing)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_add_text(&out, "kept");
    cr_assert_not(json_compact(SLICE("[1,2"), &out, &err));
    cr_assert_not(json_merge(SLICE("{\"a\":1}"), SLICE("{\"b\":"), &out, &err));
    expect_text(buffer_slice(&out), "kept");
}

Test(json, a_number_that_is_not_finite_is_written_as_null)
{
    AUTO_BUFFER struct buffer out = {0};
    struct json_writer w = json_writer_over(&out, JSON_COMPACT);
    json_begin_array(&w);
    json_write_double(&w, 0.5, 2);
    json_write_double(&w, NAN, 2);
    json_end_array(&w);
    expect_text(buffer_slice(&out), "[0.50,null]");
}

Test(json, a_quote_or_backslash_is_found_at_any_distance)
{
    uint8_t text[50];
    for (size_t size = 0; size <= sizeof text; size++) {
        for (size_t at = 0; at <= size; at++) {
            memset(text, '"' | 0x80, sizeof text);
            if (at < sizeof text)
                text[at] = size % 2 ? '"' : '\\';
            cr_assert_eq(json_plain_end(slice_of(text, size), 0), at);
        }
    }
}
