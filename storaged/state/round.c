#include "storaged/state/round.h"

#include <sched.h>

#include "common/record/readdress.h"
#include "common/remoting/frame.h"

enum {
    ADDED_PER_PART = 128
};

bool round_read(struct round *round, uint64_t log_offset, size_t size, struct record *out,
                struct error *err)
{
    return commit_log_read_record(&round->store->log, &round->file, log_offset, size, &round->bytes,
                                  out, err);
}

void round_aim(struct round *round, struct record *copy)
{
    if (!slice_equals(copy->topic, buffer_slice(&round->topic))) {
        AUTO_BUFFER struct buffer json = {0};
        catalog_copy(&round->store->catalogs[PB__TABLE__TABLE_TOPICS], copy->topic, &json);
        round->read_queues = json_find_i64(buffer_slice(&json), "readQueueNums", 0);
        round->write_queues = json_find_i64(buffer_slice(&json), "writeQueueNums", 0);
        round->topic.size = 0;
        buffer_add(&round->topic, copy->topic);
    }
    readdress_within(copy, round->read_queues, round->write_queues);
}

bool round_add(struct round *round, uint64_t subject, const struct record *first,
               const struct record *last)
{
    struct writer entry;
    if (!append_reserve(round->ring, (first ? record_size(first) : 0) + record_size(last),
                        &entry)) {
        round->is_full = true;
        return false;
    }
    if (first)
        record_draft(&entry, first);
    record_draft(&entry, last);
    struct append_condition condition = append_if(round->machine, subject);
    condition.epoch = store_role(round->store).epoch;
    append_commit(round->ring, &entry, condition, first ? 2 : 1);
    /* The loop stores one part while the next is built. */
    if (++round->added % ADDED_PER_PART == 0 && ring_publish(round->ring)) {
        mailbox_wake(round->loop);
        if (round->gives_way)
            sched_yield();
    }
    return true;
}

bool round_can_hold(const struct store *store, size_t size)
{
    return size + RECORD_BLANK_SIZE <= MIN(store->log.file_size, (uint64_t)FRAME_SIZE_MAX);
}
