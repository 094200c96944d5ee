#include "brokerd/clients/subscriptions.h"

#include "tests/common/checks.h"

#define SET(items) SLICE("{\"subscriptionDataSet\":[" items "]}")
#define ITEM(topic, expression, version)                                                           \
    "{\"topic\":\"" topic "\",\"subString\":\"" expression                                         \
    "\",\"expressionType\":\"TAG\",\"subVersion\":" #version "}"

static struct subscriptions current;

static struct subscriptions_change merge(struct slice json)
{
    struct subscriptions latest = subscriptions_parse(json);
    return subscriptions_merge(&current, &latest);
}

static const char *expression_of(const char *topic)
{
    const struct subscription *found = subscriptions_find(&current, slice_of_text(topic));
    return found ? found->expression : "absent";
}

Test(subscriptions, topics_are_found_by_their_whole_name)
{
    merge(SET(ITEM("pay", "a", 1) "," ITEM("payment", "b", 1) "," ITEM("%RETRY%g", "*", 1)));
    cr_assert_str_eq(expression_of("pay"), "a");
    cr_assert_str_eq(expression_of("payment"), "b");
    cr_assert_str_eq(expression_of("%RETRY%g"), "*");
    cr_assert_str_eq(expression_of("paym"), "absent");
    cr_assert_str_eq(expression_of(""), "absent");
}

Test(subscriptions, hashes_come_from_the_expression_and_not_from_the_client)
{
    merge(SET("{\"topic\":\"t\",\"subString\":\"Tag\\u0041\",\"codeSet\":[1]}"));
    expect_bytes(buffer_slice(&current.all.items[0].hashes), slice_of(&(int32_t){2598919}, 4));
}

Test(subscriptions, what_is_written_reads_back_the_same)
{
    struct slice json = SLICE("{\"messageModel\":\"BROADCASTING\",\"subscriptionDataSet\":[" ITEM(
        "a", "x\\\"y", 1700000000000) "," ITEM("b", "*", 2) "]}");
    merge(json);
    cr_assert(current.is_broadcast);
    AUTO_BUFFER struct buffer written = {0};
    subscriptions_write(&current, &written);
    expect_bytes(buffer_slice(&written), json);
}

Test(subscriptions, entries_that_name_no_topic_are_passed_over)
{
    merge(SET("null,7,{},{\"topic\":null}," ITEM("t", "*", 1)));
    cr_assert_eq(current.all.count, 1);
    merge(SLICE("{\"subscriptionDataSet\":null}"));
    cr_assert_eq(current.all.count, 0);
}

Test(subscriptions, only_a_higher_version_replaces_an_expression)
{
    merge(SET(ITEM("t", "first", 5)));
    cr_assert_not(merge(SET(ITEM("t", "older", 4))).of_anything);
    cr_assert_not(merge(SET(ITEM("t", "same", 5))).of_anything);
    cr_assert_str_eq(expression_of("t"), "first");
    struct subscriptions_change change = merge(SET(ITEM("t", "newer", 6)));
    cr_assert(change.of_anything && !change.of_topics);
    cr_assert_str_eq(expression_of("t"), "newer");
}

Test(subscriptions, adding_swapping_and_dropping_a_topic_each_change_the_topics)
{
    cr_assert(merge(SET(ITEM("a", "*", 1) "," ITEM("b", "*", 1))).of_topics);
    cr_assert(merge(SET(ITEM("a", "*", 1) "," ITEM("c", "*", 1))).of_topics);
    cr_assert(merge(SET(ITEM("c", "*", 1))).of_topics);
    cr_assert_str_eq(expression_of("a"), "absent");
}
