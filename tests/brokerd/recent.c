#include "brokerd/metrics/recent.h"

#include <criterion/criterion.h>

Test(recent, a_slow_send_is_forgotten_after_a_minute)
{
    struct recent recent = {0};
    struct distribution whole = {.counts[20] = 1, .count = 1, .total = 1000000};
    for (int age_s = 0; age_s < 60; age_s += RECENT_SAMPLE_SECONDS) {
        recent_sample(&recent, &whole);
        cr_assert_eq(recent_part(&recent, &whole).counts[20], 1);
    }
    recent_sample(&recent, &whole);
    cr_assert_eq(recent_part(&recent, &whole).count, 0);

    whole.counts[3] = 2;
    whole.count += 2;
    whole.total += 16;
    struct distribution part = recent_part(&recent, &whole);
    cr_assert_eq(part.counts[3], 2);
    cr_assert_eq(part.count, 2);
    cr_assert_eq(part.total, 16);
}
