/* A slave's copy of large tables of topics and groups. */
#include <sys/socket.h>

#include "tests/harness/assignments.h"
#include "tests/harness/tables.h"
#include "tests/replication/pair.h"

static int64_t count_in(const char *metrics, int request_code)
{
    const char *label = strstr(metrics, scratch_path("request_code=\"%d\"", request_code));
    return label ? strtoll(strchr(label, '}') + 1, NULL, 10) : 0;
}

/* Beyond the two of each round, which asks once for the delay offsets. */
static int64_t pages_asked(struct rig *master)
{
    struct client *http =
        rig_client(master, &(struct address){"127.0.0.2", master->launch.broker.port});
    buffer_add_text(&http->out, "GET /metrics HTTP/1.0\r\n\r\n");
    MUST(client_flush(http, err));
    for (ssize_t got = 1; got > 0; http->in.size += MAX(got, 0)) {
        cr_assert(wait_readable(http->fd, -1, PATIENCE_MS));
        got = recv(http->fd, buffer_reserve(&http->in, 65536), 65536, 0);
    }
    const char *metrics = buffer_text(&http->in);
    return count_in(metrics, REQUEST_GET_ALL_TOPIC_CONFIG) +
           count_in(metrics, REQUEST_GET_ALL_SUBSCRIPTIONGROUP_CONFIG) -
           2 * count_in(metrics, REQUEST_GET_ALL_DELAY_OFFSET);
}

Test(tables, beyond_a_frame_are_copied_and_from_then_on_only_their_changes)
{
    struct rig *master = rig_new("");
    struct rig *slave = rig_new("");
    rig_configure(master, scratch_path("metricsExporterType=PROM\nmetricsPromExporterHost=127.0.0.2"
                                       "\nmetricsPromExporterPort=%u\n",
                                       master->launch.broker.port));
    given_table(master, &TOPIC_TABLE, 17000, 6, 1000);
    given_table(master, &GROUP_TABLE, 17000, 6, 1000);
    given_table(slave, &GROUP_TABLE, 3, 2, 0);
    configure_as_slave(slave, ha_port_of(master), "");
    rig_start(master);
    rig_start(slave);
    AWAIT(count_of(slave, &TOPIC_TABLE) == count_of(master, &TOPIC_TABLE) &&
          count_of(slave, &GROUP_TABLE) == count_of(master, &GROUP_TABLE) &&
          !entry_of(slave, &GROUP_TABLE, "E2")[0]);
    int64_t before = pages_asked(master);
    cr_assert_geq(before, 16);

    make_topic(&master->client, "E00007", 3);
    make_group(&master->client, "new");
    BODY_OF(&master->client, DELETE_TOPIC_IN_BROKER, "topic=E00008");
    BODY_OF(&master->client, DELETE_SUBSCRIPTIONGROUP, "groupName=E00009");
    BODY_OF(&slave->client, GET_SUBSCRIPTIONGROUP_CONFIG, "group=only-here");
    AWAIT(strstr(entry_of(slave, &TOPIC_TABLE, "E00007"), "\"readQueueNums\":3") &&
          entry_of(slave, &GROUP_TABLE, "new")[0] && !entry_of(slave, &TOPIC_TABLE, "E00008")[0] &&
          !entry_of(slave, &GROUP_TABLE, "E00009")[0] &&
          !entry_of(slave, &GROUP_TABLE, "only-here")[0]);
    cr_assert_lt(pages_asked(master) - before, 11,
                 "a table is nine pages, and three were asked about");
}

Test(tables, what_the_master_changed_before_its_restart_is_not_missed)
{
    struct pair pair = pair_started("", "");
    make_group(&pair.master->client, "old");
    AWAIT(entry_of(pair.slave, &GROUP_TABLE, "old")[0]);
    rig_stop(pair.master);
    given_table(pair.master, &GROUP_TABLE, 3, 2, 0);
    rig_start(pair.master);
    AWAIT(entry_of(pair.slave, &GROUP_TABLE, "E2")[0] &&
          !entry_of(pair.slave, &GROUP_TABLE, "old")[0]);
}

Test(tables, of_request_modes_follow_the_masters)
{
    struct pair pair = pair_started("", "");
    struct client *master = &pair.master->client;
    make_topic(master, "T", 1);
    ASSERT_CODE(set_mode(master, "T", "G", "POP", 1), RESPONSE_SUCCESS);
    ASSERT_CODE(set_mode(master, "T", "H", "POP", 2), RESPONSE_SUCCESS);
    AWAIT(strcmp(all_modes(&pair.slave->client), all_modes(master)) == 0);
    cr_assert_neq(set_mode(&pair.slave->client, "T", "G", "PULL", 0)->head.code, RESPONSE_SUCCESS);
    ASSERT_CODE(set_mode(master, "T", "G", "PULL", 0), RESPONSE_SUCCESS);
    BODY_OF(master, DELETE_SUBSCRIPTIONGROUP, "groupName=H");
    AWAIT(strcmp(all_modes(&pair.slave->client), all_modes(master)) == 0);
}

