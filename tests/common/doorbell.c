#include "common/ring/doorbell.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#include "common/file/fd.h"
#include "common/thread/thread.h"
#include "tests/common/checks.h"

enum {
    ROUNDS = 2000
};

static struct doorbell sleeper;
static struct doorbell ringer;
static int epoll_fd;

static void open_bell(void)
{
    struct error err;
    MUST(doorbell_create(&sleeper, &err));
    MUST(doorbell_attach(&ringer, sleeper.memory_fd, sleeper.event_fd, &err));
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    cr_assert_eq(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, sleeper.event_fd, &edge), 0);
}

static void close_bell(void)
{
    close_fd(&epoll_fd);
    doorbell_close(&ringer);
    doorbell_close(&sleeper);
}

TestSuite(doorbell, .init = open_bell, .fini = close_bell);

static bool wakes_within(int timeout_ms)
{
    struct epoll_event event;
    return TEMP_FAILURE_RETRY(epoll_wait(epoll_fd, &event, 1, timeout_ms)) == 1;
}

Test(doorbell, each_arming_is_good_for_one_wake)
{
    for (int round = 0; round < 3; round++) {
        doorbell_ring(&ringer);
        cr_assert_not(wakes_within(0));
        doorbell_arm(&sleeper);
        doorbell_ring(&ringer);
        cr_assert(wakes_within(0));
    }
}

Test(doorbell, a_disarmed_bell_sounds_only_when_forced)
{
    doorbell_arm(&sleeper);
    doorbell_disarm(&sleeper);
    doorbell_ring(&ringer);
    cr_assert_not(wakes_within(0));
    doorbell_force(&ringer);
    cr_assert(wakes_within(0));
}

static _Atomic int posted;
static _Atomic int seen;

static void *post_one_at_a_time(void *bell)
{
    for (int round = 1; round <= ROUNDS; round++) {
        atomic_store_explicit(&posted, round, memory_order_relaxed);
        doorbell_ring(bell);
        while (atomic_load(&seen) < round)
            sched_yield();
    }
    return NULL;
}

Test(doorbell, no_wake_is_lost_between_the_last_look_and_the_wait)
{
    pthread_t thread = thread_start("ringer", post_one_at_a_time, &sleeper);
    while (atomic_load(&seen) < ROUNDS) {
        doorbell_arm(&sleeper);
        int latest = atomic_load_explicit(&posted, memory_order_relaxed);
        if (latest == atomic_load(&seen))
            cr_assert(wakes_within(60000), "the wake after round %d was lost", latest);
        doorbell_disarm(&sleeper);
        atomic_store(&seen, latest);
    }
    thread_join(thread);
    cr_assert_eq(atomic_load(&posted), ROUNDS);
}
