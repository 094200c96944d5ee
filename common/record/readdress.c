#include "common/record/readdress.h"

#include "common/clock/clock.h"
#include "common/memory/memory.h"
#include "common/record/name.h"
#include "common/record/properties.h"
#include "common/record/timer.h"

void readdress_to(struct record *record, struct slice topic, uint32_t queue_id,
                  struct buffer *space)
{
    properties_add(space, SLICE("REAL_TOPIC"), record->topic);
    properties_add_number(space, SLICE("REAL_QID"), record->queue_id);
    record->topic = topic;
    record->queue_id = queue_id;
    record->properties = buffer_slice(space);
}

void readdress_to_schedule(struct record *record, int64_t level, struct buffer *space)
{
    space->size = 0;
    properties_add_all(space, record->properties,
                       (const char *[]){"DELAY", "REAL_TOPIC", "REAL_QID", TIMER_DELAY_SEC,
                                        TIMER_DELAY_MS, TIMER_DELIVER_MS, NULL});
    properties_add_number(space, SLICE("DELAY"), level);
    readdress_to(record, SLICE(SCHEDULE_TOPIC), (uint32_t)level - 1, space);
}

void readdress_to_half_queue(struct record *record, struct buffer *space)
{
    space->size = 0;
    properties_add_all(space, record->properties,
                       (const char *[]){CHECK_TIMES, EARLIER_HALF, TRANSACTION_ID, "REAL_TOPIC",
                                        "REAL_QID", NULL});
    struct slice key = properties_find(record->properties, SLICE("UNIQ_KEY"));
    if (key.size > 0)
        properties_add(space, SLICE(TRANSACTION_ID), key);
    record->sys_flag &= ~(uint32_t)SYS_FLAG_TRANSACTION_MASK;
    readdress_to(record, SLICE(HALF_TOPIC), 0, space);
}

bool readdress_to_real_queue(struct record *record)
{
    return readdress_to_named_queue(record,
                                    properties_find(record->properties, SLICE("REAL_TOPIC")),
                                    properties_find(record->properties, SLICE("REAL_QID")));
}

bool readdress_to_named_queue(struct record *record, struct slice topic, struct slice id)
{
    int64_t queue_id = slice_to_i64_or(id, -1);
    if (!topic_name_is_valid(topic) || slice_is(topic, SCHEDULE_TOPIC) ||
        slice_is(topic, HALF_TOPIC) || slice_is(topic, OP_TOPIC) || slice_is(topic, TIMER_TOPIC) ||
        queue_id < 0 || queue_id > INT32_MAX)
        return false;
    record->topic = topic;
    record->queue_id = (uint32_t)queue_id;
    return true;
}

void readdress_within(struct record *record, int64_t read_queues, int64_t write_queues)
{
    int64_t count = write_queues > 0 ? MIN(read_queues, write_queues) : read_queues;
    if (count > 0 && record->queue_id >= count)
        record->queue_id = (uint32_t)(count - 1);
}

void half_set_check_count(struct record *half, int64_t count, struct buffer *space)
{
    space->size = 0;
    properties_add_all(space, half->properties, (const char *[]){CHECK_TIMES, NULL});
    properties_add_number(space, SLICE(CHECK_TIMES), count);
    if (space->size <= RECORD_PROPERTIES_ROOM)
        half->properties = buffer_slice(space);
}

struct record op_record(uint64_t half_queue_offset, struct host host, uint8_t digits[DECIMAL_MAX])
{
    struct writer body = writer_over(digits, DECIMAL_MAX);
    write_decimal(&body, (int64_t)half_queue_offset);
    return (struct record){.born_time_ms = clock_wall_ms(),
                           .born_host = host,
                           .store_host = host,
                           .body = writer_slice(&body),
                           .topic = SLICE(OP_TOPIC),
                           .properties = SLICE("TAGS\001d")};
}
