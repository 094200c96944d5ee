#include "common/record/record.h"

#include <openssl/crypto.h>

#include "common/bytes/reader.h"
#include "common/hash/crc32.h"

enum {
    QUEUE_OFFSET_AT = 20,
    BORN_HOST_AT = 48,
    IPV6_EXTRA = 12,
    SECTOR_SIZE = 512,
};

const char *record_flaw_text(enum record_flaw flaw)
{
    switch (flaw) {
    case RECORD_SOUND:
        return "no flaw";
    case RECORD_BAD_MAGIC:
        return "no record begins here";
    case RECORD_BAD_LENGTHS:
        return "the record's lengths do not add up";
    case RECORD_BAD_OFFSET:
        return "the record names another log offset";
    case RECORD_BAD_TEXT:
        return "NUL bytes in the record's topic or properties";
    case RECORD_BAD_CRC:
        return "body CRC mismatch";
    case RECORD_BAD_CHECKSUM:
        return "checksum mismatch in the record's header, topic or properties";
    }
    UNREACHABLE();
}

static size_t address_size(const struct host *host)
{
    return host->is_v6 ? 16 : 4;
}

ALWAYS_INLINE void read_host(struct reader *r, bool is_v6, struct host *host)
{
    *host = (struct host){.is_v6 = is_v6};
    if (is_v6)
        read_into(r, host->address, 16);
    else
        read_into(r, host->address, 4);
    host->port = read_be32(r);
}

ALWAYS_INLINE void write_host(struct writer *w, const struct host *host)
{
    if (host->is_v6)
        write_bytes(w, host->address, 16);
    else
        write_bytes(w, host->address, 4);
    write_be32(w, host->port);
}

ALWAYS_INLINE void read_up_to_store_time(struct reader *r, struct record *out)
{
    out->body_crc = read_be32(r);
    out->queue_id = read_be32(r);
    out->flag = read_be32(r);
    out->stamp.queue_offset = read_be64(r);
    out->stamp.commitlog_offset = read_be64(r);
    out->sys_flag = read_be32(r);
    out->born_time_ms = (int64_t)read_be64(r);
    read_host(r, out->sys_flag & SYS_FLAG_BORN_HOST_V6, &out->born_host);
    out->stamp.store_time_ms = (int64_t)read_be64(r);
}

ALWAYS_INLINE void read_up_to_body(struct reader *r, struct record *out)
{
    read_up_to_store_time(r, out);
    read_host(r, out->sys_flag & SYS_FLAG_STORE_HOST_V6, &out->store_host);
    out->reconsume_times = read_be32(r);
    out->prepared_offset = read_be64(r);
}

bool record_parse_head(struct slice bytes, struct record *out)
{
    struct reader r = reader_over(bytes);
    out->size = read_be32(&r);
    uint32_t magic = read_be32(&r);
    read_up_to_store_time(&r, out);
    return !r.overrun && is_record_magic(magic) && out->size > RECORD_FIXED_SIZE;
}

size_t record_body_end(struct slice bytes)
{
    struct reader r = reader_over(bytes);
    struct record record;
    read_be64(&r);
    read_up_to_body(&r, &record);
    size_t body_size = read_be32(&r);
    return r.overrun ? 0 : bytes.size - r.rest.size + body_size;
}

size_t record_tail_size(struct slice after_body)
{
    struct reader r = reader_over(after_body);
    size_t topic_size = read_u8(&r);
    if (topic_size == 0) /* No topic is empty, so this was the high byte of version 2's length. */
        topic_size = read_u8(&r);
    read_slice(&r, topic_size);
    size_t properties_size = read_be16(&r);
    return r.overrun || topic_size == 0 ? 0 : after_body.size - r.rest.size + properties_size;
}

enum record_flaw record_parse(struct slice bytes, struct record *out)
{
    struct reader r = reader_over(bytes);
    out->size = read_be32(&r);
    uint32_t magic = read_be32(&r);
    if (!is_record_magic(magic))
        return RECORD_BAD_MAGIC;
    if (out->size < RECORD_FIXED_SIZE || out->size > bytes.size)
        return RECORD_BAD_LENGTHS;

