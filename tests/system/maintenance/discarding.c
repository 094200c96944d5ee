/* A topic's own retention, its purge and its size. */
#include "tests/harness/pops.h"
#include "tests/harness/timers.h"
#include "tests/system/commands.h"

#define TOPIC(rig, text) rig_shell(rig, "gantry topic %s -c broker.conf", text)
#define PROMPT                                                                                     \
    SMALL_FILES EAGER_CHECKPOINTER "cleanResourceInterval=20\ndeleteCommitLogFilesInterval=0\n"    \
                                   "deleteWhen=" EVERY_HOUR "\n"

static int64_t min_offset(struct rig *rig, const char *topic)
{
    return number_in(ask(&rig->client, REQUEST_GET_MIN_OFFSET, NULL, "topic=%s queueId=0", topic),
                     "offset");
}

static void assert_is_purged(struct rig *rig)
{
    ASSERT_CODE(pull(&rig->client, (struct wanted){.topic = "T"}), RESPONSE_PULL_OFFSET_MOVED);
    cr_assert_eq(number_in(&rig->client.frame, "nextBeginOffset"), 300);
    cr_assert_str_eq(rig_do(rig, "gantry consume T -c broker.conf"), "after\n");
    assert_numbered(&rig->client, "Other", 0, 5);
}

Test(purge, hides_what_came_before_it_through_every_kind_of_start)
{
    struct rig *rig = rig_started(SMALL_FILES IDLE_CHECKPOINTER);
    send_numbered(&rig->client, "T", 0, 0, 300);
    send_text(&rig->client, "T", 1, "in another queue");
    send_numbered(&rig->client, "Other", 0, 0, 5);
    rig_do(rig, "gantry group create billing -c broker.conf");
    commit_offset(&rig->client, "billing", "T", 0, 7);
    ASSERT_EXIT(TOPIC(rig, "purge T --dry-run --json"), 0,
                "\"messages\":301,\"result\":\"planned\"");
    cr_assert_eq(min_offset(rig, "T"), 0);
    ASSERT_EXIT(TOPIC(rig, "purge T"), 0, "purged");
    send_text(&rig->client, "T", 0, "after");
    assert_is_purged(rig);
    ASSERT_CONTAINS(rig_do(rig, "gantry group lag billing -c broker.conf"), "Total lag: 1\n");
    ASSERT_CONTAINS(rig_do(rig, "gantry topic describe T --json -c broker.conf"),
                    "\"lag\":1,\"inFlight\":0");
    ASSERT_CONTAINS(rig_do(rig, "gantry group lag -c broker.conf"), "Total lag: 1\n");

    static const char *const damages[] = {
        NULL,
        "true",
        "rm -r store/consumequeue",
        "rm -r store/gantry/state",
        "rm -r store/consumequeue store/gantry/resume.*",
        "rm -r store/consumequeue && gantry store repair store --apply"};
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        if (damages[i]) {
            rig_stop(rig);
            rig_do(rig, "%s", damages[i]);
        } else {
            rig_crash(rig);
        }
        rig_start(rig);
        assert_is_purged(rig);
    }
    rig_stop(rig);
    rig_verify_store(rig);
}

Test(purge, of_what_a_group_has_popped_is_no_loss_to_it)
{
    struct rig *rig = rig_started("");
    send_numbered(&rig->client, "T", 0, 0, 3);
    ASSERT_CODE(ack(&rig->client, pop(&rig->client, "g", "T", "").all[1]), RESPONSE_SUCCESS);
    ASSERT_EXIT(TOPIC(rig, "purge T"), 0, "purged");
    ASSERT_CONTAINS(rig_do(rig, "gantry group lag g -c broker.conf"), "Total lag: 2\n");
    cr_assert_null(
        strstr(rig_shell(rig, "gantry group describe g -c broker.conf").output, "unread"));
}

Test(purge, leaves_the_next_topic_of_that_name_and_the_brokers_own_alone)
{
    struct rig *rig = rig_started("");
    send_numbered(&rig->client, "T", 0, 0, 10);
    ASSERT_EXIT(TOPIC(rig, "purge T"), 0, "purged");
    ASSERT_EXIT(TOPIC(rig, "delete T"), 0, "deleted");
    send_numbered(&rig->client, "T", 0, 0, 20);
    assert_numbered(&rig->client, "T", 0, 20);
    rig_crash(rig);
    rig_start(rig);
    assert_numbered(&rig->client, "T", 0, 20);
    ASSERT_EXIT(TOPIC(rig, "purge SCHEDULE_TOPIC_XXXX"), 1, "the broker's own topic");
    ASSERT_EXIT(TOPIC(rig, "purge Missing"), 1, "does not exist");
}

Test(purge, counts_the_queues_that_the_topic_has_given_up_and_shows_in_a_life)
{
    struct rig *rig = rig_started("");
    send_numbered(&rig->client, "T", 2, 0, 3);
    AWAIT(count_by_key(&rig->client, "T", "T-1") == 1);
    ASSERT_EXIT(TOPIC(rig, "update T -q 1"), 0, "has 3 messages in queue 1 and later ones");
    cr_assert_null(strstr(rig_do(rig, "gantry find T T-1 -c broker.conf --json"), "discarded"));
    ASSERT_EXIT(TOPIC(rig, "purge T --json"), 0, "\"messages\":3,");
    ASSERT_CONTAINS(rig_do(rig, "gantry find T T-1 -c broker.conf --json"), "\"discarded\"");
}

