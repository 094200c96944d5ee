#include "brokerd/remoting/request/encoders.h"

#include <inttypes.h>

#include "brokerd/ops/recall.h"
#include "brokerd/remoting/request/calls.h"
#include "common/bytes/reader.h"
#include "common/record/name.h"
#include "common/record/properties.h"

static const enum response_code REFUSAL_CODES[REFUSAL_COUNT] = {
    [REFUSAL_BAD_TOPIC_NAME] = RESPONSE_INVALID_PARAMETER,
    [REFUSAL_BAD_GROUP_NAME] = RESPONSE_INVALID_PARAMETER,
    [REFUSAL_BAD_CLIENT_ID] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_NO_SUCH_TOPIC] = RESPONSE_TOPIC_NOT_EXIST,
    [REFUSAL_NO_SUCH_GROUP] = RESPONSE_SUBSCRIPTION_GROUP_NOT_EXIST,
    [REFUSAL_NO_SUCH_QUEUE] = RESPONSE_INVALID_PARAMETER,
    [REFUSAL_FORBIDDEN] = RESPONSE_NO_PERMISSION,
    [REFUSAL_ACCESS_DENIED] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_MESSAGE_TOO_LARGE] = RESPONSE_MESSAGE_ILLEGAL,
    [REFUSAL_PROPERTIES_TOO_LARGE] = RESPONSE_MESSAGE_ILLEGAL,
    [REFUSAL_BAD_PROPERTY] = RESPONSE_MESSAGE_ILLEGAL,
    [REFUSAL_CONFLICTING_PROPERTIES] = RESPONSE_MESSAGE_ILLEGAL,
    [REFUSAL_BAD_BATCH] = RESPONSE_MESSAGE_ILLEGAL,
    [REFUSAL_UNSUPPORTED_MESSAGE] = RESPONSE_MESSAGE_ILLEGAL,
    [REFUSAL_NO_SUCH_MESSAGE] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_NO_SUCH_TRANSACTION] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_DECIDED_ALREADY] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_TOPIC_DELETED] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_TIMERS_DISABLED] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_CANNOT_RECALL] = RESPONSE_ILLEGAL_OPERATION,
    [REFUSAL_CANNOT_RETRY] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_FILTERS_DISABLED] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_BAD_FILTER] = RESPONSE_SUBSCRIPTION_PARSE_FAILED,
    [REFUSAL_NOT_SUBSCRIBED] = RESPONSE_SUBSCRIPTION_NOT_EXIST,
    [REFUSAL_SUBSCRIPTION_OUTDATED] = RESPONSE_SUBSCRIPTION_NOT_LATEST,
    [REFUSAL_SUBSCRIPTION_UNUSABLE] = RESPONSE_FILTER_DATA_NOT_EXIST,
    [REFUSAL_TOO_MANY_SUBSCRIPTIONS] = RESPONSE_SYSTEM_ERROR,
    [REFUSAL_NO_OFFSET] = RESPONSE_QUERY_NOT_FOUND,
    [REFUSAL_OUT_OF_MEMORY] = RESPONSE_SYSTEM_BUSY,
    [REFUSAL_BAD_POP] = RESPONSE_INVALID_PARAMETER,
    [REFUSAL_HANDLE_OF_NO_QUEUE] = RESPONSE_MESSAGE_ILLEGAL,
    [REFUSAL_STALE_HANDLE] = RESPONSE_NO_MESSAGE,
    [REFUSAL_NOT_STORED] = RESPONSE_SERVICE_NOT_AVAILABLE,
    [REFUSAL_STORE_FAILED] = RESPONSE_SYSTEM_ERROR,
};

void encode_refusal(struct caller caller, enum refusal cause, const char *remark)
{
    ASSERT(REFUSAL_CODES[cause] != RESPONSE_SUCCESS);
    /* A late answer to a check is nothing to log. */
    if (caller_is_one_way(caller) &&
        (cause == REFUSAL_DECIDED_ALREADY || cause == REFUSAL_TOPIC_DELETED))
        return;
    if (cause == REFUSAL_ACCESS_DENIED)
        respond_denied(caller, remark);
    else
        respond_error(caller, REFUSAL_CODES[cause], "%s", remark);
}

