#include "brokerd/metrics/lag.h"

#include "brokerd/store/queue_lag.h"
#include "common/clock/clock.h"
#include "common/config/built_in_topics.h"
#include "common/record/dead_letters.h"
#include "common/record/name.h"

/* A run of the list of offsets. */
struct places {
    Pb__GroupOffset *const *items;
    size_t count;
};

static bool report_queues(struct store_link *store, struct places places, bool with_times,
                          int64_t deadline_ms, struct parcel *out, struct error *err)
{
    AUTO_FREE Pb__QueueName *names = memory_zeroed(places.count, sizeof *names);
    AUTO_FREE Pb__QueueName **pointers = memory_zeroed(places.count, sizeof(Pb__QueueName *));
    AUTO_FREE char **groups = memory_zeroed(places.count, sizeof *groups);
    for (size_t i = 0; i < places.count; i++) {
        groups[i] = places.items[i]->group;
        pb__queue_name__init(pointers[i] = &names[i]);
        names[i].topic = places.items[i]->topic;
        names[i].queue_id = places.items[i]->queue_id;
    }
    Pb__ReportQueues request = PB__REPORT_QUEUES__INIT;
    request.queues = pointers;
    request.n_queues = places.count;
    request.groups = groups;
    request.n_groups = places.count;
    request.with_times = with_times;
    return store_link_call(store, &CONTROL(REPORT_QUEUES, report_queues, &request),
                           PB__CONTROL__BODY_QUEUE_REPORTS, deadline_ms - clock_monotonic_ms(), out,
                           err) &&
           (out->control->queue_reports->n_reports == places.count ||
            error_set(err, ERROR_MALFORMED, "storaged reported the wrong number of queues"));
}

static int64_t find_oldest_ms(struct store_link *store, struct places places, int64_t deadline_ms)
{
    AUTO_PARCEL struct parcel answer = {0};
    if (clock_monotonic_ms() >= deadline_ms ||
        !report_queues(store, places, true, deadline_ms, &answer, &(struct error){0}))
        return 0;
    int64_t oldest_ms = 0;
    for (size_t i = 0; i < places.count; i++) {
        const Pb__QueueReport *report = answer.control->queue_reports->reports[i];
        int64_t ms = report->group_offset < report->min_offset ? report->first_ms : report->next_ms;
        if (ms != 0 && (oldest_ms == 0 || ms < oldest_ms))
            oldest_ms = ms;
    }
    return oldest_ms;
}

/* The places that have the same topic and group as the one at `first`. */
static struct places run_at(struct places all, size_t first)
{
    struct places run = {&all.items[first], 1};
    while (first + run.count < all.count &&
           strcmp(run.items[run.count]->topic, run.items[0]->topic) == 0 &&
           strcmp(run.items[run.count]->group, run.items[0]->group) == 0)
        run.count++;
    return run;
}

static struct lag lag_in(struct places places, Pb__QueueReport *const *reports)
{
    struct lag lag = {.topic = places.items[0]->topic, .group = places.items[0]->group};
    for (size_t i = 0; i < places.count; i++) {
        struct queue_lag own = queue_lag_of(reports[i]);
        lag.in_flight += own.in_flight;
        lag.messages += own.messages;
    }
    return lag;
}

bool lags_read(struct store_link *store, const char *group, enum lag_detail detail,
               int64_t timeout_ms, struct lags *out, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    Pb__ListOffsets request = PB__LIST_OFFSETS__INIT;
    if (group)
        request.group = (char *)group;
    if (!store_link_call(store, &CONTROL(LIST_OFFSETS, list_offsets, &request),
                         PB__CONTROL__BODY_OFFSET_LIST, timeout_ms, &out->offsets, err))
        return false;
    const Pb__OffsetList *list = out->offsets.control->offset_list;
    struct places all = {list->offsets, list->n_offsets};
    out->offset_count = all.count;
    AUTO_PARCEL struct parcel ends = {0};
    if (all.count > 0 && !report_queues(store, all, false, deadline_ms, &ends, err))
        return false;

    for (size_t first = 0; first < all.count;) {
        struct places run = run_at(all, first);
        struct lag lag = lag_in(run, &ends.control->queue_reports->reports[first]);
        first += run.count;
        if (strcmp(lag.group, TRANSACTION_GROUP) == 0 || strcmp(lag.group, REVIVE_GROUP) == 0)
            continue;
        if (detail == LAG_COUNTS_AND_TIMES && lag.messages > 0)
            lag.oldest_ms = find_oldest_ms(store, run, deadline_ms);
        VECTOR_PUSH(&out->all, lag);
    }
    return true;
}

void lags_free(struct lags *lags)
{
    VECTOR_FREE(&lags->all);
    parcel_free(&lags->offsets);
}

int64_t lag_owed(const struct lag *lag)
{
    return strcmp(lag->group, DEAD_LETTER_MARK_GROUP) == 0 ? 0 : lag->messages;
}

int64_t lags_owed(const struct lags *lags)
{
    int64_t messages = 0;
    VECTOR_EACH(lag, &lags->all)
        messages += lag_owed(lag);
    return messages;
}

int64_t lag_memo_read(struct lag_memo *memo, struct store_link *store)
{
    enum {
        OFFSETS_PER_MS = 5,
        WAIT_MS = 3000,
        REST_AFTER_TIMEOUT_MS = 60000, /* storaged does the work though nobody waits for it. */
    };
    AUTO_LAGS struct lags lags = {0};
    int64_t begun_ms = clock_monotonic_ms();
    if (begun_ms < memo->good_until_ms)
        return memo->messages;
    bool is_known = lags_read(store, NULL, LAG_COUNTS, WAIT_MS, &lags, &(struct error){0});
    int64_t messages = is_known ? lags_owed(&lags) : -1;
    memo->messages = messages;
    int64_t now_ms = clock_monotonic_ms();
    int64_t rest_ms = (int64_t)(lags.offset_count / OFFSETS_PER_MS);
    if (now_ms - begun_ms >= WAIT_MS)
        rest_ms = MAX(rest_ms, REST_AFTER_TIMEOUT_MS);
    memo->good_until_ms = now_ms + rest_ms;
    return messages;
}