    r = reader_over(slice_part(bytes, 8, out->size - 8));
    read_up_to_body(&r, out);
    out->body = read_slice(&r, read_be32(&r));
    bool is_v2 = magic == RECORD_MAGIC_V2;
    out->topic = read_slice(&r, is_v2 ? read_be16(&r) : read_u8(&r));
    out->properties = read_slice(&r, read_be16(&r));
    if (r.overrun || r.rest.size > 0 || out->topic.size == 0 ||
        out->topic.size > (is_v2 ? RECORD_TOPIC_MAX : RECORD_V1_TOPIC_MAX) ||
        out->properties.size > RECORD_PROPERTIES_MAX)
        return RECORD_BAD_LENGTHS;
    out->has_checksum = checksum_unwrap(&out->properties);
    out->is_bare = out->keeps_body_crc = false;
    return RECORD_SOUND;
}

/* What a disk has lost of a write reads as zeros up to the end of a sector. RocketMQ stores a NUL
 * that a client puts in a property, so one anywhere else says nothing. */
static bool properties_look_torn(const struct record *record)
{
    struct slice properties = record->properties;
    uint64_t start = record->stamp.commitlog_offset + record->size - properties.size;
    for (size_t i = SECTOR_SIZE - 1 - start % SECTOR_SIZE; i < properties.size; i += SECTOR_SIZE)
        if (properties.data[i] == 0)
            return true;
    return properties.size > 0 && properties.data[properties.size - 1] == 0;
}

enum record_flaw record_check(struct slice bytes, uint64_t commitlog_offset, struct record *out)
{
    enum record_flaw flaw = record_parse(bytes, out);
    if (flaw != RECORD_SOUND)
        return flaw;
    if (out->stamp.commitlog_offset != commitlog_offset)
        return RECORD_BAD_OFFSET;
    if (out->has_checksum && checksum_holds(slice_part(bytes, 0, out->size)))
        return RECORD_SOUND;
    if (slice_contains(out->topic, 0) || (!out->has_checksum && properties_look_torn(out)))
        return RECORD_BAD_TEXT;
    if (crc32_masked(out->body) != out->body_crc)
        return RECORD_BAD_CRC;
    return out->has_checksum ? RECORD_BAD_CHECKSUM : RECORD_SOUND;
}

static bool gets_checksum(const struct record *record)
{
    return !record->is_bare && record->properties.size <= RECORD_PROPERTIES_ROOM;
}

static size_t stored_properties_size(const struct record *record)
{
    return record->properties.size + (gets_checksum(record) ? CHECKSUM_SIZE : 0);
}

static bool needs_v2(const struct record *record)
{
    return record->topic.size > RECORD_V1_TOPIC_MAX;
}

size_t record_size(const struct record *record)
{
    size_t hosts_v6 = (size_t)record->born_host.is_v6 + (size_t)record->store_host.is_v6;
    return RECORD_FIXED_SIZE + hosts_v6 * IPV6_EXTRA + record->body.size +
           (size_t)needs_v2(record) + record->topic.size + stored_properties_size(record);
}

