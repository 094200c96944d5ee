/* batch: the body of a batch send (MessageDecoder.encodeMessages). Each message is
 *
 *   size 4, magic 4, body CRC 4, flag 4, 4 + body, 2 + properties
 *
 * Clients leave the magic and the CRC zero. */
#pragma once

#include "common/bytes/buffer.h"

struct batch_message {
    uint32_t flag;
    struct slice body;
    struct slice properties; /* At most 65,535 bytes. */
};

enum batch_state {
    BATCH_MESSAGE,
    BATCH_END,
    BATCH_MALFORMED
};

/* Takes the next message from *rest. Its slices borrow from there. */
MUST_USE enum batch_state batch_next(struct slice *rest, struct batch_message *out);

void batch_add(struct buffer *batch, const struct batch_message *message);
