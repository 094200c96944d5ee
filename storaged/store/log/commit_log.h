/* commit_log: which files the log has, where they are, and how far it reaches.
 *
 * Invariants: the files are contiguous and of one size; min <= durable <= written; and every byte
 * from `written` on is zero, so that a lost sector can never show an older record.
 * Threads: any. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/bytes/buffer.h"
#include "common/config/settings.h"
#include "common/record/record.h"
#include "common/thread/wakeup.h"
#include "storaged/store/disk/folder.h"
#include "storaged/store/disk/pressure.h"

struct log_file {
    uint64_t base;
    char *path;
    uint64_t size_found; /* At start-up. */
    dev_t device;        /* Of its folder, which tells a file that is lost from a disk unmounted. */
    bool was_lost;       /* Before this start. */
};

struct commit_log {
    const struct settings *settings;
    struct names folders;
    struct names open_folders; /* Those that get new files. Sorted, as RocketMQ spreads them. */
    uint64_t file_size;
    _Atomic uint64_t min;     /* Retention raises it. */
    _Atomic uint64_t written; /* Whoever loads either may read the log up to there. */
    _Atomic uint64_t durable;
    _Atomic uint64_t stamped; /* With the transient pool: how far `written` will get by itself. */
    atomic_bool is_awaited;   /* Somebody waits for that. */
    struct wakeup progress;   /* For those who wait until any of these has moved. */
    bool has_lost_its_start;  /* A file that is listed as lost lay before `min`. */
    atomic_bool misses_file;  /* A reader has been given a stand-in. */

    pthread_mutex_t mutex;
    VECTOR(struct log_file) files;
};

/* Where the log ends once all that the transient pool holds is written. */
static inline uint64_t commit_log_stamped_end(const struct commit_log *log)
{
    uint64_t stamped = log->stamped;
    uint64_t written = log->written;
    return MAX(stamped, written);
}

/* The same, for one who is about to wait for it: the pool then keeps it no longer. */
static inline uint64_t commit_log_hasten(struct commit_log *log)
{
    uint64_t end = commit_log_stamped_end(log);
    if (end > log->written)
        log->is_awaited = true;
    return end;
}

/* Finds the files, and changes nothing. Close the log whatever the result. */
MUST_USE bool commit_log_open(struct commit_log *log, const struct settings *settings,
                              struct error *err);
/* Refuses gaps and files of the wrong size. Only the last may be short. */
MUST_USE bool commit_log_check_layout(const struct commit_log *log, struct error *err);
void commit_log_close(struct commit_log *log);

static inline uint64_t commit_log_base_of(const struct commit_log *log, uint64_t offset)
{
    return offset - offset % log->file_size;
}

/* For start-up: the file that should hold `offset` was missing or short. */
bool commit_log_is_short_at(const struct commit_log *log, uint64_t offset);

/* For start-up: fills the gap that a file left which is known to be lost. */
void commit_log_add_lost(struct commit_log *log, const char *path);
/* True if the file at `base` is one of the log's finished ones, and gone from a disk that is not.
 */
bool commit_log_has_lost(struct commit_log *log, uint64_t base);

/* Where the last file ends; `min` if there is none. */
uint64_t commit_log_files_end(struct commit_log *log);

/* An open file of the log. Starts as LOG_HANDLE_NONE. */
struct log_handle {
    int fd;
    uint64_t base;
    char *path;
    bool is_stand_in; /* For a lost file: it reads as a blank, then zeros. */
};

#define LOG_HANDLE_NONE ((struct log_handle){.fd = -1})
void log_handle_close(struct log_handle *handle);
#define AUTO_LOG_HANDLE __attribute__((cleanup(log_handle_close)))

/* Points the handle at the file that holds `offset`, unless it is there already. */
MUST_USE bool commit_log_seek(struct commit_log *log, struct log_handle *handle, uint64_t offset,
                              int flags, struct error *err);

/* Within one file. */
MUST_USE bool commit_log_read(struct commit_log *log, struct log_handle *handle, uint64_t offset,
                              void *out, size_t size, struct error *err);

struct record_head {
    uint32_t size; /* 0: no record starts there. */
    int64_t store_time_ms;
};

/* Reads only the fixed part of the record at `offset`. */
MUST_USE bool commit_log_read_head(struct commit_log *log, struct log_handle *handle,
                                   uint64_t offset, struct record_head *out, struct error *err);

/* The record of that size at `offset`, into `bytes`, which `out` borrows from. One that fails its
 * checks or has expired is ERROR_DAMAGED. */
MUST_USE bool commit_log_read_record(struct commit_log *log, struct log_handle *handle,
                                     uint64_t offset, size_t size, struct buffer *bytes,
                                     struct record *out, struct error *err);

/* That on the open folder that has the least. */
enum pressure commit_log_pressure(const struct commit_log *log);
/* Where a new file at that offset goes: in turn, to the folders that have only that pressure. The
 * caller frees it. */
MUST_USE char *commit_log_new_path(const struct commit_log *log, uint64_t base);
/* Adds the next file, durably. */
MUST_USE bool commit_log_add_file(struct commit_log *log, struct error *err);
/* Removes, durably, the files that begin after `offset`. */
MUST_USE bool commit_log_remove_after(struct commit_log *log, uint64_t offset, struct error *err);

/* Raises `min` past the first file, and removes that durably. */
MUST_USE bool commit_log_remove_first(struct commit_log *log, struct error *err);
/* NULL if no file holds the offset. The caller frees it. */
MUST_USE char *commit_log_path(struct commit_log *log, uint64_t offset);

/* "offset N (file, byte M)", for messages. The caller frees it. */
MUST_USE char *commit_log_describe(struct commit_log *log, uint64_t offset);

#define REPAIR_REMEDY "With the broker stopped, `gantry store repair` shows what can be done."
