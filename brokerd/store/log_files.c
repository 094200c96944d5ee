#include "brokerd/store/log_files.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/uio.h>

#include "brokerd/net/limits.h"
#include "common/clock/clock.h"
#include "common/file/file.h"
#include "common/log/log.h"
#include "common/memory/memory.h"

enum {
    FIRST_READ_SIZE = 2 * KIB, /* Most records are within it. */
    /* A view pays for a pull of many records that are near each other. Far apart, each would cost
     * a page fault, which is more than a read. */
    VIEWED_EXTENTS_MIN = 8,
    VIEWED_SPACING_MAX = 32 * KIB,
    EXTENTS_AHEAD = 3,
};

void log_files_set_size(struct log_files *files, uint64_t file_size)
{
    files->file_size = file_size;
}

void log_files_forget(struct log_files *files)
{
    files->era++;
}

static void close_file(struct open_log_file *file)
{
    view_close(&file->view);
    if (file->path)
        close(file->fd);
    free(TAKE(file->path));
}

void log_files_close(struct log_files *files)
{
    for (size_t i = 0; i < LOG_FILES_OPEN_MAX; i++)
        close_file(&files->open[i]);
}

/* Hold the mutex for these two. */
static struct open_log_file *use(struct log_files *files, struct open_log_file *file)
{
    file->users++;
    file->last_use = ++files->uses;
    return file;
}

/* NULL if it is not open. */
static struct open_log_file *find_and_use(struct log_files *files, uint64_t offset)
{
    for (struct open_log_file *file = files->open; file < files->open + LOG_FILES_OPEN_MAX; file++)
        if (file->path && offset - file->base < files->file_size && file->era == files->era)
            return use(files, file);
    return NULL;
}

static struct open_log_file *borrow(struct log_files *files, uint64_t offset)
{
    WITH_LOCK(&files->mutex);
    return find_and_use(files, offset);
}

static void give_back(struct log_files *files, struct open_log_file *file)
{
    if (!file)
        return;
    WITH_LOCK(&files->mutex);
    file->users--;
}

/* Closing can be slow, so what is to be closed is left in `opened`: the file that made room, or
 * that one itself. NULL if every slot is in use. */
static struct open_log_file *swap_in(struct log_files *files, struct open_log_file *opened)
{
    WITH_LOCK(&files->mutex);
    struct open_log_file *same = find_and_use(files, opened->base), *oldest = NULL;
    for (struct open_log_file *file = files->open; file < files->open + LOG_FILES_OPEN_MAX; file++)
        if (file->users == 0 && (!oldest || file->last_use < oldest->last_use))
            oldest = file;
    if (same || !oldest)
        return same;
    struct open_log_file evicted = *oldest;
    *oldest = *opened;
    *opened = evicted;
    return use(files, oldest);
}

static bool open_and_borrow(struct log_files *files, uint64_t offset, struct open_log_file **out,
                            struct error *err)
{
    Pb__OpenLogFile request = PB__OPEN_LOG_FILE__INIT;
    request.base_offset = offset - offset % files->file_size;
    uint64_t era = files->era;
    AUTO_PARCEL struct parcel answer = {0};
    if (!store_link_call(files->store, &CONTROL(OPEN_LOG_FILE, open_log_file, &request),
                         PB__CONTROL__BODY_LOG_FILE,
                         files->store->service->settings.store_outage_timeout_ms, &answer, err))
        return false;
    const char *path = answer.control->log_file->path;
    if (answer.fd_count != 1)
        return error_from_errno(err, EMFILE, "cannot open %s", path);
    struct open_log_file opened = {.path = text_copy(path),
                                   .fd = take_fd(&answer.fds[0]),
                                   .base = request.base_offset,
                                   .era = era,
                                   .is_stand_in = answer.control->log_file->is_stand_in};
    opened.view = view_open(opened.fd, files->file_size);
    *out = swap_in(files, &opened);
    close_file(&opened);
    return *out || error_from_errno(err, EMFILE, "cannot open %s", path);
}

