/* Pops where one of the pair has lost its table of them. */
#include "tests/harness/pops.h"

#include "tests/harness/timers.h"
#include "tests/replication/pair.h"

static void lose_table(struct rig *rig)
{
    rig_crash(rig);
    rig_do(rig, "rm -f store/gantry/state/pops*");
    rig_start(rig);
}

/* The group has popped four of six messages, and acknowledged the second. */
static struct pair pair_with_pops(void)
{
    struct pair pair = pair_started("slaveSyncInterval=100\n", SYNC_MASTER);
    struct client *master = &pair.master->client;
    await_replicated(pair.master);
    send_numbered(master, "T", 0, 0, 6);
    ASSERT_CODE(ack(master, pop(master, "g", "T", "maxMsgNums=4").all[1]), RESPONSE_SUCCESS);
    AWAIT(pull(&pair.slave->client, (struct wanted){.topic = "T"})->head.code == RESPONSE_SUCCESS);
    AWAIT(strstr(rig_do(pair.slave, "cat store/config/consumerOffset.json || true"), "T@g"));
    return pair;
}

static const char *pop_all_after_promotion(struct pair pair, struct clock_skew *clock)
{
    rig_crash(pair.master);
    rig_crash(pair.slave);
    rig_configure(pair.slave, "");
    rig_start(pair.slave);
    clock->passed_ms = INT64_C(2) * 3600 * 1000;
    return pop_all(&pair.slave->client, "g", "T");
}

Test(promotion, of_a_slave_that_has_missed_some_pops_loses_none_of_their_messages)
{
    struct clock_skew *clock = movable_clock();
    struct pair pair = pair_with_pops();
    lose_table(pair.slave);
    await_replicated(pair.master);
    AWAIT(pop(&pair.master->client, "g", "T", "").count == 2);
    await_replicated(pair.master);
    cr_assert_str_eq(pop_all_after_promotion(pair, clock), "T-0 T-1 T-2 T-3 T-4 T-5 ");
}

Test(slave, forgets_the_pops_that_its_master_has_lost)
{
    struct pair pair = pair_with_pops();
    lose_table(pair.master);
    await_replicated(pair.master);
    cr_assert_str_eq(pop(&pair.master->client, "g", "T", "maxMsgNums=1").bodies, "T-0 ");
    AWAIT(rig_store_number(pair.slave, "poppedUnacknowledged") == 1);
}

static struct pair pair_after_its_only_copy_of_offsets(void)
{
    struct pair pair = pair_new("slaveSyncInterval=3600000\naccessMessageInMemoryMaxRatio=0\n", "");
    send_numbered(&pair.master->client, "T", 0, 0, 3);
    commit_offset(&pair.master->client, "first", "T", 0, 1);
    rig_start(pair.slave);
    AWAIT(stored_offset(&pair.slave->client, "first", "T", 0) == 1);
    return pair;
}

Test(promotion, keeps_where_a_group_has_begun_to_pop)
{
    struct clock_skew *clock = movable_clock();
    struct pair pair = pair_after_its_only_copy_of_offsets();
    cr_assert_eq(pop(&pair.master->client, "g", "T", "initMode=1").count, 0);
    send_text(&pair.master->client, "T", 0, "after");
    await_replicated(pair.master);
    AWAIT(stored_offset(&pair.slave->client, "g", "T", 0) == 3);
    cr_assert_str_eq(pop_all_after_promotion(pair, clock), "after ");
}

Test(promotion, keeps_a_reset_of_a_group_that_pops)
{
    struct clock_skew *clock = movable_clock();
    struct pair pair = pair_after_its_only_copy_of_offsets();
    ASSERT_CODE(ack(&pair.master->client, pop(&pair.master->client, "g", "T", "").all[0]),
                RESPONSE_SUCCESS);
    rig_do(pair.master, "gantry group reset g T --to latest -c broker.conf");
    send_text(&pair.master->client, "T", 0, "after");
    AWAIT(stored_offset(&pair.slave->client, "g", "T", 0) == 3 &&
          rig_store_number(pair.slave, "poppedUnacknowledged") == 0);
    await_replicated(pair.master);
    cr_assert_str_eq(pop_all_after_promotion(pair, clock), "after ");
}

Test(switchover, with_hidden_messages_leaves_the_old_master_fit_to_follow)
{
    struct clock_skew *clock = movable_clock();
    struct pair pair = pair_with_pops();
    rig_stop(pair.master);
    rig_stop(pair.slave);
    rig_configure(pair.slave, SYNC_MASTER);
    rig_start(pair.slave);
    configure_as_slave(pair.master, ha_port_of(pair.slave), "");
    rig_start(pair.master);
    await_replicated(pair.slave);
    send_text(&pair.slave->client, "T", 0, "after");

    struct pair swapped = {pair.slave, pair.master};
    cr_assert_str_eq(pop_all_after_promotion(swapped, clock), "T-0 T-2 T-3 T-4 T-5 after ");
}

Test(master, that_stops_gives_its_slave_what_only_its_transient_pool_has)
{
    struct pair pair =
        pair_started("", "transientStorePoolEnable=true\ncommitIntervalCommitLog=3600000\n");
    send_text(&pair.master->client, "T", 0, "pooled");
    rig_stop(pair.master);
    rig_stop(pair.slave);
    rig_configure(pair.slave, "");
    rig_start(pair.slave);
    cr_assert_eq(max_offset(&pair.slave->client, "T", 0), 1);
}

Test(master, whose_brokerd_alone_was_stopped_goes_on_with_its_pops_and_timers)
{
    struct clock_skew *clock = movable_clock();
    struct pair pair = pair_with_pops();
    send_timer(&pair.master->client, "T", "timed", HOUR_MS);
    rig_signal(pair.master, "brokerd", SIGTERM);
    AWAIT(strstr(rig_log(pair.master), "opening the store again"));
    rig_connect(pair.master, &pair.master->client);
    clock->passed_ms = INT64_C(2) * 3600 * 1000;
    await_timers_left(pair.master, 0);
    cr_assert_str_eq(pop_all(&pair.master->client, "g", "T"), "T-0 T-2 T-3 T-4 T-5 timed ");
}
