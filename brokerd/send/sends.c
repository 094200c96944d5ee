#include "brokerd/send/sends.h"

#include "brokerd/net/reactor.h"
#include "common/bytes/reader.h"
#include "common/service/crash_point.h"

#define OUTAGE_REMARK "the store has taken no writes for too long; the message was not stored"

static struct pending_send *pending_at(const struct sends *sends, size_t index)
{
    return &sends->circle[(sends->first + index) & (sends->capacity - 1)];
}

static struct pending_send *push(struct sends *sends)
{
    if (sends->count == sends->capacity) {
        struct sends larger = *sends;
        larger.capacity = MAX(sends->capacity * 2, 256);
        larger.circle = memory_zeroed(larger.capacity, sizeof *larger.circle);
        larger.first = 0;
        for (size_t i = 0; i < sends->count; i++)
            larger.circle[i] = *pending_at(sends, i);
        free(sends->circle);
        *sends = larger;
    }
    return pending_at(sends, sends->count++);
}

bool sends_reserve(struct request *request, size_t size, struct writer *out)
{
    struct reactor *reactor = request->reactor;
    struct sends *sends = &reactor->sends;
    if (ring_reserve(&reactor->lane->appends, sizeof(struct append_header) + size, out)) {
        sends->full_since_ms = 0;
        write_space(out, sizeof(struct append_header));
        return true;
    }
    if (sends->full_since_ms == 0)
        sends->full_since_ms = reactor->now_ms;
    if (reactor->now_ms - sends->full_since_ms > request->settings->store_outage_timeout_ms)
        return request_refuse(request, RESPONSE_SERVICE_NOT_AVAILABLE, OUTAGE_REMARK);
    request->parking = PARKED_FOR_STORE;
    return false;
}

static bool is_eager(const struct reactor *reactor, const struct pending_send *send)
{
    return !send->waits_for_sync && reactor->broker->settings->flush_disk_type == FLUSH_SYNC;
}

void sends_commit(struct request *request, const struct writer *entry, uint32_t queue_id,
                  uint32_t record_count, bool waits_for_sync)
{
    struct reactor *reactor = request->reactor;
    struct append_header *header = (struct append_header *)entry->data;
    atomic_store_explicit(&header->state, APPEND_WAITING,
                          memory_order_relaxed); /* ring_publish releases it. */
    header->record_count = record_count;
    ring_commit(&reactor->lane->appends, entry);
    CRASH_POINT("brokerd.committed");

    struct pending_send *send = push(&reactor->sends);
    *send = (struct pending_send){.caller = caller_hold(request->caller),
                                  .header = header,
                                  .next = reactor->lane->appends.write_position,
                                  .sent_ms = reactor->now_ms,
                                  .queue_id = queue_id,
                                  .waits_for_sync = waits_for_sync};
    reactor->sends.eager += is_eager(reactor, send);
}

static struct slice message_ids(struct reactor *reactor, const struct append_header *header)
{
    struct buffer *ids = &reactor->text;
    const uint8_t *records = (const uint8_t *)(header + 1);
    ids->size = 0;
    for (size_t i = 0, at = 0; i < header->record_count; i++) {
        struct writer w = writer_over(buffer_reserve(ids, 1 + MESSAGE_ID_MAX), 1 + MESSAGE_ID_MAX);
        if (i > 0)
            write_u8(&w, ',');
        message_id_write(&w, &reactor->broker->store_host, header->stamp.commitlog_offset + at);
        ids->size += w.size;
        if (i + 1 < header->record_count) {
            struct reader r = reader_over(slice_of(records + at, 4));
            at += read_be32(&r);
        }
    }
    return buffer_slice(ids);
}

static void respond_stored(struct reactor *reactor, const struct pending_send *send,
                           enum response_code code)
{
    const struct settings *settings = reactor->broker->settings;
    if (send->caller.is_one_way)
        return;
    struct frame_writer w = respond_begin(send->caller, code, SLICE(""));
    frame_add_slice(&w, "msgId", message_ids(reactor, send->header));
    frame_add_number(&w, "queueId", send->queue_id);
    frame_add_number(&w, "queueOffset", (int64_t)send->header->stamp.queue_offset);
    frame_add_text(&w, "MSG_REGION", settings->region_id);
    frame_add_text(&w, "TRACE_ON", settings->trace_on ? "true" : "false");
    frame_end(&w);
}

