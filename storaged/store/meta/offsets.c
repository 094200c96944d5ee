#include "storaged/store/meta/offsets.h"

#include <errno.h>
#include <inttypes.h>
#include <xxhash.h>

#include "common/clock/clock.h"
#include "common/log/log.h"
#include "common/record/name.h"
#include "common/service/pulse.h"
#include "common/thread/thread.h"
#include "storaged/store/disk/folder.h"
#include "storaged/store/meta/offset_compaction.h"

#define FORGOTTEN OFFSET_FORGOTTEN

/* For the append loop. The holder may be writing the table, and a wait for a slow disk is no hang.
 */
#define WITH_PATIENT_LOCK(mutex)                                                                   \
    pulse_rest();                                                                                  \
    WITH_LOCK(mutex);                                                                              \
    pulse_beat()

enum {
    OFFSETS_PER_HOLD = 1024,   /* Of the mutex, which the append loop needs. */
    PULLER_SILENCE_MS = 20000, /* Clients commit each of their queues every 5 s. */
    OFFSETS_PER_PAGE = 8192,   /* With the longest names they fill half a frame. */
};

static uint64_t digest_of(struct slice text)
{
    return text.size > 0 ? XXH3_64bits(text.data, text.size) : 0;
}

/* Starts the key in the scratch buffer, for the name to be added. */
static struct buffer *begin_key(struct offsets *offsets, uint32_t queue_id)
{
    offsets->key.size = 0;
    buffer_add(&offsets->key, slice_of(&queue_id, sizeof queue_id));
    return &offsets->key;
}

static void set_key(struct offsets *offsets, struct slice topic, struct slice group,
                    uint32_t queue_id)
{
    buffer_add(begin_key(offsets, queue_id), topic);
    buffer_add_u8(&offsets->key, '@');
    buffer_add(&offsets->key, group);
}

static struct offset *find(const struct offsets *offsets)
{
    struct offset *offset = NULL;
    HASH_FIND(hh, offsets->by_key, offsets->key.data, (unsigned)offsets->key.size, offset);
    return offset;
}

static struct offset *find_set(struct offsets *offsets, struct slice topic, struct slice group,
                               uint32_t queue_id)
{
    set_key(offsets, topic, group, queue_id);
    struct offset *offset = find(offsets);
    return offset && offset->value != FORGOTTEN ? offset : NULL;
}

static struct offset *obtain(struct offsets *offsets, int64_t initial)
{
    struct offset *offset = find(offsets);
    if (offset)
        return offset;
    offset = memory_zeroed(1, sizeof *offset + offsets->key.size);
    offset->value = initial;
    memcpy((char *)offset + offsetof(struct offset, queue_id), offsets->key.data,
           offsets->key.size);
    HASH_ADD(hh, offsets->by_key, queue_id, (unsigned)offsets->key.size, offset);
    VECTOR_PUSH(&offsets->all, offset);
    struct slice group = offset_name(offset);
    name_index_add(&offsets->by_topic, name_split_topic(&group), &offset->of_topic);
    name_index_add(&offsets->by_group, group, &offset->of_group);
    offsets->changed = true;
    return offset;
}

static int64_t within_range(int64_t value)
{
    return MAX(0, MIN(value, FORGOTTEN - 1));
}

/* Without a context it only checks the row. */
static void take_row(void *context, struct json_string key, struct json_reader *r)
{
    struct offsets *offsets = context;
    AUTO_BUFFER struct buffer scratch = {0};
    json_enter_object(r);
    for (struct json_string id_text; json_next_field(r, &id_text);) {
        int64_t id = 0;
        if (!slice_to_i64(id_text.raw, &id) || id < INT32_MIN || id > INT32_MAX)
            json_fail(r, "expected a queue id");
        int64_t value = within_range(json_read_i64(r));
        if (offsets) {
            buffer_add(begin_key(offsets, (uint32_t)id), json_string_value(key, &scratch));
            obtain(offsets, value)->value = value;
        }
    }
}

