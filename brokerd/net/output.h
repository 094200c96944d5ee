/* output: the bytes that a connection is owed: its own, and between them some that it shares with
 * others. Threads: one reactor's. */
#pragma once

#include <sys/uio.h>

#include "common/bytes/buffer.h"
#include "common/memory/vector.h"

/* Embed one, first. */
struct shared_bytes {
    struct buffer bytes;
    size_t references;
    void (*destroy)(struct shared_bytes *shared);
};

void shared_bytes_release(struct shared_bytes *shared);

struct splice {
    size_t position; /* In `own`. */
    struct shared_bytes *shared;
};

/* A zeroed one is empty. */
struct output {
    struct buffer own;
    size_t own_sent;
    VECTOR(struct splice) splices;
    size_t splice_sent; /* Of the first. */
    size_t shared_unsent;
};

static inline size_t output_size(const struct output *output)
{
    return output->own.size - output->own_sent + output->shared_unsent;
}

/* Holds it, and puts it after all that is there. It is not empty. */
void output_add_shared(struct output *output, struct shared_bytes *shared);
/* The first `limit` bytes, or as many as lie in that many pieces. Returns the count of pieces. */
size_t output_gather(const struct output *output, size_t limit, struct iovec *out, size_t count);
void output_drop(struct output *output, size_t size);
void output_free(struct output *output);
