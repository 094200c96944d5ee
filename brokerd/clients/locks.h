/* locks: which orderly consumer has which queue. They are advice that clients follow, held in
 * memory; one lapses unless it is renewed. Threads: any. */
#pragma once

#include <pthread.h>

#include "common/bytes/slice.h"

struct queue_lock;

struct locks {
    pthread_mutex_t mutex;
    struct queue_lock *by_key;
    int64_t swept_ms;
};

void locks_free(struct locks *locks);
/* Takes or renews it. One last renewed before `cutoff_ms` is free. */
bool locks_take(struct locks *locks, struct slice key, const char *client_id, int64_t now_ms,
                int64_t cutoff_ms);
/* Only if that client has it. */
void locks_release(struct locks *locks, struct slice key, const char *client_id);