static void overlay_table(struct offsets *offsets)
{
    const struct offset_rows *rows = offsets->table.rows;
    size_t position = OFFSET_ROWS_AT;
    for (struct offset_row row; offset_rows_next(rows, &position, &row);) {
        int64_t value = 0;
        if (!offset_rows_get(rows, row.position, &value))
            continue;
        buffer_add(begin_key(offsets, row.queue_id), row.key);
        struct offset *offset = obtain(offsets, value);
        offset->row = (uint32_t)row.position;
        offsets->forgettings += value == FORGOTTEN;
        if (atomic_exchange(&offset->value, value) != value)
            offsets->changed = true;
    }
}

bool offsets_load(struct offsets *offsets, const char *root, const char *own_folder,
                  bool last_was_gantry, struct error *err)
{
    *offsets =
        (struct offsets){.order = (uint32_t)clock_monotonic_ns(), .loaded_ms = clock_boot_ms()};
    struct config_file *file = &offsets->file;
    if (!config_file_load(file, root, "consumerOffset.json", "offsetTable", take_row, err) ||
        !offset_table_open(&offsets->table, own_folder, err))
        return false;
    offsets->file_digest = digest_of(buffer_slice(&file->text));
    bool is_known = offset_table_knows(&offsets->table, offsets->file_digest);
    offsets->table_counts =
        last_was_gantry && offsets->table.fd >= 0 && (is_known || file->source != CONFIG_MAIN);

    if (file->source == CONFIG_LOST && !offsets->table_counts)
        return config_file_refuse(file, "each group starts where its consumeFromWhere says", err);
    if (offsets->table_counts && file->source != CONFIG_MAIN &&
        !(is_known && file->source == CONFIG_ABSENT))
        log_warn("restoring %s from %s", file->path, offsets->table.path);
    else if (last_was_gantry && offsets->table.fd >= 0 && !offsets->table_counts)
        log_info("%s has changed since Gantry wrote it; taking its offsets", file->path);

    config_file_take_rows(file, take_row, offsets);
    offsets->changed = file->source == CONFIG_COPY || file->source == CONFIG_LOST;
    if (offsets->table_counts)
        overlay_table(offsets);
    else
        offset_table_reset(&offsets->table, offsets->file_digest);
    return true;
}

void offsets_close(struct offsets *offsets)
{
    TABLE_FREE(offsets->by_key, free);
    name_index_free(&offsets->by_topic);
    name_index_free(&offsets->by_group);
    VECTOR_FREE(&offsets->all);
    buffer_free(&offsets->key);
    buffer_free(&offsets->notes.untaken);
    offset_table_close(&offsets->table);
    config_file_close(&offsets->file);
}

static void store(struct offsets *offsets, struct offset *offset, int64_t value)
{
    struct offset_table *table = &offsets->table;
    if (offset->fate == FATE_GOES)
        offset->fate = FATE_RETURNS;
    if (value == FORGOTTEN)
        offset->pulled = 0;
    if (value < offset->value && offset->value != FORGOTTEN) {
        offset->rewind = ++offsets->rewinds;
        offset->has_moved_back = true;
    }
    if (offset->value != value) {
        offset->value = value;
        offsets->changed = true;
        offsets->forgettings += value == FORGOTTEN;
    }
    if (offset->row)
        offset_table_set(table, offset->row, value);
    else
        offset->row =
            (uint32_t)offset_rows_add(table->rows, offset_name(offset), offset->queue_id, value);
    offsets->has_unwritten = true;
}

/* With the mutex held. */
static bool write_table(struct offsets *offsets, bool may_wait, struct error *err)
{
    offsets->has_unwritten = !offset_table_write(&offsets->table, may_wait, err);
    return !offsets->has_unwritten;
}

bool offsets_write(struct offsets *offsets, struct error *err)
{
    if (!offsets->has_unwritten)
        return true;
    WITH_PATIENT_LOCK(&offsets->mutex);
    return write_table(offsets, false, err);
}

