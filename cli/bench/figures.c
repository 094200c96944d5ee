#include "cli/bench/figures.h"

#include <math.h>
#include <stdio.h>

#include "common/memory/memory.h"

static const struct {
    const char *heading;
    const char *field;
    double percent;
} percentiles[] = {
    {"p50 ms", "p50Ms", 50},      {"p90 ms", "p90Ms", 90},  {"p99 ms", "p99Ms", 99},
    {"p99.9 ms", "p999Ms", 99.9}, {"max ms", "maxMs", 100},
};

double figures_ms(const struct histogram *histogram, double percent)
{
    return histogram->count == 0 ? NAN : (double)histogram_percentile_ns(histogram, percent) / 1e6;
}

void figures_print_headings(void)
{
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        printf(" %8s", percentiles[i].heading);
    putchar('\n');
}

void figures_print(const struct histogram *histogram)
{
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        if (histogram->count == 0)
            printf(" %8s", "-");
        else
            printf(" %8.2f", figures_ms(histogram, percentiles[i].percent));
    putchar('\n');
}

void figures_write_decimal(struct json_writer *w, const char *name, double value)
{
    json_key(w, name);
    json_write_double(w, value, 3);
}

void figures_write(struct json_writer *w, const struct histogram *histogram)
{
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        figures_write_decimal(w, percentiles[i].field,
                              figures_ms(histogram, percentiles[i].percent));
}
