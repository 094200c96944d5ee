/* job: a query on its way through other threads. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/thread/mailbox.h"
#include "proto/query.h"

struct answer {
    struct reply reply; /* Without its slices; see answer_reply. */
    struct buffer extents;
    struct buffer text;
};

void answer_reset(struct answer *answer, uint64_t ticket);
void answer_free(struct answer *answer);
void answer_copy(const struct answer *answer, struct answer *empty);
void answer_add_extent(struct answer *answer, uint64_t offset, uint64_t size);
void answer_fail(struct answer *answer, const struct error *failure);
void answer_fail_commit(struct answer *answer, const char *cause);
struct reply answer_reply(const struct answer *answer);

struct job {
    struct task task; /* It finishes on the append loop. */
    void *asker;
    void *reader;
    struct job *prev;
    struct job *next;
    uint64_t session;
    size_t lane;
    struct query query; /* Its slices point into `copies`. */
    struct answer answer;
    uint64_t shown_offset; /* When it was asked. */
    int64_t asked_ms;
    uint64_t note_ticket; /* Of a commit that waits for the set. */
    uint8_t copies[];
};

MUST_USE struct job *job_new(const struct query *query, uint64_t session, size_t lane);
void job_free(struct job *job);
void jobs_free(struct job **list);
