#include "cli/backup/copying.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/record/record.h"
#include "storaged/store/disk/progress.h"
#include "storaged/store/disk/store_file.h"

enum {
    CHUNK_SIZE = MIB,
};

/* 0 at the end of the file. */
static bool read_chunk(int fd, const char *path, uint8_t *chunk, size_t *out_size,
                       struct error *err)
{
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, chunk, CHUNK_SIZE));
    *out_size = (size_t)MAX(size, 0);
    return size >= 0 || error_from_errno(err, errno, "cannot read %s", path);
}

bool copy_file(const char *from_folder, const char *to_folder, const char *name, struct error *err)
{
    AUTO_FREE char *from = text_format("%s/%s", from_folder, name);
    AUTO_FREE char *to = text_format("%s/%s", to_folder, name);
    AUTO_FREE char *parent = path_parent(to);
    AUTO_FREE uint8_t *chunk = memory_resize(NULL, CHUNK_SIZE, 1);
    AUTO_CLOSE int source = -1;
    AUTO_CLOSE int copy = -1;
    struct stat status;
    if (!file_open(from, O_RDONLY, &source, err) || !folder_make(parent, NULL, err) ||
        !file_open(to, O_WRONLY | O_CREAT | O_TRUNC, &copy, err))
        return false;
    if (fstat(source, &status) != 0 || fchmod(copy, status.st_mode & 0666) != 0)
        return error_from_errno(err, errno, "cannot give %s the permissions of %s", to, from);
    for (size_t size = 1, at = 0; size > 0; at += size)
        if (!read_chunk(source, from, chunk, &size, err) ||
            !file_write_at(copy, to, slice_of(chunk, size), at, err))
            return false;
    return path_sync(to, err);
}

static bool open_copy(const struct commit_log *log, const char *path, int *out_fd,
                      struct error *err)
{
    return (path_exists(path) || file_create_sized(path, log->file_size, SLICE(""), 0, err)) &&
           file_open(path, O_WRONLY, out_fd, err);
}

static bool copy_in_file(struct commit_log *log, uint64_t from, uint64_t end, const char *to_folder,
                         struct progress *progress, struct error *err)
{
    uint64_t base = commit_log_base_of(log, from);
    AUTO_FREE char *source_path = commit_log_path(log, base);
    AUTO_FREE char *path = numbered_path(to_folder, base);
    AUTO_FREE uint8_t *chunk = memory_resize(NULL, CHUNK_SIZE, 1);
    AUTO_CLOSE int source = -1;
    AUTO_CLOSE int copy = -1;
    if (!source_path)
        return error_from_errno(err, ENOENT, "the log has no file for %s", path);
    if (!file_open(source_path, O_RDONLY, &source, err) || !open_copy(log, path, &copy, err))
        return false;
    for (uint64_t at = from; at < end; at += CHUNK_SIZE) {
        size_t size = (size_t)MIN(CHUNK_SIZE, end - at);
        if (!file_read_at(source, source_path, chunk, size, at - base, err) ||
            !file_write_at(copy, path, slice_of(chunk, size), at - base, err))
            return false;
        progress_leap(progress, at);
    }
    if (fdatasync(copy) != 0)
        return error_from_errno(err, errno, "cannot sync %s", path);
    /* The copy must not push the broker's pages out, and a check is to read the disk. */
    (void)posix_fadvise(copy, 0, 0, POSIX_FADV_DONTNEED);
    return true;
}

static bool blank_rest_of_file(struct commit_log *log, uint64_t from, const char *to_folder,
                               struct error *err)
{
    uint64_t base = commit_log_base_of(log, from);
    uint8_t blank[RECORD_BLANK_SIZE];
    AUTO_FREE char *path = numbered_path(to_folder, base);
    AUTO_CLOSE int copy = -1;
    return open_copy(log, path, &copy, err) &&
           file_write_at(copy, path, record_blank(blank, base + log->file_size - from), from - base,
                         err) &&
           path_sync(path, err);
}

bool copy_log(struct commit_log *log, uint64_t from, uint64_t end, const char *to_folder,
              struct gaps *gaps, struct error *err)
{
    struct progress progress = progress_begin("copying the log", from, end);
    if (!folder_make(to_folder, NULL, err))
        return false;
    for (uint64_t next; from < end; from = next) {
        next = MIN(end, commit_log_base_of(log, from) + log->file_size);
        bool is_lost = gaps && commit_log_has_lost(log, commit_log_base_of(log, from));
        if (is_lost)
            VECTOR_PUSH(&gaps->starts, from);
        if (!(is_lost ? blank_rest_of_file(log, from, to_folder, err)
                      : copy_in_file(log, from, next, to_folder, &progress, err)))
            return false;
    }
    return true;
}

bool file_checksum(const char *path, uint32_t *out, struct error *err)
{
    AUTO_FREE uint8_t *chunk = memory_resize(NULL, CHUNK_SIZE, 1);
    AUTO_CLOSE int fd = -1;
    *out = 0;
    if (!file_open(path, O_RDONLY, &fd, err))
        return false;
    for (size_t size = 1; size > 0; *out = (uint32_t)crc32_z(*out, chunk, size))
        if (!read_chunk(fd, path, chunk, &size, err))
            return false;
    return true;
}
