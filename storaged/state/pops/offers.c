#include "storaged/state/pops/offers.h"

#include "common/clock/clock.h"
#include "common/config/settings.h"
#include "storaged/state/pops/claims.h"

enum {
    LEASE_MS = 100, /* After which a claim that has not come is not waited for. */
    JOIN_MS = 2,    /* For which a lease takes in further pops. */
    RETRIED_MAX = 32,
    RETRIED_SPAN = 4096,   /* An ack of many has a bit for each offset between them. */
    WAIT_MAX_MS = 5000,    /* A deadline that is further off than this wakes nobody. */
    SHORT_WAIT_MS = 50,    /* For what no watch tells of. */
    PULLED_WAIT_MS = 1000, /* For a queue that a member pulls, which may leave. */
};

static uint32_t queue_count_of(const struct query *query)
{
    return (uint32_t)MAX(query->offset, 1);
}

static struct reader_place place_at(const struct query *query, uint32_t index)
{
    uint32_t count = queue_count_of(query);
    uint32_t step = query->flags & QUERY_POP_DOWNWARD ? count - index : index;
    uint32_t id = query->offset > 0 ? (query->queue_id + step) % count : query->queue_id;
    return (struct reader_place){query->topic, query->name, id};
}

struct standing {
    int64_t position; /* See cursor_position. */
    uint64_t length;  /* As far as it is shown. */
    uint64_t first;
    uint64_t span; /* Of the log, from its first message on. */
};

static struct standing look_at(struct store *store, const struct cursor *cursor,
                               struct reader_place place)
{
    WITH_LOCK(&store->queues.mutex);
    const struct queue *queue = queue_find(&store->queues, place.topic, place.queue_id);
    struct standing found = {.position = cursor_position(store, cursor, place)};
    if (queue && !queue->is_doomed) {
        found.length = queue_length_at(queue, store_visible_offset(store));
        found.first = queue_start(queue);
        found.span = store->log.written - queue->first_log_offset;
    }
    return found;
}

/* How much the log has grown since the group began to pop the topic, which may be now. */
static uint64_t find_beginning(struct store *store, struct slice topic, struct slice group)
{
    const uint64_t mask = (UINT64_C(1) << 47) - 1;
    uint64_t written = store->log.written;
    int64_t begun_at = (int64_t)(written & mask);
    if (!offsets_get(&store->offsets, topic, group, QUEUE_OF_BEGINNING, &begun_at))
        offsets_move(&store->offsets, topic, group, QUEUE_OF_BEGINNING, begun_at, true);
    return (written - (uint64_t)begun_at) & mask;
}

/* In all queues at once, or those that are looked in later would begin after their newest messages.
 * All is new to the group in one that has come into use since it began. */
static void begin_anew(const struct asking *asking)
{
    const struct query *query = asking->query;
    struct store *store = asking->store;
    uint64_t since_beginning = find_beginning(store, query->topic, query->name);
    for (uint32_t i = 0; i < queue_count_of(query); i++) {
        struct reader_place place = place_at(query, i);
        struct standing found = look_at(store, cursors_find(asking->cursors, place), place);
        bool is_young = found.first == 0 && found.span <= settings_in_memory_bytes(store->settings);
        bool from_first =
            is_young || found.span <= since_beginning || (query->flags & QUERY_POP_FROM_FIRST);
        if (found.position >= 0)
            continue;
        stale_readers_trust(store, place);
        offsets_move(&store->offsets, place.topic, place.group, place.queue_id,
                     from_first ? 0 : (int64_t)found.length, true);
        /* Without an offset, no pull was noted. */
        if (query->flags & QUERY_POP_YIELDS)
            offsets_note_puller(&store->offsets, place.topic, place.group, place.queue_id);
    }
}

struct selection {
    const struct query *query;
    struct entries chosen; /* By `id`, their offsets. */
    uint64_t bytes;
};

