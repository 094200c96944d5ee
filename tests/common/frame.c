#include "common/remoting/batch.h"
#include "common/remoting/frame_writer.h"
#include "tests/common/checks.h"
#include "tests/support/random.h"

static struct buffer wire;
static struct frame frame;
static struct error err;

static bool parse_header(enum frame_encoding encoding, struct slice header)
{
    wire.size = 0;
    struct writer w = buffer_extend(&wire, FRAME_PREFIX_SIZE + header.size);
    write_be32(&w, 4 + header.size);
    write_be32(&w, (uint32_t)encoding << 24 | header.size);
    write_slice(&w, header);
    return frame_parse(buffer_slice(&wire), &frame, &err);
}

#define JSON_HEADER                                                                                \
    SLICE("{\"code\":310,\"extFields\":{\"b\":\"old\",\"e\":3,\"n\":null,\"b\":\"\\u0054\"},"      \
          "\"flag\":2,\"language\":\"GO\",\"opaque\":-5,\"remark\":null,"                          \
          "\"serializeTypeCurrentRPC\":\"JSON\",\"version\":409}")
#define BINARY_HEADER                                                                              \
    SLICE("\x01\x36\x09\x01\x99\xFF\xFF\xFF\xFB\0\0\0\2\0\0\0\0\0\0\0\x10"                         \
          "\0\1b\0\0\0\1T\0\1e\0\0\0\0013")

Test(frame, a_request_means_the_same_in_both_encodings)
{
    const struct slice headers[] = {[FRAME_JSON] = JSON_HEADER, [FRAME_BINARY] = BINARY_HEADER};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        MUST(parse_header(i, headers[i]));
        cr_assert(frame.head.code == 310 && frame.head.opaque == -5 && frame.head.version == 409);
        cr_assert(frame.head.flag == FRAME_FLAG_ONE_WAY && frame.head.language == LANGUAGE_GO);
        expect_text(frame_text(&frame, "b"), "T");
        int64_t number = 0;
        cr_assert(frame_number(&frame, "e", &number) && number == 3);
        cr_assert_null(frame_find(&frame, SLICE("n")));
        for (size_t size = 0; size < headers[i].size; size++)
            cr_assert_not(parse_header(i, slice_part(headers[i], 0, size)), "%zu bytes", size);
    }
}

Test(frame, any_frame_reads_back_as_it_was_written)
{
    struct random random = random_seeded(1);
    for (int round = 0; round < 400; round++) {
        uint8_t bytes[200];
        random_fill(&random, bytes, sizeof bytes);
        struct frame_head head = {.encoding = round % 2,
                                  .code = (int16_t)random_next(&random),
                                  .opaque = (int32_t)random_next(&random),
                                  .flag = (int32_t)random_next(&random),
                                  .remark = slice_of(bytes, random_below(&random, 40))};
        struct slice body = slice_of(bytes, random_below(&random, 3) * 100);
        size_t start = wire.size, count = round % (FRAME_FIELDS_MAX + 1);
        struct frame_writer w = frame_begin(&wire, &head);
        for (size_t i = 0; i < count; i++)
            frame_add_slice(&w, "name", slice_of(bytes + i, i));
        buffer_add(frame_begin_body(&w), body);
        frame_end(&w);

        MUST(frame_parse(slice_from(buffer_slice(&wire), start), &frame, &err));
        cr_assert(frame.head.encoding == head.encoding && frame.head.code == head.code);
        cr_assert(frame.head.opaque == head.opaque && frame.head.flag == head.flag);
        expect_bytes(frame.head.remark, head.remark);
        expect_bytes(frame.body, body);
        cr_assert_eq(frame.field_count, count);
        for (size_t i = 0; i < count; i++)
            expect_bytes(frame.fields[i].value, slice_of(bytes + i, i));
    }
}

Test(frame, the_size_is_known_once_the_prefix_has_come)
{
    struct slice prefix = SLICE("\0\xFF\xFF\xFC\0\0\0\2");
    for (size_t have = 0; have <= prefix.size; have++) {
        size_t size = 1;
        MUST(frame_measure(slice_part(prefix, 0, have), &size, &err));
        cr_assert_eq(size, have == prefix.size ? FRAME_SIZE_MAX : 0);
    }
}

