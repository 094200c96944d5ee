/* error: why a call failed, for programs (a code) and for people (a message and a remedy).
 *
 * A call that can fail returns false and fills its last argument. Callers add context on the way
 * up; whoever handles the error logs it, once. Every setter returns false, to be returned. */
#pragma once

#include <stdbool.h>

#include "common/error/assert.h"

enum error_code {
    ERROR_NONE,
    ERROR_SYSTEM,      /* A system call failed; see system_errno. */
    ERROR_MALFORMED,   /* Bytes from a peer or a user do not parse. */
    ERROR_INVALID,     /* They parse, but ask for something impossible. */
    ERROR_DAMAGED,     /* A file of the store is not as it was written. */
    ERROR_UNSUPPORTED, /* A feature or version that Gantry lacks. */
    ERROR_CLOSED,      /* The peer is gone. */
    ERROR_TIMEOUT,
};

struct error {
    enum error_code code;
    int system_errno;
    char message[1024];
    char remedy[384]; /* Empty if there is none to suggest. */
};

void error_record(struct error *err, enum error_code code, int system_errno, const char *format,
                  ...) PRINTF_LIKE(4, 5);
void error_record_context(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_record_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* The setters are macros around this so that the compiler and the analyzer see the false. */
static inline bool error_result(void)
{
    return false;
}

#define error_set(err, code, ...) (error_record(err, code, 0, __VA_ARGS__), error_result())

/* Appends the system's text for the errno, and the user id if access was denied. */
#define error_from_errno(err, number, ...)                                                         \
    (error_record(err, ERROR_SYSTEM, number, __VA_ARGS__), error_result())

/* Puts "context: " before the message. */
#define error_wrap(err, ...) (error_record_context(err, __VA_ARGS__), error_result())

#define error_remedy(err, ...) (error_record_remedy(err, __VA_ARGS__), error_result())
