#include <criterion/criterion.h>

#include "brokerd/monitor/filter_entry.h"
#include "common/json/reader.h"

static struct buffer entry;

/* Group g uses the expression, or nothing if it is NULL. Returns whether the entry changed. */
static bool revise(int64_t wall_ms, char *expression, int64_t version)
{
    struct live_filter live = {"T", "g", expression, "SQL92", version};
    struct filter_revision revision = {
        "T", buffer_slice(&entry), &live, expression != NULL, wall_ms, 1000};
    AUTO_BUFFER struct buffer revised = {0};
    if (!filter_entry_revise(&revision, &revised))
        return false;
    entry.size = 0;
    buffer_add(&entry, buffer_slice(&revised));
    return true;
}

static struct slice filter_of(const char *group)
{
    return json_find_raw(json_find_raw(buffer_slice(&entry), "groupFilterData"), group);
}

static bool has_times(int64_t born_ms, int64_t dead_ms)
{
    return json_find_i64(filter_of("g"), "bornTime", -1) == born_ms &&
           json_find_i64(filter_of("g"), "deadTime", -1) == dead_ms;
}

Test(filter_entry, a_filter_is_born_dies_returns_and_is_removed)
{
    cr_assert_not(revise(50, NULL, 0));
    cr_assert(revise(100, "a > 1", 1) && has_times(100, 0));
    cr_assert_eq(json_find_i64(json_find_raw(filter_of("g"), "bloomFilterData"), "bitNum", 0), 112);
    cr_assert_not(revise(200, "a > 1", 1));
    cr_assert(revise(300, NULL, 0) && has_times(100, 300));
    cr_assert(revise(400, "a > 1", 2) && has_times(100, 0));
    cr_assert(revise(500, "a > 2", 3) && has_times(500, 0));
    cr_assert(revise(600, NULL, 0) && has_times(500, 600));
    cr_assert_not(revise(1599, NULL, 0));
    cr_assert(revise(1600, NULL, 0) && entry.size == 0);
}

Test(filter_entry, what_a_java_broker_wrote_is_kept)
{
    buffer_add_text(
        &entry, "{\"groupFilterData\":{\"other\":{\"bornTime\":5,\"deadTime\":90,\"new\":1},"
                "\"g\":{\"bloomFilterData\":{\"bitNum\":8,\"bitPos\":[1]},\"bornTime\":7,"
                "\"clientVersion\":1,\"expression\":\"a=\\u0031\",\"expressionType\":\"SQL92\"}}}");
    cr_assert_not(revise(100, "a=1", 1));
    cr_assert(revise(100, "a=1", 2) && has_times(7, 0));
    cr_assert(slice_is(json_find_raw(filter_of("g"), "bloomFilterData"),
                       "{\"bitNum\":8,\"bitPos\":[1]}"));
    cr_assert_eq(json_find_i64(filter_of("other"), "new", 0), 1);
}

Test(filter_entry, an_entry_of_another_shape_is_replaced)
{
    buffer_add_text(&entry, "{\"groupFilterData\":[1]}");
    cr_assert(revise(100, "a=1", 1) && has_times(100, 0));
}
