/* Consumer offsets and starts on disks that are really full. */
#include <sys/mount.h>

#include "tests/harness/admin.h"
#include "tests/harness/pops.h"
#include "tests/harness/timers.h"
#include "tests/recovery/stores.h"

enum {
    MESSAGES = 50,
    GROUPS = 3000,
};

static const char *mounted;

static void unmount(void)
{
    umount2(mounted, MNT_DETACH);
}

/* Group g is at 10 in T/0. */
static struct rig *rig_on(const char *mount_command)
{
    need_private_mounts();
    struct rig *rig = rig_new(SMALL_FILES IDLE_CHECKPOINTER SYNC_FLUSH "storeOutageTimeout=60000");
    struct outcome outcome = rig_shell(rig, "mkdir store && %s store", mount_command);
    if (outcome.status != 0)
        cr_skip_test("this file system cannot be mounted here: %s", outcome.output);
    mounted = rig->store;
    atexit(unmount);
    rig_start(rig);
    send_numbered(&rig->client, "T", 0, 0, MESSAGES);
    commit_offset(&rig->client, "g", "T", 0, 10);
    return rig;
}

static struct rig *rig_on_tmpfs(void)
{
    return rig_on("mount -t tmpfs -o size=4m,nr_inodes=200 tmpfs");
}

static struct rig *rig_on_btrfs(void)
{
    return rig_on("truncate -s 110M image && mkfs.btrfs -q image && mount -o loop image");
}

/* btrfs finds more room with each sync, for a while. */
static void fill(struct rig *rig)
{
    rig_do(rig,
           "size=; until test \"$size\" = \"$(stat -c %%s store/ballast)\" -a -n \"$size\"; do "
           "size=$(stat -c %%s store/ballast); cat /dev/zero >>store/ballast; "
           "dd if=/dev/zero bs=4k >>store/ballast; sync -f store; done");
}

static void make_room(struct rig *rig)
{
    rig_do(rig, "rm store/ballast* && sync -f store");
}

static bool try_commit(struct rig *rig, const char *group, int offset)
{
    const struct frame *answer =
        ask(&rig->client, REQUEST_UPDATE_CONSUMER_OFFSET, NULL,
            "consumerGroup=%s topic=T queueId=0 commitOffset=%d", group, offset);
    if (answer->head.code != RESPONSE_SUCCESS)
        ASSERT_REFUSED(answer, SYSTEM_ERROR, "the disk is full");
    return answer->head.code == RESPONSE_SUCCESS;
}

static void crash_and_start(struct rig *rig)
{
    cr_assert_eq(rig_restarts(rig, "storaged"), 0);
    rig_crash(rig);
    rig_start(rig);
}

static void assert_recovers(struct rig *rig)
{
    make_room(rig);
    AWAIT(try_send(&rig->client, "T", 0, scratch_path("T-%-98d", MESSAGES), "")->head.code ==
          RESPONSE_SUCCESS);
    assert_numbered(&rig->client, "T", 0, MESSAGES + 1);
    rig_do(rig, "test -e store/abort");
    AWAIT(count_by_key(&rig->client, "T", "T-49") == 1);
    rig_stop(rig);
    rig_verify_store(rig);
}

static const char *group_name(int number)
{
    return scratch_path("a-group-with-a-long-name-%d", number);
}

Test(full_disk, keeps_every_first_commit_that_it_acknowledges)
{
    struct rig *rig = rig_on_tmpfs();
    fill(rig);
    static bool is_acknowledged[GROUPS];
    for (int i = 0; i < GROUPS; i++)
        is_acknowledged[i] = try_commit(rig, group_name(i), 7);
    cr_assert(is_acknowledged[0] && !is_acknowledged[GROUPS - 1]);
    cr_assert_eq(stored_offset(&rig->client, group_name(GROUPS - 1), "T", 0), 7);
    cr_assert(try_commit(rig, "g", 11), "an overwrite needs no room here");
    ASSERT_REFUSED(ask(&rig->client, REQUEST_CLONE_GROUP_OFFSET, NULL,
                       "srcGroup=g destGroup=clone topic=T offline=true"),
                   SYSTEM_ERROR, "the disk is full");

    crash_and_start(rig);
    for (int i = 0; i < GROUPS; i++)
        if (is_acknowledged[i])
            cr_assert_eq(stored_offset(&rig->client, group_name(i), "T", 0), 7, "group %d", i);
    cr_assert_eq(stored_offset(&rig->client, "g", "T", 0), 11);

    cr_assert_not(try_commit(rig, scratch_path("%0200d", 1), 8));
    make_room(rig);
    AWAIT(rig_shell(rig, "grep -q %0200d store/gantry/offsets", 1).status == 0);
    crash_and_start(rig);
    cr_assert_eq(stored_offset(&rig->client, scratch_path("%0200d", 1), "T", 0), 8);
}

