#include "storaged/keep/drop.h"

#include <errno.h>
#include <unistd.h>

#include "common/config/built_in_topics.h"
#include "common/record/name.h"
#include "common/service/crash_point.h"
#include "common/thread/thread.h"
#include "storaged/queue/queue_check.h"
#include "storaged/queue/queue_files.h"

/* With the mutex held. */
static void doom(struct drop *drop, struct queue *queue)
{
    queue->is_doomed = true;
    VECTOR_PUSH(&drop->queues, queue);
}

void drop_add_queue(struct drop *drop, struct store *store, struct slice topic, uint32_t queue_id)
{
    WITH_LOCK(&store->queues.mutex);
    struct queue *queue = queue_find(&store->queues, topic, queue_id);
    if (queue)
        doom(drop, queue);
}

bool drop_add_topic(struct drop *drop, struct store *store, struct slice topic, struct error *err)
{
    if (!topic_name_is_valid(topic) || topic_is_brokers_own(store->settings, topic))
        return error_set(err, ERROR_INVALID, "that is no topic that can be deleted");
    /* An interrupted drop has left folders that no queue stands for. */
    AUTO_FREE char *folder = text_format("%s/%.*s", store->queues.folder, SLICE_ARG(topic));
    AUTO_NAMES struct names ids = {0};
    if (!folder_list(folder, &ids, err))
        return false;
    WITH_LOCK(&store->queues.mutex);
    VECTOR_EACH(name, &ids.all) {
        int64_t id = slice_to_i64_or(slice_of_text(*name), -1);
        if (id >= 0 && id <= INT32_MAX)
            queue_obtain(&store->queues, topic, (uint32_t)id);
    }
    VECTOR_EACH(queue, &store->queues.all)
        if (slice_equals(queue_topic(*queue), topic))
            doom(drop, *queue);
    return true;
}

void drop_add_unused(struct drop *drop, struct store *store)
{
    struct queue *queue = NULL;
    for (size_t i = 0; (queue = queue_at(&store->queues, i)); i++) {
        struct slice topic = queue_topic(queue);
        if (catalog_get(&store->catalogs[PB__TABLE__TABLE_TOPICS], topic).size > 0 ||
            topic_is_brokers_own(store->settings, topic))
            continue;
        WITH_LOCK(&store->queues.mutex);
        if (queue_length(queue) > 0)
            doom(drop, queue);
    }
}

static void set_doomed(const struct drop *drop, struct queue_table *table, bool is_doomed)
{
    WITH_LOCK(&table->mutex);
    VECTOR_EACH(queue, &drop->queues)
        (*queue)->is_doomed = is_doomed;
}

static bool is_ready(const struct queue *queue)
{
    return queue->state != QUEUE_HOLED && queue->filed == queue_length(queue);
}

static bool check_ready(const struct drop *drop, struct queue_table *table, struct error *err)
{
    WITH_LOCK(&table->mutex);
    VECTOR_EACH(queue, &drop->queues) {
        if (!is_ready(*queue)) {
            error_set(err, ERROR_TIMEOUT, "%s/%u is still being written or rebuilt",
                      (*queue)->key.topic, (*queue)->key.id);
            return error_remedy(err, "Try again in a moment.");
        }
    }
    return true;
}

/* A run that was gathered before the doom may be written after the first round has begun. */
static bool file_whole(const struct drop *drop, struct keeper *keeper, struct error *err)
{
    enum {
        ROUNDS_MAX = 3
    };
    for (int round = 0; round < ROUNDS_MAX; round++) {
        if (!keeper_catch_up(keeper, err))
            return false;
        if (check_ready(drop, &keeper->store->queues, err))
            return true;
    }
    return false;
}

static void empty(struct queue_table *table, struct queue *queue)
{
    WITH_LOCK(queue_files_mutex(queue));
    pthread_mutex_lock(&table->mutex);
    queue_reset(table, queue);
    queue->state =
        QUEUE_SOUND; /* A check would erase files that the last resume point counts on. */
    pthread_mutex_unlock(&table->mutex);
}

static bool publish_without(const struct drop *drop, struct keeper *keeper, struct error *err)
{
    pthread_mutex_lock(&keeper->round_mutex);
    VECTOR_EACH(queue, &drop->queues)
        empty(&keeper->store->queues, *queue);
    pthread_mutex_unlock(&keeper->round_mutex);
    CRASH_POINT("storaged.dropping");
    /* Twice, so that neither of the two resume points has them. */
    for (int slot = 0; slot < 2; slot++)
        if (!keeper_catch_up(keeper, err))
            return false;
    return true;
}

static bool remove_files(struct queue_table *table, const struct queue *queue, struct error *err)
{
    AUTO_QUEUE_FILES struct queue_files files = queue_files_of(table, queue);
    AUTO_FREE char *topic_folder = path_parent(files.folder);
    AUTO_NAMES struct names unsynced = {0};
    if (!queue_files_trim(&files, 0, 0, &unsynced, err))
        return false;
    /* Either stays if something else is in it. */
    if (rmdir(files.folder) == 0)
        names_add(&unsynced, text_copy(rmdir(topic_folder) == 0 ? table->folder : topic_folder));
    return paths_sync(&unsynced, err);
}

static bool finish(const struct drop *drop, struct keeper *keeper, struct error *err)
{
    struct queue_table *table = &keeper->store->queues;
    set_doomed(drop, table, true);
    if (!file_whole(drop, keeper, err)) {
        set_doomed(drop, table, false);
        return false;
    }
    /* After a failure from here on they stay doomed, until a repeat or a restart. */
    if (!publish_without(drop, keeper, err))
        return false;
    CRASH_POINT("storaged.dropping");
    VECTOR_EACH(queue, &drop->queues)
        if (!remove_files(table, *queue, err))
            return false;
    set_doomed(drop, table, false);
    return true;
}

bool drop_finish(struct drop *drop, struct keeper *keeper, struct error *err)
{
    bool ok = drop->queues.count == 0 || finish(drop, keeper, err);
    VECTOR_FREE(&drop->queues);
    return ok;
}
