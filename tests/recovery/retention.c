/* Retention, the disk's watermarks and the self-check. */
#include <inttypes.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "storaged/keep/retention.h"
#include "tests/recovery/stores.h"
#include <signal.h>

#define BRISK                                                                                      \
    SMALL_FILES EAGER_KEEPER                                                                       \
        "cleanResourceInterval=10\ndeleteCommitLogFilesInterval=0\nfileReservedTime="              \
        "72\ndiskMaxUsedSpaceRatio=100\ndiskSpaceCleanForciblyRatio=100\n"

static int64_t count_files(struct rig *rig, const char *folder)
{
    return slice_to_i64_or(
        slice_trim(slice_of_text(rig_do(rig, "find store/%s -type f | wc -l", folder))), -1);
}

static int64_t min_offset(struct rig *rig, const char *topic)
{
    return number_in(ask(&rig->client, REQUEST_GET_MIN_OFFSET, NULL, "topic=%s queueId=0", topic),
                     "offset");
}

Test(retention, decides_by_age_hour_and_disk)
{
    const int64_t hour = 3600000;
    const struct {
        struct retention_facts facts;
        enum retention_verdict verdict;
    } cases[] = {
        {{4, 10, 72 * hour, false}, DELETE_EXPIRED},
        {{4, 10, 71 * hour, false}, RETAIN},
        {{5, 75, 99 * hour, false}, RETAIN},
        {{23, 10, 72 * hour, false}, DELETE_EXPIRED},
        {{5, 76, 72 * hour, false}, DELETE_EXPIRED},
        {{5, 10, 72 * hour, true}, DELETE_EXPIRED},
        {{4, 85, hour, true}, RETAIN},
        {{5, 86, 0, false}, DELETE_FORCIBLY},
    };
    struct settings settings;
    MUST(settings_parse(&settings, SLICE("deleteWhen=04;23"), "test", NULL, err));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_eq(retention_decide(&settings, cases[i].facts), cases[i].verdict, "case %zu", i);
    settings.clean_file_forcibly_enable = false;
    cr_assert_eq(retention_decide(&settings, (struct retention_facts){5, 99, 0, false}), RETAIN);
    settings_free(&settings);
}

Test(retention, deletes_old_files_with_their_queues_and_index_and_frees_the_space)
{
    struct rig *rig = rig_started(BRISK "deleteWhen=" EVERY_HOUR);
    struct client *client = &rig->client;
    send_numbered(client, "Early", 0, 0, 50);
    send_numbered(client, "Late", 0, 0, 500);
    assert_numbered(client, "Late", 0, 500); /* So that brokerd has every file open. */
    rig_await_filed(rig);
    AWAIT(rig_store_number(rig, "indexOffset") == rig_store_number(rig, "writeOffset"));
    int64_t queue_files = count_files(rig, "consumequeue");
    int64_t index_files = count_files(rig, "index");

    rig_do(rig, "cd store/commitlog && ls | head -n 4 | xargs touch -d '4 days ago'");
    AWAIT(rig_store_number(rig, "minOffset") == 4 * LOG_FILE_SIZE);
    int64_t first = min_offset(rig, "Late");
    ASSERT_CODE(pull(client, (struct wanted){.topic = "Late"}), RESPONSE_PULL_OFFSET_MOVED);
    cr_assert_eq(records_in(pull(client, (struct wanted){.topic = "Late", .offset = first}))
                     ->all[0]
                     .stamp.commitlog_offset,
                 4 * LOG_FILE_SIZE);
    cr_assert(min_offset(rig, "Early") == 50 && max_offset(client, "Early", 0) == 50);
    cr_assert(count_by_key(client, "Late", "Late-0") == 0 &&
              count_by_key(client, "Late", "Late-499") == 1);
    AWAIT(count_files(rig, "consumequeue") == queue_files - 2 - first / 20 &&
          count_files(rig, "index") < index_files);
    AWAIT(rig_shell(rig, "ls -l /proc/%d/fd /proc/%d/fd | grep 'commitlog.*deleted'",
                    launch_pid_of(&rig->launch, "brokerd"), launch_pid_of(&rig->launch, "storaged"))
              .status != 0);

    for (int restart = 0; restart < 2; restart++) {
        (restart ? rig_stop : rig_crash)(rig);
        if (restart)
            disown(rig);
        rig_start(rig);
        cr_assert_eq(min_offset(rig, "Late"), first);
        cr_assert_eq(max_offset(client, "Early", 0), 50);
        cr_assert(!strstr(rig_log(rig), "lacks entries"));
    }
    rig_stop(rig);
    rig_verify_store(rig);
}

Test(retention, waits_for_its_hour_or_an_operator_and_keeps_the_last_file)
{
    struct rig *rig = rig_started(BRISK "deleteWhen=\nfileReservedTime=0");
    send_numbered(&rig->client, "T", 0, 0, 300);
    rig_await_filed(rig);
    cr_assert_eq(rig_store_number(rig, "minOffset"), 0);
    ASSERT_CODE(ask(&rig->client, REQUEST_DELETE_EXPIRED_COMMITLOG, NULL, " "), RESPONSE_SUCCESS);
    AWAIT(rig_store_number(rig, "minOffset") ==
          rig_store_number(rig, "writeOffset") / LOG_FILE_SIZE * LOG_FILE_SIZE);
    ASSERT_CODE(pull(&rig->client, (struct wanted){.topic = "T", .offset = 299}), RESPONSE_SUCCESS);
}

