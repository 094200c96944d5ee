#include "common/ring/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/file/fd.h"

enum {
    SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL
};

bool shared_memory_create(const char *name, size_t size, int *out_fd, struct error *err)
{
    AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, (off_t)size) < 0 || fcntl(fd, F_ADD_SEALS, SEALS) < 0)
        return error_from_errno(err, errno, "create %zu bytes of shared memory", size);
    *out_fd = take_fd(&fd);
    return true;
}

bool shared_memory_size(int fd, size_t *out_size, struct error *err)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat status;
    if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) < 0)
        return error_set(err, ERROR_MALFORMED, "the peer's shared memory is not sealed");
    *out_size = (size_t)status.st_size;
    return true;
}