/* Pairs with storaged's release of the state, which guards the stamp. */
static enum append_state state_of(const struct pending_send *send)
{
    return atomic_load_explicit(&send->header->state, memory_order_acquire);
}

static void answer(struct reactor *reactor, struct pending_send *send,
                   enum response_code code_if_stored)
{
    char note[RING_NOTE_SIZE];
    send->is_answered = true;
    reactor->sends.eager -= is_eager(reactor, send);
    switch (state_of(send)) {
    case APPEND_APPENDED:
        respond_stored(reactor, send, code_if_stored);
        break;
    case APPEND_REFUSED:
        ring_get_note(&reactor->lane->appends, note);
        respond_error(send->caller, RESPONSE_SERVICE_NOT_AVAILABLE,
                      "the message was not stored: %s", note);
        break;
    case APPEND_TOO_LARGE:
        respond_error(send->caller, RESPONSE_MESSAGE_ILLEGAL,
                      "the message is larger than a commit-log file");
        break;
    case APPEND_WITHDRAWN:
        respond_error(send->caller, RESPONSE_SERVICE_NOT_AVAILABLE, OUTAGE_REMARK);
        break;
    default:
        connection_close(send->caller.connection, "storaged left a send without an outcome");
    }
}

bool sends_have_news(struct reactor *reactor)
{
    const struct sends *sends = &reactor->sends;
    return sends->count > 0 && pending_at(sends, 0)->next <= ring_head(&reactor->lane->appends);
}

bool sends_answer(struct reactor *reactor)
{
    struct sends *sends = &reactor->sends;
    uint64_t head = ring_head(&reactor->lane->appends);
    uint64_t reclaimed = 0;
    for (; sends->count > 0 && pending_at(sends, 0)->next <= head; sends->first++, sends->count--) {
        struct pending_send *send = pending_at(sends, 0);
        CRASH_POINT("brokerd.answering");
        if (!send->is_answered)
            answer(reactor, send, RESPONSE_SUCCESS);
        caller_release(send->caller);
        reclaimed = send->next;
    }
    if (reclaimed) {
        ring_reclaim(&reactor->lane->appends, reclaimed);
        sends->full_since_ms = 0;
    }
    for (size_t i = 0; sends->eager > 0 && i < sends->count; i++) {
        struct pending_send *send = pending_at(sends, i);
        if (!send->is_answered && is_eager(reactor, send) && state_of(send) == APPEND_APPENDED)
            answer(reactor, send, RESPONSE_SUCCESS);
    }
    return reclaimed;
}

/* A stamped send gets no answer here: it may or may not be stored, and only storaged can say. */
void sends_check_timeouts(struct reactor *reactor)
{
    const struct settings *settings = reactor->broker->settings;
    for (size_t i = 0; i < reactor->sends.count; i++) {
        struct pending_send *send = pending_at(&reactor->sends, i);
        int64_t waited_ms = reactor->now_ms - send->sent_ms;
        uint32_t state = state_of(send);
        if (send->is_answered)
            continue;
        if (state == APPEND_WAITING && waited_ms > settings->store_outage_timeout_ms &&
            atomic_compare_exchange_strong(&send->header->state, &state, APPEND_WITHDRAWN))
            state = APPEND_WITHDRAWN;
        bool sync_is_late = state == APPEND_APPENDED && settings->flush_disk_type == FLUSH_SYNC &&
                            send->waits_for_sync && waited_ms > settings->sync_flush_timeout_ms &&
                            send->next > ring_head(&reactor->lane->appends);
        if (sync_is_late || state > APPEND_APPENDED)
            answer(reactor, send, RESPONSE_FLUSH_DISK_TIMEOUT);
    }
}

void sends_free(struct reactor *reactor)
{
    for (size_t i = 0; i < reactor->sends.count; i++)
        caller_release(pending_at(&reactor->sends, i)->caller);
    free(reactor->sends.circle);
    reactor->sends = (struct sends){0};
}
