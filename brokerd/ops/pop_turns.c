#include "brokerd/ops/pop_turns.h"

/* Those that follow are held under the turn's address, and a number that no queue has. */
#define FOLLOWERS (ANY_QUEUE - 1)

struct pop_turn {
    UT_hash_handle hh;
    struct buffer key;
    uintptr_t address;
};

struct pop_count {
    UT_hash_handle hh;
    struct buffer key;
    size_t count;
};

static struct buffer key_of(struct slice topic, struct slice group, uint32_t queue_id)
{
    struct buffer key = {0};
    buffer_printf(&key, "%u %zu %.*s%.*s", queue_id, topic.size, SLICE_ARG(topic),
                  SLICE_ARG(group));
    return key;
}

static struct pop_count *find_count(const struct pop_census *census, const struct buffer *key)
{
    struct pop_count *count = NULL;
    HASH_FIND(hh, census->by_key, key->data, (unsigned)key->size, count);
    return count;
}

size_t pop_census_count(struct pop_census *census, struct slice topic, struct slice group,
                        uint32_t queue_id)
{
    AUTO_BUFFER struct buffer key = key_of(topic, group, queue_id);
    WITH_LOCK(&census->mutex);
    const struct pop_count *count = find_count(census, &key);
    return count ? count->count : 0;
}

static void count_in(struct waiting_pop *pop)
{
    struct pop_census *census = pop->turns->census;
    AUTO_BUFFER struct buffer key = key_of(pop->topic, pop->read.pending.query.name, pop->queue_id);
    WITH_LOCK(&census->mutex);
    struct pop_count *count = find_count(census, &key);
    if (!count) {
        count = NEW(struct pop_count);
        buffer_add(&count->key, buffer_slice(&key));
        HASH_ADD_KEYPTR(hh, census->by_key, count->key.data, (unsigned)key.size, count);
    }
    count->count++;
    pop->counted = count;
}

static void count_out(struct pop_census *census, struct pop_count *count)
{
    WITH_LOCK(&census->mutex);
    if (--count->count > 0)
        return;
    ASSERT(census->by_key);
    HASH_DEL(census->by_key, count);
    buffer_free(&count->key);
    free(count);
}

static struct slice name_of(const struct pop_turn *turn)
{
    return slice_of(&turn->address, sizeof turn->address);
}

static struct pop_turn *find_or_lead(struct waiting_pop *pop)
{
    const struct query *query = &pop->read.pending.query;
    struct buffer key = key_of(pop->topic, query->name, pop->queue_id);
    buffer_add_u8(&key, query->flags & (QUERY_POP_LOOKS | QUERY_POP_ORDERED));
    buffer_add(&key, slice_of(&pop->filter_hash, sizeof pop->filter_hash));
    struct pop_turn *turn = NULL;
    HASH_FIND(hh, pop->turns->by_key, key.data, (unsigned)key.size, turn);
    if (turn) {
        buffer_free(&key);
        return turn;
    }
    turn = pop->led = NEW(struct pop_turn);
    turn->key = key;
    turn->address = (uintptr_t)turn;
    HASH_ADD_KEYPTR(hh, pop->turns->by_key, key.data, (unsigned)key.size, turn);
    return turn;
}

bool waiting_pop_hold(struct waiting_pop *pop)
{
    if (!pop->counted && !(pop->read.pending.query.flags & QUERY_POP_LOOKS))
        count_in(pop);
    const struct pop_turn *turn = pop->led ? pop->led : find_or_lead(pop);
    return pop->led ? held_reads_add_under(&pop->read, pop->topic, pop->queue_id)
                    : held_reads_add_under(&pop->read, name_of(turn), FOLLOWERS);
}

void waiting_pop_pass_on(struct waiting_pop *pop, bool has_found)
{
    struct store_client *client = pop->read.pending.client;
    struct pop_turn *turn = TAKE(pop->led);
    if (!turn)
        return;
    struct held_read *next = held_reads_first(client, name_of(turn), FOLLOWERS);
    if (!next) {
        ASSERT(pop->turns->by_key);
        HASH_DEL(pop->turns->by_key, turn);
        buffer_free(&turn->key);
        free(turn);
        return;
    }
    ((struct waiting_pop *)next)->led = turn;
    held_read_wake(next);
    next = has_found ? held_reads_first(client, name_of(turn), FOLLOWERS) : NULL;
    if (next)
        held_read_wake(next);
}

void waiting_pop_end(struct waiting_pop *pop)
{
    waiting_pop_pass_on(pop, false);
    if (pop->counted)
        count_out(pop->turns->census, pop->counted);
}
