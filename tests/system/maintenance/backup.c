/* `gantry backup` and `gantry restore`. tests/chaos/backups.c has them under traffic. */
#include <inttypes.h>

#include "tests/harness/pops.h"
#include "tests/system/commands.h"

#define BACKUP(rig, flags)  rig_shell(rig, "gantry backup backups -c broker.conf %s", flags)
#define RESTORE(rig, flags) rig_shell(rig, "gantry restore backups -c broker.conf %s", flags)

static int64_t figure_of(struct outcome outcome, const char *name)
{
    cr_assert_eq(outcome.status, 0, "%s", outcome.output);
    struct json_reader r = json_reader_over(slice_of_text(strstr(outcome.output, "[{")));
    json_enter_array(&r);
    cr_assert(json_next_item(&r));
    return json_find_i64(json_skip(&r), name, -1);
}

static void lose_store(struct rig *rig)
{
    rig_crash(rig);
    rig_do(rig, "rm -r store");
}

Test(backup, copies_only_what_is_new_and_each_stands_alone)
{
    struct rig *rig = rig_started(SMALL_FILES);
    cr_assert_eq(figure_of(BACKUP(rig, "--json"), "copiedBytes"), 0);
    send_numbered(&rig->client, "T", 0, 0, 300);
    cr_assert_eq(figure_of(BACKUP(rig, "--json"), "checkedRecords"), 300);
    send_numbered(&rig->client, "T", 0, 300, 305);
    ASSERT_CODE(try_send(&rig->client, "Keyed", 0, "x", "KEYS=k"), RESPONSE_SUCCESS);
    commit_offset(&rig->client, "billing", "T", 0, 7);
    rig_do(rig, "gantry drain --no-wait -c broker.conf");
    cr_assert_str_eq(rig_do(rig, "gantry backup backups --keep 2 --dry-run | grep -o '[0-9]*$'"),
                     rig_do(rig, "ls backups | head -n 1"));
    cr_assert_str_eq(rig_do(rig, "ls backups | wc -l"), "2\n");
    cr_assert_eq(figure_of(BACKUP(rig, "--json --keep 1 --yes"), "checkedRecords"), 6);
    cr_assert_str_eq(rig_do(rig, "ls backups | wc -l; stat -c %%a backups"), "1\n700\n");
    send_text(&rig->client, "T", 0, "too late");

    ASSERT_EXIT(RESTORE(rig, ""), 1, "is not empty");
    lose_store(rig);
    ASSERT_EXIT(BACKUP(rig, ""), 1, "holds no store that Gantry ran on last");
    cr_assert_eq(figure_of(RESTORE(rig, "--json"), "records"), 306);
    rig_start(rig);
    assert_numbered(&rig->client, "T", 0, 305);
    cr_assert_eq(json_find_raw(rig_status(rig), "drain").size, 0);
    cr_assert_null(strstr(rig_log(rig), "rebuilding"));
    cr_assert_eq(stored_offset(&rig->client, "billing", "T", 0), 7);
    AWAIT(count_by_key(&rig->client, "Keyed", "k") == 1);
}

Test(backup, is_restored_to_a_time_before_a_deletion)
{
    struct clock_skew *skew = movable_clock();
    struct rig *rig = rig_started(SMALL_FILES);
    send_numbered(&rig->client, "T", 0, 0, 100);
    int64_t first_ms = figure_of(BACKUP(rig, "--json"), "timestamp");
    send_numbered(&rig->client, "T", 0, 100, 200);
    send_text(&rig->client, "Later", 0, "kept");
    int64_t wanted_ms = clock_wall_ms() + 30000;
    skew->passed_ms += 60000;
    send_numbered(&rig->client, "T", 0, 200, 210);
    rig_do(rig, "gantry topic delete T -c broker.conf");
    skew->passed_ms += 60000;
    ASSERT_EXIT(BACKUP(rig, ""), 0, "backups/");

    lose_store(rig);
    ASSERT_EXIT(RESTORE(rig, scratch_path("--to @%" PRId64, first_ms - 1)), 1,
                "no backup from before");
    ASSERT_EXIT(RESTORE(rig, scratch_path("--to @%" PRId64, wanted_ms + 60000)), 1,
                "the topic T was deleted in between");
    ASSERT_EXIT(RESTORE(rig, scratch_path("--to @%" PRId64, wanted_ms)), 0, "restored");
    rig_start(rig);
    assert_numbered(&rig->client, "T", 0, 200);
    rig_do(rig, "gantry topic create Later -c broker.conf");
    cr_assert_str_eq(bodies_of(&rig->client, "Later", 0), "kept ");

    /* Its log has parted from the last backup's, which must stay as it is. */
    send_numbered(&rig->client, "T", 0, 200, 400);
    cr_assert_eq(figure_of(BACKUP(rig, "--json"), "checkedRecords"), 401);
    rig_do(rig, "rm -r backups/$(ls backups | tail -1)");
    ASSERT_EXIT(RESTORE(rig, "--dry-run"), 0, "planned");
}

