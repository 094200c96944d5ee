/* Each request of the console's API, against a broker without accounts. */
#include <signal.h>

#include "tests/harness/admin.h"
#include "tests/harness/dead_letters.h"
#include "tests/system/console/visitor.h"

Test(console_api, takes_a_topic_from_its_making_to_its_end)
{
    struct rig *rig = rig_started("");
    struct visitor visitor = {.rig = rig};
    struct answer made = visitor_post(&visitor, "/api/topic/create",
                                      "{'topic':'T','queues':2,'type':null,'dryRun':false}");
    cr_assert_str_eq(
        made.body,
        with_double_quotes(scratch_path(
            "{'command':'gantry topic create T --queues 2 -b 127.0.0.1:%1$u','notes':[],'result':"
            "[{'topic':'T','broker':'127.0.0.1:%1$u','result':'created'}]}\n",
            rig->launch.broker.port)));
    ASSERT_ANSWER(visitor_post(&visitor, "/api/topic/create", "{'topic':'T','queues':3}"), 400,
                  "the topic T exists");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/topic/update", "{'topic':'T','retention':'2d'}"),
                  200, "'result':'updated'");
    cr_assert_str_eq(column_of(visitor_get(&visitor, "/api/topics"), "retentionHours"), "48 ");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/topics?all=true"), 200, "SCHEDULE_TOPIC_XXXX");

    send_numbered(&rig->client, "T", 1, 0, 3);
    commit_offset(&rig->client, "g", "T", 1, 1);
    cr_assert_str_eq(column_of(visitor_get(&visitor, "/api/topics?sizes=true"), "messages"), "3 ");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/topic?topic=T"), 200,
                  "'queueId':1,'minOffset':0,'maxOffset':3");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/topic/purge", "{'topic':'T','dryRun':true}"), 200,
                  "'messages':3,'result':'planned'");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/topic/delete", "{'topic':'T','dryRun':true}"), 200,
                  "'messages':3,'timers':0,'groups':1,'result':'planned'");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/topic/purge", "{'topic':'T'}"), 200,
                  "'messages':3,'result':'purged'");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/topic/delete", "{'topic':'T'}"), 200, "'deleted'");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/topic?topic=T"), 404,
                  "'error':'the topic T does not exist. See `gantry topic list`.'");
    rig_stop(rig);
}

static const char *bodies(struct visitor *visitor, const char *query)
{
    return column_of(visitor_get(visitor, scratch_path("/api/messages?topic=T&%s", query)), "body");
}

Test(console_api, browses_follows_and_finds_messages)
{
    struct rig *rig = rig_started("");
    struct visitor visitor = {.rig = rig};
    make_topic(&rig->client, "T", 2);
    for (int i = 0; i < 6; i++)
        send_text(&rig->client, "T", i % 2, scratch_path("m%d", i));
    cr_assert_str_eq(bodies(&visitor, "count=4"), "m0 m2 m4 m1 ");
    cr_assert_str_eq(bodies(&visitor, "count=9&perQueue=1"), "m0 m1 ");
    cr_assert_str_eq(bodies(&visitor, "count=9&last=2"), "m2 m4 m3 m5 ");
    cr_assert_str_eq(bodies(&visitor, "count=9&last=99&queue=1"), "m1 m3 m5 ");
    cr_assert_str_eq(bodies(&visitor, "count=9&queue=0&offset=2"), "m4 ");
    cr_assert_str_eq(bodies(&visitor, "count=9&offsets=1:2"), "m5 ");
    cr_assert_str_eq(bodies(&visitor, "count=9&offsets=0:3,1:3"), "");
    cr_assert_str_eq(bodies(&visitor, "count=1&since=1h"), "m0 ");
    cr_assert_str_eq(bodies(&visitor, "count=9&until=1h"), "");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/messages?topic=T&count=1&offsets=0"), 400,
                  "--offsets is a list such as");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/messages?topic=T&count=1&last=1&offset=0"), 400,
                  "--last cannot go with");

    struct answer sent = visitor_post(&visitor, "/api/send",
                                      "{'topic':'T','body':'caf\\u00e9\\nau lait','queue':1,"
                                      "'tag':'hot','keys':'k-7','property':['a=1','b=2']}");
    cr_assert_str_eq(column_of(sent, "queueOffset"), "3 ");
    cr_assert_str_eq(bodies(&visitor, "count=9&offsets=0:3,1:3"), "café\nau lait ");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/messages?topic=T&count=9&tags=hot&bodyBytes=4"), 200,
                  "'bodySize':13,'body':'caf'}]");

    commit_offset(&rig->client, "g", "T", 1, 4);
    AWAIT(visitor_get(&visitor, "/api/find?topic=T&key=k-7").status == 200);
    struct answer found = visitor_get(&visitor, "/api/find?topic=T&key=k-7");
    ASSERT_ANSWER(found, 200, "'a':'1','b':'2'");
    ASSERT_ANSWER(found, 200, "{'event':'passed','group':'g'}");
    const char *by_id = scratch_path("/api/find?key=%.32s", column_of(found, "offsetMsgId"));
    cr_assert_str_eq(column_of(visitor_get(&visitor, by_id), "queueOffset"), "3 ");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/find?topic=T&key=k-8"), 404, "found no message");
}

