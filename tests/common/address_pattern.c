#include <criterion/criterion.h>

#include "common/acl/address_pattern.h"

static bool matches(const char *text, const char *ip)
{
    struct address_pattern pattern = {0};
    struct host host;
    cr_assert(address_pattern_add(&pattern, slice_of_text(text)), "%s", text);
    cr_assert(host_from_ip(ip, 0, &host));
    bool result = address_pattern_matches(&pattern, &host);
    address_pattern_free(&pattern);
    return result;
}

Test(address_pattern, each_form_has_an_inside_and_an_outside)
{
    static const char *const rows[][3] = {
        {"10.0.0.1", "10.0.0.1", "10.0.0.10"},
        {"10.0.1.*", "10.0.1.255", "10.0.10.1"},
        {"10.*", "10.9.8.7", "a00::"},
        {"10.0.2-20.*", "10.0.20.1", "10.0.21.1"},
        {"10.0.0.{1, 3}", "10.0.0.3", "10.0.0.2"},
        {"10.0.0.{1,3}, ::1 ,10.1.*.*,", "::1", "10.2.0.1"},
        {"10.64.0.0/10", "10.127.1.1", "10.128.0.0"},
        {"0.0.0.0", "0.0.0.0", "10.0.0.1"},
        {"fd00::A:1-ff", "fd00::a:ff", "fd00::a:100"},
        {"fd00::1-2:*", "fd00::2:beef", "fd00::3:1"},
        {"fd00:1:*", "fd00:1:2::3", "fd00:2::"},
        {"fd00::{1,b}", "fd00::b", "fd00::2"},
        {"fd00::/20", "fd00:fff::1", "fd00:1000::"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        cr_assert(matches(rows[i][0], rows[i][1]), "%s", rows[i][0]);
        cr_assert_not(matches(rows[i][0], rows[i][2]), "%s", rows[i][0]);
    }
    cr_assert(matches("*", "::1") && matches("*.*.*.*", "::1") && matches("*", "10.0.0.1"));
    cr_assert_not(matches(" ", "10.0.0.1"));
}

Test(address_pattern, anything_else_is_refused)
{
    static const char *const texts[] = {
        "localhost", "10.0.0",  "10.0.0.256",  "10.0.0.1.2", "10.0.0.9-1", "10.0.0.-1",
        "10.0.0.",   "10..0.1", "10.0.0.{1",   "10.0.0.{}",  "10.0.{1}",   "{10.0.0.1}",
        "10.0.0.1*", "1::2::3", "10.0.0.0/33", "10.0.0.a",   "::1g",       "10.0.0.1:80"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct address_pattern pattern = {0};
        cr_assert_not(address_pattern_add(&pattern, slice_of_text(texts[i])), "%s", texts[i]);
        address_pattern_free(&pattern);
    }
}
