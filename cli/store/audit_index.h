/* audit_index: walks the index in step with the log, so each entry meets its key, and rebuilds each
 * file's chains and slots to compare them. */
#pragma once

#include "cli/store/audit.h"

struct index_audit {
    struct audit *audit;
    struct index_files files;
    struct index_geometry geometry;
    size_t file; /* The next entry's. */
    uint32_t number;
    int fd;
    uint32_t *slots;
    struct index_entry *entries;
    uint32_t loaded_from;
    uint64_t missing_keys;
    uint64_t unindexed_keys; /* After the index's end. */
};

/* Close it whatever the result. */
MUST_USE bool index_audit_open(struct index_audit *index, struct audit *audit, struct error *err);
void index_audit_close(struct index_audit *index);

MUST_USE bool index_audit_record(struct index_audit *index, const struct record *record,
                                 struct error *err);
MUST_USE bool index_audit_finish(struct index_audit *index, struct error *err);
