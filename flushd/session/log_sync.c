#include "flushd/session/log_sync.h"

#include <unistd.h>

#include "common/service/crash_point.h"

static struct log_file *file_holding(const struct log_sync *sync, uint64_t offset)
{
    VECTOR_EACH(file, &sync->files)
        if (offset - file->base_offset < sync->file_size)
            return file;
    return NULL;
}

void log_sync_add_file(struct log_sync *sync, uint64_t base_offset, int fd)
{
    /* The descriptor that has been open for longer has seen every error since. */
    if (file_holding(sync, base_offset) || base_offset + sync->file_size <= sync->durable)
        close(fd);
    else
        VECTOR_PUSH(&sync->files, (struct log_file){base_offset, fd});
}

static void on_synced(struct sync_job *job)
{
    struct log_sync *sync = job->owner;
    struct log_file *file = file_holding(sync, sync->durable);
    struct flush_note result = {.offset = sync->syncing};
    sync->syncing = 0;
    CRASH_POINT("flushd.synced");

    if (job->system_errno) {
        result = (struct flush_note){file->base_offset, job->system_errno};
        sync->ended = true;
    } else {
        sync->durable = result.offset;
        if (sync->durable == file->base_offset + sync->file_size) {
            close(file->fd);
            *file = sync->files.items[--sync->files.count];
        }
    }
    /* There are no more results than orders and files, so only a storaged that has stopped
     * reading lets the ring fill. */
    if (!flush_note_post(&sync->channel.results, result))
        sync->ended = true;
    doorbell_force(&sync->channel.storaged_bell);
}

static bool take_orders(struct log_sync *sync, struct error *err)
{
    struct flush_note order;
    enum ring_state state;
    while ((state = flush_note_take(&sync->channel.orders, &order)) == RING_ENTRY)
        sync->ordered = MAX(sync->ordered, order.offset);
    return state == RING_EMPTY || error_set(err, ERROR_MALFORMED, "the order ring is damaged");
}

bool log_sync_advance(struct log_sync *sync, struct error *err)
{
    if (sync->syncing || sync->ended)
        return true;
    doorbell_arm(&sync->channel.flushd_bell);
    if (!take_orders(sync, err))
        return false;

    /* An order can overtake its file, which is then still on its way over the link. */
    const struct log_file *file = file_holding(sync, sync->durable);
    if (sync->ordered <= sync->durable || !file)
        return true;
    doorbell_disarm(&sync->channel.flushd_bell);
    sync->syncing = MIN(sync->ordered, file->base_offset + sync->file_size);
    sync->job = (struct sync_job){
        .fd = file->fd, .scope = SYNC_DATA, .urgent = true, .done = on_synced, .owner = sync};
    CRASH_POINT("flushd.syncing");
    engine_submit(sync->engine, &sync->job);
    return true;
}

void log_sync_close(struct log_sync *sync)
{
    VECTOR_EACH(file, &sync->files)
        close(file->fd);
    VECTOR_FREE(&sync->files);
    flush_channel_close(&sync->channel);
}
