#include "common/bytes/writer.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

static void expect_as_printed(int64_t value)
{
    char printed[DECIMAL_MAX + 1];
    uint8_t digits[DECIMAL_MAX];
    struct writer w = writer_over(digits, sizeof digits);
    write_decimal(&w, value);
    (void)snprintf(printed, sizeof printed, "%" PRId64, value);
    cr_assert(slice_is(writer_slice(&w), printed), "%s became %.*s", printed,
              SLICE_ARG(writer_slice(&w)));
}

Test(writer, numbers_of_every_length_are_written_as_printf_writes_them)
{
    for (uint64_t power = 1; power <= INT64_MAX; power *= 10) {
        expect_as_printed((int64_t)power - 1);
        expect_as_printed((int64_t)power);
        expect_as_printed(-(int64_t)power);
    }
    expect_as_printed(INT64_MAX);
    expect_as_printed(INT64_MIN);
}