/* Joins the extents from *index on that lie end to end. */
static struct extent next_run(const struct reply *reply, size_t *index)
{
    struct extent run = reply_extent(reply, (*index)++);
    for (; *index < reply_extent_count(reply); ++*index) {
        struct extent next = reply_extent(reply, *index);
        if (next.commitlog_offset != run.commitlog_offset + run.size)
            break;
        run.size += next.size;
    }
    return run;
}

/* Without `err` it does not block. */
static bool read_runs(struct log_files *files, const struct reply *reply, struct buffer *out,
                      struct error *err)
{
    struct open_log_file *file = NULL;
    bool ok = true;
    for (size_t index = 0; ok && index < reply_extent_count(reply);) {
        struct extent run = next_run(reply, &index);
        if (!file || run.commitlog_offset - file->base >= files->file_size) {
            give_back(files, file);
            file = borrow(files, run.commitlog_offset);
            if (!file && !(err && open_and_borrow(files, run.commitlog_offset, &file, err)))
                return false;
        }
        struct iovec space = {buffer_reserve(out, run.size), run.size};
        uint64_t position = run.commitlog_offset - file->base;
        /* What a finished file has lost reads as zeros, and so as damaged records. */
        bool is_finished = file->base + files->file_size <= files->store->lanes->gauges->written;
        ok = err ? (is_finished ? file_read_padded : file_read_at)(
                       file->fd, file->path, space.iov_base, run.size, position, err)
                 : preadv2(file->fd, &space, 1, (off_t)position, RWF_NOWAIT) == (ssize_t)run.size;
        out->size += run.size;
    }
    give_back(files, file);
    return ok;
}

/* Appends all the extents or none. Each is tested while later ones come from memory. */
static bool copy_from_view(struct log_files *files, const struct reply *reply,
                           struct record_test test, struct buffer *out)
{
    size_t count = reply_extent_count(reply), size_before = out->size;
    if (count < VIEWED_EXTENTS_MIN)
        return false;
    struct extent last = reply_extent(reply, count - 1);
    uint64_t start = reply_extent(reply, 0).commitlog_offset;
    uint64_t span = last.commitlog_offset + last.size - start;
    struct open_log_file *file = span <= count * VIEWED_SPACING_MAX ? borrow(files, start) : NULL;
    bool ok = file && view_is_cached(&file->view, start - file->base, span, clock_coarse_ms());
    /* Each is likely in a page of its own, and the processor looks up many pages at once. */
    for (size_t i = 0; ok && i < count; i++)
        view_prefetch(&file->view, reply_extent(reply, i).commitlog_offset - file->base, 1);
    for (size_t i = 0; ok && i < count; i++) {
        struct extent extent = reply_extent(reply, i);
        struct extent later = reply_extent(reply, MIN(i + EXTENTS_AHEAD, count - 1));
        uint8_t *copy = buffer_reserve(out, extent.size);
        ok = extent.commitlog_offset - start < span &&
             view_copy(&file->view, extent.commitlog_offset - file->base, extent.size, copy);
        view_prefetch(&file->view, later.commitlog_offset - file->base, later.size);
        ok = ok &&
             test.passes(test.context, reply, slice_of(copy, extent.size), extent.commitlog_offset);
        out->size += ok ? extent.size : 0;
    }
    if (file && out->size > size_before)
        file->needs_trim = true;
    give_back(files, file);
    if (!ok)
        out->size = size_before;
    return ok;
}

static bool read_and_test(struct log_files *files, const struct reply *reply,
                          struct record_test test, struct buffer *out)
{
    size_t at = out->size;
    bool ok = read_runs(files, reply, out, NULL);
    for (size_t i = 0; ok && i < reply_extent_count(reply); i++) {
        struct extent extent = reply_extent(reply, i);
        ok = test.passes(test.context, reply, slice_part(buffer_slice(out), at, extent.size),
                         extent.commitlog_offset);
        at += extent.size;
    }
    return ok;
}

bool log_files_try_read(struct log_files *files, const struct reply *reply, struct record_test test,
                        struct buffer *out)
{
    return files->file_size > 0 &&
           (copy_from_view(files, reply, test, out) || read_and_test(files, reply, test, out));
}