static struct frame_writer begin_sent(struct caller caller, enum response_code code,
                                      struct slice message_ids, uint32_t queue_id,
                                      uint64_t queue_offset)
{
    const struct settings *settings = caller_channel(caller)->context->settings;
    struct frame_writer w = respond_begin(caller, code, SLICE(""));
    frame_add_plain(&w, "msgId", message_ids);
    frame_add_number(&w, "queueId", queue_id);
    frame_add_number(&w, "queueOffset", (int64_t)queue_offset);
    frame_add_text(&w, "MSG_REGION", settings->region_id);
    frame_add_plain(&w, "TRACE_ON", settings->trace_on ? SLICE("true") : SLICE("false"));
    return w;
}

void respond_sent(struct caller caller, enum response_code code, struct slice message_ids,
                  uint32_t queue_id, uint64_t queue_offset)
{
    struct frame_writer w = begin_sent(caller, code, message_ids, queue_id, queue_offset);
    frame_end(&w);
}

static struct timer timer_in(const struct stored *stored)
{
    struct record record;
    struct timer timer;
    ASSERT(record_parse(stored->records, &record) == RECORD_SOUND &&
           timer_parse(record.properties, &timer));
    return timer;
}

static void add_recall_handle(struct context *context, const struct stored *stored,
                              struct frame_writer *w)
{
    struct timer timer = timer_in(stored);
    context->text.size = 0;
    recall_handle_write(context->settings, &timer, &context->text);
    if (context->text.size > 0)
        frame_add_plain(w, "recallHandle", buffer_slice(&context->text));
}

/* The Proxy can only end a transaction whose send was answered with one. */
static void add_transaction_id(const struct stored *stored, struct frame_writer *w)
{
    struct record half;
    ASSERT(record_parse(stored->records, &half) == RECORD_SOUND);
    struct slice key = properties_find(half.properties, SLICE("UNIQ_KEY"));
    if (key.size > 0)
        frame_add_slice(w, "transactionId", key);
}

static struct slice list_ids(struct context *context, const struct stored *stored)
{
    struct buffer *ids = &context->text;
    ids->size = 0;
    for (size_t i = 0, at = 0; i < stored->record_count; i++) {
        struct writer w = writer_over(buffer_reserve(ids, 1 + MESSAGE_ID_MAX), 1 + MESSAGE_ID_MAX);
        if (i > 0)
            write_u8(&w, ',');
        message_id_write(&w, &context->store_host, stored->stamp.commitlog_offset + at);
        ids->size += w.size;
        if (i + 1 < stored->record_count) {
            struct reader r = reader_over(slice_from(stored->records, at));
            at += read_be32(&r);
        }
    }
    return buffer_slice(ids);
}

static void add_handle_fields(struct frame_writer *w, int64_t pop_ms, int64_t invisible_ms,
                              bool is_ordered)
{
    frame_add_number(w, "popTime", pop_ms);
    frame_add_number(w, "invisibleTime", invisible_ms);
    frame_add_number(w, "reviveQid", is_ordered ? REVIVE_QUEUE_OF_ORDERED : 0);
}

static const enum response_code DURABILITY_CODES[] = {
    [DURABILITY_FULL] = RESPONSE_SUCCESS,
    [DURABILITY_SYNC_LATE] = RESPONSE_FLUSH_DISK_TIMEOUT,
    [DURABILITY_SLAVE_LATE] = RESPONSE_FLUSH_SLAVE_TIMEOUT,
    [DURABILITY_NO_SLAVE] = RESPONSE_SLAVE_NOT_AVAILABLE,
    [DURABILITY_UNCONFIRMED] = RESPONSE_FLUSH_SLAVE_TIMEOUT,
};

void encode_acked(struct caller caller, const struct acked *acked)
{
    if (caller_is_one_way(caller))
        return;
    struct frame_writer w = respond_begin(caller, DURABILITY_CODES[acked->durability], SLICE(""));
    if (acked->is_change)
        add_handle_fields(&w, acked->pop_ms, acked->invisible_ms, acked->is_ordered);
    frame_end(&w);
}

