#include "storaged/store/recovery/cut_order.h"

#include <inttypes.h>

#include "common/log/log.h"
#include "common/service/crash_point.h"
#include "storaged/store/disk/progress_mark.h"
#include "storaged/store/log/log_tail.h"
#include "storaged/store/recovery/apply.h"

#define CUT_ORDER "cut-to"

bool cut_order_write(const struct store *store, uint64_t offset, struct error *err)
{
    return progress_mark_write(store->own_folder, CUT_ORDER, offset + 1, err);
}

/* Progress that rests on a record which goes would skip a message. Without it some are repeated,
 * unless the master's progress comes first. */
static bool forget_progress(struct store *store, struct error *err)
{
    static const char *const FILES[] = {"delayOffset.json.bak", "delayOffset.json", "timercheck"};
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        AUTO_FREE char *path = text_format("%s/config/%s", store->root, FILES[i]);
        if (!path_remove(path, err))
            return false;
    }
    offsets_forget(&store->offsets, SLICE(""), SLICE(TRANSACTION_GROUP));
    return offsets_sync(&store->offsets, err) && apply_remove_state(store, "", err);
}

/* Resume points keep to what the whole set has, so no default setting leads here. */
static bool forget_what_lies_beyond(struct store *store, uint64_t offset, struct error *err)
{
    AUTO_RESUME_POINT struct resume_point point = {0};
    if (!resume_point_read(store->own_folder, &point, err))
        return false;
    if (point.sequence > 0 && point.offset <= offset)
        return true;
    log_warn("the cut is before the resume point, so this start takes the slow path");
    return forget_progress(store, err) &&
           (offset > store->log.min ||
            checkpoint_write(store->root, (struct checkpoint){0}, true, err)) &&
           progress_mark_remove(store->own_folder, PROGRESS_OF_REPLAY, err) &&
           resume_point_remove(store->own_folder, err);
}

static bool lower_mark(struct store *store, uint64_t offset, struct error *err)
{
    __attribute__((cleanup(durable_mark_close))) struct durable_mark mark;
    uint64_t durable = 0;
    durable_mark_init(&mark, store->own_folder);
    return durable_mark_read(&mark, &durable, err) &&
           durable_mark_begin(&mark, MIN(durable, offset), err) && path_sync(mark.path, err);
}

static bool cut(struct store *store, uint64_t offset, struct error *err)
{
    AUTO_FREE char *folder = text_format("%s/cut", store->own_folder);
    uint64_t size = 0;
    if (!forget_what_lies_beyond(store, offset, err) || !lower_mark(store, offset, err))
        return false;
    CRASH_POINT("storaged.cutting");
    if (!log_tail_cut(&store->log, offset, folder, &size, err))
        return false;
    CRASH_POINT("storaged.cutting");
    log_warn("cut the log at offset %" PRIu64 ", dropping %" PRIu64
             " bytes that the new master does not have; they are kept in %s",
             offset, size, folder);
    return true;
}

/* A damaged order reads as 0, and is given again at the next handshake. */
bool cut_order_carry_out(struct store *store, struct error *err)
{
    struct progress_mark order;
    if (!progress_mark_read(store->own_folder, CUT_ORDER, &order, err))
        return false;
    bool holds = store->lock.last_was_gantry && order.offset > store->log.min;
    return !order.exists || ((!holds || cut(store, order.offset - 1, err)) &&
                             progress_mark_remove(store->own_folder, CUT_ORDER, err));
}
