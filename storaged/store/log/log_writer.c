#include "storaged/store/log/log_writer.h"

#include <errno.h>

#include "common/service/crash_point.h"
#include "storaged/store/disk/store_file.h"

enum {
    RUN_SIZE_MAX = MIB,
    PIECES_PER_ADD_MAX = 3,
};

void log_writer_init(struct log_writer *writer, struct commit_log *log)
{
    *writer = (struct log_writer){
        .log = log, .file = LOG_HANDLE_NONE, .start = log->written, .end = log->written};
}

void log_writer_close(struct log_writer *writer)
{
    log_handle_close(&writer->file);
    buffer_free(&writer->kept);
}

bool log_writer_has_room(const struct log_writer *writer)
{
    uint64_t start = writer->start;
    return writer->kept.size == 0 && writer->piece_count + PIECES_PER_ADD_MAX <= RUN_PIECES_MAX &&
           writer->end - start < RUN_SIZE_MAX &&
           writer->end < commit_log_base_of(writer->log, start) + writer->log->file_size;
}

uint64_t log_writer_place(const struct log_writer *writer, size_t size)
{
    uint64_t file_end = commit_log_base_of(writer->log, writer->end) + writer->log->file_size;
    return writer->end + size + RECORD_BLANK_SIZE <= file_end ? writer->end : file_end;
}

static void add_piece(struct log_writer *writer, struct slice bytes)
{
    writer->pieces[writer->piece_count++] = (struct iovec){(void *)bytes.data, bytes.size};
    writer->end += bytes.size;
}

void log_writer_add_blank(struct log_writer *writer)
{
    uint64_t file_end = commit_log_base_of(writer->log, writer->end) + writer->log->file_size;
    add_piece(writer, record_blank(writer->blank, file_end - writer->end));
    writer->end = file_end;
}

void log_writer_add(struct log_writer *writer, struct slice records, bool is_batch)
{
    if (is_batch && writer->held_magic_at == 0) {
        writer->held_magic_at = writer->end + RECORD_MAGIC_AT;
        memcpy(writer->held_magic, records.data + RECORD_MAGIC_AT, sizeof writer->held_magic);
        add_piece(writer, slice_part(records, 0, RECORD_MAGIC_AT));
        add_piece(writer, SLICE("\0\0\0\0"));
        records = slice_from(records, RECORD_MAGIC_AT + sizeof writer->held_magic);
    }
    add_piece(writer, records);
}

void log_writer_keep(struct log_writer *writer)
{
    if (writer->kept.size > 0 || writer->piece_count == 0)
        return;
    for (size_t i = 0; i < writer->piece_count; i++)
        buffer_add(&writer->kept, slice_of(writer->pieces[i].iov_base, writer->pieces[i].iov_len));
    writer->pieces[0] = (struct iovec){writer->kept.data, writer->kept.size};
    writer->piece_count = 1;
}

static bool write_pieces(struct log_writer *writer, struct error *err)
{
    const struct log_handle *file = &writer->file;
    uint64_t position = writer->start - file->base;
    size_t size = 0;
    for (size_t i = 0; i < writer->piece_count; i++)
        size += writer->pieces[i].iov_len;
    ssize_t done = pwritev(file->fd, writer->pieces, (int)writer->piece_count, (off_t)position);
    if (done == (ssize_t)size)
        return true;
    if (done < 0)
        return error_from_errno(err, errno, "cannot write to %s", file->path);
    log_writer_keep(writer);
    return file_write_at(file->fd, file->path, buffer_slice(&writer->kept), position, err);
}

static bool write_held_magic(struct log_writer *writer, struct error *err)
{
    CRASH_POINT("storaged.writing");
    return writer->held_magic_at == 0 ||
           file_write_at(writer->file.fd, writer->file.path,
                         slice_of(writer->held_magic, sizeof writer->held_magic),
                         writer->held_magic_at - writer->file.base, err);
}

bool log_writer_write(struct log_writer *writer, struct error *err)
{
    struct commit_log *log = writer->log;
    if (!commit_log_seek(log, &writer->file, writer->start, O_WRONLY, err) ||
        !write_pieces(writer, err) || !write_held_magic(writer, err)) {
        log_writer_keep(writer);
        return error_add_disk_usage(err, writer->file.path ? writer->file.path
                                                           : log->folders.all.items[0]);
    }
    log->written = writer->start = writer->end;
    writer->piece_count = 0;
    writer->held_magic_at = 0;
    buffer_free(&writer->kept);
    return true;
}

void log_writer_pass(struct log_writer *writer, struct log_writer *to)
{
    to->start = writer->start;
    to->end = writer->end;
    to->piece_count = writer->piece_count;
    to->held_magic_at = writer->held_magic_at;
    to->kept = writer->kept;
    memcpy(to->pieces, writer->pieces, writer->piece_count * sizeof *to->pieces);
    memcpy(to->held_magic, writer->held_magic, sizeof to->held_magic);
    memcpy(to->blank, writer->blank, sizeof to->blank);
    if (to->pieces[to->piece_count - 1].iov_base == writer->blank)
        to->pieces[to->piece_count - 1].iov_base = to->blank;

    writer->start = writer->end;
    writer->piece_count = 0;
    writer->held_magic_at = 0;
    writer->kept = (struct buffer){0};
}