void encode_stored(struct caller caller, const struct stored *stored)
{
    enum response_code code = DURABILITY_CODES[stored->durability];
    if (caller_is_one_way(caller))
        return;
    if (stored->is_copy && !durability_suffices(stored->durability)) {
        respond_error(caller, code, "it is stored, but %s it in time",
                      stored->durability == DURABILITY_SYNC_LATE
                          ? "the disk has not synced"
                          : "the sync-state set has not confirmed");
        return;
    }
    struct context *context = caller_channel(caller)->context;
    /* A copy succeeds whatever became of the slave. */
    struct frame_writer w = stored->is_copy
                                ? respond_begin(caller, RESPONSE_SUCCESS, SLICE(""))
                                : begin_sent(caller, code, list_ids(context, stored),
                                             stored->queue_id, stored->stamp.queue_offset);
    if (stored->is_repeat)
        frame_add_text(&w, FIELD_IS_REPEAT, "true");
    if (stored->is_timer && stored->is_copy)
        frame_add_slice(&w, "msgId", timer_in(stored).key);
    else if (stored->is_timer)
        add_recall_handle(context, stored, &w);
    else if (stored->is_half)
        add_transaction_id(stored, &w);
    frame_end(&w);
}

void encode_fetched(struct caller caller, const struct fetched *fetched)
{
    static const enum response_code CODES[] = {
        [FETCH_FOUND] = RESPONSE_SUCCESS,
        [FETCH_NOTHING_NEW] = RESPONSE_PULL_NOT_FOUND,
        [FETCH_NOTHING_MATCHED] = RESPONSE_PULL_RETRY_IMMEDIATELY,
        [FETCH_OFFSET_MOVED] = RESPONSE_PULL_OFFSET_MOVED,
    };
    /* RocketMQ's names for the store's verdicts, which clients log. */
    static const char *const REMARKS[REPLY_STATUS_COUNT] = {
        [REPLY_OK] = "FOUND",
        [REPLY_NOT_FOUND] = "OFFSET_FOUND_NULL",
        [REPLY_NO_MESSAGE_IN_QUEUE] = "NO_MESSAGE_IN_QUEUE",
        [REPLY_OFFSET_TOO_SMALL] = "OFFSET_TOO_SMALL",
        [REPLY_OFFSET_OVERFLOW_ONE] = "OFFSET_OVERFLOW_ONE",
        [REPLY_OFFSET_OVERFLOW_BADLY] = "OFFSET_OVERFLOW_BADLY",
        [REPLY_NO_MATCHED_MESSAGE] = "NO_MATCHED_MESSAGE",
        [REPLY_OFFSET_RESET] = "OFFSET_RESET",
    };
    struct frame_writer w =
        respond_begin(caller, CODES[fetched->outcome], slice_of_text(REMARKS[fetched->status]));
    frame_add_number(&w, "nextBeginOffset", fetched->next_offset);
    frame_add_number(&w, "minOffset", fetched->min_offset);
    frame_add_number(&w, "maxOffset", fetched->max_offset);
    frame_add_number(&w, "suggestWhichBrokerId", fetched->suggested_broker_id);
    respond_end_with(caller, &w, fetched->records, fetched->shared);
}

/* From these the client makes each message's handle. */
static void add_pop_tables(struct frame_writer *w, const struct popped *popped, struct buffer *text)
{
    const struct popped_message *messages = popped->messages;
    uint32_t least_tries = UINT32_MAX;
    text->size = 0;
    buffer_printf(text, "%d %u %" PRIu64, name_retry_form(popped->topic), popped->queue_id,
                  messages[0].queue_offset);
    frame_add_plain(w, "startOffsetInfo", buffer_slice(text));
    for (size_t i = 1; i < popped->count; i++) {
        buffer_add_u8(text, ',');
        buffer_add_decimal(text, (int64_t)messages[i].queue_offset);
    }
    frame_add_plain(w, "msgOffsetInfo", buffer_slice(text));
    if (!popped->is_ordered)
        return;
    text->size = 0;
    for (size_t i = 0; i < popped->count; i++) {
        least_tries = MIN(least_tries, messages[i].tries);
        if (messages[i].tries > 0)
            buffer_printf(text, "0 qo%u%%%" PRIu64 " %u;", popped->queue_id,
                          messages[i].queue_offset, messages[i].tries);
    }
    buffer_printf(text, "0 %u %u", popped->queue_id, least_tries);
    frame_add_plain(w, "orderCountInfo", buffer_slice(text));
}

