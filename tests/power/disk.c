#define FUSE_USE_VERSION 35
#include "tests/power/disk.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fuse_lowlevel.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/thread/poller.h"
#include "common/thread/thread.h"

enum {
    CACHE_SECONDS = 3600
};

static struct node *node_of(fuse_req_t request, fuse_ino_t inode)
{
    const struct disk *disk = fuse_req_userdata(request);
    return inode == FUSE_ROOT_ID ? disk->volume.nodes.items[0]
                                 : (struct node *)inode; /* NOLINT(performance-no-int-to-ptr) */
}

static struct stat status_of(const struct node *node)
{
    return (struct stat){.st_ino = (ino_t)node,
                         .st_mode = node->is_folder ? S_IFDIR | 0777 : S_IFREG | 0666,
                         .st_nlink = 2, /* So that the kernel never takes it for deleted. */
                         .st_size = (off_t)node->cached.size};
}

static struct fuse_entry_param entry_of(const struct node *node)
{
    return (struct fuse_entry_param){.ino = (fuse_ino_t)node,
                                     .attr = status_of(node),
                                     .attr_timeout = CACHE_SECONDS,
                                     .entry_timeout = CACHE_SECONDS};
}

static void reply_entry(fuse_req_t request, const struct node *node)
{
    struct fuse_entry_param entry = entry_of(node);
    fuse_reply_entry(request, &entry);
}

static bool strikes(_Atomic int64_t *countdown)
{
    return *countdown > 0 && --*countdown == 0;
}

/* If the power is gone, it has answered. */
static bool has_power(fuse_req_t request)
{
    struct disk *disk = fuse_req_userdata(request);
    if (strikes(&disk->changes_until_cut))
        disk->is_off = true;
    if (!disk->is_off)
        return true;
    fuse_reply_err(request, EIO);
    return false;
}

static bool fails(struct disk *disk, const struct node *node, _Atomic int64_t *countdown)
{
    if (*countdown == 0 || !strstr(node->path, disk->failing_path) || !strikes(countdown))
        return false;
    *countdown = disk->keeps_failing;
    disk->failures++;
    return true;
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    const struct node *node = folder_find(node_of(request, parent), name);
    if (node)
        reply_entry(request, node);
    else
        fuse_reply_err(request, ENOENT);
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    (void)file;
    struct stat status = status_of(node_of(request, inode));
    fuse_reply_attr(request, &status, CACHE_SECONDS);
}

static void on_setattr(fuse_req_t request, fuse_ino_t inode, struct stat *wanted, int fields,
                       struct fuse_file_info *file)
{
    if (!has_power(request))
        return;
    if (fields & FUSE_SET_ATTR_SIZE)
        file_resize(node_of(request, inode), (size_t)wanted->st_size);
    on_getattr(request, inode, file);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
    (void)mode;
    struct disk *disk = fuse_req_userdata(request);
    if (has_power(request))
        reply_entry(request, volume_add(&disk->volume, node_of(request, parent), name, true));
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    (void)mode;
    struct disk *disk = fuse_req_userdata(request);
    if (!has_power(request))
        return;
    struct fuse_entry_param entry =
        entry_of(volume_add(&disk->volume, node_of(request, parent), name, false));
    fuse_reply_create(request, &entry, file);
}

static void on_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    (void)inode;
    file->keep_cache = 1;
    fuse_reply_open(request, file);
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    if (!has_power(request))
        return;
    folder_change(node_of(request, parent), name, NULL, NULL);
    fuse_reply_err(request, 0);
}

static void on_link(fuse_req_t request, fuse_ino_t inode, fuse_ino_t parent, const char *name)
{
    if (!has_power(request))
        return;
    folder_change(node_of(request, parent), name, node_of(request, inode), NULL);
    reply_entry(request, node_of(request, inode));
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name,
                      fuse_ino_t new_parent, const char *new_name, unsigned flags)
{
    struct node *folder = node_of(request, parent);
    if (!has_power(request))
        return;
    if (parent == new_parent && flags == 0)
        folder_change(folder, new_name, folder_find(folder, name), name);
    fuse_reply_err(request, parent == new_parent && flags == 0 ? 0 : EXDEV);
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t position,
                    struct fuse_file_info *file)
{
    (void)file;
    struct slice bytes = buffer_slice(&node_of(request, inode)->cached);
    bytes = slice_from(bytes, MIN((size_t)position, bytes.size));
    bytes.size = MIN(size, bytes.size);
    struct disk *disk = fuse_req_userdata(request);
    WITH_LOCK(&disk->mutex);
    if (!disk->holds_reads || !strstr(node_of(request, inode)->path, disk->failing_path)) {
        fuse_reply_buf(request, (const char *)bytes.data, bytes.size);
        return;
    }
    VECTOR_PUSH(&disk->held_reads, (struct held_read){.request = request});
    buffer_add(&VECTOR_LAST(&disk->held_reads).bytes, bytes);
    disk->reads_held++;
}

