/* messages: what protobuf-c wants for a repeated field. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/memory/memory.h"

/* `count` pointers, each to a fresh message of that type. It is all one block, to be freed. */
NEVER_NULL static inline void *messages_new(const ProtobufCMessageDescriptor *type, size_t count)
{
    void **pointers = memory_zeroed(count + 1, sizeof *pointers + type->sizeof_message);
    for (size_t i = 0; i < count; i++) {
        pointers[i] = (char *)(pointers + count) + i * type->sizeof_message;
        protobuf_c_message_init(type, pointers[i]);
    }
    return pointers;
}
