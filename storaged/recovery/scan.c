#include "storaged/recovery/scan.h"

#include <inttypes.h>

#include "common/bytes/reader.h"
#include "storaged/disk/progress.h"
#include "storaged/log/scanner.h"
#include "storaged/recovery/features.h"

enum verdict {
    VERDICT_TORN,
    VERDICT_FLUSHED,
    VERDICT_FLUSHED_LAST, /* Flushed, but nothing sound comes after it. */
};

static bool checkpoint_covers(const struct store *store, const struct plan *plan, int64_t time_ms)
{
    /* After a step back of the clock, an earlier time proves nothing. */
    return time_ms >= plan->newest_ms && time_ms < store->checkpoint.log_ms;
}

static bool judge_by_rocketmq_files(struct store *store, const struct plan *plan,
                                    const struct scan_item *bad, enum verdict *out,
                                    struct error *err)
{
    /* Records that no queue reaches are left-overs of an earlier cut. */
    uint64_t limit = MIN(plan->queues_end, commit_log_files_end(&store->log));
    *out = VERDICT_TORN;
    if (bad->offset >= limit)
        return true;
    AUTO_SCANNER struct scanner scanner =
        scanner_over(&store->log, bad->offset, limit, SCAN_EVERYTHING);
    struct scan_item next;
    if (!scanner_next_record(&scanner, &next, err))
        return false;
    bool has_next = next.kind == SCAN_RECORD;
    if (plan->path == RECOVERY_NORMAL ||
        (has_next && checkpoint_covers(store, plan, next.record.stamp.store_time_ms)) ||
        (scan_item_is_parsed(bad) &&
         checkpoint_covers(store, plan, bad->record.stamp.store_time_ms)))
        *out = has_next ? VERDICT_FLUSHED : VERDICT_FLUSHED_LAST;
    return true;
}

static bool refuse_version_2(struct commit_log *log, uint64_t offset, struct error *err)
{
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    uint8_t magic[4];
    if (log->file_size - offset % log->file_size < RECORD_BLANK_SIZE)
        return true;
    if (!commit_log_read(log, &file, offset + RECORD_MAGIC_AT, magic, sizeof magic, err))
        return false;
    struct reader r = reader_over(slice_of(magic, sizeof magic));
    AUTO_FREE char *place = commit_log_describe(log, offset);
    return read_be32(&r) != RECORD_MAGIC_V2 || features_refuse(FEATURE_LONG_TOPICS, place, err);
}

static bool refuse_damage(struct commit_log *log, uint64_t offset, const char *problem,
                          struct error *err)
{
    AUTO_FREE char *place = commit_log_describe(log, offset);
    error_set(err, ERROR_DAMAGED,
              "the log was flushed beyond %s, but cannot be followed from there: %s", place,
              problem);
    return error_remedy(err, "Nothing was changed. Restore the file if you can. " REPAIR_REMEDY);
}

/* Leaves `out_ends` true if the log ends at the flaw. */
static bool pass_flaw(struct store *store, struct plan *plan, struct scanner *scanner,
                      const struct scan_item *bad, bool *out_ends, struct error *err)
{
    enum verdict verdict = bad->offset < plan->mark ? VERDICT_FLUSHED : VERDICT_TORN;
    if (!plan->has_mark && (!refuse_version_2(&store->log, bad->offset, err) ||
                            !judge_by_rocketmq_files(store, plan, bad, &verdict, err)))
        return false;
    bool skipped = false;
    uint64_t boundary = plan->has_mark ? plan->mark : plan->queues_end;
    if (verdict != VERDICT_TORN && !scanner_skip_flaw(scanner, boundary, &skipped, err))
        return false;
    *out_ends = !skipped;
    if (skipped) {
        VECTOR_PUSH(&plan->damages, (struct damage){bad->offset, bad->flaw});
        plan->flushed_end = scanner->position;
    }
    return skipped || verdict != VERDICT_FLUSHED ||
           refuse_damage(&store->log, bad->offset, record_flaw_text(bad->flaw), err);
}

static bool check_nothing_missing(struct store *store, const struct plan *plan, struct error *err)
{
    uint64_t files_end = commit_log_files_end(&store->log);
    bool was_flushed = plan->path == RECOVERY_NORMAL || store->checkpoint.log_ms > plan->newest_ms;
    bool lacks_files = plan->has_mark
                           ? plan->end < plan->mark
                           : plan->queues_end > files_end && plan->end == files_end && was_flushed;
    return !lacks_files || refuse_damage(&store->log, plan->end, "the file is missing", err);
}

bool scan_log(struct store *store, struct plan *plan, struct error *err)
{
    struct commit_log *log = &store->log;
    AUTO_SCANNER struct scanner scanner =
        scanner_over(log, plan->check_from, commit_log_files_end(log), SCAN_EVERYTHING);
    uint64_t known_flushed =
        plan->has_mark || plan->path != RECOVERY_NORMAL ? plan->mark : plan->queues_end;
    struct progress progress = progress_begin("checking the log", plan->check_from, scanner.limit);
    plan->flushed_end = plan->check_from;

    for (bool ends = false; !ends; progress_reach(&progress, scanner.position)) {
        bool is_flushed = scanner.position < known_flushed;
        scanner.depth =
            is_flushed && !store->settings->check_crc_on_recover ? SCAN_LENGTHS : SCAN_EVERYTHING;
        struct scan_item item;
        if (!scanner_next(&scanner, &item, err))
            return false;
        plan->end = item.offset;
        plan->end_flaw = item.kind == SCAN_FLAW ? item.flaw : RECORD_SOUND;
        ends = item.kind == SCAN_LIMIT;
        if (item.kind == SCAN_FLAW && !pass_flaw(store, plan, &scanner, &item, &ends, err))
            return false;
        if (item.kind != SCAN_RECORD)
            continue;
        int64_t time_ms = item.record.stamp.store_time_ms;
        if (item.offset < known_flushed ||
            (!plan->has_mark && checkpoint_covers(store, plan, time_ms)))
            plan->flushed_end = scanner.position;
        plan->newest_ms = MAX(plan->newest_ms, time_ms);
        plan->records++;
    }
    if (plan->has_mark)
        plan->flushed_end = MAX(plan->flushed_end, plan->mark);
    return check_nothing_missing(store, plan, err);
}
