/* shared_memory: anonymous memory that two processes map. It vanishes with its last user.
 *
 * Its size is sealed, so a peer cannot shrink it and turn our next access into SIGBUS. */
#pragma once

#include <stddef.h>

#include "common/error/error.h"

MUST_USE bool shared_memory_create(const char *name, size_t size, int *out_fd, struct error *err);

/* The size of memory that a peer sent, having checked that it is sealed. */
MUST_USE bool shared_memory_size(int fd, size_t *out_size, struct error *err);