bool offsets_confirm(struct offsets *offsets, struct slice topic, struct slice group,
                     uint32_t queue_id, bool *out_needs_sync, struct error *err)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    set_key(offsets, topic, group, queue_id);
    const struct offset *offset = find(offsets);
    *out_needs_sync = offset && offset->rewind > offsets->rewinds_synced;
    write_table(offsets, false, err);
    return !offset || offset_table_check_row(&offsets->table, offset->row, err);
}

/* With the sync mutex held. */
static bool make_table(struct offsets *offsets, struct error *err)
{
    int fd = -1;
    if (offsets->table.fd >= 0)
        return true;
    if (!offset_table_make_file(&offsets->table, offsets->file_digest, &fd, err))
        return error_add_disk_usage(err, offsets->table.path);
    WITH_LOCK(&offsets->mutex);
    offset_table_take_file(&offsets->table, fd);
    return true;
}

/* With the sync mutex held. */
static bool sync_table(struct offsets *offsets, struct error *err)
{
    struct offset_table *table = &offsets->table;
    pthread_mutex_lock(&offsets->mutex);
    bool is_written = write_table(offsets, true, err);
    uint64_t rewinds = offsets->rewinds;
    pthread_mutex_unlock(&offsets->mutex);
    if (!is_written || (offsets->name_is_unsynced && !path_sync_parent(table->path, err)))
        return false;
    offsets->name_is_unsynced = false;

    int failure = fdatasync(table->fd) == 0 ? 0 : errno;
    WITH_LOCK(&offsets->mutex);
    if (failure == 0) {
        offsets->rewinds_synced = rewinds;
        return true;
    }
    offset_table_distrust_file(table);
    offsets->has_unwritten = true;
    error_from_errno(err, failure, "cannot sync %s", table->path);
    return error_add_disk_usage(err, table->path);
}

bool offsets_sync(struct offsets *offsets, struct error *err)
{
    WITH_LOCK(&offsets->sync_mutex);
    return make_table(offsets, err) && sync_table(offsets, err);
}

static void clamp(struct offsets *offsets, struct offset *offset, struct queue_table *queues,
                  struct group_offsets *out)
{
    static struct log_limit limit;
    struct slice group = offset_name(offset);
    struct slice topic = name_split_topic(&group);
    const struct queue *queue = queue_find(queues, topic, offset->queue_id);
    int64_t length = queue ? (int64_t)queue_length(queue) : 0;
    if (offset->value == FORGOTTEN)
        return;
    bool is_beyond = offset->value > length && offset->queue_id != QUEUE_OF_BEGINNING;
    if (is_beyond && log_limit_allows(&limit))
        log_warn("%s was at %" PRId64 " in queue %u, which ends at %" PRId64 "; moving it there",
                 ESCAPED(offset_name(offset)), offset->value, offset->queue_id, length);
    if (is_beyond || !offset->row)
        store(offsets, offset, is_beyond ? length : offset->value);
    if (is_beyond)
        VECTOR_PUSH(&out->all, (struct group_offset){topic, group, offset->queue_id, length});
}

void offsets_clamp(struct offsets *offsets, struct queue_table *queues, struct group_offsets *out)
{
    VECTOR_EACH(offset, &offsets->all)
        clamp(offsets, *offset, queues, out);
}

bool offsets_begin(struct offsets *offsets, bool clamped, struct error *err)
{
    /* Always tried: a predecessor may have died before it synced a commit that is confirmed again.
     */
    if (!offsets_sync(offsets, err) && (clamped || !offsets->table_counts))
        return false;
    /* On a full disk the table has them, and the save is tried again on schedule. */
    return (!clamped && !offsets->file.main_is_damaged) || offsets_save(offsets, err) ||
           error_is_lack_of_room(err);
}

bool offsets_get(struct offsets *offsets, struct slice topic, struct slice group, uint32_t queue_id,
                 int64_t *out)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    const struct offset *offset = find_set(offsets, topic, group, queue_id);
    if (offset)
        *out = offset->value;
    return offset;
}

