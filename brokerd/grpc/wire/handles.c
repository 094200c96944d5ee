#include "brokerd/grpc/wire/handles.h"

static ProtobufCBinaryData write_numbers(struct arena *arena, const int64_t *numbers, size_t count,
                                         struct slice broker)
{
    size_t room = count * (DECIMAL_MAX + 1) + broker.size;
    struct writer w = writer_over(arena_take(arena, room), room);
    for (size_t i = 0; i < count; i++) {
        write_decimal(&w, numbers[i]);
        write_u8(&w, ' ');
    }
    write_slice(&w, broker);
    return field_of_text(arena, writer_slice(&w));
}

/* Leaves the broker's name. */
static bool read_numbers(struct slice *text, int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!slice_to_i64(slice_split(text, ' '), &numbers[i]) || numbers[i] < 0)
            return false;
    return text->size > 0;
}

ProtobufCBinaryData receipt_write(struct arena *arena, const struct receipt *receipt)
{
    const int64_t numbers[] = {receipt->queue_id,
                               (int64_t)receipt->queue_offset,
                               (int64_t)receipt->log_offset,
                               receipt->pop_ms,
                               receipt->form,
                               receipt->is_ordered};
    return write_numbers(arena, numbers, COUNT_OF(numbers), receipt->broker);
}

bool receipt_parse(struct slice text, struct receipt *out)
{
    int64_t numbers[6];
    if (!read_numbers(&text, numbers, COUNT_OF(numbers)) || numbers[0] > INT32_MAX ||
        numbers[4] > RETRY_OF_PULLS)
        return false;
    *out = (struct receipt){(uint32_t)numbers[0],
                            (uint64_t)numbers[1],
                            (uint64_t)numbers[2],
                            numbers[3],
                            (enum retry_form)numbers[4],
                            numbers[5] != 0,
                            text};
    return true;
}

struct pop_event receipt_event(struct arena *arena, const struct receipt *receipt,
                               struct slice topic, struct slice group)
{
    struct writer offset = writer_over(arena_take(arena, VARINT_MAX), VARINT_MAX);
    write_varint(&offset, receipt->queue_offset);
    if (receipt->form != RETRY_NONE)
        topic = name_pop_retries(group, topic, receipt->form, arena_take(arena, UINT8_MAX));
    return (struct pop_event){.kind = POP_ACK,
                              .flags = receipt->is_ordered ? POP_ORDERED : 0,
                              .queue_id = receipt->queue_id,
                              .topic = topic,
                              .group = group,
                              .pop_ms = receipt->pop_ms,
                              .items = writer_slice(&offset)};
}

ProtobufCBinaryData transaction_id_write(struct arena *arena, struct transaction_id id)
{
    const int64_t numbers[] = {(int64_t)id.log_offset, (int64_t)id.queue_offset};
    return write_numbers(arena, numbers, COUNT_OF(numbers), id.broker);
}

bool transaction_id_parse(struct slice text, struct transaction_id *out)
{
    int64_t numbers[2];
    if (!read_numbers(&text, numbers, COUNT_OF(numbers)))
        return false;
    *out = (struct transaction_id){(uint64_t)numbers[0], (uint64_t)numbers[1], text};
    return true;
}
