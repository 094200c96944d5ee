#include "storaged/store/log/commit_log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "common/bytes/reader.h"
#include "common/file/fd.h"
#include "common/log/log.h"
#include "common/thread/thread.h"
#include "storaged/store/disk/store_file.h"

static int compare_files(const void *a, const void *b)
{
    uint64_t left = ((const struct log_file *)a)->base;
    uint64_t right = ((const struct log_file *)b)->base;
    return (left > right) - (left < right);
}

static bool find_files(struct commit_log *log, const char *folder, struct error *err)
{
    AUTO_NAMES struct names names = {0};
    if (!folder_list(folder, &names, err))
        return false;
    dev_t device = disk_measure(folder).device;
    VECTOR_EACH(name, &names.all) {
        uint64_t base = 0;
        if (!numbered_name_parse(*name, &base)) {
            log_warn(
                "ignoring %s/%s, which is not a log file; RocketMQ would not start with it there",
                folder, ESCAPED(slice_of_text(*name)));
            continue;
        }
        VECTOR_PUSH(
            &log->files,
            (struct log_file){.base = base, .path = numbered_path(folder, base), .device = device});
        struct log_file *file = &VECTOR_LAST(&log->files);
        if (!file_size_of(file->path, &file->size_found, err))
            return false;
    }
    return true;
}

static void choose_file_size(struct commit_log *log, uint64_t configured)
{
    VECTOR_EACH(file, &log->files)
        log->file_size = MAX(log->file_size, file->size_found);
    /* A file that ends just where the next begins is surer evidence than the largest. */
    for (size_t i = 1; i < log->files.count; i++) {
        const struct log_file *file = &log->files.items[i - 1];
        if (file->size_found > 0 && file->base + file->size_found == file[1].base)
            log->file_size = file->size_found;
    }
    if (log->file_size == 0)
        log->file_size = configured;
}

static void add_folders(struct names *folders, const char *list, const struct names *except)
{
    for (struct slice rest = slice_of_text(list); rest.size > 0;) {
        struct slice folder = slice_split(&rest, ',');
        bool is_excepted = false;
        VECTOR_EACH(name, &except->all)
            is_excepted |= slice_is(folder, *name);
        if (!is_excepted)
            names_add(folders, slice_copy(folder));
    }
    names_sort(folders);
}

static void list_folders(struct commit_log *log)
{
    const char *list = log->settings->store_path_commit_log;
    const struct names none = {0};
    add_folders(&log->folders, log->settings->read_only_commit_log_store_paths, &none);
    add_folders(&log->open_folders, list, &log->folders);
    if (log->open_folders.all.count == 0) /* RocketMQ too writes to its only folder. */
        add_folders(&log->open_folders, list, &none);
    add_folders(&log->folders, list, &none);
}

bool commit_log_open(struct commit_log *log, const struct settings *settings, struct error *err)
{
    *log = (struct commit_log){.settings = settings};
    list_folders(log);
    VECTOR_EACH(folder, &log->folders.all)
        if (!find_files(log, *folder, err))
            return false;
    VECTOR_SORT(&log->files, compare_files);
    choose_file_size(log, (uint64_t)settings->mapped_file_size_commit_log);
    log->min = log->files.count > 0 ? log->files.items[0].base : 0;
    return true;
}

static bool check_file(const struct commit_log *log, size_t index, struct error *err)
{
    const struct log_file *file = &log->files.items[index];
    uint64_t expected = log->min + index * log->file_size;
    if (file->base % log->file_size != 0 || log->file_size > INT32_MAX)
        return error_set(err, ERROR_DAMAGED, "%s does not fit a log of %" PRIu64 "-byte files",
                         file->path, log->file_size);
    if (file->base < expected)
        return error_set(err, ERROR_DAMAGED, "%s and %s are the same part of the log",
                         file[-1].path, file->path);
    if (file->base > expected)
        return error_set(err, ERROR_DAMAGED, "the log file %020" PRIu64 " is missing after %s",
                         expected, file[-1].path);
    bool may_be_short = index + 1 == log->files.count || file[1].size_found == 0;
    if (file->size_found > log->file_size || (file->size_found < log->file_size && !may_be_short))
        return error_set(err, ERROR_DAMAGED, "%s has %" PRIu64 " bytes, not %" PRIu64, file->path,
                         file->size_found, log->file_size);
    return true;
}