bool offsets_would_advance(struct offsets *offsets, struct slice topic, struct slice group,
                           uint32_t queue_id, int64_t value)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    const struct offset *offset = find_set(offsets, topic, group, queue_id);
    return !offset || (!offset->has_moved_back && value > offset->value);
}

static uint64_t note(struct offsets *offsets, const struct offset *offset)
{
    return offset_notes_add(
        &offsets->notes,
        offset && offset->value != FORGOTTEN
            ? (struct offset_note){offset_name(offset), offset->queue_id, offset->value}
            : (struct offset_note){0});
}

/* With the mutex held. */
static void set(struct offsets *offsets, struct offset *offset, int64_t value, bool is_noted)
{
    value = within_range(value);
    bool is_first_or_back = value < offset->value;
    if (offset->value == FORGOTTEN) /* A group that has none may start at the queue's end. */
        offset->rewind = ++offsets->rewinds;
    if (offset->value != value || !offset->row)
        store(offsets, offset, value);
    if (is_noted || (is_first_or_back && offsets->notes.are_kept))
        note(offsets, offset);
}

/* Likewise. */
static struct offset *commit(struct offsets *offsets, struct slice topic, struct slice group,
                             uint32_t queue_id, int64_t value)
{
    set_key(offsets, topic, group, queue_id);
    struct offset *offset = obtain(offsets, FORGOTTEN);
    set(offsets, offset, value, false);
    return offset;
}

void offsets_commit(struct offsets *offsets, struct slice topic, struct slice group,
                    uint32_t queue_id, int64_t value)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    commit(offsets, topic, group, queue_id, value);
}

void offsets_move(struct offsets *offsets, struct slice topic, struct slice group,
                  uint32_t queue_id, int64_t value, bool is_reset)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    set_key(offsets, topic, group, queue_id);
    struct offset *offset = obtain(offsets, FORGOTTEN);
    bool is_back = value < offset->value && offset->value != FORGOTTEN;
    set(offsets, offset, value, is_reset || is_back);
}

uint64_t offsets_note(struct offsets *offsets, struct slice topic, struct slice group,
                      uint32_t queue_id)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    return note(offsets, find_set(offsets, topic, group, queue_id));
}

static bool is_own_mark(uint32_t queue_id)
{
    return queue_id >> 24 == QUEUES_OF_OWN >> 24;
}

void offsets_commit_own(struct offsets *offsets, struct slice topic, struct slice group,
                        uint32_t queue_id, int64_t value)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    if (is_own_mark(QUEUES_OF_OWN | queue_id))
        commit(offsets, topic, group, QUEUES_OF_OWN | queue_id, 0);
    commit(offsets, topic, group, queue_id, value);
}

void offsets_take_logged(struct offsets *offsets, struct slice topic, struct slice group,
                         uint32_t queue_id, int64_t value, uint64_t log_offset)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    commit(offsets, topic, group, queue_id, value)->logged_end = log_offset + 1;
}

bool offsets_take_copy(struct offsets *offsets, struct slice topic, struct slice group,
                       uint32_t queue_id, int64_t value, uint64_t as_of)
{
    WITH_LOCK(&offsets->mutex);
    const struct offset *offset = find_set(offsets, topic, group, queue_id);
    struct offset *mark = find_set(offsets, topic, group, QUEUES_OF_OWN | queue_id);
    if (offset && (offset->logged_end > as_of || (mark && offset->value > value)))
        return false;
    if (mark)
        store(offsets, mark, FORGOTTEN);
    commit(offsets, topic, group, queue_id, value);
    return true;
}

void offsets_note_pull(struct offsets *offsets, struct slice topic, struct slice group,
                       uint32_t queue_id, int64_t next)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    struct offset *offset = find_set(offsets, topic, group, queue_id);
    if (offset)
        offset->pulled = next;
}

int64_t offsets_pull_position(struct offsets *offsets, struct slice topic, struct slice group,
                              uint32_t queue_id)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    const struct offset *offset = find_set(offsets, topic, group, queue_id);
    return offset ? MAX(offset->value, offset->pulled) : -1;
}