void disk_release_reads(struct disk *disk)
{
    WITH_LOCK(&disk->mutex);
    disk->holds_reads = false;
    VECTOR_EACH(held, &disk->held_reads) {
        fuse_reply_buf(held->request, (const char *)held->bytes.data, held->bytes.size);
        buffer_free(&held->bytes);
    }
    VECTOR_FREE(&disk->held_reads);
}

static void on_write(fuse_req_t request, fuse_ino_t inode, const char *bytes, size_t size,
                     off_t position, struct fuse_file_info *file)
{
    (void)file;
    struct disk *disk = fuse_req_userdata(request);
    if (!has_power(request))
        return;
    if (fails(disk, node_of(request, inode), &disk->writes_until_failure)) {
        fuse_reply_err(request, EIO);
        return;
    }
    file_write(node_of(request, inode), (size_t)position, slice_of(bytes, size));
    fuse_reply_write(request, size);
}

static bool sync_is_left_out(const struct disk *disk, const struct node *node)
{
    if (!disk->unsynced_path)
        return false;
    return strcmp(disk->unsynced_path, "/") == 0
               ? node->is_folder
               : !node->is_folder && strstr(node->path, disk->unsynced_path);
}

static void on_sync(fuse_req_t request, fuse_ino_t inode, int only_data,
                    struct fuse_file_info *file)
{
    (void)only_data;
    (void)file;
    struct disk *disk = fuse_req_userdata(request);
    struct node *node = node_of(request, inode);
    if (!has_power(request))
        return;
    bool has_failed = fails(disk, node, &disk->syncs_until_failure);
    if (has_failed)
        node_fail_sync(node);
    else if (!sync_is_left_out(disk, node))
        node_sync(node);
    fuse_reply_err(request, has_failed ? EIO : 0);
}

static void on_readdir(fuse_req_t request, fuse_ino_t inode, size_t size, off_t position,
                       struct fuse_file_info *file)
{
    (void)file;
    const struct listing *entries = &node_of(request, inode)->entries;
    AUTO_FREE char *out = memory_zeroed(size, 1);
    size_t used = 0;
    for (size_t i = (size_t)position; i < entries->all.count; i++) {
        struct stat status = status_of(entries->all.items[i].node);
        size_t needed = fuse_add_direntry(request, out + used, size - used,
                                          entries->all.items[i].name, &status, (off_t)i + 1);
        if (needed > size - used)
            break;
        used += needed;
    }
    fuse_reply_buf(request, out, used);
}

static const struct fuse_lowlevel_ops OPERATIONS = {
    .lookup = on_lookup,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .mkdir = on_mkdir,
    .create = on_create,
    .open = on_open,
    .unlink = on_unlink,
    .link = on_link,
    .rename = on_rename,
    .read = on_read,
    .write = on_write,
    .fsync = on_sync,
    .fsyncdir = on_sync,
    .readdir = on_readdir,
};

static void *serve(void *argument)
{
    struct disk *disk = argument;
    struct fuse_buf request = {0};
    while (wait_readable(fuse_session_fd(disk->session), disk->stop_fd, -1))
        if (fuse_session_receive_buf(disk->session, &request) > 0)
            fuse_session_process_buf(disk->session, &request);
    free(request.mem);
    return NULL;
}

void disk_mount(struct disk *disk)
{
    struct fuse_args arguments = FUSE_ARGS_INIT(1, (char *[]){"gantry-test"});
    disk->session = fuse_session_new(&arguments, &OPERATIONS, sizeof OPERATIONS, disk);
    fuse_opt_free_args(&arguments);
    cr_assert_not_null(disk->session);
    if (fuse_session_mount(disk->session, disk->mount_point) != 0) {
        fuse_session_destroy(disk->session);
        cr_skip_test("FUSE cannot be mounted here");
    }
    /* A request whose process is killed can vanish between the poll and the read. */
    fcntl(fuse_session_fd(disk->session), F_SETFL, O_NONBLOCK);
    disk->is_off = false;
    disk->stop_fd = eventfd(0, EFD_CLOEXEC);
    disk->thread = thread_start("disk", serve, disk);
}

void disk_unmount(struct disk *disk)
{
    eventfd_write(disk->stop_fd, 1);
    thread_join(disk->thread);
    close(disk->stop_fd);
    fuse_session_unmount(disk->session);
    fuse_session_destroy(TAKE(disk->session));
}
