#include "common/record/record.h"
#include "common/hash/crc32.h"

#include "common/record/name.h"
#include "common/record/properties.h"
#include "tests/common/checks.h"
#include "tests/support/random.h"

#define HOST_BYTES "\x7F\0\0\x01\0\0\x2A\x9F"

/* Spelled out field by field, so that it does not depend on the writer. */
static const char SAMPLE[] =
    "\0\0\0\x6C"
    "\xDA\xA3\x20\xA7"
    "\x4B\xF4\x39\x26"
    "\0\0\0\x03"
    "\0\0\0\x04"
    "\0\0\0\0\0\0\0\x05"
    "\0\0\0\0\0\0\x01\0"
    "\0\0\0\x01"
    "\0\0\0\0\0\0\0\x06" HOST_BYTES "\0\0\0\0\0\0\0\x07" HOST_BYTES "\0\0\0\x08"
    "\0\0\0\0\0\0\0\x09"
    "\0\0\0\x09"
    "123456789"
    "\x02"
    "T1"
    "\0\x06"
    "TAGS\x01x";

enum {
    SAMPLE_SIZE = sizeof SAMPLE - 1,
    SAMPLE_OFFSET = 256
};

static void encode(const struct record *record, struct buffer *out)
{
    struct writer w = buffer_extend(out, record_size(record));
    record_write(&w, record);
    cr_assert_eq(w.size, w.capacity);
}

Test(record, fields_lie_where_rocketmq_puts_them)
{
    struct record r;
    cr_assert_eq(record_check(slice_of(SAMPLE, SAMPLE_SIZE), SAMPLE_OFFSET, &r), RECORD_SOUND);
    cr_assert(r.queue_id == 3 && r.flag == 4 && r.stamp.queue_offset == 5 && r.sys_flag == 1);
    cr_assert(r.born_time_ms == 6 && r.stamp.store_time_ms == 7 && r.store_host.port == 10911);
    cr_assert(r.reconsume_times == 8 && r.prepared_offset == 9);
    expect_text(r.body, "123456789");
    expect_text(r.topic, "T1");
    expect_text(properties_find(r.properties, SLICE("TAGS")), "x");
    cr_assert_eq(record_body_end(slice_of(SAMPLE, SAMPLE_SIZE)), 97);

    AUTO_BUFFER struct buffer again = {0};
    r.is_bare = true;
    encode(&r, &again);
    expect_bytes(buffer_slice(&again), slice_of(SAMPLE, SAMPLE_SIZE));
}

/* The sample with another magic and topic. */
static void spell_sample(uint8_t magic_end, struct slice length, struct slice topic,
                         struct buffer *out)
{
    struct slice sample = slice_of(SAMPLE, SAMPLE_SIZE);
    buffer_add(out, slice_part(sample, 0, 97));
    buffer_add(out, length);
    buffer_add(out, topic);
    buffer_add(out, slice_from(sample, 100));
    struct writer w = writer_over(out->data, out->size);
    write_be32(&w, (uint32_t)out->size);
    out->data[7] = magic_end;
}

Test(record, version_2_is_read_always_and_written_only_for_a_long_topic)
{
    const struct {
        struct slice length;
        size_t topic_size;
        enum record_flaw flaw;
        uint8_t magic_end;
        bool is_written_so;
    } cases[] = {
        {SLICE("\x7F"), 127, RECORD_SOUND, 0xA7, true},
        {SLICE("\x80"), 128, RECORD_BAD_LENGTHS, 0xA7, false},
        {SLICE("\0\x7F"), 127, RECORD_SOUND, 0xAB, false},
        {SLICE("\0\x80"), 128, RECORD_SOUND, 0xAB, true},
        {SLICE("\0\xFF"), 255, RECORD_SOUND, 0xAB, true},
        {SLICE("\x01\0"), 256, RECORD_BAD_LENGTHS, 0xAB, false},
        {SLICE("\0\0"), 0, RECORD_BAD_LENGTHS, 0xAB, false},
    };
    char text[256];
    memset(text, 't', sizeof text);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slice topic = slice_of(text, cases[i].topic_size);
        AUTO_BUFFER struct buffer bytes = {0};
        spell_sample(cases[i].magic_end, cases[i].length, topic, &bytes);
        struct record r;
        cr_assert_eq(record_check(buffer_slice(&bytes), SAMPLE_OFFSET, &r), cases[i].flaw,
                     "case %zu", i);
        if (cases[i].flaw != RECORD_SOUND)
            continue;
        expect_bytes(r.topic, topic);
        expect_text(properties_find(r.properties, SLICE("TAGS")), "x");
        cr_assert_eq(record_tail_size(slice_from(buffer_slice(&bytes), 97)), bytes.size - 97);

        AUTO_BUFFER struct buffer again = {0};
        r.is_bare = true;
        encode(&r, &again);
        cr_assert_eq(slice_equals(buffer_slice(&again), buffer_slice(&bytes)),
                     cases[i].is_written_so, "case %zu", i);
    }
    cr_assert_eq(record_tail_size(SLICE("\0\0\0\0\0\0")), 0);
}

