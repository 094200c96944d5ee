#include "proto/query.h"

#include "common/bytes/reader.h"
#include "common/record/record.h"

enum {
    QUERY_FIXED_SIZE = 8 + 5 * 4 + 3 * 8 + 4 * 4,
    REPLY_FIXED_SIZE = 8 + 2 * 4 + 4 * 8 + 2 * 4
};

static void write_sized(struct writer *w, struct slice bytes)
{
    write_be32(w, (uint32_t)bytes.size);
    write_slice(w, bytes);
}

static struct slice read_sized(struct reader *r)
{
    return read_slice(r, read_be32(r));
}

bool query_put(struct ring *queries, const struct query *query)
{
    size_t size = QUERY_FIXED_SIZE + query_slices_size(query);
    struct writer w;
    if (!ring_reserve(queries, size, &w))
        return false;
    write_be64(&w, query->ticket);
    write_be32(&w, query->kind);
    write_be32(&w, query->flags);
    write_be32(&w, query->queue_id);
    write_be32(&w, query->max_count);
    write_be32(&w, query->max_bytes);
    write_be64(&w, (uint64_t)query->offset);
    write_be64(&w, (uint64_t)query->begin_ms);
    write_be64(&w, (uint64_t)query->end_ms);
    write_sized(&w, query->topic);
    write_sized(&w, query->name);
    write_sized(&w, query->tag_hashes);
    write_sized(&w, query->seen);
    ring_commit(queries, &w);
    return true;
}

bool query_decode(struct slice entry, struct query *out)
{
    struct reader r = reader_over(entry);
    out->ticket = read_be64(&r);
    uint32_t kind = read_be32(&r);
    out->kind = (enum query_kind)kind;
    out->flags = read_be32(&r);
    out->queue_id = read_be32(&r);
    out->max_count = read_be32(&r);
    out->max_bytes = read_be32(&r);
    out->offset = (int64_t)read_be64(&r);
    out->begin_ms = (int64_t)read_be64(&r);
    out->end_ms = (int64_t)read_be64(&r);
    out->topic = read_sized(&r);
    out->name = read_sized(&r);
    out->tag_hashes = read_sized(&r);
    out->seen = read_sized(&r);
    return !r.overrun && kind < QUERY_KIND_COUNT && out->topic.size <= RECORD_TOPIC_MAX &&
           out->name.size <= QUERY_NAME_MAX && out->tag_hashes.size % sizeof(int32_t) == 0 &&
           out->tag_hashes.size <= QUERY_TAG_HASHES_MAX * sizeof(int32_t) &&
           out->seen.size <= QUERY_SEEN_MAX * sizeof(struct seen);
}

bool reply_put(struct ring *replies, const struct reply *reply)
{
    struct writer w;
    if (!ring_reserve(replies, REPLY_FIXED_SIZE + reply->extents.size + reply->text.size, &w))
        return false;
    write_be64(&w, reply->ticket);
    write_be32(&w, reply->status);
    write_be32(&w, reply->queue_id);
    write_be64(&w, (uint64_t)reply->from);
    write_be64(&w, (uint64_t)reply->value);
    write_be64(&w, (uint64_t)reply->min_offset);
    write_be64(&w, (uint64_t)reply->max_offset);
    write_sized(&w, reply->extents);
    write_sized(&w, reply->text);
    ring_commit(replies, &w);
    return true;
}

bool reply_decode(struct slice entry, struct reply *out)
{
    struct reader r = reader_over(entry);
    out->ticket = read_be64(&r);
    uint32_t status = read_be32(&r);
    out->status = (enum reply_status)status;
    out->queue_id = read_be32(&r);
    out->from = (int64_t)read_be64(&r);
    out->value = (int64_t)read_be64(&r);
    out->min_offset = (int64_t)read_be64(&r);
    out->max_offset = (int64_t)read_be64(&r);
    out->extents = read_sized(&r);
    out->text = read_sized(&r);
    return !r.overrun && status < REPLY_STATUS_COUNT &&
           out->extents.size % sizeof(struct extent) == 0 &&
           reply_extent_count(out) <= REPLY_EXTENTS_MAX;
}

struct extent reply_extent(const struct reply *reply, size_t index)
{
    struct extent extent;
    struct reader r = reader_over(slice_from(reply->extents, index * sizeof extent));
    read_into(&r, &extent, sizeof extent);
    return extent;
}

size_t query_slices_size(const struct query *query)
{
    return query->topic.size + query->name.size + query->tag_hashes.size + query->seen.size;
}

void query_move_slices(struct query *query, uint8_t *storage)
{
    struct writer w = writer_over(storage, query_slices_size(query));
    struct slice *slices[] = {&query->topic, &query->name, &query->tag_hashes, &query->seen};
    for (size_t i = 0; i < sizeof slices / sizeof(struct slice *); i++) {
        size_t start = w.size;
        write_slice(&w, *slices[i]);
        *slices[i] = slice_from(writer_slice(&w), start);
    }
}