Test(purge, leaves_a_group_that_pops_only_what_it_has_hidden)
{
    struct clock_skew *skew = movable_clock();
    struct rig *rig = rig_started("");
    send_numbered(&rig->client, "T", 0, 0, 10);
    cr_assert_eq(pop(&rig->client, "g", "T", "maxMsgNums=2").count, 2);
    ASSERT_EXIT(TOPIC(rig, "purge T"), 0, "purged");
    ASSERT_EXIT(rig_shell(rig, "gantry drain -c broker.conf --quiet 0 --timeout 0 --json"), 4,
                "\"group\":\"g\",\"topic\":\"T\",\"messages\":2}");
    rig_do(rig, "gantry undrain -c broker.conf");
    send_text(&rig->client, "T", 0, "after");
    struct pops after = {0};
    AWAIT((after = pop(&rig->client, "g", "T", "")).count > 0);
    cr_assert_str_eq(after.bodies, "after ");
    ASSERT_CODE(ack(&rig->client, after.all[0]), RESPONSE_SUCCESS);
    skew->passed_ms += 2 * HOUR_MS;
    cr_assert_str_eq(pop_all(&rig->client, "g", "T"), "T-0 T-1 ");
}

Test(topic_retention, that_is_short_moves_the_start_and_can_be_taken_back)
{
    struct clock_skew *skew = movable_clock();
    struct rig *rig = rig_started(PROMPT);
    send_numbered(&rig->client, "T", 0, 0, 100);
    send_numbered(&rig->client, "Other", 0, 0, 5);
    ASSERT_EXIT(TOPIC(rig, "update T --retention 90m"), 2, "whole hours");
    ASSERT_EXIT(TOPIC(rig, "update T --retention 2h --dry-run"), 0, "planned");
    ASSERT_EXIT(TOPIC(rig, "update T --retention 2h"), 0, "updated");
    ASSERT_EXIT(TOPIC(rig, "list --json"), 0, "\"retentionHours\":2}");
    skew->passed_ms += HOUR_MS;
    send_numbered(&rig->client, "T", 0, 100, 130);
    skew->stepped_ms += DAY_MS;
    send_numbered(&rig->client, "T", 0, 130, 140);
    cr_assert_eq(min_offset(rig, "T"), 0);

    skew->passed_ms += HOUR_MS + 60000;
    AWAIT(min_offset(rig, "T") > 0);
    cr_assert_eq(min_offset(rig, "T"), 100);
    rig_stop(rig);
    rig_start(rig);
    AWAIT(min_offset(rig, "T") == 100);
    skew->passed_ms += HOUR_MS;
    AWAIT(min_offset(rig, "T") == 140);
    assert_numbered(&rig->client, "Other", 0, 5);
    ASSERT_EXIT(TOPIC(rig, "update T --retention default"), 0, "updated");
    assert_numbered(&rig->client, "T", 0, 140);
}

Test(topic_retention, that_is_long_keeps_the_log_from_its_first_message_on)
{
    struct clock_skew *skew = movable_clock();
    struct rig *rig = rig_started(PROMPT "fileReservedTime=72\n");
    ASSERT_EXIT(TOPIC(rig, "create Kept --retention 30d"), 0, "created");
    send_numbered(&rig->client, "Other", 0, 0, 300);
    int64_t kept_at = (int64_t)send_text(&rig->client, "Kept", 0, "Kept-0");
    send_numbered(&rig->client, "Other", 0, 300, 900);
    rig_await_filed(rig);
    skew->passed_ms += 29 * DAY_MS;
    AWAIT(rig_store_number(rig, "minOffset") == kept_at - kept_at % 16384);
    AWAIT(strstr(text_of(rig_status(rig)), "\"spaceHolder\":\"the retention of topic Kept\""));
    rig_stop(rig);
    rig_start(rig);
    ASSERT_CODE(ask(&rig->client, REQUEST_DELETE_EXPIRED_COMMITLOG, NULL, " "), RESPONSE_SUCCESS);
    send_numbered(&rig->client, "Other", 0, 900, 1200);
    rig_await_filed(rig);
    assert_numbered(&rig->client, "Kept", 0, 1);

    skew->passed_ms += 2 * DAY_MS;
    AWAIT(rig_store_number(rig, "minOffset") > kept_at);
}

Test(topic_size, is_that_of_its_records_and_the_page_works_as_written)
{
    struct rig *rig = rig_started("");
    rig_do(rig, "gantry topic create Orders -q 1 -c broker.conf");
    int64_t before = rig_await_durable(rig);
    rig_do(rig, "seq 3000 | gantry send Orders -c broker.conf");
    int64_t bytes = rig_await_durable(rig) - before;
    ASSERT_EXIT(TOPIC(rig, "list --sizes --json"), 0,
                scratch_path("\"messages\":3000,\"bytes\":%ld}", bytes));
    rig_do(rig, "seq 100000 130000 | gantry send Orders -c broker.conf");
    bytes = rig_await_durable(rig) - before;
    const char *figure = strstr(TOPIC(rig, "describe Orders --json").output, "\"bytes\":");
    cr_assert_lt(llabs(strtoll(figure + strlen("\"bytes\":"), NULL, 10) - bytes), bytes / 100);

    rig_do(rig, "sed -n '/^```sh/,/^```$/{/^```/!p}' " SOURCE_DIR "/docs/housekeeping.md | sh -e");
    ASSERT_EXIT(TOPIC(rig, "list --sizes --json"), 0, "\"messages\":0,\"bytes\":0}");
}
