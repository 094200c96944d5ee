#include "common/service/pulse.h"

#include <stdatomic.h>
#include <unistd.h>

#include "common/memory/vector.h"
#include "common/thread/thread.h"

struct pulse {
    _Atomic uint64_t turn; /* 0 while resting. Relaxed: it guards no other data. */
    uint64_t turns;
    uint64_t turn_at_last_check; /* The watchdog's. */
    const char *name;
    pid_t thread_id;
};

static pthread_mutex_t pulses_mutex = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct pulse *) pulses;

struct pulse *pulse_open(const char *loop_name)
{
    struct pulse *pulse = NEW(struct pulse);
    pulse->name = loop_name;
    pulse->thread_id = gettid();
    WITH_LOCK(&pulses_mutex);
    VECTOR_PUSH(&pulses, pulse);
    return pulse;
}

void pulse_close(struct pulse *pulse)
{
    WITH_LOCK(&pulses_mutex);
    for (size_t i = 0; i < pulses.count; i++)
        if (pulses.items[i] == pulse)
            pulses.items[i] = pulses.items[--pulses.count];
    free(pulse);
}

void pulse_beat(struct pulse *pulse)
{
    atomic_store_explicit(&pulse->turn, ++pulse->turns, memory_order_relaxed);
}

void pulse_rest(struct pulse *pulse)
{
    atomic_store_explicit(&pulse->turn, 0, memory_order_relaxed);
}

static bool waits_for_disk(pid_t thread_id)
{
    AUTO_FREE char *path = text_format("/proc/self/task/%d/stat", thread_id);
    char state = thread_state(path);
    return state == 'D' || state == 0; /* In doubt, a slow disk is likelier than a stuck loop. */
}

const char *pulse_find_stuck(void)
{
    const char *stuck = NULL;
    WITH_LOCK(&pulses_mutex);
    VECTOR_EACH(each, &pulses) {
        struct pulse *pulse = *each;
        uint64_t turn = atomic_load_explicit(&pulse->turn, memory_order_relaxed);
        if (turn != 0 && turn == pulse->turn_at_last_check && !waits_for_disk(pulse->thread_id))
            stuck = pulse->name;
        pulse->turn_at_last_check = turn;
    }
    return stuck;
}