Test(backup, is_restored_to_a_time_after_a_reset_of_a_group_that_pops)
{
    struct clock_skew *skew = movable_clock();
    struct rig *rig = rig_started(SMALL_FILES);
    send_numbered(&rig->client, "T", 0, 0, 3);
    ASSERT_CODE(ack(&rig->client, pop(&rig->client, "g", "T", "").all[0]), RESPONSE_SUCCESS);
    ASSERT_EXIT(BACKUP(rig, ""), 0, "backups/");
    rig_do(rig, "gantry group reset g T --to latest -c broker.conf");
    rig_do(rig, "gantry group reset g T --queue 0 --offset 2 -c broker.conf");
    AWAIT(rig_shell(rig, "grep -qaP '\\x00{7}\\x02\\x00\\x03T@g' store/commitlog/*").status == 0 &&
          rig_store_number(rig, "poppedUnacknowledged") == 0);
    send_text(&rig->client, "T", 0, "after");
    int64_t wanted_ms = clock_wall_ms() + 30000;
    skew->passed_ms += 60000;
    ASSERT_EXIT(BACKUP(rig, ""), 0, "backups/");

    lose_store(rig);
    ASSERT_EXIT(RESTORE(rig, scratch_path("--to @%" PRId64, wanted_ms)), 0, "restored");
    rig_start(rig);
    cr_assert_str_eq(pop_all(&rig->client, "g", "T"), "T-2 after ");
}

Test(backup, that_is_damaged_or_half_restored_does_not_pass_for_whole)
{
    struct rig *rig = rig_started(SMALL_FILES);
    send_numbered(&rig->client, "T", 0, 0, 300);
    rig_stop(rig);
    ASSERT_EXIT(BACKUP(rig, ""), 0, "backups/");
    rig_do(rig, "rm -r store && cp -r backups sound");
    ASSERT_EXIT(RESTORE(rig, ""), 0, "restored");
    rig_do(rig, "rm store/commitlog/$(ls store/commitlog | tail -1)");
    ASSERT_CONTAINS(rig_refused(rig), "gantry store repair");

    rig_do(rig, "printf X | dd of=$(ls backups/*/commitlog/* | head -1) bs=1 seek=88 conv=notrunc");
    ASSERT_EXIT(RESTORE(rig, "--dry-run"), 4, "damaged record at offset 0");
    rig_do(rig, "echo >>$(ls backups/*/config/topics.json)");
    ASSERT_EXIT(RESTORE(rig, "--dry-run"), 1, "topics.json has changed");
    rig_do(rig, "rm -r backups && mv sound backups && rm $(ls backups/*/commitlog/* | tail -1)");
    ASSERT_EXIT(RESTORE(rig, "--dry-run"), 1, "lacks some of its log files");
}

Test(backup, of_a_damaged_store_says_so_until_it_is_mended_and_deletes_no_other)
{
    struct rig *rig = rig_started(SMALL_FILES);
    send_numbered(&rig->client, "T", 0, 0, 300);
    rig_stop(rig);
    const char *file = "store/commitlog/00000000000000000000";
    rig_do(rig, "cp %s sound && printf X | dd of=%s bs=1 seek=88 conv=notrunc", file, file);
    for (int i = 0; i < 2; i++)
        ASSERT_EXIT(BACKUP(rig, "--keep 1"), 4, "damaged record at offset 0");
    cr_assert_str_eq(rig_do(rig, "ls backups | wc -l"), "2\n");
    rig_do(rig, "cp sound %s", file);
    ASSERT_EXIT(BACKUP(rig, "--keep 1"), 0, "backups/");
    ASSERT_EXIT(RESTORE(rig, "--dry-run"), 0, "planned");
}

Test(backup, page_works_as_it_is_written)
{
    struct rig *rig = rig_started("");
    struct rig *other = rig_new("");
    send_text(&rig->client, "T", 0, "x");
    rig_do(rig,
           "cp %s/broker.conf new-broker.conf && sed -n '/^```sh/,/^```$/{/^```/!p}' " SOURCE_DIR
           "/docs/backup.md | sh -e",
           other->folder);
    rig_start(other);
    cr_assert_str_eq(bodies_of(&other->client, "T", 0), "x ");
}

Test(backup, goes_on_past_a_log_file_that_the_broker_has_lost)
{
    struct rig *rig = rig_started(SMALL_FILES);
    int sent = 10;
    send_numbered(&rig->client, "T", 0, 0, sent);
    ASSERT_EXIT(BACKUP(rig, ""), 0, "");
    rig_do(rig, "gantry consume T -c broker.conf >backed-up");
    send_numbered(&rig->client, "T", 0, sent, 300);
    rig_lose_log_file(rig, 16384);
    const char *note = "had lost the log file 00000000000000016384";
    for (int i = 0; i < 2; i++)
        ASSERT_EXIT(BACKUP(rig, ""), 4, note);
    rig_do(rig, "cp -a backups with-gap && mv away store/commitlog/00000000000000016384");
    ASSERT_EXIT(BACKUP(rig, ""), 0, "");

    lose_store(rig);
    ASSERT_EXIT(RESTORE(rig, ""), 0, "restored");
    rig_start(rig);
    assert_numbered(&rig->client, "T", 0, 300);

    lose_store(rig);
    ASSERT_EXIT(rig_shell(rig, "gantry restore with-gap -c broker.conf"), 4, note);
    rig_start(rig);
    rig_do(rig,
           "gantry consume T -c broker.conf >restored && head -n %d restored | cmp - backed-up && "
           "tail -n 1 restored | grep '^T-299 ' && test $(wc -l <restored) -lt 300",
           sent);
    rig_stop(rig);
    rig_verify_store(rig);
}

Test(backup, deletes_none_while_the_broker_lacks_its_oldest_log_file)
{
    struct rig *rig = rig_started(SMALL_FILES);
    send_numbered(&rig->client, "T", 0, 0, 300);
    ASSERT_EXIT(BACKUP(rig, ""), 0, "");
    rig_lose_log_file(rig, 0);
    ASSERT_EXIT(BACKUP(rig, "--keep 1"), 4, "has lost the log file before 00000000000000016384");
    cr_assert_str_eq(rig_do(rig, "ls backups | wc -l"), "2\n");
}