ALWAYS_INLINE void write_fields(struct writer *w, const struct record *record)
{
    ASSERT(record->topic.size <= RECORD_TOPIC_MAX);
    ASSERT(record->properties.size <= RECORD_PROPERTIES_MAX);
    uint32_t sys_flag =
        (record->sys_flag & ~(uint32_t)(SYS_FLAG_BORN_HOST_V6 | SYS_FLAG_STORE_HOST_V6)) |
        (record->born_host.is_v6 ? SYS_FLAG_BORN_HOST_V6 : 0U) |
        (record->store_host.is_v6 ? SYS_FLAG_STORE_HOST_V6 : 0U);

    write_be32(w, (uint32_t)w->capacity);
    write_be32(w, needs_v2(record) ? RECORD_MAGIC_V2 : RECORD_MAGIC_V1);
    write_be32(w, record->keeps_body_crc ? record->body_crc : crc32_masked(record->body));
    write_be32(w, record->queue_id);
    write_be32(w, record->flag);
    write_be64(w, record->stamp.queue_offset);
    write_be64(w, record->stamp.commitlog_offset);
    write_be32(w, sys_flag);
    write_be64(w, (uint64_t)record->born_time_ms);
    write_host(w, &record->born_host);
    write_be64(w, (uint64_t)record->stamp.store_time_ms);
    write_host(w, &record->store_host);
    write_be32(w, record->reconsume_times);
    write_be64(w, record->prepared_offset);
    write_be32(w, (uint32_t)record->body.size);
    write_slice(w, record->body);
    if (needs_v2(record))
        write_be16(w, (uint16_t)record->topic.size);
    else
        write_u8(w, (uint8_t)record->topic.size);
    write_slice(w, record->topic);
    write_be16(w, (uint16_t)stored_properties_size(record));
    if (gets_checksum(record))
        checksum_wrap(w, record->properties);
    else
        write_slice(w, record->properties);
}

void record_draft(struct writer *w, const struct record *record)
{
    /* Any byte that is written might be part of `*w`, but not of this, which stays in registers. */
    size_t size = record_size(record);
    struct writer own = writer_over(write_space(w, size), size);
    write_fields(&own, record);
}

void record_write(struct writer *w, const struct record *record)
{
    size_t start = w->size;
    record_draft(w, record);
    if (gets_checksum(record))
        checksum_fill(w->data + start, w->size - start, CHECKSUM_HIDDEN);
}

void record_restamp(struct writer w, const struct record *parsed, struct stamp stamp,
                    enum checksum_form form)
{
    w = writer_at(w, QUEUE_OFFSET_AT);
    write_be64(&w, stamp.queue_offset);
    write_be64(&w, stamp.commitlog_offset);
    w = writer_at(w, BORN_HOST_AT + address_size(&parsed->born_host) + 4);
    write_be64(&w, (uint64_t)stamp.store_time_ms);
    if (parsed->has_checksum)
        checksum_fill(w.data, parsed->size, form);
}

struct slice record_blank(uint8_t space[RECORD_BLANK_SIZE], uint64_t bytes_left)
{
    struct writer w = writer_over(space, RECORD_BLANK_SIZE);
    write_be32(&w, (uint32_t)bytes_left);
    write_be32(&w, RECORD_BLANK_MAGIC);
    return writer_slice(&w);
}

void message_id_write(struct writer *w, const struct host *store_host, uint64_t commitlog_offset)
{
    static const uint8_t digits[] = "0123456789ABCDEF";
    uint8_t bytes[MESSAGE_ID_MAX / 2];
    struct writer id = writer_over(bytes, sizeof bytes);
    write_host(&id, store_host);
    write_be64(&id, commitlog_offset);

    uint8_t *hex = write_space(w, 2 * id.size);
    for (size_t i = 0; i < id.size; i++) {
        hex[2 * i] = digits[bytes[i] >> 4];
        hex[2 * i + 1] = digits[bytes[i] & 0xF];
    }
}

bool message_id_parse(struct slice id, struct host *out_host, int64_t *out_offset)
{
    enum {
        IPV4_ID_SIZE = 32
    };
    uint8_t bytes[MESSAGE_ID_MAX / 2];
    if (id.size != IPV4_ID_SIZE && id.size != MESSAGE_ID_MAX)
        return false;
    for (size_t i = 0; i < id.size / 2; i++) {
        int high = OPENSSL_hexchar2int(id.data[2 * i]);
        int low = OPENSSL_hexchar2int(id.data[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    struct reader r = reader_over(slice_of(bytes, id.size / 2));
    read_host(&r, id.size == MESSAGE_ID_MAX, out_host);
    *out_offset = (int64_t)read_be64(&r);
    return true;
}

bool message_id_offset(struct slice id, int64_t *out)
{
    return message_id_parse(id, &(struct host){0}, out);
}
