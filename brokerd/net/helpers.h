/* helpers: threads for the work that blocks, which a reactor must never do. Threads: any. */
#pragma once

#include "common/memory/vector.h"
#include "common/thread/thread.h"

struct reactor;

/* Embed one, first, in whatever the two functions need. */
struct task {
    struct task *prev;
    struct task *next;
    void (*work)(struct task *task);   /* On a helper. */
    void (*finish)(struct task *task); /* Then on the reactor, if there is one. */
    struct reactor *reactor;
};

struct helpers {
    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    struct task *waiting;
    bool stopping;
    VECTOR(pthread_t) threads;
};

void helpers_start(struct helpers *helpers, const char *name, size_t count);
/* Does the work that is waiting first. */
void helpers_stop(struct helpers *helpers);

/* Without a reactor, `work` must free the task. */
void helpers_run(struct helpers *helpers, struct task *task);