void offsets_note_puller(struct offsets *offsets, struct slice topic, struct slice group,
                         uint32_t queue_id)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    struct offset *offset = find_set(offsets, topic, group, queue_id);
    if (offset)
        offset->puller_seen_ms = clock_boot_ms();
}

bool offsets_have_puller(struct offsets *offsets, struct slice topic, struct slice group,
                         uint32_t queue_id, bool if_unsure)
{
    WITH_PATIENT_LOCK(&offsets->mutex);
    const struct offset *offset = find_set(offsets, topic, group, queue_id);
    int64_t seen_ms = MAX(offset ? offset->puller_seen_ms : 0, if_unsure ? offsets->loaded_ms : 0);
    return seen_ms > 0 && clock_boot_ms() - seen_ms < PULLER_SILENCE_MS;
}

static int compare_offsets(const void *a, const void *b)
{
    const struct offset *left = *(struct offset *const *)a;
    const struct offset *right = *(struct offset *const *)b;
    int by_name = strcmp(left->name, right->name);
    return by_name ? by_name
                   : (left->queue_id > right->queue_id) - (left->queue_id < right->queue_id);
}

struct selection {
    VECTOR(struct offset *) all;
};

/* Takes those from one place in `all` up to another. True if more follow. */
static bool take_range(struct offsets *offsets, size_t from, size_t to, struct selection *out)
{
    for (;;) {
        WITH_LOCK(&offsets->mutex);
        size_t end = MIN(to, offsets->all.count);
        if (from >= end)
            return from < offsets->all.count;
        for (end = MIN(end, from + OFFSETS_PER_HOLD); from < end; from++)
            VECTOR_PUSH(&out->all, offsets->all.items[from]);
    }
}

/* Takes the topic's or the group's, whichever are fewer. */
static void take_named(struct offsets *offsets, struct slice topic, struct slice group,
                       struct selection *out)
{
    pthread_mutex_lock(&offsets->mutex);
    bool is_by_topic =
        group.size == 0 || (topic.size > 0 && name_index_count(&offsets->by_topic, topic) <
                                                  name_index_count(&offsets->by_group, group));
    struct name_link *link = is_by_topic ? name_index_first(&offsets->by_topic, topic)
                                         : name_index_first(&offsets->by_group, group);
    pthread_mutex_unlock(&offsets->mutex);
    while (link) {
        WITH_LOCK(&offsets->mutex);
        for (size_t i = 0; link && i < OFFSETS_PER_HOLD; i++, link = link->next)
            VECTOR_PUSH(&out->all, is_by_topic ? CONTAINER_OF(link, struct offset, of_topic)
                                               : CONTAINER_OF(link, struct offset, of_group));
    }
}

enum rows_wanted {
    PLAIN_ROWS = 1,
    READER_ROWS = 2,
    OWN_MARKS = 4,
    BEGINNINGS = 8,
};

static enum rows_wanted kind_of(const struct offset *offset)
{
    return offset->queue_id == QUEUE_OF_READERS     ? READER_ROWS
           : offset->queue_id == QUEUE_OF_BEGINNING ? BEGINNINGS
           : is_own_mark(offset->queue_id)          ? OWN_MARKS
                                                    : PLAIN_ROWS;
}

static void sift_and_sort(struct selection *found, struct slice topic, struct slice group,
                          unsigned wanted)
{
    size_t kept = 0;
    VECTOR_EACH(offset, &found->all) {
        struct slice its_group = offset_name(*offset);
        struct slice its_topic = name_split_topic(&its_group);
        if ((*offset)->value != FORGOTTEN && (wanted & kind_of(*offset)) &&
            (topic.size == 0 || slice_equals(topic, its_topic)) &&
            (group.size == 0 || slice_equals(group, its_group)))
            found->all.items[kept++] = *offset;
    }
    found->all.count = kept;
    VECTOR_SORT(&found->all, compare_offsets);
}