Test(record, each_kind_of_damage_has_its_own_flaw)
{
    const struct {
        size_t at;
        uint8_t byte;
        enum record_flaw flaw;
    } cases[] = {
        {7, 0xAC, RECORD_BAD_MAGIC},    {0, 0xFF, RECORD_BAD_LENGTHS}, {3, 0, RECORD_BAD_LENGTHS},
        {84, 0xFF, RECORD_BAD_LENGTHS}, {101, 5, RECORD_BAD_LENGTHS},  {35, 1, RECORD_BAD_OFFSET},
        {98, 0, RECORD_BAD_TEXT},       {107, 0, RECORD_BAD_TEXT},     {90, 'x', RECORD_BAD_CRC},
        {7, 0xAB, RECORD_BAD_LENGTHS},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE uint8_t *bytes = exact_copy(slice_of(SAMPLE, SAMPLE_SIZE));
        bytes[cases[i].at] = cases[i].byte;
        struct record record;
        cr_expect_eq(record_check(slice_of(bytes, SAMPLE_SIZE), SAMPLE_OFFSET, &record),
                     cases[i].flaw, "byte %zu", cases[i].at);
    }
}

Test(record, no_part_of_a_record_passes_for_one)
{
    for (size_t size = 0; size < SAMPLE_SIZE; size++) {
        AUTO_FREE uint8_t *bytes = exact_copy(slice_of(SAMPLE, size));
        struct record record;
        cr_assert_neq(record_parse(slice_of(bytes, size), &record), RECORD_SOUND);
    }
}

static struct host random_host(struct random *random)
{
    struct host host = {.is_v6 = random_below(random, 2), .port = random_below(random, 65536)};
    random_fill(random, host.address, host.is_v6 ? 16 : 4);
    return host;
}

static bool same_host(struct host a, struct host b)
{
    return a.is_v6 == b.is_v6 && a.port == b.port && memcmp(a.address, b.address, 16) == 0;
}

Test(record, any_record_reads_back_and_restamping_equals_writing_anew)
{
    static uint8_t body[2000], text[RECORD_PROPERTIES_MAX];
    struct random random = random_seeded(1);
    random_fill(&random, body, sizeof body);
    memset(text, 't', sizeof text);
    for (int round = 0; round < 500; round++) {
        struct record sent = {
            .sys_flag = random_next(&random),
            .born_host = random_host(&random),
            .store_host = random_host(&random),
            .body = slice_of(body, round % 7 ? random_below(&random, sizeof body) : 0),
            .topic = slice_of(text, 1 + round % RECORD_TOPIC_MAX),
            .properties = slice_of(text, round ? random_below(&random, 50) : sizeof text)};
        AUTO_BUFFER struct buffer bytes = {0};
        encode(&sent, &bytes);
        struct record got;
        cr_assert_eq(record_check(buffer_slice(&bytes), 0, &got), RECORD_SOUND);
        cr_assert(same_host(got.born_host, sent.born_host));
        cr_assert(same_host(got.store_host, sent.store_host));
        expect_bytes(got.body, sent.body);
        expect_bytes(got.topic, sent.topic);
        expect_bytes(got.properties, sent.properties);

        random_fill(&random, &sent.stamp, sizeof sent.stamp);
        record_restamp(writer_over(bytes.data, bytes.size), &got, sent.stamp, CHECKSUM_HIDDEN);
        AUTO_BUFFER struct buffer anew = {0};
        encode(&sent, &anew);
        expect_bytes(buffer_slice(&bytes), buffer_slice(&anew));
        cr_assert(record_parse_head(slice_of(bytes.data, RECORD_FIXED_SIZE), &got));
        cr_assert_eq(got.stamp.store_time_ms, sent.stamp.store_time_ms);
    }
}

