#include "cli/options/moment.h"

#include "tests/common/checks.h"

static const int64_t NOW_MS = 1769846400000; /* 2026-01-31 08:00 UTC. */

Test(moment, is_a_date_an_age_or_milliseconds)
{
    const struct {
        const char *text;
        int64_t after_now_ms;
    } cases[] = {
        {"2026-01-31T08:00:00Z", 0},
        {"2026-01-31 10:00", 0},
        {"2026-01-31T03:30:01.25-04:30", 1250},
        {"2026-01-31", -10 * INT64_C(3600000)},
        {"90m", -5400000},
        {"7d", -604800000},
        {"@1769846400007", 7},
    };
    setenv("TZ", "EET-2", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t ms = 0;
        cr_expect(moment_parse(cases[i].text, NOW_MS, &ms), "%s", cases[i].text);
        cr_expect_eq(ms - NOW_MS, cases[i].after_now_ms, "%s", cases[i].text);
    }
}

Test(moment, is_never_guessed)
{
    const char *const texts[] = {"",
                                 "1200",
                                 "-5m",
                                 "5w",
                                 "@-1",
                                 "@",
                                 "01/02/2026",
                                 "2026-02-30",
                                 "26-01-31",
                                 "2026-01-31 25:00",
                                 "2026-01-31 08",
                                 "99999999999999d"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_expect_not(moment_parse(texts[i], NOW_MS, &(int64_t){0}), "%s", texts[i]);
}
