/* What `gantry group lag` and `gantry group describe` say about a group that is behind. */
#include "tests/harness/admin.h"
#include "tests/harness/dead_letters.h"
#include "tests/harness/pops.h"
#include "tests/system/commands.h"

#define GROUP(rig, text) rig_shell(rig, "gantry group %s -c broker.conf", text)

static struct rig *given_a_backlog(const char *settings)
{
    struct rig *rig = rig_started(settings);
    make_topic(&rig->client, "T", 2);
    make_group(&rig->client, "g");
    ASSERT_CODE(try_send(&rig->client, "T", 0, "fine", "UNIQ_KEY=FINE"), RESPONSE_SUCCESS);
    ASSERT_CODE(try_send(&rig->client, "T", 0, "bad", "UNIQ_KEY=BAD"), RESPONSE_SUCCESS);
    commit_offset(&rig->client, "g", "T", 0, 1);
    return rig;
}

static struct client *join(struct rig *rig, const char *id, const char *topic, const char *tags)
{
    struct client *member = rig_client(rig, NULL);
    heartbeat(member, id, "g", topic, tags, 1);
    return member;
}

static void lock_first_queue(struct client *client)
{
    ASSERT_CODE(ask(client, REQUEST_LOCK_BATCH_MQ,
                    "{\"consumerGroup\":\"g\",\"clientId\":\"locker\",\"mqSet\":[{\"topic\":\"T\","
                    "\"brokerName\":\"broker-a\",\"queueId\":0}]}",
                    " "),
                RESPONSE_SUCCESS);
}

static const char *owners(struct rig *rig)
{
    return rig_do(rig,
                  "gantry group lag g -t T -c broker.conf --json | grep -o 'owner\":\"[a-z]*' | "
                  "cut -c9- | tr '\\n' ,");
}

Test(group_problems, lag_follows_who_pulls_or_locks_each_queue)
{
    struct rig *rig = given_a_backlog("");
    struct client *one = join(rig, "one", "T", "*");
    struct client *two = join(rig, "two", "T", "*");
    cr_assert_str_eq(owners(rig), ",,");
    pull(one, (struct wanted){.topic = "T", .queue_id = 0, .group = "g"});
    pull(two, (struct wanted){.topic = "T", .queue_id = 1, .group = "g"});
    pull(two, (struct wanted){.topic = "T", .queue_id = 0, .group = "another"});
    cr_assert_str_eq(owners(rig), "one,two,");
    pull(one, (struct wanted){.topic = "T", .queue_id = 1, .group = "g"});
    cr_assert_str_eq(owners(rig), "one,one,");
    client_close(one);
    AWAIT(strcmp(owners(rig), ",,") == 0);
    lock_first_queue(two);
    cr_assert_str_eq(owners(rig), "locker,,");
}

Test(group_problems, lag_has_rates_retries_and_dead_letters)
{
    struct rig *rig = given_a_backlog("");
    make_dead_letter(&rig->client, "g", "T", "a");
    make_dead_letter(&rig->client, "g", "T", "b");
    commit_offset(&rig->client, "g", "%RETRY%g", 0, 0);
    rig_do(rig, "gantry dlq replay g --count 1 -c broker.conf");
    send_back(&rig->client, "g", 0, 18);
    pull(&rig->client, (struct wanted){.topic = "T", .offset = 1, .group = "g"});
    AWAIT(
        strstr(GROUP(rig, "lag g --json --full").output,
               "\"inPerMinute\":4,\"outPerMinute\":3,\"retriedPerMinute\":1,\"deadPerMinute\":2}"));
    ASSERT_EXIT(GROUP(rig, "lag g --json --full"), 0,
                "\"retries\":1,\"deadLetters\":1}],\"timers\":[]}");
    ASSERT_EXIT(GROUP(rig, "lag g"), 0, "RETRIES DUE  DEAD LETTERS\n");
}

