#include "tests/harness/admin.h"

const char *body_of_success(const struct frame *answer)
{
    ASSERT_CODE(answer, RESPONSE_SUCCESS);
    return text_of(answer->body);
}

void make_topic(struct client *client, const char *name, int queue_count)
{
    BODY_OF(client, UPDATE_AND_CREATE_TOPIC, "topic=%s readQueueNums=%d writeQueueNums=%d perm=6",
            name, queue_count, queue_count);
}

void make_group(struct client *client, const char *name)
{
    ASSERT_CODE(ask(client, REQUEST_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP,
                    scratch_path("{\"groupName\":\"%s\"}", name), " "),
                RESPONSE_SUCCESS);
}

int64_t store_time_of(struct client *client, const char *topic, int queue_id, int64_t offset)
{
    const struct records *records =
        records_in(pull(client, (struct wanted){topic, queue_id, offset, NULL, NULL, 0}));
    cr_assert_gt(records->count, 0);
    return records->all[0].stamp.store_time_ms;
}

void send_later(struct client *client, const char *topic, int queue_id)
{
    int64_t now_ms = clock_wall_ms();
    AWAIT(clock_wall_ms() > now_ms + 1);
    send_text(client, topic, queue_id, "x");
}
