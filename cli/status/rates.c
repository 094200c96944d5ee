#include "cli/status/rates.h"

#include "cli/status/report.h"
#include "common/stats/buckets.h"

/* The earlier figures of one process: empty if it has been replaced since. */
static struct slice baseline(struct slice before, struct slice after, const char *name)
{
    struct slice then = report_process(before, name);
    struct slice now = report_process(after, name);
    bool is_same = json_find_i64(then, "pid", 0) == json_find_i64(now, "pid", 0) &&
                   json_find_i64(then, "uptimeMs", 0) <= json_find_i64(now, "uptimeMs", 0);
    return is_same ? json_find_raw(before, "traffic") : (struct slice){0};
}

static int64_t growth(int64_t before, int64_t after)
{
    return before >= 0 && after > before ? after - before : 0;
}

static int64_t per_second(struct slice before, struct slice after, const char *name,
                          int64_t elapsed_ms)
{
    int64_t amount = growth(json_find_i64(before, name, 0), json_find_i64(after, name, 0));
    return (MIN(amount, INT64_MAX / 2000) * 1000 + elapsed_ms / 2) / MAX(elapsed_ms, 1);
}

static struct json_reader buckets_of(struct slice traffic, const char *name)
{
    struct json_reader r = json_find(json_find_raw(traffic, name), "buckets");
    json_enter_array(&r);
    return r;
}

static int64_t percentile_us(struct slice before, struct slice after, const char *name,
                             int64_t percent)
{
    struct json_reader then = buckets_of(before, name);
    struct json_reader now = buckets_of(after, name);
    double up_to[BUCKET_COUNT];
    double total = 0;
    size_t count = 0;
    while (count < BUCKET_COUNT && json_next_item(&now)) {
        int64_t earlier = json_next_item(&then) ? json_read_i64(&then) : 0;
        total += (double)growth(earlier, json_read_i64(&now));
        up_to[count++] = total;
    }
    for (size_t i = 0; i < count && total > 0; i++)
        if (up_to[i] * 100 >= total * (double)percent)
            return INT64_C(1) << i;
    return -1;
}

struct rates rates_between(struct slice before, struct slice after, int64_t elapsed_ms)
{
    struct slice now = json_find_raw(after, "traffic");
    struct slice store = json_find_raw(after, "store");
    int64_t durable_offset = json_find_i64(store, "durableOffset", -1);
    struct rates rates = {-1, -1, -1, -1, -1, -1, -1, json_find_i64(now, "consumerLag", -1), -1};
    if (durable_offset >= 0)
        rates.unsynced_bytes = growth(durable_offset, json_find_i64(store, "writeOffset", 0));
    if (before.size == 0 || now.size == 0)
        return rates;
    struct slice then = baseline(before, after, "brokerd");
    rates.messages_in = per_second(then, now, "messagesIn", elapsed_ms);
    rates.bytes_in = per_second(then, now, "bytesIn", elapsed_ms);
    rates.messages_out = per_second(then, now, "messagesOut", elapsed_ms);
    rates.bytes_out = per_second(then, now, "bytesOut", elapsed_ms);
    rates.send_p50_us = percentile_us(then, now, "sendTime", 50);
    rates.send_p99_us = percentile_us(then, now, "sendTime", 99);
    rates.sync_p99_us = percentile_us(baseline(before, after, "storaged"), now, "syncTime", 99);
    return rates;
}
