#include <zlib.h>

#include "common/hash/crc32.h"
#include "common/hash/java_hash.h"
#include "tests/common/checks.h"
#include "tests/support/random.h"

Test(java_hash, known_strings_hash_as_in_java)
{
    cr_assert_eq(java_hash(SLICE("")), 0);
    cr_assert_eq(java_hash(SLICE("TagA")), 2598919);
    cr_assert_eq(java_hash(SLICE("payment")), -786681338);
    cr_assert_eq(java_hash(SLICE("polygenelubricants")), INT32_MIN);
    cr_assert_eq(java_hash(SLICE("\u4E2D\u6587")), 31 * 0x4E2D + 0x6587);
    cr_assert_eq(java_hash(SLICE("\U0001F600")), 1772899);
}

Test(java_hash, extending_equals_hashing_the_joined_text)
{
    cr_assert_eq(java_hash_extend(java_hash(SLICE("orders#")), SLICE("键")),
                 java_hash(SLICE("orders#键")));
}

Test(java_hash, malformed_bytes_count_as_replacement_characters)
{
    cr_assert_eq(java_hash(SLICE("\xFF")), 0xFFFD);
    cr_assert_eq(java_hash(SLICE("\xE4\xB8")), 0xFFFD);
    cr_assert_eq(java_hash(SLICE("\xE4\xB8x")), 31 * 0xFFFD + 'x');
    cr_assert_eq(java_hash(SLICE("\xC0\x80")), 32 * 0xFFFD);
}

Test(crc, the_check_value_loses_its_top_bit_when_masked)
{
    cr_assert_eq(crc32_of(SLICE("123456789")), 0xCBF43926);
    cr_assert_eq(crc32_masked(SLICE("123456789")), 0x4BF43926);
    cr_assert_eq(crc32_of(slice_of(NULL, 0)), 0);
}

Test(crc, every_size_and_alignment_agrees_with_zlib)
{
    uint8_t bytes[1100];
    struct random random = random_seeded(1);
    random_fill(&random, bytes, sizeof bytes);
    for (size_t size = 0; size < 1024; size++)
        cr_assert_eq(crc32_of(slice_of(bytes + size % 61, size)),
                     crc32(0, bytes + size % 61, size));
}
