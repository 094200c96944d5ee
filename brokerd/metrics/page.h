/* page: writes Prometheus's text format. The samples of a family follow its heading.
 *
 *     page_family(page, "rocketmq_messages_in_total", COUNTER, "Messages stored.");
 *     page_label(page, "topic", topic);
 *     page_sample(page, count);
 */
#pragma once

#include "brokerd/metrics/traffic.h"
#include "common/config/settings.h"

enum metric_type {
    COUNTER,
    GAUGE,
    HISTOGRAM
};

struct page {
    struct buffer text;
    struct slice common_labels;
    const char *family;
    struct buffer labels; /* Of the next sample. */
};

void page_free(struct page *page);
#define AUTO_PAGE __attribute__((cleanup(page_free)))

/* Appends the labels that every sample has. What it cannot use of metricsLabel is logged. */
void page_common_labels(const struct settings *settings, struct buffer *out);

void page_family(struct page *page, const char *name, enum metric_type type, const char *help);
/* The value may be any bytes. */
void page_label(struct page *page, const char *name, const char *value);
void page_flag(struct page *page, const char *name, bool value);
void page_sample(struct page *page, uint64_t value);
void page_sample_real(struct page *page, double value);

/* Families with one sample. A histogram's values are shown multiplied by `scale`. */
void page_single(struct page *page, const char *name, enum metric_type type, const char *help,
                 uint64_t value);
void page_histogram(struct page *page, const char *name, const char *help,
                    const struct distribution *values, double scale);
