/* A frame that parses means the same once written again, and so does a batch in its body. */
#include "common/remoting/batch.h"
#include "common/remoting/compact_header.h"
#include "common/remoting/frame_writer.h"
#include "common/remoting/json_header.h"
#include "tests/fuzz/fuzz.h"

/* The writer takes only names that need no escaping in JSON. */
static struct slice writable_name(const struct frame *frame, size_t index)
{
    struct slice name = frame->fields[index].name;
    for (size_t i = 0; i < name.size && frame->head.encoding == FRAME_JSON; i++)
        if (name.data[i] == '"' || name.data[i] == '\\')
            return slice_part(name, 0, i);
    return name;
}

/* All but the fields' names. */
static void assert_same_head(const struct frame *a, const struct frame *b)
{
    ASSERT(a->head.code == b->head.code && a->head.opaque == b->head.opaque);
    ASSERT(a->head.flag == b->head.flag && a->head.version == b->head.version);
    ASSERT(a->head.language == b->head.language && slice_equals(a->head.remark, b->head.remark));
    ASSERT(a->field_count == b->field_count);
    for (size_t i = 0; i < a->field_count; i++)
        ASSERT(slice_equals(a->fields[i].value, b->fields[i].value));
}

static void check_round_trip(const struct frame *frame)
{
    AUTO_BUFFER struct buffer wire = {0};
    struct frame_writer w = frame_begin(&wire, &frame->head);
    for (size_t i = 0; i < frame->field_count; i++)
        frame_add_field(&w, writable_name(frame, i), frame->fields[i].value);
    buffer_add(frame_begin_body(&w), frame->body);
    frame_end(&w);

    AUTO_FRAME struct frame again = {0};
    struct error err;
    ASSERT(frame_parse(buffer_slice(&wire), &again, &err));
    assert_same_head(&again, frame);
    ASSERT(slice_equals(again.body, frame->body));
    for (size_t i = 0; i < frame->field_count; i++)
        ASSERT(slice_equals(again.fields[i].name, writable_name(frame, i)));
}

static void check_batch(struct slice body)
{
    AUTO_BUFFER struct buffer again = {0};
    struct slice rest = body;
    for (struct batch_message message; batch_next(&rest, &message) == BATCH_MESSAGE;)
        batch_add(&again, &message);
    ASSERT(again.size == body.size - rest.size);
}

static void check(struct slice bytes)
{
    AUTO_FRAME struct frame frame = {0};
    struct error err;
    if (!frame_parse(bytes, &frame, &err))
        return;
    check_round_trip(&frame);
    check_batch(frame.body);
}

static void check_quick_reader(struct slice header)
{
    AUTO_FRAME struct frame quick = {0};
    AUTO_FRAME struct frame general = {0};
    if (!compact_header_parse(header, &quick))
        return;
    ASSERT(json_header_parse(header, &general, &(struct error){0}));
    assert_same_head(&quick, &general);
    for (size_t i = 0; i < quick.field_count; i++)
        ASSERT(slice_equals(quick.fields[i].name, general.fields[i].name));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(slice_of(data, size));
    check_quick_reader(slice_of(data, size));

    /* Also as a header behind a true prefix, which mutation would seldom keep up with. */
    for (uint32_t encoding = FRAME_JSON; encoding <= FRAME_BINARY; encoding++) {
        AUTO_BUFFER struct buffer wire = {0};
        struct writer w = buffer_extend(&wire, FRAME_PREFIX_SIZE + size);
        write_be32(&w, 4 + (uint32_t)size);
        write_be32(&w, encoding << 24 | (uint32_t)size);
        write_bytes(&w, data, size);
        check(buffer_slice(&wire));
    }
    return 0;
}