Test(tables, bring_their_attributes_and_bans_and_both_sides_tell_their_state)
{
    struct pair pair = pair_started("", "");
    struct client *master = &pair.master->client;
    struct client *slave = &pair.slave->client;
    const char *group = "{\"groupName\":\"g\",\"attributes\":{\"+priority.factor\":\"5\"}}";
    send_text(master, "T", 0, "x");
    ASSERT_CODE(ask(master, REQUEST_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, group, " "),
                RESPONSE_SUCCESS);
    BODY_OF(master, UPDATE_AND_GET_GROUP_FORBIDDEN, "group=g topic=T readable=false");
    AWAIT(strstr(BODY_OF(slave, UPDATE_AND_GET_GROUP_FORBIDDEN, "group=g topic=T"), "false"));
    ASSERT_CONTAINS(entry_of(pair.slave, &GROUP_TABLE, "g"), "{\"priority.factor\":\"5\"}");
    ASSERT_REFUSED(
        ask(slave, REQUEST_UPDATE_AND_GET_GROUP_FORBIDDEN, NULL, "group=g topic=T readable=true"),
        SYSTEM_ERROR, "from its master");
    BODY_OF(master, UPDATE_AND_GET_GROUP_FORBIDDEN, "group=g topic=T readable=true");
    AWAIT(strstr(BODY_OF(slave, UPDATE_AND_GET_GROUP_FORBIDDEN, "group=g topic=T"), "true"));

    await_replicated(pair.master);
    ASSERT_CONTAINS(BODY_OF(master, GET_BROKER_HA_STATUS, " "), "\"diff\":0,\"inSync\":true");
    ASSERT_CONTAINS(BODY_OF(slave, GET_BROKER_HA_STATUS, " "), "\"activated\":true");
}

/* G is at 10 on the master, which is stopped, and at 100 on the slave. */
static struct pair pair_with_commit_on_slave(void)
{
    struct pair pair = pair_started("", SYNC_MASTER);
    send_numbered(&pair.master->client, "T", 0, 0, 100);
    commit_offset(&pair.master->client, "G", "T", 0, 10);
    AWAIT(stored_offset(&pair.slave->client, "G", "T", 0) == 10);
    rig_stop(pair.master);
    commit_offset(&pair.slave->client, "G", "T", 0, 100);
    return pair;
}

Test(tables, offsets_that_were_committed_on_the_slave_outlast_the_masters_return)
{
    struct pair pair = pair_with_commit_on_slave();
    commit_offset(&pair.slave->client, "New", "T", 0, 50);
    rig_stop(pair.slave);
    rig_start(pair.slave);
    rig_start(pair.master);
    AWAIT(stored_offset(&pair.master->client, "G", "T", 0) == 100 &&
          stored_offset(&pair.master->client, "New", "T", 0) == 50);
    cr_assert_eq(stored_offset(&pair.slave->client, "G", "T", 0), 100);

    commit_offset(&pair.master->client, "New", "T", 0, 51);
    AWAIT(stored_offset(&pair.slave->client, "New", "T", 0) == 51);
    commit_offset(&pair.master->client, "G", "T", 0, 20);
    AWAIT(stored_offset(&pair.slave->client, "G", "T", 0) == 20);
}

Test(tables, offsets_reach_a_slave_whose_log_lags)
{
    struct pair pair = pair_new("", "");
    struct client *master = &pair.master->client;
    send_numbered(master, "T", 0, 0, 10);
    rig_start(pair.slave);
    await_replicated(pair.master);
    rig_do(pair.slave, "gantry config set diskSpaceWarningLevelRatio=0 -c broker.conf");
    AWAIT(status_says(pair.slave, "diskSpaceWarningLevelRatio"));
    send_numbered(master, "T", 0, 10, 20);
    commit_offset(master, "G", "T", 0, 5);
    AWAIT(stored_offset(&pair.slave->client, "G", "T", 0) == 5);
    cr_assert_eq(max_offset(&pair.slave->client, "T", 0), 10);
}

Test(tables, a_commit_that_is_handed_back_never_lowers_the_masters)
{
    struct rig *master = rig_started("");
    send_numbered(&master->client, "T", 0, 0, 9);
    commit_offset(&master->client, "G", "T", 0, 7);
    for (int offset = 3; offset <= 8; offset += 5) {
        ASSERT_CODE(ask(&master->client, REQUEST_UPDATE_CONSUMER_OFFSET, NULL,
                        "consumerGroup=G topic=T queueId=0 commitOffset=%d " FIELD_IS_HANDED_BACK
                        "=true",
                        offset),
                    RESPONSE_SUCCESS);
        cr_assert_eq(stored_offset(&master->client, "G", "T", 0), MAX(offset, 7));
    }
}

Test(tables, a_commit_that_a_slave_hands_back_late_undoes_no_reset)
{
    struct pair pair = pair_with_commit_on_slave();
    rig_stop(pair.slave);

    rig_start(pair.master);
    rig_do(pair.master, "gantry group create G -c broker.conf && gantry group reset G T --to "
                        "earliest -c broker.conf && "
                        "gantry consume T -g G --count 20 -c broker.conf");
    rig_crash(pair.master);
    rig_start(pair.master);
    rig_start(pair.slave);
    AWAIT(stored_offset(&pair.slave->client, "G", "T", 0) == 20);
    cr_assert_eq(stored_offset(&pair.master->client, "G", "T", 0), 20);
}
