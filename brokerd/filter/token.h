/* token: cuts a selector's text into words, literals and signs, skipping space and comments. */
#pragma once

#include "common/bytes/slice.h"

enum token_kind {
    TOKEN_END,
    TOKEN_BAD, /* A character that begins no token, or a quote or comment that never closes. */
    TOKEN_WORD,
    TOKEN_SIGN,
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_STRING,
};

struct token {
    enum token_kind kind;
    size_t start;
    struct slice text; /* As written, with any quotes. */
};

/* The first token of `text` that starts at or after `from`. */
struct token token_at(struct slice text, size_t from);
