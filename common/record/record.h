/* record: one message as RocketMQ stores it in the commit log and sends it to consumers.
 *
 *   size 4, magic 4, body CRC 4, queue id 4, flag 4, queue offset 8, commit log offset 8,
 *   sys flag 4, born time 8, born host, store time 8, store host, reconsume times 4,
 *   prepared transaction offset 8, 4 + body, 1 + topic, 2 + properties
 *
 * Version 2 has another magic and two bytes for the topic's length. Only 5.x and its clients read
 * it, so it is written only for a topic that version 1 cannot hold.
 * A host is 4 or 16 address bytes, as the sys flag says, and a port of 4. The properties of a
 * record that Gantry writes also hold a checksum of all of it (checksum.h).
 * A log file ends with a blank: the space left in it (4) and RECORD_BLANK_MAGIC. */
#pragma once

#include "common/record/checksum.h"

#define RECORD_MAGIC_V1    UINT32_C(0xDAA320A7)
#define RECORD_MAGIC_V2    UINT32_C(0xDAA320AB)
#define RECORD_BLANK_MAGIC UINT32_C(0xCBD43194)

enum {
    RECORD_FIXED_SIZE = 91,     /* Of version 1, with IPv4 hosts: no record is smaller. */
    RECORD_HEAD_SIZE_MAX = 112, /* Up to the body, with IPv6 hosts. */
    RECORD_BLANK_SIZE = 8,
    RECORD_MAGIC_AT = 4,
    RECORD_V1_TOPIC_MAX = 127,
    RECORD_TOPIC_MAX = 255,                             /* A topic names a folder. */
    RECORD_TAIL_LENGTHS_MAX = 2 + RECORD_TOPIC_MAX + 2, /* From the body to the properties. */
    RECORD_PROPERTIES_MAX = 32767,
    RECORD_PROPERTIES_ROOM = RECORD_PROPERTIES_MAX - CHECKSUM_SIZE, /* Beside the checksum. */
    MESSAGE_ID_MAX = 56,
};

enum sys_flag {
    SYS_FLAG_COMPRESSED = 0x1,
    SYS_FLAG_TRANSACTION_PREPARED = 0x4,
    SYS_FLAG_TRANSACTION_COMMIT = 0x8,
    SYS_FLAG_TRANSACTION_ROLLBACK = 0xC,
    SYS_FLAG_TRANSACTION_MASK = 0xC,
    SYS_FLAG_BORN_HOST_V6 = 0x10,
    SYS_FLAG_STORE_HOST_V6 = 0x20,
    SYS_FLAG_INNER_BATCH_MASK = 0xC0,
    SYS_FLAG_CODEC_LZ4 = 0x100,
    SYS_FLAG_CODEC_ZSTD = 0x200,
    SYS_FLAG_CODEC_ZLIB = 0x300,
    SYS_FLAG_CODEC_MASK = 0x700,
};

struct host {
    uint8_t address[16]; /* IPv4 uses the first four. */
    bool is_v6;
    uint32_t port;
};

/* What storaged assigns when it appends a record. */
struct stamp {
    uint64_t commitlog_offset;
    uint64_t queue_offset;
    int64_t store_time_ms;
};

struct record {
    uint32_t size;     /* Set by record_parse; record_write computes its own. */
    uint32_t body_crc; /* Likewise, unless it is kept. */
    uint32_t queue_id;
    uint32_t flag;
    uint32_t sys_flag; /* record_write sets the two host bits from the hosts. */
    uint32_t reconsume_times;
    struct stamp stamp;
    int64_t born_time_ms;
    uint64_t prepared_offset;
    struct host born_host;
    struct host store_host;
    struct slice body;
    struct slice topic;
    struct slice properties; /* Without the checksum. */
    bool has_checksum;       /* Set by record_parse. */
    bool is_bare;            /* It is to be written without one. */
    bool keeps_body_crc;     /* Its body has been checked, and is unchanged. */
};

/* In the order they are looked for: from RECORD_BAD_OFFSET on, every field has been parsed. */
enum record_flaw {
    RECORD_SOUND,
    RECORD_BAD_MAGIC,
    RECORD_BAD_LENGTHS,
    RECORD_BAD_OFFSET,
    RECORD_BAD_TEXT, /* NULs in the topic or properties, as a lost sector leaves them. */
    RECORD_BAD_CRC,
    RECORD_BAD_CHECKSUM, /* The body is sound, and something else is not. */
};

const char *record_flaw_text(enum record_flaw flaw);

static inline bool is_record_magic(uint32_t magic)
{
    return magic == RECORD_MAGIC_V1 || magic == RECORD_MAGIC_V2;
}

/* Parses the record that `bytes` begins with, checking only its magic and lengths. */
enum record_flaw record_parse(struct slice bytes, struct record *out);

/* Parses up to the store time, for which RECORD_FIXED_SIZE bytes are enough. False if the magic
 * or the size is wrong. */
MUST_USE bool record_parse_head(struct slice bytes, struct record *out);

/* Where the body ends, going by the fields before it and not by the magic or the size; 0 if
 * `bytes` ends before the body's length. */
size_t record_body_end(struct slice bytes);
/* Likewise how much follows the body, given the bytes after it; 0 if they hold no topic, or end
 * before the length of the properties. */
size_t record_tail_size(struct slice after_body);

/* record_parse and every other check, for a record read from that place in the log. */
enum record_flaw record_check(struct slice bytes, uint64_t commitlog_offset, struct record *out);

/* A record gets a checksum unless it is bare, or is the copy of one whose properties leave no room.
 */
size_t record_size(const struct record *record);
void record_write(struct writer *w, const struct record *record);
/* For an append ring: leaves the checksum to record_restamp. */
void record_draft(struct writer *w, const struct record *record);

/* Overwrites the stamp and the checksum of the encoded record that `w` covers; `parsed` is that
 * record. */
void record_restamp(struct writer w, const struct record *parsed, struct stamp stamp,
                    enum checksum_form form);

/* Prepared and rolled-back transaction records have no consume queue entry. */
static inline bool record_is_queued(const struct record *record)
{
    uint32_t transaction = record->sys_flag & SYS_FLAG_TRANSACTION_MASK;
    return transaction == 0 || transaction == SYS_FLAG_TRANSACTION_COMMIT;
}

/* The offset message id: the store host and the log offset in upper-case hex. */
void message_id_write(struct writer *w, const struct host *store_host, uint64_t commitlog_offset);
/* The parts of such an id, in either case. False if it is none. */
MUST_USE bool message_id_parse(struct slice id, struct host *out_host, int64_t *out_offset);
MUST_USE bool message_id_offset(struct slice id, int64_t *out);

/* What ends a log file that has that many bytes left. */
struct slice record_blank(uint8_t space[RECORD_BLANK_SIZE], uint64_t bytes_left);
