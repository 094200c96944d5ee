/* figures: how the benchmarks print latencies. */
#pragma once

#include "cli/bench/histogram.h"
#include "common/json/writer.h"

double figures_ms(const struct histogram *histogram, double percent);

/* The headings of the latency columns, and one row's values. Each ends the line. */
void figures_print_headings(void);
void figures_print(const struct histogram *histogram);

/* The same as fields: p50Ms and so on. */
void figures_write(struct json_writer *w, const struct histogram *histogram);
void figures_write_decimal(struct json_writer *w, const char *name, double value);