bool commit_log_check_layout(const struct commit_log *log, struct error *err)
{
    for (size_t i = 0; i < log->files.count; i++)
        if (!check_file(log, i, err))
            return error_remedy(
                err,
                "Check storePathCommitLog and its mounts, or restore the file. " REPAIR_REMEDY);
    return true;
}

void commit_log_close(struct commit_log *log)
{
    VECTOR_EACH(file, &log->files)
        free(file->path);
    VECTOR_FREE(&log->files);
    names_free(&log->folders);
    names_free(&log->open_folders);
}

bool commit_log_is_short_at(const struct commit_log *log, uint64_t offset)
{
    VECTOR_EACH(file, &log->files)
        if (offset - file->base < log->file_size)
            return file->size_found < log->file_size;
    return true;
}

uint64_t commit_log_files_end(struct commit_log *log)
{
    WITH_LOCK(&log->mutex);
    return log->files.count > 0 ? VECTOR_LAST(&log->files).base + log->file_size : log->min;
}

/* With the mutex held. */
static const struct log_file *file_at(const struct commit_log *log, uint64_t offset)
{
    struct log_file wanted = {.base = commit_log_base_of(log, offset)};
    return log->files.count > 0
               ? bsearch(&wanted, log->files.items, log->files.count, sizeof wanted, compare_files)
               : NULL;
}

char *commit_log_path(struct commit_log *log, uint64_t offset)
{
    WITH_LOCK(&log->mutex);
    const struct log_file *file = file_at(log, offset);
    return file ? text_copy(file->path) : NULL;
}

void commit_log_add_lost(struct commit_log *log, const char *path)
{
    const char *slash = strrchr(path, '/');
    uint64_t base = 0;
    if (!slash || !numbered_name_parse(slash + 1, &base))
        return;
    log->has_lost_its_start |= base < log->min;
    if (base < log->min || base >= commit_log_files_end(log) || file_at(log, base))
        return;
    VECTOR_PUSH(&log->files, (struct log_file){base, text_copy(path), log->file_size,
                                               disk_measure(path).device, .was_lost = true});
    VECTOR_SORT(&log->files, compare_files);
}

bool commit_log_has_lost(struct commit_log *log, uint64_t base)
{
    AUTO_FREE char *path = commit_log_path(log, base);
    if (!path || path_exists(path))
        return false;
    AUTO_FREE char *folder = path_parent(path);
    bool has_folder = path_exists(folder);
    dev_t device = disk_measure(folder).device;
    WITH_LOCK(&log->mutex);
    const struct log_file *file = file_at(log, base);
    return file && base >= log->min &&
           (file->was_lost ||
            (has_folder && device == file->device && base + log->file_size <= log->durable));
}

static bool open_stand_in(struct commit_log *log, struct log_handle *handle, struct error *err)
{
    uint8_t blank[RECORD_BLANK_SIZE];
    log->misses_file = handle->is_stand_in = true;
    handle->fd = memfd_create("gantry-lost-file", MFD_CLOEXEC);
    if (handle->fd < 0)
        return error_from_errno(err, errno, "cannot make a stand-in for %s", handle->path);
    return file_write_at(handle->fd, handle->path, record_blank(blank, log->file_size), 0, err);
}

void log_handle_close(struct log_handle *handle)
{
    close_fd(&handle->fd);
    free(TAKE(handle->path));
}

bool commit_log_seek(struct commit_log *log, struct log_handle *handle, uint64_t offset, int flags,
                     struct error *err)
{
    if (handle->fd >= 0 && offset - handle->base < log->file_size)
        return true;
    log_handle_close(handle);
    handle->base = commit_log_base_of(log, offset);
    handle->path = commit_log_path(log, offset);
    if (!handle->path)
        return error_set(err, ERROR_INVALID, "no log file holds offset %" PRIu64, offset);
    handle->is_stand_in = false;
    return file_open(handle->path, flags, &handle->fd, err) ||
           (flags == O_RDONLY && err->system_errno == ENOENT &&
            commit_log_has_lost(log, handle->base) && open_stand_in(log, handle, err));
}

bool commit_log_read(struct commit_log *log, struct log_handle *handle, uint64_t offset, void *out,
                     size_t size, struct error *err)
{
    return commit_log_seek(log, handle, offset, O_RDONLY, err) &&
           file_read_padded(handle->fd, handle->path, out, size, offset - handle->base, err);
}

