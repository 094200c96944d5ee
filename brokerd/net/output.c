#include "brokerd/net/output.h"

void shared_bytes_release(struct shared_bytes *shared)
{
    if (--shared->references == 0)
        shared->destroy(shared);
}

void output_add_shared(struct output *output, struct shared_bytes *shared)
{
    shared->references++;
    VECTOR_PUSH(&output->splices, (struct splice){output->own.size, shared});
    output->shared_unsent += shared->bytes.size;
}

static size_t own_end(const struct output *output)
{
    return output->splices.count > 0 ? output->splices.items[0].position : output->own.size;
}

static bool is_at_splice(const struct output *output)
{
    return output->splices.count > 0 && output->own_sent == own_end(output);
}

struct gathering {
    struct iovec *pieces;
    size_t count;
    size_t count_max;
    size_t bytes_left;
};

/* False once it has enough. */
static bool gather(struct gathering *gathering, struct slice bytes)
{
    size_t size = MIN(bytes.size, gathering->bytes_left);
    if (size > 0)
        gathering->pieces[gathering->count++] = (struct iovec){(void *)bytes.data, size};
    gathering->bytes_left -= size;
    return gathering->bytes_left > 0 && gathering->count < gathering->count_max;
}

size_t output_gather(const struct output *output, size_t limit, struct iovec *out, size_t count)
{
    struct gathering gathering = {out, 0, count, limit};
    struct slice own = buffer_slice(&output->own);
    size_t own_at = output->own_sent, shared_at = output->splice_sent;
    VECTOR_EACH(splice, &output->splices) {
        if (!gather(&gathering, slice_part(own, own_at, splice->position - own_at)) ||
            !gather(&gathering, slice_from(buffer_slice(&splice->shared->bytes), shared_at)))
            return gathering.count;
        own_at = splice->position;
        shared_at = 0;
    }
    gather(&gathering, slice_from(own, own_at));
    return gathering.count;
}

/* These two drop at most that many bytes, of one piece, and return how many. */
static size_t drop_shared(struct output *output, size_t wanted)
{
    struct shared_bytes *shared = output->splices.items[0].shared;
    size_t size = MIN(wanted, shared->bytes.size - output->splice_sent);
    output->shared_unsent -= size;
    output->splice_sent += size;
    if (output->splice_sent < shared->bytes.size)
        return size;
    output->splice_sent = 0;
    VECTOR_DROP_FRONT(&output->splices, 1);
    shared_bytes_release(shared);
    return size;
}

static size_t drop_own(struct output *output, size_t wanted)
{
    size_t size = MIN(wanted, own_end(output) - output->own_sent);
    output->own_sent += size;
    /* The rest is moved up only once it is the smaller part. */
    if (output->own_sent < output->own.size - output->own_sent)
        return size;
    buffer_drop_front(&output->own, output->own_sent);
    VECTOR_EACH(splice, &output->splices)
        splice->position -= output->own_sent;
    output->own_sent = 0;
    return size;
}

void output_drop(struct output *output, size_t size)
{
    ASSERT(size <= output_size(output));
    while (size > 0)
        size -= is_at_splice(output) ? drop_shared(output, size) : drop_own(output, size);
}

void output_free(struct output *output)
{
    VECTOR_EACH(splice, &output->splices)
        shared_bytes_release(splice->shared);
    VECTOR_FREE(&output->splices);
    buffer_free(&output->own);
    *output = (struct output){0};
}