static bool choose(struct selection *selection, const struct hidden *hidden)
{
    const struct entries *chosen = &selection->chosen;
    uint64_t first = chosen->all.count > 0 ? chosen->all.items[0].id : hidden->queue_offset;
    selection->bytes += hidden->size;
    if (chosen->all.count > 0 &&
        (chosen->all.count >= MIN(selection->query->max_count, (uint32_t)RETRIED_MAX) ||
         selection->bytes > selection->query->max_bytes ||
         MAX(first, hidden->queue_offset) - MIN(first, hidden->queue_offset) > RETRIED_SPAN))
        return false;
    VECTOR_PUSH(&selection->chosen.all, (struct entry){.id = hidden->queue_offset});
    return true;
}

static void choose_due(struct selection *selection, struct cursor *cursor, int64_t wall_ms)
{
    struct entries taken = {0};
    for (const struct hidden *hidden;
         (hidden = cursor_first_due(cursor)) && hidden->deadline_ms <= wall_ms;) {
        /* The same deadline may be in the heap twice. */
        bool is_new = taken.all.count == 0 || VECTOR_LAST(&taken.all).id != hidden->queue_offset;
        if (is_new && !choose(selection, hidden))
            break;
        VECTOR_PUSH(&taken.all, heap_pop(&cursor->deadlines));
    }
    VECTOR_EACH(entry, &taken.all)
        heap_push(&cursor->deadlines, *entry);
    VECTOR_FREE(&taken.all);
}

static bool is_repeat(const struct query *query, const struct cursor *cursor)
{
    return cursor && cursor->hidden && query->begin_ms != 0 &&
           cursor->attempt == (uint64_t)query->begin_ms;
}

static void offer_again(struct asking *asking, struct cursor *cursor)
{
    struct selection selection = {.query = asking->query};
    if (!(asking->query->flags & QUERY_POP_ORDERED))
        choose_due(&selection, cursor, asking->wall_ms);
    else
        for (const struct hidden *each = cursor->hidden; each && choose(&selection, each);)
            each = each->hh.next;
    entries_sort(&selection.chosen);
    asking->answer->reply.status = REPLY_HIDDEN_BEFORE;
    VECTOR_EACH(entry, &selection.chosen.all) {
        const struct hidden *hidden = cursor_find(cursor, entry->id);
        struct retried retried = {hidden->queue_offset, hidden->log_offset, hidden->tries,
                                  is_repeat(asking->query, cursor)};
        answer_add_extent(asking->answer, hidden->log_offset, hidden->size);
        buffer_add(&asking->answer->text, slice_of(&retried, sizeof retried));
    }
    VECTOR_FREE(&selection.chosen.all);
}

/* When its hidden messages let a pop have some of them; INT64_MAX if it has none. */
static int64_t due_ms_of(struct cursor *cursor, bool is_ordered)
{
    if (!cursor || !cursor->hidden)
        return INT64_MAX;
    return is_ordered ? cursor_blocked_until_ms(cursor) : cursor_first_due(cursor)->deadline_ms;
}

static bool takes_new(const struct cursor *cursor, bool is_ordered)
{
    return !cursor || HASH_COUNT(cursor->hidden) < (is_ordered ? 1 : HIDDEN_MAX);
}

static void make_offer(struct asking *asking, struct cursor *cursor, struct standing found,
                       bool is_due)
{
    struct query *query = asking->query;
    if (!(query->flags & QUERY_POP_LOOKS))
        cursor->offered_until = 0;
    if (!is_due && !(query->flags & (QUERY_POP_LOOKS | QUERY_POP_ORDERED)))
        asking->extendable = cursor;
    if (!(query->flags & QUERY_POP_LOOKS)) /* A pop brings no position of its own. */
        stale_readers_trust(asking->store, cursor->place);
    query->queue_id = cursor->place.queue_id;
    query->offset = found.position;
    asking->is_answered = is_due;
    if (is_due) {
        asking->answer->reply.value = found.position;
        asking->answer->reply.max_offset = (int64_t)found.length;
        offer_again(asking, cursor);
    } else {
        query->kind = QUERY_PULL;
        query->flags = 0;
        query->name = SLICE("");
    }
}