Test(full_disk, of_btrfs_refuses_commits_and_resets_and_stores_them_later)
{
    struct rig *rig = rig_on_btrfs();
    make_group(&rig->client, "g");
    fill(rig);
    cr_assert_not(try_commit(rig, "g", 20));
    cr_assert_eq(stored_offset(&rig->client, "g", "T", 0), 20);
    ASSERT_REFUSED(ask(&rig->client, REQUEST_INVOKE_BROKER_TO_RESET_OFFSET, NULL,
                       "topic=T group=g timestamp=0 isForce=true queueId=0 offset=5"),
                   SYSTEM_ERROR, "the disk is full");
    assert_numbered(&rig->client, "T", 0, MESSAGES);

    const char *before = rig_do(rig, "cksum store/gantry/offsets");
    make_room(rig);
    AWAIT(strcmp(rig_do(rig, "cksum store/gantry/offsets"), before) != 0);
    crash_and_start(rig);
    cr_assert_eq(stored_offset(&rig->client, "g", "T", 0), 5);
}

Test(full_disk, of_btrfs_lets_a_killed_broker_start_and_serve)
{
    struct rig *rig = rig_on_btrfs();
    rig_stop(rig);
    rig_start(rig);
    int64_t end = rig_await_durable(rig);
    rig_crash(rig);
    log_overwrite(rig, (uint64_t)end, SLICE("torn"));
    rig_do(rig, "rm -f store/commitlog/*%d", LOG_FILE_SIZE); /* The start would free the spare. */
    fill(rig);
    for (int start = 0; start < 2; start++) {
        rig_crash(rig);
        rig_start(rig);
        ASSERT_CONTAINS(rig_log(rig), "starting all the same");
        assert_numbered(&rig->client, "T", 0, MESSAGES);
        cr_assert_eq(stored_offset(&rig->client, "g", "T", 0), 10);
        ASSERT_REFUSED(try_send(&rig->client, "T", 0, "x", ""), SERVICE_NOT_AVAILABLE,
                       "the disk is full");
    }
    assert_recovers(rig);
}

Test(full_disk, lets_the_broker_start_on_what_it_has_left_for_rocketmq)
{
    struct rig *rig = rig_on_tmpfs();
    send_timer(&rig->client, "T", "timed", DAY_MS);
    cr_assert_eq(pop(&rig->client, "popper", "T", "maxMsgNums=2").count, 2);
    rig_stop(rig);
    fill(rig);
    rig_start(rig);
    assert_numbered(&rig->client, "T", 0, MESSAGES);
    cr_assert_eq(rig_store_number(rig, "timersWaiting"), 1);
    cr_assert_eq(rig_store_number(rig, "poppedUnacknowledged"), 2);
}

Test(full_disk, lets_the_broker_stop_cleanly_with_hidden_messages)
{
    struct rig *rig = rig_on_tmpfs();
    cr_assert_eq(pop(&rig->client, "popper", "T", "maxMsgNums=2").count, 2);
    fill(rig);
    rig_do(rig, "truncate -s -512K store/ballast");
    rig_stop(rig);
    ASSERT_CONTAINS(rig_log(rig), "RocketMQ would repeat some popped messages");
}

Test(full_disk, without_inodes_lets_the_broker_start_on_edited_offsets)
{
    struct rig *rig = rig_on_tmpfs();
    rig_stop(rig);
    rig_do(rig, "sed -i 's/0:10/0:99/' store/config/consumerOffset.json && "
                "for i in $(seq 200); do touch store/ballast$i; done; true");
    rig_start(rig);
    assert_numbered(&rig->client, "T", 0, MESSAGES);
    cr_assert_eq(stored_offset(&rig->client, "g", "T", 0), MESSAGES);
    cr_assert_not(try_commit(rig, "g", 30));
    ASSERT_REFUSED(try_send(&rig->client, "T", 0, "x", ""), SERVICE_NOT_AVAILABLE,
                   "the disk is full");
    assert_recovers(rig);
    rig_do(rig, "grep -F '\"T@g\":{0:30}' store/config/consumerOffset.json");
}