Test(record, no_changed_bit_of_one_that_gantry_wrote_goes_unnoticed)
{
    const struct record sent = {
        .body = SLICE("body"), .topic = SLICE("T"), .properties = SLICE("amount\0011000")};
    for (enum checksum_form form = CHECKSUM_HIDDEN; form <= CHECKSUM_AS_PROPERTY; form++) {
        AUTO_BUFFER struct buffer bytes = {0};
        encode(&sent, &bytes);
        struct record got;
        cr_assert_eq(record_parse(buffer_slice(&bytes), &got), RECORD_SOUND);
        record_restamp(writer_over(bytes.data, bytes.size), &got, sent.stamp, form);
        cr_assert_eq(record_check(buffer_slice(&bytes), 0, &got), RECORD_SOUND);
        expect_bytes(got.properties, sent.properties);
        for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
            bytes.data[bit / 8] ^= 1 << bit % 8;
            cr_assert_neq(record_check(buffer_slice(&bytes), 0, &got), RECORD_SOUND, "%zu", bit);
            bytes.data[bit / 8] ^= 1 << bit % 8;
        }
        /* Nor does another sector's data, from anywhere in the properties to the end. */
        for (size_t size = 1; size < sent.properties.size + CHECKSUM_SIZE; size++) {
            bytes.data[bytes.size - size] = 'x';
            cr_assert_neq(record_check(buffer_slice(&bytes), 0, &got), RECORD_SOUND, "%zu", size);
        }
    }
}

Test(record, a_checksum_is_written_in_decimal_with_the_lowest_digit_first)
{
    for (uint32_t number = 0; number < 200000; number++) {
        uint8_t bytes[sizeof number + 20];
        memcpy(bytes, &number, sizeof number);
        checksum_fill(bytes, sizeof bytes, CHECKSUM_HIDDEN);
        char wanted[] = "__CRC32#:0123456789\2";
        for (uint32_t crc = crc32_masked(slice_of(bytes, sizeof number)), i = 9; i < 19; crc /= 10)
            wanted[i++] = (char)('0' + crc % 10);
        if (memcmp(bytes + sizeof number, wanted, 20) != 0 ||
            !checksum_holds(slice_of(bytes, sizeof bytes)))
            cr_assert_fail("wrong for %u", number);
    }
}

Test(record, a_checksum_that_rocketmq_copied_from_another_is_a_plain_property)
{
    const struct record copy = {.topic = SLICE("T"),
                                .properties = SLICE("a\001b\002__CRC32#\0011234567890\002"),
                                .is_bare = true};
    AUTO_BUFFER struct buffer bytes = {0};
    encode(&copy, &bytes);
    struct record got;
    cr_assert_eq(record_check(buffer_slice(&bytes), 0, &got), RECORD_SOUND);
    expect_bytes(got.properties, copy.properties);
}

Test(record, a_nul_in_rocketmqs_properties_is_damage_only_where_a_sector_ends)
{
    struct record record = {
        .topic = SLICE("T"), .properties = SLICE("a\001x\000y\002b\001c"), .is_bare = true};
    const uint64_t nul_at = RECORD_FIXED_SIZE + 1 + 3;
    for (uint64_t offset = 0; offset < 1024; offset++) {
        AUTO_BUFFER struct buffer bytes = {0};
        record.stamp.commitlog_offset = offset;
        encode(&record, &bytes);
        cr_assert_eq(record_check(buffer_slice(&bytes), offset, &(struct record){0}),
                     (offset + nul_at) % 512 == 511 ? RECORD_BAD_TEXT : RECORD_SOUND);
    }
}

Test(record, a_message_id_is_the_store_host_and_offset_in_hex)
{
    uint8_t text[MESSAGE_ID_MAX];
    struct writer w = writer_over(text, sizeof text);
    message_id_write(&w, &(struct host){.address = {127, 0, 0, 1}, .port = 10911}, 0xABC);
    expect_text(writer_slice(&w), "7F00000100002A9F0000000000000ABC");
    w.size = 0;
    message_id_write(&w, &(struct host){.is_v6 = true}, 0);
    cr_assert_eq(w.size, MESSAGE_ID_MAX);
}