/* The caller holds `lifetime`, or is the one that saves. */
static struct selection select_offsets(struct offsets *offsets, struct slice topic,
                                       struct slice group, unsigned wanted)
{
    struct selection found = {0};
    if (topic.size == 0 && group.size == 0)
        take_range(offsets, 0, SIZE_MAX, &found);
    else
        take_named(offsets, topic, group, &found);
    sift_and_sort(&found, topic, group, wanted);
    return found;
}

/* Frees the selection. */
static void copy_out(struct selection found, struct group_offsets *out)
{
    size_t size = 1;
    VECTOR_EACH(offset, &found.all)
        size += offset_name(*offset).size;
    out->names = memory_resize(NULL, size, 1);
    struct writer names = writer_over(out->names, size);
    VECTOR_EACH(offset, &found.all) {
        struct group_offset listed = {
            .group = slice_of(out->names + names.size, offset_name(*offset).size),
            .queue_id = (*offset)->queue_id,
            .value = (*offset)->value};
        write_slice(&names, offset_name(*offset));
        listed.topic = name_split_topic(&listed.group);
        if (listed.value != FORGOTTEN)
            VECTOR_PUSH(&out->all, listed);
    }
    VECTOR_FREE(&found.all);
}

static void list(struct offsets *offsets, struct slice topic, struct slice group, unsigned wanted,
                 struct group_offsets *out)
{
    pthread_rwlock_rdlock(&offsets->lifetime);
    copy_out(select_offsets(offsets, topic, group, wanted), out);
    pthread_rwlock_unlock(&offsets->lifetime);
}

/* A cursor is the order, then a place in it. */
bool offsets_list_page(struct offsets *offsets, uint64_t *cursor, struct group_offsets *out,
                       struct error *err)
{
    pthread_rwlock_rdlock(&offsets->lifetime);
    bool is_current = *cursor == 0 || *cursor >> 31 == offsets->order;
    if (is_current) {
        struct selection found = {0};
        size_t from = *cursor & INT32_MAX;
        bool has_more = take_range(offsets, from, from + OFFSETS_PER_PAGE, &found);
        *cursor = has_more ? (uint64_t)offsets->order << 31 | (from + OFFSETS_PER_PAGE) : 0;
        sift_and_sort(&found, SLICE(""), SLICE(""), PLAIN_ROWS);
        copy_out(found, out);
    }
    pthread_rwlock_unlock(&offsets->lifetime);
    return is_current ||
           error_set(err, ERROR_INVALID,
                     "the offsets have been rearranged; ask for the first page again");
}

void offsets_list(struct offsets *offsets, struct slice topic, struct slice group,
                  struct group_offsets *out)
{
    list(offsets, topic, group, PLAIN_ROWS, out);
}

void offsets_list_of_groups(struct offsets *offsets, char *const *groups, size_t count,
                            struct group_offsets *out)
{
    struct selection found = {0};
    pthread_rwlock_rdlock(&offsets->lifetime);
    for (size_t i = 0; i < count; i++)
        take_named(offsets, SLICE(""), slice_of_text(groups[i]), &found);
    sift_and_sort(&found, SLICE(""), SLICE(""), PLAIN_ROWS);
    copy_out(found, out);
    pthread_rwlock_unlock(&offsets->lifetime);
}

void offsets_list_readers(struct offsets *offsets, struct slice topic, struct group_offsets *out)
{
    list(offsets, topic, SLICE(""), PLAIN_ROWS | READER_ROWS, out);
}

void group_offsets_free(struct group_offsets *offsets)
{
    VECTOR_FREE(&offsets->all);
    free(TAKE(offsets->names));
}

void offsets_list_own(struct offsets *offsets, struct group_offsets *out)
{
    list(offsets, SLICE(""), SLICE(""), OWN_MARKS, out);
    size_t kept = 0;
    VECTOR_EACH(own, &out->all) {
        own->queue_id &= ~QUEUES_OF_OWN;
        if (offsets_get(offsets, own->topic, own->group, own->queue_id, &own->value))
            out->all.items[kept++] = *own;
    }
    out->all.count = kept;
}

