/* file_stamp: tells that files have changed, without reading them.
 *
 * Links are followed, so swapping one, as Kubernetes and certbot do, is a change too. */
#pragma once

#include <stdint.h>

/* Folds one more file into `stamp`. It need not exist. */
uint64_t file_stamp_add(uint64_t stamp, const char *path);
