#include "storaged/state/purges/purges.h"

#include "common/bytes/reader.h"
#include "common/record/purge.h"

struct purge {
    UT_hash_handle hh;
    char *topic;
    uint64_t log_offset;
};

struct purges {
    struct store *store;
    struct rows *changes;
    struct purge *by_topic; /* A row's key is the topic, and its value the log offset. */
    bool has_begun;
};

static bool open_purges(void *self, struct store *store, struct rows *changes, struct error *err)
{
    (void)err;
    *(struct purges *)self = (struct purges){.store = store, .changes = changes};
    return true;
}

static void free_purge(struct purge *purge)
{
    free(purge->topic);
    free(purge);
}

static void close_purges(void *self)
{
    TABLE_FREE(((struct purges *)self)->by_topic, free_purge);
}

static struct purge *find(const struct purges *purges, struct slice topic)
{
    struct purge *purge = NULL;
    HASH_FIND(hh, purges->by_topic, topic.data, (unsigned)topic.size, purge);
    return purge;
}

/* 0 forgets it. */
static void set(struct purges *purges, struct slice topic, uint64_t log_offset)
{
    struct purge *purge = find(purges, topic);
    if (purge) {
        HASH_DEL(purges->by_topic, purge);
        free_purge(purge);
    }
    if (log_offset == 0)
        return;
    purge = NEW(struct purge);
    *purge = (struct purge){.topic = slice_copy(topic), .log_offset = log_offset};
    HASH_ADD_KEYPTR(hh, purges->by_topic, purge->topic, (unsigned)topic.size, purge);
}

static void load_row(void *self, struct slice key, struct slice value)
{
    struct reader r = reader_over(value);
    if (topic_name_is_valid(key))
        set(self, key, read_be64(&r));
}

/* Only a journal that is lost is worth reading the whole log for. */
static bool find_in_log(void *self, uint64_t *from, struct error *err)
{
    (void)err;
    const struct store *store = ((struct purges *)self)->store;
    if (resume_point_find_table(&store->resume, PURGES.name, &(uint64_t){0}))
        *from = store->log.min;
    return true;
}

static void report(struct purges *purges, struct slice topic, uint64_t log_offset)
{
    struct writer w = rows_begin(purges->changes, topic, sizeof log_offset);
    write_be64(&w, log_offset);
}

static bool begin(void *self, bool was_at_rest)
{
    (void)was_at_rest;
    struct purges *purges = self;
    uint64_t log_end = purges->store->log.written;
    bool has_moved_one = false;
    for (struct purge *purge = purges->by_topic; purge; purge = purge->hh.next) {
        /* A repair has shortened the log, and new messages will lie before where the record was. */
        if (purge->log_offset > log_end) {
            report(purges, slice_of_text(purge->topic), purge->log_offset = log_end);
            has_moved_one = true;
        }
        for (struct queue *queue =
                 queue_first_of_topic(&purges->store->queues, slice_of_text(purge->topic));
             queue; queue = queue_next_of_topic(queue))
            queue_obtain_floor(queue)->purge_to_find = purge->log_offset;
    }
    purges->has_begun = true;
    return has_moved_one;
}

/* Once it has begun, the queues' mutex is held, and all that is in them came before the record. */
static void apply(void *self, const struct record *record)
{
    struct purges *purges = self;
    const struct purge *last = find(purges, record->body);
    if (last && last->log_offset > record->stamp.commitlog_offset)
        return;
    set(purges, record->body, record->stamp.commitlog_offset);
    report(purges, record->body, record->stamp.commitlog_offset);
    for (struct queue *queue = queue_first_of_topic(&purges->store->queues, record->body);
         queue && purges->has_begun; queue = queue_next_of_topic(queue)) {
        struct floor *floor = queue_obtain_floor(queue);
        floor->purged = queue_length(queue);
        floor->purge_to_find = 0;
    }
}

static const struct purge *find_expired(const struct purges *purges)
{
    const struct purge *purge = purges->by_topic;
    return purge && purge->log_offset <= purges->store->log.min ? purge : NULL;
}

/* They are in about the order of the log, so one at the front is enough to look at. */
static uint64_t capture(void *self, void *view)
{
    (void)view;
    struct purges *purges = self;
    const struct purge *expired = find_expired(purges);
    if (expired) {
        AUTO_FREE char *topic = text_copy(expired->topic);
        rows_delete(purges->changes, slice_of_text(topic));
        set(purges, slice_of_text(topic), 0);
    }
    return HASH_COUNT(purges->by_topic);
}

const struct machine PURGES = {
    .name = PURGES_JOURNAL,
    .version = 1,
    .size = sizeof(struct purges),
    .outlives_repair = true,
    .open = open_purges,
    .load_row = load_row,
    .import_files = find_in_log,
    .begin = begin,
    .close = close_purges,
    .wants = record_is_purge,
    .apply = apply,
    .capture = capture,
};
