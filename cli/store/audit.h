/* audit: one pass over the whole log that checks each record, and the queues and index against it.
 * It changes nothing. */
#pragma once

#include "cli/store/offline.h"

enum {
    AUDIT_LISTED_MAX = 1000
};

/* A part of one log file that holds no sound record. */
struct bad_span {
    uint64_t offset;
    uint64_t end;
    int64_t time_before_ms;
};

struct audit {
    struct offline *offline;
    uint64_t records;
    uint64_t queue_entries;
    uint64_t index_entries;
    uint64_t log_end;

    size_t problem_count;
    struct names problems; /* The first ones. */
    struct names notes;    /* What is worth knowing but needs no repair. */
    VECTOR(struct bad_span) bad_spans;
    bool log_is_short; /* It once reached beyond log_end. */
    bool index_is_wrong;
};

/* Shows a progress bar on a terminal. Free the audit whatever the result. */
MUST_USE bool audit_run(struct audit *audit, struct offline *offline, struct error *err);
void audit_free(struct audit *audit);
#define AUTO_AUDIT __attribute__((cleanup(audit_free)))

void audit_problem(struct audit *audit, const char *format, ...) PRINTF_LIKE(2, 3);

/* True if the offset lies in a bad span found so far. */
bool audit_is_in_bad_span(const struct audit *audit, uint64_t offset);
