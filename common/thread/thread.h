/* thread: named threads, locks held by a scope, and waits on the monotonic clock. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Aborts if the system has no thread to give. `name` shows in top and perf: 15 bytes at most. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);
void thread_join(pthread_t thread);

static inline pthread_mutex_t *mutex_enter(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void mutex_leave(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the end of the scope. */
#define WITH_LOCK(mutex)                                                                           \
    __attribute__((cleanup(mutex_leave), unused)) pthread_mutex_t *held_ = mutex_enter(mutex)

/* pthread_cond_wait, which returns false once clock_monotonic_ms has reached the deadline. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ms);

/* The state letter in a /proc stat file, such as 'D' for a wait on the disk; 0 if unreadable. */
char thread_state(const char *stat_path);