Test(properties, the_last_of_a_name_wins_and_half_pairs_do_not_count)
{
    struct slice text = SLICE("k\1old\2\2lone\2\1nameless\2k\1new\2k\1\2");
    expect_text(properties_find(text, SLICE("k")), "new");
    expect_text(properties_find(text, SLICE("lone")), "");
    expect_text(properties_find(text, SLICE("")), "");
}

Test(properties, pairs_are_joined_without_a_trailing_separator)
{
    AUTO_BUFFER struct buffer text = {0};
    properties_add(&text, SLICE("TAGS"), SLICE("paid"));
    properties_add(&text, SLICE("KEYS"), SLICE("x y"));
    expect_text(buffer_slice(&text), "TAGS\1paid\2KEYS\1x y");
}

Test(names, none_that_is_valid_can_leave_its_folder)
{
    cr_assert(topic_name_is_valid(SLICE("%RETRY%group-1_a|b")));
    const struct slice bad[] = {SLICE(""),    SLICE(".."),   SLICE("a/b"),
                                SLICE("a b"), SLICE("a\0b"), SLICE("订单")};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(topic_name_is_valid(bad[i]), "case %zu", i);
    cr_assert(topic_name_is_valid(SLICE("%RETRY%..")) &&
              topic_name_is_valid(SLICE("%DLQ%订单 a.b")));
    cr_assert_not(topic_name_is_valid(SLICE("%RETRY%/../a")) ||
                  topic_name_is_valid(SLICE("%DLQ%\0")));
}

Test(names, of_groups_hold_anything_but_control_characters)
{
    cr_assert(group_name_is_valid(SLICE("order.service")) &&
              group_name_is_valid(SLICE("a/b 订单")));
    cr_assert_not(group_name_is_valid(SLICE("")) || group_name_is_valid(SLICE("a\0b")) ||
                  group_name_is_valid(SLICE("a\tb")));
}

Test(names, of_a_topic_and_a_group_come_apart_though_the_group_has_an_at_sign)
{
    static const char *const cases[][3] = {{"T@a@b", "T", "a@b"},
                                           {"%RETRY%g@g", "%RETRY%g", "g"},
                                           {"%RETRY%a@b@a@b", "%RETRY%a@b", "a@b"},
                                           {"%DLQ%a@b@audit", "%DLQ%a@b", "audit"},
                                           {"%DLQ%g", "%DLQ%g", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slice group = slice_of_text(cases[i][0]);
        struct slice topic = name_split_topic(&group);
        cr_expect(slice_is(topic, cases[i][1]) && slice_is(group, cases[i][2]), "case %zu", i);
    }
}

Test(names, users_topics_take_127_bytes_and_other_names_255)
{
    char text[256];
    memset(text, 'n', sizeof text);
    cr_assert(topic_name_is_portable(slice_of(text, 127)));
    cr_assert_not(topic_name_is_portable(slice_of(text, 128)));
    cr_assert(topic_name_is_valid(slice_of(text, 255)) && group_name_is_valid(slice_of(text, 255)));
    cr_assert_not(topic_name_is_valid(slice_of(text, 256)));
    cr_assert_not(group_name_is_valid(slice_of(text, 256)));
}

static struct slice find_by_walking(struct slice properties, struct slice name)
{
    struct slice value = {0};
    for (struct property each; properties_next(&properties, &each);)
        value = slice_equals(each.name, name) ? each.value : value;
    return value;
}

Test(record, properties_are_found_and_copied_as_a_walk_over_them_would)
{
    struct random random = random_seeded(0);
    for (int round = 0; round < 50000; round++) {
        size_t size = random_below(&random, 70);
        AUTO_FREE uint8_t *bytes = memory_zeroed(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = "\1\2AAB"[random_below(&random, 5)];
        struct slice properties = slice_of(bytes, size);
        struct slice name = slice_part(SLICE("ABA"), 0, (size_t)round % 4);
        struct slice found = properties_find(properties, name);
        struct slice wanted = find_by_walking(properties, name);
        AUTO_BUFFER struct buffer copied = {0}, walked = {0};
        properties_add_all(&copied, properties, (const char *[]){"A", NULL});
        for (struct property each; properties_next(&properties, &each);)
            if (!slice_is(each.name, "A"))
                properties_add(&walked, each.name, each.value);
        if (found.data != wanted.data || found.size != wanted.size ||
            !slice_equals(buffer_slice(&copied), buffer_slice(&walked)))
            cr_assert_fail("they differ in round %d", round);
    }
}
