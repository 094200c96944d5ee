#include "common/remoting/batch.h"

#include "common/bytes/reader.h"

enum {
    MESSAGE_FIXED_SIZE = 5 * 4 + 2
};

enum batch_state batch_next(struct slice *rest, struct batch_message *out)
{
    if (rest->size == 0)
        return BATCH_END;
    struct reader r = reader_over(*rest);
    uint32_t size = read_be32(&r);
    read_be64(&r);
    out->flag = read_be32(&r);
    out->body = read_slice(&r, read_be32(&r));
    out->properties = read_slice(&r, read_be16(&r));
    if (r.overrun || size != rest->size - r.rest.size)
        return BATCH_MALFORMED;
    *rest = r.rest;
    return BATCH_MESSAGE;
}

void batch_add(struct buffer *batch, const struct batch_message *message)
{
    ASSERT(message->properties.size <= UINT16_MAX);
    size_t size = MESSAGE_FIXED_SIZE + message->body.size + message->properties.size;
    struct writer w = buffer_extend(batch, size);
    write_be32(&w, (uint32_t)size);
    write_be64(&w, 0);
    write_be32(&w, message->flag);
    write_be32(&w, (uint32_t)message->body.size);
    write_slice(&w, message->body);
    write_be16(&w, (uint16_t)message->properties.size);
    write_slice(&w, message->properties);
}
