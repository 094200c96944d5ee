#include "common/thread/worker.h"

#include <semaphore.h>

#include "tests/common/checks.h"

static struct worker worker;
static sem_t round_done;
static int rounds;

static void *count_rounds(void *argument)
{
    while (worker_nap(argument, -1)) {
        rounds++;
        sem_post(&round_done);
    }
    return NULL;
}

Test(worker, each_wake_runs_one_round_and_stopping_ends_the_nap)
{
    sem_init(&round_done, 0, 0);
    worker_start(&worker, "counter", count_rounds, &worker);
    for (int i = 0; i < 100; i++) {
        worker_wake(&worker);
        sem_wait(&round_done);
    }
    worker_stop(&worker);
    cr_assert_eq(rounds, 100);
}

Test(worker, a_wake_outside_a_nap_is_kept_for_the_next)
{
    worker_wake(&worker);
    cr_assert(worker_nap(&worker, -1));
}

Test(worker, a_nap_that_times_out_carries_on)
{
    cr_assert(worker_nap(&worker, 0));
    cr_assert_not(worker_is_stopping(&worker));
}

Test(worker, one_that_never_started_can_be_stopped)
{
    worker_stop(&worker);
    cr_assert(worker_is_stopping(&worker));
    cr_assert_not(worker_nap(&worker, -1));
}