/* For how long others have the queue. */
static int64_t taken_for_ms(const struct query *query, const struct cursor *cursor)
{
    if (cursor->is_reset)
        return SHORT_WAIT_MS;
    return query->flags & QUERY_POP_LOOKS ? 0 : cursor->leased_until_ms - clock_monotonic_ms();
}

/* A lane's claims come in the order of its offers, so its pops need not wait for each other's. The
 * first claim ends the lease, and one that does come out of turn is superseded and asks again. */
static bool may_join(const struct asking *asking, const struct cursor *cursor,
                     struct standing found, int64_t taken_ms)
{
    int64_t offered = cursor->offered_until - found.position;
    return !cursor->is_reset && !(asking->query->flags & QUERY_POP_ORDERED) &&
           cursor->lease_lane == asking->lane && taken_ms >= LEASE_MS - JOIN_MS && offered > 0 &&
           cursor->offered_until < (int64_t)found.length &&
           HASH_COUNT(cursor->hidden) + offered < HIDDEN_MAX;
}

/* Until they are synced, a power cut would have it begin later, past the messages in between. */
static void ask_to_confirm(struct asking *asking, struct reader_place place, int64_t offset)
{
    asking->answer->reply.status = REPLY_BEGUN;
    asking->query->queue_id = place.queue_id;
    asking->query->offset = offset;
    asking->is_answered = true;
}

/* Past the messages that a look has been offered already, and did not want. */
static int64_t first_unseen(const struct query *query, uint32_t queue_id, int64_t position)
{
    struct seen seen;
    for (struct reader r = reader_over(query->seen); r.rest.size >= sizeof seen;) {
        read_into(&r, &seen, sizeof seen);
        if (seen.queue_id == queue_id)
            position = MAX(position, seen.until);
    }
    return position;
}

/* True if it has answered or made an offer. Otherwise it shortens the answer's time to wait as need
 * be. */
static bool try_queue(struct asking *asking, struct reader_place place)
{
    struct query *query = asking->query;
    struct reply *reply = &asking->answer->reply;
    struct cursor *cursor = cursors_find(asking->cursors, place);
    bool is_ordered = query->flags & QUERY_POP_ORDERED;
    if (cursor)
        cursor_drop_expired(asking->cursors, cursor, asking->store->log.min);
    struct standing found = look_at(asking->store, cursor, place);
    if (found.position < 0 && (query->flags & QUERY_POP_OF_RETRIES))
        return false;
    /* A look gives the group no offset, since the pop after it may want to begin elsewhere. */
    if (query->flags & QUERY_POP_LOOKS)
        found.position =
            first_unseen(query, place.queue_id, MAX(found.position, (int64_t)found.first));
    if (found.position < 0) {
        begin_anew(asking);
        ask_to_confirm(asking, place, look_at(asking->store, cursor, place).position);
        return true;
    }
    bool has_new = found.position < (int64_t)found.length;
    int64_t wait_ms =
        is_repeat(query, cursor) ? 0 : due_ms_of(cursor, is_ordered) - asking->wall_ms;
    if (wait_ms > 0 && !(cursor && cursor->is_reset) &&
        !(has_new && takes_new(cursor, is_ordered))) {
        reply->value = MIN(reply->value, wait_ms);
        if ((query->flags & QUERY_POP_OF_RETRIES) && cursor && cursor->hidden)
            reply->value = MIN(reply->value, SHORT_WAIT_MS);
        if (cursor && has_new)
            cursor->is_awaited = true;
        return false;
    }
    /* A member that had got any further would have ended the cursor with its commit. */
    if ((query->flags & QUERY_POP_YIELDS) &&
        offsets_have_puller(&asking->store->offsets, place.topic, place.group, place.queue_id,
                            !(cursor && cursor->is_known))) {
        reply->value = MIN(reply->value, PULLED_WAIT_MS);
        return false;
    }
    cursor = cursors_obtain(asking->cursors, place);
    int64_t taken_ms = taken_for_ms(query, cursor);
    if (taken_ms > 0 && wait_ms > 0 && may_join(asking, cursor, found, taken_ms)) {
        found.position = cursor->offered_until;
    } else if (taken_ms > 0) {
        cursor->is_awaited = true;
        reply->status = REPLY_QUEUES_TAKEN;
        reply->value = MIN(reply->value, taken_ms);
        return false;
    } else if (!(query->flags & QUERY_POP_LOOKS)) {
        cursor->leased_until_ms = clock_monotonic_ms() + LEASE_MS;
        cursor->lease_lane = asking->lane;
    }
    make_offer(asking, cursor, found, wait_ms <= 0);
    return true;
}

