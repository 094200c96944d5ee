#include "common/ring/doorbell.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "common/file/fd.h"
#include "common/ring/shared_memory.h"

bool doorbell_create(struct doorbell *bell, struct error *err)
{
    AUTO_CLOSE int event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (event_fd < 0)
        return error_from_errno(err, errno, "create a doorbell");
    AUTO_CLOSE int memory_fd = -1;
    if (!shared_memory_create("gantry-doorbell", sizeof *bell->armed, &memory_fd, err) ||
        !doorbell_attach(bell, memory_fd, event_fd, err))
        return false;
    bell->memory_fd = take_fd(&memory_fd);
    return true;
}

bool doorbell_attach(struct doorbell *bell, int memory_fd, int event_fd, struct error *err)
{
    size_t size = 0;
    if (!shared_memory_size(memory_fd, &size, err))
        return false;
    if (size != sizeof *bell->armed)
        return error_set(err, ERROR_MALFORMED, "%zu bytes is not the size of a doorbell", size);

    AUTO_CLOSE int own_event_fd = fcntl(event_fd, F_DUPFD_CLOEXEC, 0);
    if (own_event_fd < 0)
        return error_from_errno(err, errno, "attach a doorbell");
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    if (memory == MAP_FAILED)
        return error_from_errno(err, errno, "map a doorbell");
    *bell = (struct doorbell){memory, -1, take_fd(&own_event_fd)};
    return true;
}

void doorbell_close(struct doorbell *bell)
{
    if (!bell->armed)
        return;
    munmap((void *)bell->armed, sizeof *bell->armed);
    close_fd(&bell->memory_fd);
    close_fd(&bell->event_fd);
    bell->armed = NULL;
}

/* Arming and ringing are both exchanges on one word, so one of them comes first. If it is the
 * ring, the sleeper acquires the published work and finds it in its last look. If it is the
 * arming, the ringer reads 1 and writes to the descriptor. */
void doorbell_arm(struct doorbell *bell)
{
    atomic_exchange_explicit(bell->armed, 1, memory_order_acq_rel);
}

void doorbell_disarm(struct doorbell *bell)
{
    atomic_exchange_explicit(bell->armed, 0, memory_order_acq_rel);
}

void doorbell_ring(struct doorbell *bell)
{
    if (atomic_exchange_explicit(bell->armed, 0, memory_order_acq_rel) != 0)
        doorbell_force(bell);
}

void doorbell_force(struct doorbell *bell)
{
    eventfd_write(bell->event_fd, 1);
}