bool commit_log_read_head(struct commit_log *log, struct log_handle *handle, uint64_t offset,
                          struct record_head *out, struct error *err)
{
    uint8_t bytes[RECORD_FIXED_SIZE];
    if (!commit_log_read(log, handle, offset, bytes, sizeof bytes, err))
        return false;
    struct record record;
    bool found = record_parse_head(slice_of(bytes, sizeof bytes), &record) &&
                 record.stamp.commitlog_offset == offset &&
                 record.size <= handle->base + log->file_size - offset;
    *out = found ? (struct record_head){record.size, record.stamp.store_time_ms}
                 : (struct record_head){0};
    return true;
}

bool commit_log_read_record(struct commit_log *log, struct log_handle *handle, uint64_t offset,
                            size_t size, struct buffer *bytes, struct record *out,
                            struct error *err)
{
    bytes->size = 0;
    if (!commit_log_read(log, handle, offset, buffer_reserve(bytes, size), size, err))
        return offset < log->min &&
               error_set(err, ERROR_DAMAGED, "the record at offset %" PRIu64 " has expired",
                         offset);
    bytes->size = size;
    enum record_flaw flaw = record_check(buffer_slice(bytes), offset, out);
    return flaw == RECORD_SOUND ||
           error_set(err, ERROR_DAMAGED, "the record at offset %" PRIu64 " is damaged: %s", offset,
                     record_flaw_text(flaw));
}

static enum pressure pressure_on(const struct commit_log *log, const char *folder)
{
    return pressure_on_log(log->settings, disk_measure(folder));
}

enum pressure commit_log_pressure(const struct commit_log *log)
{
    enum pressure least = PRESSURE_FULL;
    VECTOR_EACH(folder, &log->open_folders.all)
        least = MIN(least, pressure_on(log, *folder));
    return least;
}

char *commit_log_new_path(const struct commit_log *log, uint64_t base)
{
    char *const *folders = log->open_folders.all.items;
    size_t count = log->open_folders.all.count;
    enum pressure least = commit_log_pressure(log);
    ASSERT(count > 0);
    uint64_t turn = base / log->file_size;
    for (size_t tries = 0; tries < count && pressure_on(log, folders[turn % count]) > least;
         tries++)
        turn++;
    return numbered_path(folders[turn % count], base);
}

bool commit_log_add_file(struct commit_log *log, struct error *err)
{
    uint64_t base = commit_log_files_end(log);
    AUTO_FREE char *path = commit_log_new_path(log, base);
    AUTO_FREE char *folder = path_parent(path);
    if (!folder_make(folder, NULL, err) ||
        !file_create_sized(path, log->file_size, SLICE(""), 0, err) || !path_sync(path, err) ||
        !path_sync(folder, err))
        return error_add_disk_usage(err, folder);
    dev_t device = disk_measure(folder).device;
    WITH_LOCK(&log->mutex);
    VECTOR_PUSH(&log->files, (struct log_file){base, TAKE(path), log->file_size, .device = device});
    return true;
}

bool commit_log_remove_after(struct commit_log *log, uint64_t offset, struct error *err)
{
    WITH_LOCK(&log->mutex);
    for (; log->files.count > 0 && VECTOR_LAST(&log->files).base > offset; log->files.count--) {
        if (!path_remove(VECTOR_LAST(&log->files).path, err))
            return false;
        free(VECTOR_LAST(&log->files).path);
    }
    return true;
}

bool commit_log_remove_first(struct commit_log *log, struct error *err)
{
    AUTO_FREE char *path = commit_log_path(log, log->min);
    /* While it is open the unlink is quick, and the space comes back at the close. */
    AUTO_CLOSE __attribute__((unused)) int fd = open(path, O_RDONLY | O_CLOEXEC);
    log->min += log->file_size; /* First, so that whoever finds the file gone knows why. */
    if (!path_remove(path, err)) {
        log->min -= log->file_size;
        return false;
    }
    WITH_LOCK(&log->mutex);

    free(log->files.items[0].path);
    VECTOR_DROP_FRONT(&log->files, 1);
    return true;
}

char *commit_log_describe(struct commit_log *log, uint64_t offset)
{
    AUTO_FREE char *path = commit_log_path(log, offset);
    if (!path)
        return text_format("offset %" PRIu64 " (no file %020" PRIu64 " in %s)", offset,
                           commit_log_base_of(log, offset), log->folders.all.items[0]);
    return text_format("offset %" PRIu64 " (%s, byte %" PRIu64 ")", offset, path,
                       offset % log->file_size);
}