Test(console_api, shows_groups_and_resets_them)
{
    struct rig *rig = rig_started("");
    struct visitor visitor = {.rig = rig};
    make_topic(&rig->client, "T", 1);
    make_group(&rig->client, "idle");
    send_numbered(&rig->client, "T", 0, 0, 5);
    heartbeat(&rig->client, "one", "busy", "T", "*", 1);
    commit_offset(&rig->client, "idle", "T", 0, 2);
    cr_assert_str_eq(column_of(visitor_get(&visitor, "/api/groups"), "consumers"), "1 0 ");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/lags?topic=T"), 200,
                  "{'group':'idle','topic':'T','lag':3}");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/group?group=busy&stuckAfter=1"), 200,
                  "'consumers':[{'clientId':'one'");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/group/lag?group=idle"), 200,
                  "'groupOffset':2,'maxOffset':5,'lag':3");
    cr_assert_eq(visitor_get(&visitor, "/api/group?group=none").status, 404);

    ASSERT_ANSWER(visitor_post(&visitor, "/api/group/reset",
                               "{'dryRun':true,'topic':'T','group':'idle','to':'latest'}"),
                  200, "'from':2,'to':5,'result':'planned'");
    cr_assert_eq(stored_offset(&rig->client, "idle", "T", 0), 2);
    ASSERT_ANSWER(visitor_post(&visitor, "/api/group/reset",
                               "{'group':'idle','topic':'T','queue':0,'offset':4}"),
                  200, "'stored'");
    cr_assert_eq(stored_offset(&rig->client, "idle", "T", 0), 4);
}

Test(console_api, replays_and_purges_dead_letters)
{
    struct rig *rig = rig_started("");
    struct visitor visitor = {.rig = rig};
    make_dead_letter(&rig->client, "g", "T", "first");
    make_dead_letter(&rig->client, "g", "T", "second");
    cr_assert_str_eq(column_of(visitor_get(&visitor, "/api/dlq"), "waiting"), "2 ");
    cr_assert_str_eq(
        column_of(visitor_get(&visitor, "/api/dlq/letters?group=g&count=9&bodyBytes=5"), "body"),
        "first secon ");
    ASSERT_ANSWER(
        visitor_post(&visitor, "/api/dlq/replay", "{'group':'g','via':'pull','dryRun':true}"), 200,
        "'letters':2");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/dlq/replay", "{'group':'g','via':'pull','count':1}"),
                  200, "'replayed'");
    cr_assert_str_eq(bodies_of(&rig->client, "%RETRY%g", 0), "first ");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/dlq/purge", "{'group':'g'}"), 200, "'purged'");
    cr_assert_str_eq(column_of(visitor_get(&visitor, "/api/dlq?group=g"), "settled"), "2 ");
}

