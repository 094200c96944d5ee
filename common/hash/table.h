/* table: uthash with a hash seeded per process, since clients choose most keys.
 * Include this instead of <uthash.h>. */
#pragma once

#include <stddef.h>

#include "common/error/assert.h"

unsigned table_hash(const void *key, size_t size);

#define HASH_FUNCTION(key, size, hash) ((hash) = table_hash(key, size))
#define uthash_fatal(message)          assert_failed(message, __FILE__, __LINE__)
#include <uthash.h>

/* Empties a table, passing each item to `release`. */
#define TABLE_FREE(head, release)                                                                  \
    do {                                                                                           \
        __auto_type item_ = (head);                                                                \
        HASH_CLEAR(hh, head);                                                                      \
        while (item_) {                                                                            \
            void *next_ = item_->hh.next;                                                          \
            release(item_);                                                                        \
            item_ = next_;                                                                         \
        }                                                                                          \
    } while (0)