bool log_files_read(struct log_files *files, const struct reply *reply, struct buffer *out,
                    struct error *err)
{
    if (files->file_size == 0)
        return error_set(err, ERROR_TIMEOUT, "storaged is not ready");
    return read_runs(files, reply, out, err);
}

static struct reply reply_of(const struct extent *extent)
{
    return (struct reply){.extents = slice_of(extent, sizeof *extent)};
}

bool log_files_read_extent(struct log_files *files, struct extent extent, struct buffer *out,
                           struct error *err)
{
    struct reply reply = reply_of(&extent);
    return log_files_read(files, &reply, out, err);
}

/* False if there is no record, or else with the failure in `err`, if that is not NULL. */
static bool read_record(struct log_files *files, uint64_t offset, struct buffer *bytes,
                        struct record *out, struct error *err)
{
    const struct log_gauges *gauges = files->store->lanes->gauges;
    uint64_t end = gauges->written;
    if (files->file_size == 0 || offset < gauges->min || offset >= end)
        return false;
    uint64_t room = MIN(MIN(end - offset, files->file_size - offset % files->file_size),
                        (uint64_t)WIRE_SIZE_MAX);
    struct extent extent = {offset, MIN(room, FIRST_READ_SIZE)};
    struct reply reply = reply_of(&extent);
    bytes->size = 0;
    if (!read_runs(files, &reply, bytes, err) || !record_parse_head(buffer_slice(bytes), out) ||
        out->stamp.commitlog_offset != offset || out->size > room)
        return false;
    extent = (struct extent){offset + bytes->size, out->size - MIN(out->size, bytes->size)};
    return (extent.size == 0 || read_runs(files, &reply, bytes, err)) &&
           record_check(buffer_slice(bytes), offset, out) == RECORD_SOUND;
}

bool log_files_read_record(struct log_files *files, uint64_t offset, struct buffer *bytes,
                           struct record *out, struct error *err)
{
    error_set(err, ERROR_INVALID,
              "there is no sound message at offset %" PRId64 "; it may have expired",
              (int64_t)offset);
    bool found = read_record(files, offset, bytes, out, err);
    bytes->size = found ? out->size : 0;
    return found;
}

bool log_files_try_record(struct log_files *files, uint64_t offset, struct buffer *bytes,
                          struct record *out)
{
    return read_record(files, offset, bytes, out, NULL);
}

/* The last close of a large file is slow, so it is left to the caller. */
static bool take_retired(struct log_files *files, struct open_log_file *out)
{
    uint64_t min = files->store->lanes->gauges->min;
    WITH_LOCK(&files->mutex);
    for (struct open_log_file *file = files->open; file < files->open + LOG_FILES_OPEN_MAX;
         file++) {
        if (file->path && (file->base < min || file->is_stand_in || file->era != files->era) &&
            file->users == 0) {
            *out = *file;
            *file = (struct open_log_file){0};
            return true;
        }
    }
    return false;
}

static bool borrow_to_trim(struct log_files *files, struct open_log_file *file)
{
    WITH_LOCK(&files->mutex);
    if (!file->path || !file->needs_trim)
        return false;
    file->needs_trim = false;
    file->users++;
    return true;
}

void log_files_tidy(struct log_files *files)
{
    for (struct open_log_file retired; take_retired(files, &retired);)
        close_file(&retired);
    for (size_t i = 0; i < LOG_FILES_OPEN_MAX; i++) {
        if (borrow_to_trim(files, &files->open[i])) {
            view_trim(&files->open[i].view);
            give_back(files, &files->open[i]);
        }
    }
}

void log_files_report_damage(struct log_files *files, uint64_t offset, const char *problem)
{
    static struct log_limit limit;
    if (!log_limit_allows(&limit))
        return;
    struct open_log_file *file = borrow(files, offset);
    log_error("damaged record at offset %" PRIu64 " (%s, byte %" PRIu64 "): %s. It is not served; "
              "`gantry store verify` lists all damage",
              offset, file ? file->path : "the log", offset % files->file_size, problem);
    give_back(files, file);
}