void offsets_forget_own(struct offsets *offsets)
{
    WITH_LOCK(&offsets->mutex);
    VECTOR_EACH(offset, &offsets->all)
        if (kind_of(*offset) == OWN_MARKS && (*offset)->value != FORGOTTEN)
            store(offsets, *offset, FORGOTTEN);
}

/* A queue id of -1 stands for all. */
static void forget(struct offsets *offsets, struct slice topic, struct slice group,
                   int64_t queue_id, uint64_t as_of)
{
    pthread_rwlock_rdlock(&offsets->lifetime);
    struct selection found =
        select_offsets(offsets, topic, group, PLAIN_ROWS | READER_ROWS | OWN_MARKS | BEGINNINGS);
    VECTOR_EACH(offset, &found.all) {
        WITH_LOCK(&offsets->mutex);
        if ((queue_id < 0 || (*offset)->queue_id == queue_id) && (*offset)->logged_end <= as_of)
            store(offsets, *offset, FORGOTTEN);
    }
    VECTOR_FREE(&found.all);
    pthread_rwlock_unlock(&offsets->lifetime);
}

void offsets_forget(struct offsets *offsets, struct slice topic, struct slice group)
{
    forget(offsets, topic, group, -1, UINT64_MAX);
}

void offsets_forget_copied(struct offsets *offsets, struct slice topic, struct slice group,
                           uint64_t as_of)
{
    forget(offsets, topic, group, -1, as_of);
}

void offsets_forget_queue(struct offsets *offsets, struct slice topic, uint32_t queue_id)
{
    forget(offsets, topic, SLICE(""), queue_id, UINT64_MAX);
}

static void export(struct offsets *offsets, struct buffer *out)
{
    struct selection sorted = select_offsets(offsets, SLICE(""), SLICE(""), PLAIN_ROWS);
    struct offset *const *items = sorted.all.items;
    struct json_writer w = config_file_begin(&offsets->file, out);
    for (size_t i = 0; i < sorted.all.count;) {
        const char *name = items[i]->name;
        json_key(&w, name);
        w.layout = JSON_COMPACT;
        json_begin_object(&w);
        for (; i < sorted.all.count && strcmp(items[i]->name, name) == 0; i++) {
            int64_t value = items[i]->value;
            if (value == FORGOTTEN)
                continue;
            json_key_i64(&w, (int32_t)items[i]->queue_id);
            json_write_i64(&w, value);
        }
        json_end_object(&w);
        w.layout = JSON_INDENTED;
    }
    config_file_end(&w);
    VECTOR_FREE(&sorted.all);
}

static void set_digests(struct offsets *offsets, uint64_t written, uint64_t being_written)
{
    WITH_LOCK(&offsets->mutex);
    offset_table_set_digests(&offsets->table, written, being_written);
    offsets->has_unwritten = true;
}

bool offsets_save(struct offsets *offsets, struct error *err)
{
    if (!atomic_exchange(&offsets->changed, false))
        return true;
    bool compacts = offset_compaction_begin(offsets);
    AUTO_BUFFER struct buffer text = {0};
    export(offsets, &text);
    pace_charge(&offsets->pace, text.size);
    uint64_t digest = digest_of(buffer_slice(&text));

    /* The table goes to disk first, so that it is never older than the file. */
    set_digests(offsets, offsets->file_digest, digest);
    if (!offsets_sync(offsets, err) ||
        !config_file_save(&offsets->file, buffer_slice(&text), err)) {
        offsets->changed = true;
        return false;
    }
    offsets->file_digest = digest;
    set_digests(offsets, digest, digest);
    return compacts ? offset_compaction_finish(offsets, err) && offsets_sync(offsets, err)
                    : offsets_write(offsets, err);
}

bool offsets_save_at_pace(struct offsets *offsets, struct error *err)
{
    return pace_is_due(&offsets->pace) ? offsets_save(offsets, err)
                                       : !offsets->changed || offsets_sync(offsets, err);
}