Test(group_problems, members_that_subscribe_differently_are_named_and_logged_once)
{
    struct rig *rig = given_a_backlog("");
    join(rig, "one", "T", "red || blue");
    struct client *two = join(rig, "two", "T", "blue||red");
    ASSERT_EXIT(GROUP(rig, "describe g --check"), 0, "No problems found.");
    cr_assert_null(strstr(rig_log(rig), "subscribe differently"));

    const char *difference = "one subscribes to T with 'red || blue', and two with 'green'";
    heartbeat(two, "two", "g", "T", "green", 2);
    ASSERT_EXIT(GROUP(rig, "describe g"), 0, difference);
    ASSERT_EXIT(GROUP(rig, "describe g --check --json"), 1, "[{\"kind\":\"subscriptions\"");
    heartbeat(two, "two", "g", "U", "*", 3);
    ASSERT_EXIT(GROUP(rig, "describe g"), 0, "and two not at all");
    ASSERT_CONTAINS(rig_log(rig), difference);
    cr_assert_null(strstr(rig_log(rig), "not at all"));
}

static void assert_stuck_at_the_bad_message(struct rig *rig)
{
    AWAIT(GROUP(rig, "describe g --stuck-after 1 --check").status == 1);
    ASSERT_EXIT(GROUP(rig, "describe g --stuck-after 1 --json"), 0,
                "\"topic\":\"T\",\"queueId\":0,\"offset\":1,\"messageId\":\"BAD\"");
    rig_do(rig,
           "$(gantry group describe g --stuck-after 1 -c broker.conf | grep -o 'gantry group.*')");
    ASSERT_EXIT(GROUP(rig, "describe g --stuck-after 1 --check"), 0, "No problems found.");
}

Test(group_problems, a_locked_queue_that_stands_still_is_stuck)
{
    struct rig *rig = given_a_backlog("");
    lock_first_queue(&rig->client);
    assert_stuck_at_the_bad_message(rig);
}

Test(group_problems, so_is_one_that_is_popped_in_order)
{
    struct rig *rig = given_a_backlog("");
    rig_do(rig, "gantry group create g --ordered --update -c broker.conf");
    cr_assert_str_eq(pop(&rig->client, "g", "T", "order=true").bodies, "bad ");
    assert_stuck_at_the_bad_message(rig);
}

Test(group_problems, an_old_backlog_is_about_to_expire_and_is_not_stuck_while_it_moves)
{
    struct clock_skew *skew = movable_clock();
    struct rig *rig = given_a_backlog("fileReservedTime=8");
    skew->passed_ms += 5 * 3600000;
    ASSERT_EXIT(GROUP(rig, "lag g"), 0, " 5h  -\n");
    ASSERT_EXIT(GROUP(rig, "describe g --check"), 0, "No problems found.");
    skew->passed_ms += 2 * 3600000;
    ASSERT_EXIT(GROUP(rig, "describe g --check"), 1, "T queue 0 offset 1: its oldest unread");

    lock_first_queue(&rig->client);
    rig_do(rig, "touch out; { gantry group describe g --stuck-after 3600 -c broker.conf; echo "
                "over; } >out &");
    int64_t offset = 0;
    AWAIT((commit_offset(&rig->client, "g", "T", 0, offset++ % 2),
           strstr(rig_do(rig, "cat out"), "over")));
    cr_assert_null(strstr(rig_do(rig, "cat out"), "stuck"));
}

Test(group_problems, messages_that_were_deleted_unread_and_a_disabled_group_are_reported)
{
    struct rig *rig =
        given_a_backlog(SMALL_FILES EAGER_CHECKPOINTER
                        "fileReservedTime=72\ncleanResourceInterval=20\ndeleteWhen=" EVERY_HOUR);
    send_numbered(&rig->client, "T", 0, 2, 300);
    rig_await_filed(rig);
    rig_do(rig, "cd store/commitlog && ls | head -n 1 | xargs touch -d '4 days ago'");
    AWAIT(rig_store_number(rig, "minOffset") > 0);
    AWAIT(GROUP(rig, "describe g --check").status == 1);
    ASSERT_EXIT(GROUP(rig, "describe g"), 0, "messages were deleted unread");
    rig_do(rig, "gantry group create g --disable --update -c broker.conf");
    ASSERT_EXIT(GROUP(rig, "describe g --json"), 0, "{\"kind\":\"disabled\"");
}
