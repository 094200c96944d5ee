/* disk: a volume mounted through FUSE, so that it sees every write of the real processes, mapped
 * ones and io_uring's syncs included. It is served by a thread of the test. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "tests/power/volume.h"

struct held_read {
    struct fuse_req *request;
    struct buffer bytes;
};

struct disk {
    struct volume volume;
    const char *mount_point;

    /* Each counts down while it is above 0, and strikes on reaching it. */
    _Atomic int64_t changes_until_cut;
    _Atomic int64_t syncs_until_failure;
    _Atomic int64_t writes_until_failure;
    const char *failing_path; /* The two failures are only for paths that hold this. */
    atomic_bool keeps_failing;
    atomic_bool is_off; /* Every change and sync fails from then on. */
    _Atomic int64_t failures;

    /* Syncs of paths that hold this claim success and do nothing, as if they were left out. Paths
     * of folders end in a slash, and "/" means every folder. NULL: none. */
    const char *unsynced_path;

    /* While this is set, reads of `failing_path` wait for disk_release_reads. */
    atomic_bool holds_reads;
    pthread_mutex_t mutex;
    VECTOR(struct held_read) held_reads;
    _Atomic int64_t reads_held;

    struct fuse_session *session;
    pthread_t thread;
    int stop_fd;
};

/* Skips the test where FUSE cannot be mounted. */
void disk_mount(struct disk *disk);
/* No process may be using it. */
void disk_unmount(struct disk *disk);
void disk_release_reads(struct disk *disk);
