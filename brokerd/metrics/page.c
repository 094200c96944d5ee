#include "brokerd/metrics/page.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/log/log.h"

static const char *const TYPE_NAMES[] = {"counter", "gauge", "histogram"};

/* A label that a sample has twice would spoil the whole page. */
static const char *const OWN_LABELS[] = {
    "address",      "consume_mode",  "consumer_group", "disk",
    "is_retry",     "is_system",     "language",       "le",
    "process",      "protocol_type", "quantile",       "request",
    "request_code", "response_code", "ring",           "storage_medium",
    "storage_type", "topic",         "version"};

enum charset {
    ASCII_ONLY, /* For text from clients: one malformed UTF-8 sequence would fail every scrape. */
    UTF_8
};

static void add_label(struct buffer *out, struct slice name, struct slice value,
                      enum charset charset)
{
    buffer_add_u8(out, ',');
    buffer_add(out, name);
    buffer_add_text(out, "=\"");
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = value.data[i];
        if (byte == '"' || byte == '\\')
            buffer_add_u8(out, '\\');
        if (byte < ' ' || (byte > '~' && charset == ASCII_ONLY))
            buffer_printf(out, "\\\\x%02x", byte);
        else
            buffer_add_u8(out, byte);
    }
    buffer_add_u8(out, '"');
}

static bool is_label_name(struct slice name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum(name.data[i]) && name.data[i] != '_')
            return false;
    return name.size > 0 && !isdigit(name.data[0]) && !slice_starts_with(name, SLICE("__"));
}

static bool is_taken(struct slice name, struct slice labels)
{
    for (size_t i = 0; i < COUNT_OF(OWN_LABELS); i++)
        if (slice_is(name, OWN_LABELS[i]))
            return true;
    AUTO_FREE char *start = text_format(",%.*s=\"", SLICE_ARG(name));
    return slice_find(labels, slice_of_text(start)) < labels.size;
}

static void add_operators_label(struct buffer *out, struct slice item)
{
    struct slice value = item;
    struct slice name = slice_trim(slice_split(&value, ':'));
    value = slice_trim(value);
    if (!is_label_name(name) || value.size == 0)
        log_warn("metricsLabel: ignoring \"%s\"; write name:value, with letters, digits and _ in "
                 "the name",
                 ESCAPED(item));
    else if (is_taken(name, buffer_slice(out)))
        log_warn("metricsLabel: ignoring \"%s\"; that name is taken", ESCAPED(item));
    else
        add_label(out, name, value, UTF_8);
}

void page_common_labels(const struct settings *settings, struct buffer *out)
{
    add_label(out, SLICE("cluster"), slice_of_text(settings->broker_cluster_name), UTF_8);
    add_label(out, SLICE("node_id"), slice_of_text(settings->broker_name), UTF_8);
    add_label(out, SLICE("node_type"), SLICE("broker"), UTF_8);
    for (struct slice rest = slice_of_text(settings->metrics_label); rest.size > 0;) {
        struct slice item = slice_trim(slice_split(&rest, ','));
        if (item.size > 0)
            add_operators_label(out, item);
    }
    buffer_drop_front(out, 1);
}

void page_free(struct page *page)
{
    buffer_free(&page->text);
    buffer_free(&page->labels);
}

void page_family(struct page *page, const char *name, enum metric_type type, const char *help)
{
    page->family = name;
    buffer_printf(&page->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, TYPE_NAMES[type]);
}

void page_label(struct page *page, const char *name, const char *value)
{
    add_label(&page->labels, slice_of_text(name), slice_of_text(value), ASCII_ONLY);
}

void page_flag(struct page *page, const char *name, bool value)
{
    page_label(page, name, value ? "true" : "false");
}

/* Returns where its value goes. */
static struct buffer *begin_sample(struct page *page, const char *suffix)
{
    buffer_printf(&page->text, "%s%s{%.*s%.*s} ", page->family, suffix,
                  SLICE_ARG(page->common_labels), SLICE_ARG(buffer_slice(&page->labels)));
    page->labels.size = 0;
    return &page->text;
}

void page_sample(struct page *page, uint64_t value)
{
    buffer_printf(begin_sample(page, ""), "%" PRIu64 "\n", value);
}

void page_sample_real(struct page *page, double value)
{
    buffer_printf(begin_sample(page, ""), "%.15g\n", value);
}

void page_single(struct page *page, const char *name, enum metric_type type, const char *help,
                 uint64_t value)
{
    page_family(page, name, type, help);
    page_sample(page, value);
}

void page_histogram(struct page *page, const char *name, const char *help,
                    const struct distribution *values, double scale)
{
    page_family(page, name, HISTOGRAM, help);
    uint64_t so_far = 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        char bound[32] = "+Inf";
        if (i + 1 < BUCKET_COUNT)
            (void)snprintf(bound, sizeof bound, "%.15g", (double)(UINT64_C(1) << i) * scale);
        so_far += values->counts[i];
        page_label(page, "le", bound);
        buffer_printf(begin_sample(page, "_bucket"), "%" PRIu64 "\n", so_far);
    }
    buffer_printf(begin_sample(page, "_sum"), "%.15g\n", (double)values->total * scale);
    buffer_printf(begin_sample(page, "_count"), "%" PRIu64 "\n", so_far);
}
