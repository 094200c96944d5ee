/* log_files: reads the commit log through read-only descriptors that storaged hands over. The
 * most recently used stay open. Threads: any. */
#pragma once

#include "brokerd/store/store_link.h"
#include "common/file/view.h"
#include "common/record/record.h"
#include "proto/query.h"

enum {
    LOG_FILES_OPEN_MAX = 32
};

struct open_log_file {
    char *path; /* NULL: the slot is free. */
    int fd;
    uint64_t base;
    uint64_t era;
    bool is_stand_in;
    size_t users;
    uint64_t last_use;
    struct view view;
    _Atomic bool needs_trim;
};

struct log_files {
    struct store_link *store;
    /* Appends a replica's copy of the record there, and has it written over this one. Blocks. */
    bool (*mend)(void *context, uint64_t offset, struct buffer *out);
    void *mend_context;
    _Atomic uint64_t file_size;
    _Atomic uint64_t era;
    pthread_mutex_t mutex;
    uint64_t uses;
    struct open_log_file open[LOG_FILES_OPEN_MAX];
};

void log_files_set_size(struct log_files *files, uint64_t file_size);
/* The log may have been cut, and its files made anew. */
void log_files_forget(struct log_files *files);
void log_files_close(struct log_files *files);

struct record_test {
    bool (*passes)(const void *context, const struct reply *reply, struct slice bytes,
                   uint64_t offset);
    const void *context;
};

/* Appends the extents' bytes, if that needs neither the disk nor storaged, and each passes. */
MUST_USE bool log_files_try_read(struct log_files *files, const struct reply *reply,
                                 struct record_test test, struct buffer *out);
/* Blocks. */
MUST_USE bool log_files_read(struct log_files *files, const struct reply *reply, struct buffer *out,
                             struct error *err);

/* The checked record at a log offset that a client gave. `out` borrows from `bytes`, which is
 * emptied first. An offset without a record is ERROR_INVALID. Blocks. */
MUST_USE bool log_files_read_record(struct log_files *files, uint64_t offset, struct buffer *bytes,
                                    struct record *out, struct error *err);
/* The same, if it is there and needs neither the disk nor storaged. */
MUST_USE bool log_files_try_record(struct log_files *files, uint64_t offset, struct buffer *bytes,
                                   struct record *out);
/* Bytes within one file. Blocks. */
MUST_USE bool log_files_read_extent(struct log_files *files, struct extent extent,
                                    struct buffer *out, struct error *err);

/* Closes the files that retention has deleted, which frees their space, and trims the views of the
 * others. Call about once a second. Blocks. */
void log_files_tidy(struct log_files *files);

/* Logs a record that must not be served, with its file. */
void log_files_report_damage(struct log_files *files, uint64_t offset, const char *problem);
