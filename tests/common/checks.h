/* checks: assertions on slices and errors that show what was found. */
#pragma once

#include <criterion/criterion.h>

#include "common/bytes/buffer.h"
#include "common/log/log.h"
#include "common/memory/memory.h"

static inline void expect_bytes(struct slice found, struct slice wanted)
{
    cr_assert(slice_equals(found, wanted), "found \"%s\", wanted \"%s\"", ESCAPED(found),
              ESCAPED(wanted));
}

static inline void expect_text(struct slice found, const char *wanted)
{
    expect_bytes(found, slice_of_text(wanted));
}

static inline void expect_mention(const char *text, const char *part)
{
    cr_assert(strstr(text, part), "\"%s\" does not mention \"%s\"", text, part);
}

static inline void expect_error(const struct error *err, enum error_code code, const char *part)
{
    cr_assert_eq(err->code, code, "code %d: %s", err->code, err->message);
    expect_mention(err->message, part);
}

/* For a call whose last argument is the `err` in scope. */
#define MUST(call) cr_assert(call, "%s", err.message)

/* A copy with nothing after it, so that AddressSanitizer sees any read past its end. */
static inline uint8_t *exact_copy(struct slice bytes)
{
    uint8_t *copy = memory_zeroed(MAX(bytes.size, 1), 1);
    struct writer w = writer_over(copy, bytes.size);
    write_slice(&w, bytes);
    return copy;
}
