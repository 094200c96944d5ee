#include "brokerd/metrics/deliveries.h"

#include "common/thread/thread.h"

enum {
    WAIT_MS = 1000
};

static void count(struct stats *stats, const Pb__Delivered *delivered)
{
    AUTO_BUFFER struct buffer key = {0};
    series_key(&key, SERIES_PUT, slice_of_text(delivered->topic), SLICE(""));
    struct series *series = stats_obtain(stats, buffer_slice(&key));
    series_add(series,
               (struct amounts){delivered->messages, delivered->bytes, delivered->messages});
    series_release(series);
}

void deliveries_collect(struct store_link *link, struct catalog *catalog, struct stats *stats)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t number = 1; /* Of the first answer that has not been counted. */
    WITH_LOCK(&mutex);
    struct catalog_cache cache = {0};
    for (bool has_more = true; has_more; number++) {
        AUTO_PARCEL struct parcel answer = {0};
        Pb__TakeDeliveries request = PB__TAKE_DELIVERIES__INIT;
        request.number = number;
        if (!store_link_call(link, &CONTROL(TAKE_DELIVERIES, take_deliveries, &request),
                             PB__CONTROL__BODY_DELIVERIES, WAIT_MS, &answer, &(struct error){0}))
            break;
        const Pb__Deliveries *list = answer.control->deliveries;
        for (size_t i = 0; i < list->n_topics; i++)
            if (catalog_find_topic(catalog, &cache, slice_of_text(list->topics[i]->topic),
                                   &(struct topic){0}))
                count(stats, list->topics[i]);
        has_more = list->has_more;
    }
    catalog_cache_free(&cache);
}
