/* table: uthash with a hash seeded per process, since clients choose most keys.
 * Include this instead of <uthash.h>. */
#pragma once

#include <stddef.h>

#include "common/bytes/slice.h"

unsigned table_hash(const void *key, size_t size);

#define HASH_FUNCTION(key, size, hash) ((hash) = table_hash(key, size))
#define uthash_fatal(message)          assert_failed(message, __FILE__, __LINE__)
#include <uthash.h>

/* Sets `last` to the item with a key, which is a slice, or to NULL. Nothing is hashed if it is that
 * item already, so whoever removes one must clear it. */
#define TABLE_FIND_AGAIN(head, wanted, last)                                                       \
    do {                                                                                           \
        if (!(last) || !slice_equals(slice_of((last)->hh.key, (last)->hh.keylen), wanted))         \
            HASH_FIND(hh, head, (wanted).data, (unsigned)(wanted).size, last);                     \
    } while (0)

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
