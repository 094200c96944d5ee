#include "cli/store/patch.h"

#include <inttypes.h>

#include "storaged/store/disk/store_file.h"
#include "storaged/store/log/tombstone.h"

enum {
    TOMBSTONE_SIZE_MIN = RECORD_FIXED_SIZE + sizeof TOMBSTONE_TOPIC - 1,
    PIECE_SIZE = MIB,
};

static bool keep(struct commit_log *log, struct bad_span span, const char *folder,
                 struct error *err)
{
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    AUTO_FREE char *path = text_format("%s/log-%020" PRIu64, folder, span.offset);
    AUTO_FREE uint8_t *bytes = memory_resize(NULL, PIECE_SIZE, 1);
    AUTO_CLOSE int fd = -1;
    if (!file_open(path, O_WRONLY | O_CREAT, &fd, err))
        return false;
    for (uint64_t at = span.offset; at < span.end; at += PIECE_SIZE) {
        struct slice piece = slice_of(bytes, MIN(span.end - at, PIECE_SIZE));
        if (!commit_log_read(log, &file, at, bytes, piece.size, err) ||
            !file_write_at(fd, path, piece, at - span.offset, err))
            return false;
    }
    return path_sync(path, err) && path_sync(folder, err);
}

static bool write_tombstone(int fd, const char *path, uint64_t position, struct stamp stamp,
                            size_t size, struct error *err)
{
    AUTO_FREE uint8_t *zeros = memory_zeroed(size, 1);
    AUTO_BUFFER struct buffer bytes = {0};
    struct writer w = buffer_extend(&bytes, size);
    record_write(&w,
                 &(struct record){.sys_flag = SYS_FLAG_TRANSACTION_ROLLBACK,
                                  .stamp = stamp,
                                  .is_bare = true, /* It holds nothing, and must fit any span. */
                                  .topic = SLICE(TOMBSTONE_TOPIC),
                                  .body = slice_of(zeros, size - TOMBSTONE_SIZE_MIN)});
    return file_write_at(fd, path, buffer_slice(&bytes), position, err);
}

static bool cover(const struct commit_log *log, const char *path, struct bad_span span,
                  struct error *err)
{
    uint64_t base = commit_log_base_of(log, span.offset);
    bool ends_file = span.end == base + log->file_size;
    uint64_t end = span.end - (ends_file ? RECORD_BLANK_SIZE : 0);
    AUTO_CLOSE int fd = -1;
    if (!file_create_sized(path, log->file_size, SLICE(""), 0, err) ||
        !file_open(path, O_WRONLY, &fd, err))
        return false;
    uint64_t at = span.offset;
    for (size_t size = 0; at + TOMBSTONE_SIZE_MIN <= end; at += size) {
        size = end - at >= 2 * (uint64_t)PIECE_SIZE ? PIECE_SIZE : end - at;
        if (!write_tombstone(fd, path, at - base, (struct stamp){at, 0, span.time_before_ms}, size,
                             err))
            return false;
    }
    if (!ends_file && at != end)
        return error_set(err, ERROR_DAMAGED,
                         "the span at offset %" PRIu64 " is too short for a record", at);
    uint8_t blank[RECORD_BLANK_SIZE];
    return (!ends_file ||
            file_write_at(fd, path, record_blank(blank, span.end - at), at - base, err)) &&
           path_sync(path, err) && path_sync_parent(path, err);
}

bool patch_span(struct commit_log *log, struct bad_span span, const char *keep_folder,
                struct error *err)
{
    uint64_t base = commit_log_base_of(log, span.offset);
    VECTOR_EACH(file, &log->files)
        if (file->base == base)
            return keep(log, span, keep_folder, err) && cover(log, file->path, span, err);
    AUTO_FREE char *path = commit_log_new_path(log, base);
    return cover(log, path, span, err);
}
