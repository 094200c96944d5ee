#include "storaged/store/disk/store_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "storaged/store/disk/folder.h"

enum {
    NUMBERED_NAME_SIZE = 20,
    FILE_MODE = 0660 /* Other users could read the messages here, past any ACL. */
};

bool file_open(const char *path, int flags, int *out_fd, struct error *err)
{
    *out_fd = open(path, flags | O_CLOEXEC, FILE_MODE);
    return *out_fd >= 0 || error_from_errno(err, errno, "cannot open %s%s", path,
                                            (flags & O_ACCMODE) == O_RDONLY ? "" : " for writing");
}

bool file_size_of(const char *path, uint64_t *out, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno(err, errno, "cannot examine %s", path);
    if (!S_ISREG(status.st_mode)) {
        error_set(err, ERROR_DAMAGED, "%s is not a plain file", path);
        return error_remedy(err, "Move it out of the store.");
    }
    *out = (uint64_t)status.st_size;
    return true;
}

static bool fill(int fd, const char *path, uint64_t size, struct slice bytes, uint64_t position,
                 struct error *err)
{
    if (ftruncate(fd, (off_t)size) != 0)
        return error_from_errno(err, errno, "cannot size %s", path);
    return file_write_at(fd, path, bytes, position, err);
}

bool file_create_sized(const char *path, uint64_t size, struct slice bytes, uint64_t position,
                       struct error *err)
{
    AUTO_FREE char *folder = path_parent(path);
    AUTO_CLOSE int nameless =
        path_exists(path) ? -1 : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, FILE_MODE);
    if (nameless >= 0) {
        if (!fill(nameless, path, size, bytes, position, err))
            return false;
        AUTO_FREE char *handle = text_format("/proc/self/fd/%d", nameless);
        if (linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
            return true;
    }
    AUTO_CLOSE int fd = -1;
    return file_open(path, O_WRONLY | O_CREAT, &fd, err) &&
           fill(fd, path, size, bytes, position, err);
}

bool file_write_synced(const char *path, struct slice bytes, struct error *err)
{
    /* Most file systems need no new space to overwrite in place, which helps on a full disk. */
    AUTO_CLOSE int fd = -1;
    if (!file_open(path, O_WRONLY | O_CREAT, &fd, err) || !file_write_at(fd, path, bytes, 0, err))
        return false;
    return (ftruncate(fd, (off_t)bytes.size) == 0 && fdatasync(fd) == 0) ||
           error_from_errno(err, errno, "cannot sync %s", path);
}

static bool back_up(const char *path, const char *backup, struct error *err)
{
    if (!path_exists(path))
        return true;
    /* A link leaves the file in place for whoever is reading it. */
    unlink(backup);
    return link(path, backup) == 0 || rename(path, backup) == 0 ||
           error_from_errno(err, errno, "cannot keep %s as %s", path, backup);
}

static char *draft_of(const char *path)
{
    return text_format("%s.tmp", path);
}

bool file_make_private(const char *path, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct stat status;
    return (fd >= 0 && fstat(fd, &status) == 0 &&
            (!(status.st_mode & (S_IRWXG | S_IRWXO)) || fchmod(fd, S_IRUSR | S_IWUSR) == 0)) ||
           error_from_errno(err, errno, "cannot make %s", path);
}

bool file_draft_privately(const char *path, struct error *err)
{
    AUTO_FREE char *draft = draft_of(path);
    return file_make_private(draft, err);
}

bool file_replace(const char *path, struct slice bytes, const char *backup, struct error *err)
{
    AUTO_FREE char *draft = draft_of(path);
    if (!file_write_synced(draft, bytes, err) || (backup && !back_up(path, backup, err))) {
        unlink(draft);
        return false;
    }
    if (rename(draft, path) != 0)
        return error_from_errno(err, errno, "cannot replace %s", path);
    return path_sync_parent(path, err);
}

bool file_next_data(int fd, uint64_t from, uint64_t *out_start, uint64_t *out_end)
{
    off_t start = lseek(fd, (off_t)from, SEEK_DATA);
    if (start < 0 && errno == ENXIO)
        return false;
    off_t end = start < 0 ? -1 : lseek(fd, start, SEEK_HOLE);
    *out_start = start < 0 ? from : (uint64_t)start;
    *out_end = (uint64_t)(end < 0 ? MAX(lseek(fd, 0, SEEK_END), 0) : end);
    return *out_start < *out_end;
}

char *numbered_path(const char *folder, uint64_t base_offset)
{
    return text_format("%s/%020" PRIu64, folder, base_offset);
}

bool numbered_name_parse(const char *name, uint64_t *out)
{
    int64_t number = 0;
    if (strspn(name, "0123456789") != NUMBERED_NAME_SIZE || name[NUMBERED_NAME_SIZE] ||
        !slice_to_i64(slice_of_text(name), &number))
        return false;
    *out = (uint64_t)number;
    return true;
}