void encode_popped(struct caller caller, const struct popped *popped)
{
    static const enum response_code IF_EMPTY[] = {[POP_TAKES] = RESPONSE_POLLING_TIMEOUT,
                                                  [POP_PEEKS] = RESPONSE_PULL_NOT_FOUND,
                                                  [POP_NOTIFIES] = RESPONSE_SUCCESS};
    bool has_any = popped->count > 0;
    struct frame_writer w =
        respond_begin(caller, has_any ? RESPONSE_SUCCESS : IF_EMPTY[popped->mode],
                      has_any ? SLICE("FOUND") : SLICE("NO_MESSAGE_IN_QUEUE"));
    if (popped->mode == POP_NOTIFIES) {
        frame_add_plain(&w, "hasMsg", has_any ? SLICE("true") : SLICE("false"));
        frame_add_plain(&w, "pollingFull", SLICE("false"));
    } else {
        add_handle_fields(&w, popped->pop_ms, popped->invisible_ms, popped->is_ordered);
        /* What is peeked at is still there. */
        frame_add_number(&w, "restNum",
                         popped->backlog +
                             (popped->mode == POP_PEEKS ? (int64_t)popped->count : 0));
    }
    if (has_any && popped->mode == POP_TAKES)
        add_pop_tables(&w, popped, &caller_channel(caller)->context->text);
    struct slice records =
        has_any && popped->mode != POP_NOTIFIES ? buffer_slice(&popped->records->bytes) : SLICE("");
    respond_end_with(caller, &w, records, records.size > 0 ? popped->records : NULL);
}

void encode_offset(struct caller caller, int64_t offset)
{
    respond_number(caller, "offset", offset);
}

static void tell_to_rebalance(struct connection *connection, uint8_t encoding, struct slice group)
{
    struct frame_writer w =
        frame_begin(connection_output(connection),
                    &(struct frame_head){.encoding = encoding,
                                         .code = REQUEST_NOTIFY_CONSUMER_IDS_CHANGED,
                                         .language = LANGUAGE_JAVA,
                                         .version = REMOTING_VERSION,
                                         .flag = FRAME_FLAG_ONE_WAY});
    frame_add_slice(&w, "consumerGroup", group);
    frame_end(&w);
}

static void ask_producer(struct client_line line, const struct record *message)
{
    uint8_t space[MESSAGE_ID_MAX];
    struct writer id = writer_over(space, sizeof space);
    message_id_write(&id, &message->store_host, message->stamp.commitlog_offset);
    struct slice key = properties_find(message->properties, SLICE("UNIQ_KEY"));

    struct frame_writer w;
    struct call *call = call_begin(line, REQUEST_CHECK_TRANSACTION_STATE, 0, &w);
    frame_add_number(&w, "tranStateTableOffset", (int64_t)message->stamp.queue_offset);
    frame_add_number(&w, "commitLogOffset", (int64_t)message->stamp.commitlog_offset);
    frame_add_slice(&w, "msgId", key);
    frame_add_slice(&w, "transactionId", key);
    frame_add_slice(&w, "offsetMsgId", writer_slice(&id));
    frame_add_slice(&w, "topic", message->topic);
    struct writer body = buffer_extend(frame_begin_body(&w), record_size(message));
    record_write(&body, message);
    call_send_now(call, &w);
}

void encode_notice(struct connection *connection, struct client_line line,
                   const struct notice *notice)
{
    switch (notice->kind) {
    case NOTICE_REBALANCE:
        tell_to_rebalance(connection, line.encoding, notice->group);
        break;
    case NOTICE_CHECK_TRANSACTION:
        ask_producer(line, &notice->message);
        break;
    }
}