Test(console_api, drains_and_undrains)
{
    struct rig *rig = rig_started("");
    struct visitor visitor = {.rig = rig};
    send_numbered(&rig->client, "T", 0, 0, 3);
    commit_offset(&rig->client, "g", "T", 0, 1);
    ASSERT_ANSWER(visitor_post(&visitor, "/api/drain", "{'dryRun':true}"), 200, "'planned'");
    cr_assert_eq(json_find_raw(rig_status(rig), "drain").size, 0);
    ASSERT_ANSWER(visitor_post(&visitor, "/api/drain", ""), 200, "'drained'");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/status"), 200,
                  "'behind':[{'group':'g','topic':'T','messages':2}]");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/undrain", "{}"), 200, "'undrained'");
    cr_assert_eq(json_find_raw(rig_status(rig), "drain").size, 0);
}

Test(console_api, tells_the_last_recovery_step_by_step)
{
    struct rig *rig = rig_started("");
    struct visitor visitor = {.rig = rig};
    ASSERT_ANSWER(visitor_get(&visitor, "/api/status"), 200, "'found':'a new store'");
    send_numbered(&rig->client, "T", 0, 0, 3);
    int64_t end = rig_await_durable(rig);
    rig_crash(rig);
    rig_start(rig);
    struct answer status = visitor_get(&visitor, "/api/status");
    ASSERT_ANSWER(status, 200, "'recoverySteps':[{'name':'folders','durationUs':");
    ASSERT_ANSWER(status, 200, "'found':'the last run did not stop cleanly'");
    ASSERT_ANSWER(status, 200,
                  scratch_path("'found':'the log ends at offset %lld", (long long)end));
}

Test(console_api, has_a_history_from_before_the_first_visit)
{
    struct rig *rig = rig_started("");
    struct visitor visitor = {.rig = rig};
    send_numbered(&rig->client, "T", 0, 0, 5);
    commit_offset(&rig->client, "g", "T", 0, 1);
    AWAIT(strstr(visitor_get(&visitor, "/api/history/lag?group=g").body, "4,4]") ||
          wait_readable(-1, -1, 200));
    commit_offset(&rig->client, "g", "T", 0, 3);
    ASSERT_ANSWER(visitor_get(&visitor, "/api/history/lag?group=g"), 200, "4,2]");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/history/lag?group=other"), 200, "0,0]");

    struct answer day = visitor_get(&visitor, "/api/history?span=day");
    ASSERT_ANSWER(day, 200, "'stepMs':240000");
    ASSERT_ANSWER(day, 200, "'consumerLag':[2]");
    cr_assert_null(strstr(day.body, "null"), "%s", day.body);
    cr_assert_null(strstr(day.body, "\"messagesInPerSecond\":[0.000]"));
    ASSERT_ANSWER(visitor_get(&visitor, "/api/history?span=week"), 400, "span is hour or day");
    rig_stop(rig);
}

Test(console_api, lists_the_brokers_that_its_name_servers_know)
{
    struct rig *first = rig_started("");
    ASSERT_ANSWER(visitor_get(&(struct visitor){.rig = first}, "/api/cluster"), 200,
                  scratch_path("{'nameServers':[],'brokers':[{'cluster':'DefaultCluster','name':"
                               "'broker-a','id':0,'address':'127.0.0.1:%u','self':true}]}",
                               first->launch.broker.port));
    struct rig *second = rig_started(scratch_path("brokerName=broker-b\nnamesrvAddr=127.0.0.1:%u",
                                                  first->launch.name_server.port));
    struct visitor visitor = {.rig = second};
    ASSERT_ANSWER(visitor_get(&visitor, "/api/cluster"), 200,
                  scratch_path("'name':'broker-a','id':0,'address':'127.0.0.1:%u','self':false",
                               first->launch.broker.port));
    rig_stop(first);
    ASSERT_ANSWER(visitor_get(&visitor, "/api/cluster"), 503, "no name server answers");
}

Test(console_api, says_that_storaged_is_down)
{
    struct rig *rig = rig_new("");
    struct visitor visitor = {.rig = rig};
    MUST(launch_start(&rig->launch, (const char *[]){"--watchdog-ms", "600000", NULL}, err) &&
         launch_wait_ready(&rig->launch, PATIENCE_MS, err));
    rig_do(rig, "gantry send T one -c broker.conf");
    rig_connect(rig, &rig->client);
    rig_set_live(rig, "storeOutageTimeout=200\nsendOutageTimeout=200");
    pid_t storaged = rig_signal(rig, "storaged", SIGSTOP);
    ASSERT_ANSWER(visitor_get(&visitor, "/api/status"), 200,
                  "'healthy':false,'problems':['storaged");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/history"), 200, "null],'logBytes'");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/topic?topic=T"), 503, "storaged");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/messages?topic=T&count=1"), 503, "");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/send", "{'topic':'T','body':'two'}"), 503, "");
    kill(storaged, SIGCONT);
    AWAIT(visitor_get(&visitor, "/api/topic?topic=T").status == 200);
}