void offers_answer(struct asking *asking)
{
    const struct query *query = asking->query;
    struct store *store = asking->store;
    struct reply *reply = &asking->answer->reply;
    reply->status = asking->must_wait ? REPLY_QUEUES_TAKEN : REPLY_NOT_FOUND;
    reply->value = asking->must_wait ? SHORT_WAIT_MS : WAIT_MAX_MS;
    if (!(query->flags & (QUERY_POP_LOOKS | QUERY_POP_OF_RETRIES)))
        find_beginning(store, query->topic, query->name); /* It may have all its offsets. */
    for (uint32_t i = 0; !asking->must_wait && query->begin_ms != 0 && i < queue_count_of(query);
         i++)
        if (is_repeat(query, cursors_find(asking->cursors, place_at(query, i))) &&
            try_queue(asking, place_at(query, i)))
            return;
    for (uint32_t i = 0; !asking->must_wait && i < queue_count_of(query); i++) {
        if (try_queue(asking, place_at(query, i)))
            return;
        if (reply->status == REPLY_QUEUES_TAKEN && (query->flags & QUERY_POP_BY_PRIORITY))
            break;
    }
    asking->is_answered = true;
    for (uint32_t i = 0; (query->flags & QUERY_WATCH) && i < queue_count_of(query); i++) {
        struct reader_place place = place_at(query, i);
        watches_add(asking->watches, &store->queues, place.topic, place.queue_id, asking->lane,
                    look_at(store, cursors_find(asking->cursors, place), place).length);
    }
}

/* An ack brings no deadline nearer, except the last of a batch that blocks its queue. */
static bool has_news(struct cursor *cursor, const struct queue *queue,
                     const struct pop_event *event, int64_t wall_ms)
{
    bool is_ordered = cursor->is_ordered;
    return (cursor->is_awaited && cursor->next < queue_length(queue) &&
            takes_new(cursor, is_ordered)) ||
           ((event->kind != POP_ACK || is_ordered) &&
            due_ms_of(cursor, is_ordered) < wall_ms + WAIT_MAX_MS);
}

void offers_note_event(struct store *store, struct cursors *cursors, struct watches *watches,
                       const struct pop_event *event, int64_t wall_ms)
{
    struct queue *queue = queue_find(&store->queues, event->topic, event->queue_id);
    if (!queue || !queue->watchers)
        return;
    struct cursor *cursor = cursors_find(cursors, place_of_event(event));
    /* A group that is being deleted would begin anew if it were woken. */
    if (cursor ? !has_news(cursor, queue, event, wall_ms)
               : event->kind != POP_FORGET || (event->flags & POP_OF_DELETION))
        return;
    if (cursor)
        cursor->is_awaited = false;
    queue->watch_from = 0;
    watches_note_growth(watches, queue);
}
