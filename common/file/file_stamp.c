#include "common/file/file_stamp.h"

#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

uint64_t file_stamp_add(uint64_t stamp, const char *path)
{
    struct stat file = {0};
    if (path[0] && stat(path, &file) != 0)
        file = (struct stat){0};
    /* The change time also covers mended permissions, and copies that keep the old times. */
    const uint64_t facts[] = {file.st_dev, file.st_ino, (uint64_t)file.st_size,
                              (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec};
    return XXH64(facts, sizeof facts, XXH64(path, strlen(path), stamp));
}
