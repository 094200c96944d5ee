#include "cli/bench/histogram.h"

#include "tests/common/checks.h"
#include "tests/support/random.h"

static struct histogram histogram;

static int compare(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

Test(histogram, an_empty_one_reports_zero)
{
    cr_assert_eq(histogram_percentile_ns(&histogram, 99), 0);
    cr_assert_eq(histogram_mean_ns(&histogram), 0);
}

Test(histogram, small_durations_and_the_maximum_are_exact)
{
    for (int64_t ns = 1; ns <= 99; ns++)
        histogram_add(&histogram, ns);
    cr_assert_eq(histogram_percentile_ns(&histogram, 50), 50);
    cr_assert_eq(histogram_mean_ns(&histogram), 50);
    histogram_add(&histogram, INT64_MAX);
    cr_assert_eq(histogram_percentile_ns(&histogram, 99), 99);
    cr_assert_eq(histogram_percentile_ns(&histogram, 100), INT64_MAX);
}

Test(histogram, a_percentile_is_never_low_and_under_one_percent_high)
{
    static int64_t durations[10000];
    struct random random = random_seeded(1);
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        durations[i] = (int64_t)(random_next(&random) >> (1 + i % 63));
        histogram_add(&histogram, durations[i]);
    }
    qsort(durations, COUNT_OF(durations), sizeof *durations, compare);
    for (size_t percent = 1; percent <= 100; percent++) {
        int64_t exact = durations[COUNT_OF(durations) * percent / 100 - 1];
        int64_t reported = histogram_percentile_ns(&histogram, (double)percent);
        cr_assert(reported >= exact && reported - exact <= exact / 100, "percentile %zu", percent);
    }
}
