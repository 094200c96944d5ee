#include "storaged/meta/carried_files.h"

#include <inttypes.h>

#include "common/log/log.h"

struct delay_rewrite {
    struct queue_table *queues;
    struct json_writer w;
    bool changed;
    uint64_t waiting;
};

/* Without a context it only checks the row. */
static void take_delay_row(void *context, struct json_string key, struct json_reader *r)
{
    struct delay_rewrite *rewrite = context;
    int64_t level = 0;
    if (!slice_to_i64(key.raw, &level) || level < 1 || level > INT32_MAX)
        json_fail(r, "expected a delay level");
    int64_t offset = json_read_i64(r);
    if (!rewrite)
        return;
    const struct queue *queue =
        queue_find(rewrite->queues, SLICE(SCHEDULE_TOPIC), (uint32_t)level - 1);
    int64_t length = queue ? (int64_t)queue_length(queue) : 0;
    if (offset > length) {
        log_warn("delay level %" PRId64 " was at %" PRId64 ", but its queue ends at %" PRId64
                 "; moving it there",
                 level, offset, length);
        rewrite->changed = true;
        offset = length;
    }
    rewrite->waiting -= (uint64_t)MAX(offset, 0);
    json_key_i64(&rewrite->w, level);
    json_write_i64(&rewrite->w, offset);
}

bool delay_offsets_load(struct config_file *file, const char *root, struct error *err)
{
    return config_file_load(file, root, "delayOffset.json", "offsetTable", take_delay_row, err) &&
           (file->source != CONFIG_LOST ||
            config_file_refuse(file, "RocketMQ would deliver delayed messages again", err));
}

bool delay_offsets_settle(struct config_file *file, struct queue_table *queues, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    struct delay_rewrite rewrite = {.queues = queues, .w = config_file_begin(file, &text)};
    for (uint32_t id = 0; id < DELAY_LEVELS_MAX; id++) {
        const struct queue *queue = queue_find(queues, SLICE(SCHEDULE_TOPIC), id);
        rewrite.waiting += queue ? queue_length(queue) : 0;
    }
    config_file_take_rows(file, take_delay_row, &rewrite);
    config_file_end(&rewrite.w);
    if ((int64_t)rewrite.waiting > 0)
        log_warn("up to %" PRIu64
                 " delayed messages are waiting in this store. Gantry keeps them but does not "
                 "deliver them; RocketMQ will when it has the store again",
                 rewrite.waiting);
    return (!rewrite.changed && file->source != CONFIG_COPY) ||
           config_file_save(file, buffer_slice(&text), err);
}
