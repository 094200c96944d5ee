#include "common/remoting/frame.h"

#include "common/bytes/reader.h"
#include "common/memory/memory.h"
#include "common/remoting/compact_header.h"
#include "common/remoting/json_header.h"

enum {
    TLS_HANDSHAKE = 0x16,
    HEADER_SIZE_MASK = 0xFFFFFF
};

static const char *const language_names[] = {
    "JAVA",  "CPP",  "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY",
    "OTHER", "HTTP", "GO",     "PHP",    "OMS",    "RUST",   "NODE_JS",
};

const char *language_name(uint8_t language)
{
    return language_names[language < COUNT_OF(language_names) ? language : LANGUAGE_OTHER];
}

uint8_t language_of_name(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(language_names); i++)
        if (name.size > 0 && name.data[0] == (uint8_t)language_names[i][0] &&
            slice_is(name, language_names[i]))
            return (uint8_t)i;
    return LANGUAGE_OTHER;
}

void frame_free(struct frame *frame)
{
    buffer_free(&frame->scratch);
}

bool frame_measure(struct slice bytes, size_t *out_size, struct error *err)
{
    *out_size = 0;
    struct reader r = reader_over(bytes);
    uint64_t size = (uint64_t)read_be32(&r) + 4;
    if (r.overrun)
        return true;
    if (bytes.data[0] == TLS_HANDSHAKE)
        return error_set(err, ERROR_UNSUPPORTED, "the peer began TLS where a frame was due");
    if (size < FRAME_PREFIX_SIZE || size > FRAME_SIZE_MAX)
        return error_set(err, ERROR_MALFORMED, "a frame of %zu bytes is outside %d to %d",
                         (size_t)size, FRAME_PREFIX_SIZE, FRAME_SIZE_MAX);

    uint32_t word = read_be32(&r);
    if (r.overrun)
        return true;
    if (word >> 24 > FRAME_BINARY)
        return error_set(err, ERROR_MALFORMED, "unknown header encoding %u", word >> 24);
    uint32_t header_size = word & HEADER_SIZE_MASK;
    if (header_size > size - FRAME_PREFIX_SIZE)
        return error_set(err, ERROR_MALFORMED, "a frame of %zu bytes ends inside its header of %u",
                         (size_t)size, header_size);
    if (header_size > FRAME_HEADER_MAX)
        return error_set(err, ERROR_MALFORMED, "a header of %u bytes is over the limit of %d",
                         header_size, FRAME_HEADER_MAX);
    *out_size = (size_t)size;
    return true;
}

static bool parse_binary_header(struct slice header, struct frame *frame, struct error *err)
{
    struct reader r = reader_over(header);
    frame->head.code = (int16_t)read_be16(&r);
    frame->head.language = read_u8(&r);
    frame->head.version = (int16_t)read_be16(&r);
    frame->head.opaque = (int32_t)read_be32(&r);
    frame->head.flag = (int32_t)read_be32(&r);
    frame->head.remark = read_slice(&r, read_be32(&r));

    struct reader fields = reader_over(read_slice(&r, read_be32(&r)));
    while (fields.rest.size > 0) {
        if (frame->field_count == FRAME_FIELDS_MAX)
            return error_set(err, ERROR_MALFORMED, "the header has over %d fields",
                             FRAME_FIELDS_MAX);
        struct frame_field *field = &frame->fields[frame->field_count++];
        field->name = read_slice(&fields, read_be16(&fields));
        field->value = read_slice(&fields, read_be32(&fields));
    }
    if (r.overrun || fields.overrun)
        return error_set(err, ERROR_MALFORMED, "the binary header's lengths do not add up");
    return true;
}

static void clear_header(struct frame *frame, enum frame_encoding encoding)
{
    frame->head = (struct frame_head){.encoding = encoding};
    frame->field_count = 0;
}

bool frame_parse(struct slice bytes, struct frame *frame, struct error *err)
{
    size_t size = 0;
    if (!frame_measure(bytes, &size, err))
        return false;
    if (size == 0 || size != bytes.size)
        return error_set(err, ERROR_MALFORMED, "%zu bytes are not one whole frame", bytes.size);

    struct reader r = reader_over(slice_from(bytes, 4));
    uint32_t word = read_be32(&r);
    struct slice header = read_slice(&r, word & HEADER_SIZE_MASK);
    enum frame_encoding encoding = (enum frame_encoding)(word >> 24);
    frame->body = read_rest(&r);
    clear_header(frame, encoding);
    if (encoding == FRAME_JSON && compact_header_parse(header, frame))
        return true;
    clear_header(frame, encoding);
    return frame->head.encoding == FRAME_JSON ? json_header_parse(header, frame, err)
                                              : parse_binary_header(header, frame, err);
}

const struct frame_field *frame_find(const struct frame *frame, struct slice name)
{
    for (size_t i = frame->field_count; i-- > 0;)
        if (slice_equals(frame->fields[i].name, name))
            return &frame->fields[i];
    return NULL;
}
