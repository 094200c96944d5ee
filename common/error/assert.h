/* assert: checks for our own bugs. They stay on in releases; bad input is an error instead. */
#pragma once

#define MUST_USE __attribute__((warn_unused_result))
/* For the few functions that only pay if their arguments are known where they are called. */
#define ALWAYS_INLINE                static inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at, rest) __attribute__((format(printf, format_at, rest)))

_Noreturn void assert_failed(const char *condition, const char *file, int line);

#define ASSERT(condition)                                                                          \
    (__builtin_expect(!!(condition), 1) ? (void)0 : assert_failed(#condition, __FILE__, __LINE__))
#define UNREACHABLE() assert_failed("unreachable", __FILE__, __LINE__)