Test(retention, under_a_reader_never_shows_a_hole)
{
    struct rig *rig =
        rig_started(BRISK "fileReservedTime=0\ncleanResourceInterval=1\ndeleteWhen=" EVERY_HOUR);
    for (int sent = 0; sent < 3000; sent += 20) {
        send_numbered(&rig->client, "T", 0, sent, sent + 20);
        int code = pull(&rig->client, (struct wanted){.topic = "T", .offset = min_offset(rig, "T")})
                       ->head.code;
        cr_assert(code == RESPONSE_SUCCESS || code == RESPONSE_PULL_OFFSET_MOVED, "%s",
                  text_of(rig->client.frame.head.remark));
    }
    AWAIT(rig_store_number(rig, "minOffset") > 0);
    cr_assert(!strstr(rig_log(rig), "lacks entries") && !strstr(rig_log(rig), "ERROR"), "%s",
              rig_log(rig));
}

Test(retention, fails_no_pull_whose_file_it_deletes_meanwhile)
{
    struct rig *rig = rig_started(BRISK "deleteWhen=\nfileReservedTime=0");
    rig_do(rig, "gantry bench send -c broker.conf --queues 1 --size 9000 --count 500");
    rig_await_filed(rig);
    ASSERT_CODE(ask(&rig->client, REQUEST_DELETE_EXPIRED_COMMITLOG, NULL, " "), RESPONSE_SUCCESS);
    int64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
    for (int64_t first; (first = min_offset(rig, "GantryBench")) < 490;) {
        int code =
            pull(&rig->client, (struct wanted){.topic = "GantryBench", .offset = first})->head.code;
        cr_assert(code == RESPONSE_SUCCESS || code == RESPONSE_PULL_OFFSET_MOVED, "%s",
                  text_of(rig->client.frame.head.remark));
        cr_assert_lt(clock_monotonic_ms(), deadline_ms, "retention has stopped");
    }
    cr_assert(!strstr(rig_log(rig), "ERROR"), "%s", rig_log(rig));
}

static const char *mounted;

static void unmount(void)
{
    umount2(mounted, MNT_DETACH);
}

Test(watermarks, force_deletions_then_refuse_sends_until_there_is_room)
{
    need_private_mounts();
    struct rig *rig = rig_new(BRISK "diskSpaceCleanForciblyRatio=50\ncleanFileForciblyEnable="
                                    "true\ndiskSpaceWarningLevelRatio=80");
    cr_assert(mkdir(rig->store, 0777) == 0 &&
              mount("tmpfs", rig->store, "tmpfs", 0, "size=10m") == 0);
    mounted = rig->store;
    atexit(unmount);
    rig_start(rig);
    send_numbered(&rig->client, "T", 0, 0, 300);
    cr_assert_eq(rig_store_number(rig, "minOffset"), 0);

    rig_do(rig, "head -c 6M /dev/zero >store/ballast");
    AWAIT(
        strstr(rig_log(rig),
               "00000000000000000000, with the messages before offset 16384, although it is only"));
    send_text(&rig->client, "T", 0, "taken");
    rig_do(rig, "head -c 2500K /dev/zero >>store/ballast");
    AWAIT(try_send(&rig->client, "T", 0, "x", "")->head.code == RESPONSE_SERVICE_NOT_AVAILABLE);
    ASSERT_CONTAINS(text_of(rig->client.frame.head.remark), "diskSpaceWarningLevelRatio is 80");
    cr_assert_not(json_find_bool(rig_status(rig), "healthy", true));
    rig_do(rig, "rm store/ballast");
    AWAIT(try_send(&rig->client, "T", 0, "x", "")->head.code == RESPONSE_SUCCESS);
}

Test(self_check, finds_a_damaged_record_once_and_a_missing_file)
{
    struct rig *rig = rig_started(SMALL_FILES EAGER_KEEPER
                                  "selfCheckInterval=10\nselfCheckBytesPerSecond=10000000");
    send_numbered(&rig->client, "T", 0, 0, 300);
    rig_await_filed(rig);
    struct record_place place = place_of(rig, "T", 7);
    log_overwrite(rig, place.offset + 100, SLICE("!"));
    AWAIT(rig_store_number(rig, "damagedRecords") == 1);
    ASSERT_CONTAINS(rig_log(rig), scratch_path("damaged record at offset %" PRIu64, place.offset));
    int64_t checked = rig_store_number(rig, "selfCheckedBytes");
    AWAIT(rig_store_number(rig, "selfCheckedBytes") >
          checked + 2 * rig_store_number(rig, "writeOffset"));
    cr_assert_eq(rig_store_number(rig, "damagedRecords"), 1);

    rig_do(rig, "mv store/commitlog/00000000000000016384 away");
    AWAIT(strstr(text_of(rig_status(rig)), "self-check: cannot examine"));
    rig_do(rig, "mv away store/commitlog/00000000000000016384");
    AWAIT(json_find_bool(rig_status(rig), "healthy", false));
}

Test(retention, and_new_files_and_a_stalled_sync_hold_up_no_send)
{
    struct rig *rig = rig_started(BRISK "deleteWhen=" EVERY_HOUR);
    send_numbered(&rig->client, "T", 0, 0, 300);
    rig_await_filed(rig);
    AWAIT(rig_store_number(rig, "indexOffset") == rig_store_number(rig, "writeOffset"));

    pid_t flushd = rig_signal(rig, "flushd", SIGSTOP);
    int64_t durable = rig_store_number(rig, "durableOffset");
    rig_do(rig, "touch -d '4 days ago' store/commitlog/00000000000000000000");
    send_numbered(&rig->client, "T", 0, 300, 600);
    AWAIT(rig_store_number(rig, "minOffset") == LOG_FILE_SIZE);
    send_numbered(&rig->client, "T", 0, 600, 700);
    cr_assert(rig_restarts(rig, "flushd") > 0 || rig_store_number(rig, "durableOffset") == durable);
    kill(flushd, SIGCONT);
}
