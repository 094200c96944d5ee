#include "storaged/meta/offset_table.h"

#include <errno.h>
#include <sys/mman.h>

#include "common/bytes/reader.h"
#include "common/hash/crc32.h"
#include "common/log/log.h"
#include "storaged/disk/folder.h"
#include "storaged/disk/seal.h"
#include "storaged/disk/store_file.h"

static const struct seal SEAL = {"GANTRYOT", 1};

/* The whole address range is mapped at once, so cells never move. */
#define TABLE_SIZE_MAX (1024 * MIB)

enum {
    DIGESTS_AT = SEAL_SIZE,
    ROWS_AT = DIGESTS_AT + 16,
    ROW_CRC_AT = 8,
    ROW_CHECKED_AT = 12,
    ROW_KEY_AT = 20,
    GROWTH = 64 * KIB,
};

static uint64_t with_check(uint64_t value)
{
    return value | (~(value ^ (value >> 16) ^ (value >> 32)) << 48);
}

void offset_cell_store(offset_cell *cell, int64_t value)
{
    atomic_store_explicit(cell, with_check((uint64_t)value), memory_order_relaxed);
}

bool offset_cell_load(const offset_cell *cell, int64_t *out)
{
    uint64_t word = atomic_load_explicit(cell, memory_order_relaxed);
    *out = (int64_t)word & OFFSET_VALUE_MAX;
    return with_check((uint64_t)*out) == word;
}

static void unmap(struct offset_table *table)
{
    if (table->data)
        munmap(TAKE(table->data), TABLE_SIZE_MAX);
    close_fd(&table->fd);
}

static bool map(struct offset_table *table, struct error *err)
{
    uint64_t size = 0;
    if (!file_open(table->path, O_RDWR, &table->fd, err) || !file_size_of(table->path, &size, err))
        return false;
    uint8_t header[ROWS_AT];
    struct slice nothing;
    if (!file_read_padded(table->fd, table->path, header, sizeof header, 0, err) ||
        !seal_unwrap(&SEAL, slice_of(header, MIN(size, sizeof header)), table->path, &nothing, err))
        return false;
    if (size < ROWS_AT || size > TABLE_SIZE_MAX)
        return error_set(err, ERROR_DAMAGED, "%s has the wrong size", table->path);
    void *data = mmap(NULL, TABLE_SIZE_MAX, PROT_READ | PROT_WRITE, MAP_SHARED, table->fd, 0);
    if (data == MAP_FAILED)
        return error_from_errno(err, errno, "cannot map %s", table->path);
    table->data = data;
    table->size = size;
    table->used = ROWS_AT;
    return true;
}

bool offset_table_open(struct offset_table *table, const char *own_folder, struct error *err)
{
    *table = (struct offset_table){.path = text_format("%s/offsets", own_folder), .fd = -1};
    if (map(table, err) || err->system_errno == ENOENT)
        return true;
    if (err->code != ERROR_DAMAGED)
        return false;
    log_warn("%s; taking consumer offsets from their last save", err->message);
    return true;
}

void offset_table_close(struct offset_table *table)
{
    if (table->path)
        unmap(table);
    free(TAKE(table->path));
}

static size_t row_size(size_t key_size)
{
    return roundup(ROW_KEY_AT + key_size, sizeof(offset_cell));
}

bool offset_table_next(struct offset_table *table, struct offset_row *out)
{
    if (!table->data)
        return false;
    uint8_t *row = table->data + table->used;
    struct reader r = reader_over(slice_of(row, table->size - table->used));
    read_be64(&r);
    uint32_t crc = read_be32(&r);
    out->queue_id = read_be32(&r);
    out->key = read_slice(&r, read_be32(&r));
    out->cell = (offset_cell *)row;
    if (r.overrun || out->key.size == 0 || row_size(out->key.size) > table->size - table->used ||
        crc !=
            crc32_of(slice_of(row + ROW_CHECKED_AT, ROW_KEY_AT - ROW_CHECKED_AT + out->key.size)))
        return false;
    table->used += row_size(out->key.size);
    return true;
}

void offset_table_seal_end(struct offset_table *table)
{
    if (table->data &&
        !slice_is_zero(slice_of(table->data + table->used, table->size - table->used)))
        memset(table->data + table->used, 0, table->size - table->used);
}

bool offset_table_reset(struct offset_table *table, uint64_t digest, struct error *err)
{
    unmap(table);
    AUTO_BUFFER struct buffer header = {0};
    seal_wrap(&SEAL, SLICE(""), &header);
    buffer_add(&header, slice_of((uint64_t[]){digest, digest}, 2 * sizeof digest));
    return file_replace(table->path, buffer_slice(&header), NULL, err) && map(table, err);
}

/* Writing the zeros reserves the space on any file system, before a mapped page is touched. */
static bool grow(struct offset_table *table, size_t needed)
{
    size_t size = roundup(needed, (size_t)GROWTH);
    AUTO_FREE uint8_t *zeros = memory_zeroed(size - table->size, 1);
    if (size > TABLE_SIZE_MAX ||
        !file_write_at(table->fd, table->path, slice_of(zeros, size - table->size), table->size,
                       &(struct error){0}))
        return false;
    table->size = size;
    return true;
}

offset_cell *offset_table_add(struct offset_table *table, struct slice key, uint32_t queue_id,
                              int64_t value)
{
    size_t end = table->used + row_size(key.size);
    if (!table->data || (end > table->size && !grow(table, end)))
        return NULL;
    uint8_t *row = table->data + table->used;
    table->used = end;
    offset_cell_store((offset_cell *)row, value);
    struct writer checked = writer_over(row + ROW_CHECKED_AT, row_size(key.size) - ROW_CHECKED_AT);
    write_be32(&checked, queue_id);
    write_be32(&checked, (uint32_t)key.size);
    write_slice(&checked, key);
    struct writer crc = writer_over(row + ROW_CRC_AT, 4);
    write_be32(&crc, crc32_of(writer_slice(&checked)));
    return (offset_cell *)row;
}

static _Atomic uint64_t *digests(const struct offset_table *table)
{
    return (_Atomic uint64_t *)(table->data + DIGESTS_AT);
}

bool offset_table_knows(const struct offset_table *table, uint64_t digest)
{
    return table->data && (digests(table)[0] == digest || digests(table)[1] == digest);
}

void offset_table_set_digests(struct offset_table *table, uint64_t written, uint64_t being_written)
{
    if (table->data) {
        digests(table)[0] = written;
        digests(table)[1] = being_written;
    }
}

bool offset_table_sync(struct offset_table *table, struct error *err)
{
    return !table->data || fdatasync(table->fd) == 0 ||
           error_from_errno(err, errno, "cannot sync %s", table->path);
}