Test(frame, a_prefix_that_cannot_begin_a_frame_is_refused_at_once)
{
    const struct {
        struct slice prefix;
        enum error_code code;
        const char *message;
    } cases[] = {
        {SLICE("\0\xFF\xFF\xFD"), ERROR_MALFORMED, "16777217 bytes is outside"},
        {SLICE("\xFF\xFF\xFF\xFF"), ERROR_MALFORMED, "is outside"},
        {SLICE("\0\0\0\3"), ERROR_MALFORMED, "is outside"},
        {SLICE("GET "), ERROR_MALFORMED, "is outside"},
        {SLICE("\x16\3\1\2"), ERROR_UNSUPPORTED, "TLS"},
        {SLICE("\0\0\0\x10\2\0\0\0"), ERROR_MALFORMED, "unknown header encoding 2"},
        {SLICE("\0\0\0\x10\0\0\0\x0D"), ERROR_MALFORMED, "ends inside its header"},
        {SLICE("\0\x20\0\0\0\x10\0\1"), ERROR_MALFORMED, "over the limit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t size = 0;
        cr_assert_not(frame_measure(cases[i].prefix, &size, &err), "case %zu", i);
        expect_error(&err, cases[i].code, cases[i].message);
    }
}

Test(frame, one_field_too_many_is_refused_in_both_encodings)
{
    for (int encoding = FRAME_JSON; encoding <= FRAME_BINARY; encoding++) {
        wire.size = 0;
        struct frame_writer w = frame_begin(&wire, &(struct frame_head){.encoding = encoding});
        for (int i = 0; i <= FRAME_FIELDS_MAX; i++)
            frame_add_number(&w, "n", i);
        frame_end(&w);
        cr_assert_not(frame_parse(buffer_slice(&wire), &frame, &err));
        expect_error(&err, ERROR_MALFORMED, "fields");
    }
}

Test(frame, deep_nesting_in_an_unknown_field_is_refused)
{
    AUTO_BUFFER struct buffer header = {0};
    buffer_add_text(&header, "{\"later\":");
    memset(buffer_extend(&header, 500000).data, '[', 500000);
    cr_assert_not(parse_header(FRAME_JSON, buffer_slice(&header)));
    expect_error(&err, ERROR_MALFORMED, "nested too deeply");
}

Test(frame, a_code_beyond_32_bits_is_not_taken_for_another)
{
    cr_assert_not(parse_header(FRAME_JSON, SLICE("{\"code\":4294967306}")));
    expect_error(&err, ERROR_MALFORMED, "32-bit");
}

Test(batch, messages_come_out_as_they_went_in)
{
    const struct batch_message sent[] = {{7, SLICE("first"), SLICE("TAGS\1x")}, {0}};
    for (size_t i = 0; i < COUNT_OF(sent); i++)
        batch_add(&wire, &sent[i]);
    struct slice rest = buffer_slice(&wire);
    struct batch_message got;
    for (size_t i = 0; i < COUNT_OF(sent); i++) {
        cr_assert_eq(batch_next(&rest, &got), BATCH_MESSAGE);
        cr_assert_eq(got.flag, sent[i].flag);
        expect_bytes(got.body, sent[i].body);
        expect_bytes(got.properties, sent[i].properties);
    }
    cr_assert_eq(batch_next(&rest, &got), BATCH_END);
}

Test(batch, a_message_cut_short_or_with_a_wrong_size_is_malformed)
{
    struct batch_message message = {0, SLICE("body"), SLICE("k\1v")};
    batch_add(&wire, &message);
    for (size_t size = 1; size < wire.size; size++)
        cr_assert_eq(batch_next(&(struct slice){wire.data, size}, &message), BATCH_MALFORMED);
    wire.data[3]--;
    cr_assert_eq(batch_next(&(struct slice){wire.data, wire.size}, &message), BATCH_MALFORMED);
}
