/* A frame that parses means the same once written again, and so does a batch in its body. */
#include "common/remoting/batch.h"
#include "common/remoting/frame_writer.h"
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
    ASSERT(again.head.code == frame->head.code && again.head.opaque == frame->head.opaque);
    ASSERT(again.head.flag == frame->head.flag && again.head.version == frame->head.version);
    ASSERT(again.head.language == frame->head.language);
    ASSERT(slice_equals(again.head.remark, frame->head.remark));
    ASSERT(slice_equals(again.body, frame->body) && again.field_count == frame->field_count);
    for (size_t i = 0; i < frame->field_count; i++) {
        ASSERT(slice_equals(again.fields[i].name, writable_name(frame, i)));
        ASSERT(slice_equals(again.fields[i].value, frame->fields[i].value));
    }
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(slice_of(data, size));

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