Test(console_api, gives_a_problem_with_its_remedy)
{
    struct visitor visitor = {.rig = rig_started("diskSpaceWarningLevelRatio=0")};
    AWAIT(!json_find_bool(result_of(visitor_get(&visitor, "/api/status")), "healthy", true));
    const char *problems =
        text_of(json_find_raw(result_of(visitor_get(&visitor, "/api/status")), "problems"));
    ASSERT_CONTAINS(problems, "sends are refused: the disk is full");
    ASSERT_CONTAINS(problems, ". Free some");
}

Test(console_api, refuses_parameters_that_its_table_lacks)
{
    static const struct {
        const char *path;
        const char *error;
    } gets[] = {
        {"/api/topic", "topic is missing"},
        {"/api/topic?topic=a&topic=b", "topic is given twice"},
        {"/api/topic?topic=a%00b", "topic has a NUL in it"},
        {"/api/topics?all=yes", "all is true or false"},
        {"/api/topics?config=broker.conf", "has no parameter"},
        {"/api/messages?topic=T&count=1&group=g", "has no parameter"},
        {"/api/messages?topic=T&count=10001", "count is a whole number up to 10000"},
        {"/api/messages?topic=T&count=-1", "count is a whole number"},
        {"/api/history?commandOnly=true", "no command does this"},
    };
    static const char *const bodies[] = {"[]", "{'topic':'T'", "{'topic':{}}", "{'topic':['T']}",
                                         "{'topic':'T','body':'b','file':'broker.conf'}"};
    struct visitor visitor = {.rig = rig_started("")};
    for (size_t i = 0; i < COUNT_OF(gets); i++)
        ASSERT_ANSWER(visitor_get(&visitor, gets[i].path), 400, gets[i].error);
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        ASSERT_ANSWER(visitor_post(&visitor, "/api/send", bodies[i]), 400, "'command':''");
    ASSERT_ANSWER(visitor_post(&visitor, "/api/undrain?a=b", "{}"), 400, "in the body");
    ASSERT_ANSWER(visitor_get(&visitor, "/api/users"), 404, "the API has no /api/users");
}

/* What is shown is then given to a real shell, and must do the same. */
Test(console_api, keeps_odd_text_as_text_and_shows_a_command_that_does_the_same)
{
    static const char *const json = "{'topic':'T','tag':'--help','keys':'$(touch x) `b` *',"
                                    "'body':'--file=broker.conf \\u0027\\\"<b>;\\\\'%s}";
    struct rig *rig = rig_started("");
    struct visitor visitor = {.rig = rig};
    struct answer shown =
        visitor_post(&visitor, "/api/send", scratch_path(json, ",'commandOnly':true"));
    ASSERT_ANSWER(shown, 200, "'result':null");
    cr_assert_eq(visitor_get(&visitor, "/api/topic?topic=T").status, 404);

    AUTO_FREE char *command =
        json_string_copy(json_find_string(slice_of_text(shown.body), "command"));
    rig_do(rig, "%s", command);
    cr_assert_eq(visitor_post(&visitor, "/api/send", scratch_path(json, "")).status, 200);
    struct answer both = visitor_get(&visitor, "/api/messages?topic=T&count=9&tags=--help");
    cr_assert_str_eq(column_of(both, "body"),
                     "--file=broker.conf '\"<b>;\\ --file=broker.conf '\"<b>;\\ ");
    const char *keys = "\"KEYS\":\"$(touch x) `b` *\"";
    ASSERT_CONTAINS(both.body, keys);
    ASSERT_CONTAINS(strstr(both.body, keys) + 1, keys);
    ASSERT_ANSWER(visitor_get(&visitor, "/api/topic?topic=--help"), 404,
                  "the topic --help does not");
}
