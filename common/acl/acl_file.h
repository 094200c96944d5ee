/* acl_file: the contents of one plain_acl.yml, from YAML and back.
 *
 * Values are taken as written, so a secret that looks like a number keeps its digits. Messages
 * give a line and a field's name, and never a value. */
#pragma once

#include "common/acl/account.h"

enum {
    ACL_FILE_SIZE_MAX = 16 * MIB
};

struct acl_file {
    char *path;
    struct white_list white_list;
    VECTOR(struct account *) accounts;
    int64_t version_counter; /* RocketMQ's DataVersion, which each edit by request advances. */
    int64_t version_ms;
    struct buffer warnings; /* Lines about what was ignored, or taken for DENY. */
};

/* Free the file whatever the result. */
MUST_USE bool acl_file_parse(struct acl_file *out, const char *path, struct slice yaml,
                             struct error *err);
void acl_file_free(struct acl_file *file);
#define AUTO_ACL_FILE __attribute__((cleanup(acl_file_free)))

/* Comments and unknown keys are not kept. */
void acl_file_print(const struct acl_file *file, struct buffer *out);
/* Replaces the file at its path, atomically and durably, with text that is known to parse. */
MUST_USE bool acl_file_save(const struct acl_file *file, struct error *err);
