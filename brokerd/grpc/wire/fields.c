#include "brokerd/grpc/wire/fields.h"

#include "common/bytes/utf8.h"

#define SECONDS_MAX (INT64_C(1) << 40)

static bool is_whole(struct slice text)
{
    for (size_t at = utf8_skip_ascii(text); at < text.size;)
        if (utf8_next(text, &at) == UTF8_REPLACEMENT)
            return false;
    return true;
}

ProtobufCBinaryData field_of_text(struct arena *arena, struct slice text)
{
    if (is_whole(text))
        return field_of(text);
    struct writer w = writer_over(arena_take(arena, 3 * text.size), 3 * text.size);
    for (size_t at = 0; at < text.size;)
        write_utf8(&w, utf8_next(text, &at));
    return field_of(writer_slice(&w));
}

int64_t duration_ms(const Mq__Duration *duration)
{
    if (!duration)
        return 0;
    return MAX(-SECONDS_MAX, MIN(duration->seconds, SECONDS_MAX)) * 1000 +
           ((int64_t)duration->nanos + 999999) / 1000000;
}

/* The SDKs' libraries throw on a time after the year 9999. */
Mq__Duration *duration_of(struct arena *arena, int64_t ms)
{
    Mq__Duration *duration = ARENA_NEW(arena, mq__duration);
    ms = MAX(0, MIN(ms, INT64_C(253402300799999)));
    duration->seconds = ms / 1000;
    duration->nanos = (int32_t)(ms % 1000 * 1000000);
    return duration;
}

Mq__Status *status_of(struct arena *arena, Mq__Code code, const char *remark)
{
    Mq__Status *status = ARENA_NEW(arena, mq__status);
    status->code = code;
    status->message = field_of_text(arena, slice_of_text(code == MQ__CODE__OK ? "OK" : remark));
    return status;
}

Mq__Code code_of_refusal(enum refusal cause)
{
    static const Mq__Code CODES[REFUSAL_COUNT] = {
        [REFUSAL_BAD_TOPIC_NAME] = MQ__CODE__ILLEGAL_TOPIC,
        [REFUSAL_BAD_GROUP_NAME] = MQ__CODE__ILLEGAL_CONSUMER_GROUP,
        [REFUSAL_BAD_CLIENT_ID] = MQ__CODE__CLIENT_ID_REQUIRED,
        [REFUSAL_NO_SUCH_TOPIC] = MQ__CODE__TOPIC_NOT_FOUND,
        [REFUSAL_NO_SUCH_GROUP] = MQ__CODE__CONSUMER_GROUP_NOT_FOUND,
        [REFUSAL_NO_SUCH_QUEUE] = MQ__CODE__FORBIDDEN,
        [REFUSAL_FORBIDDEN] = MQ__CODE__FORBIDDEN,
        [REFUSAL_ACCESS_DENIED] = MQ__CODE__UNAUTHORIZED,
        [REFUSAL_MESSAGE_TOO_LARGE] = MQ__CODE__MESSAGE_BODY_TOO_LARGE,
        [REFUSAL_PROPERTIES_TOO_LARGE] = MQ__CODE__MESSAGE_PROPERTIES_TOO_LARGE,
        [REFUSAL_BAD_PROPERTY] = MQ__CODE__BAD_REQUEST,
        [REFUSAL_CONFLICTING_PROPERTIES] = MQ__CODE__MESSAGE_PROPERTY_CONFLICT_WITH_TYPE,
        [REFUSAL_BAD_BATCH] = MQ__CODE__MESSAGE_CORRUPTED,
        [REFUSAL_UNSUPPORTED_MESSAGE] = MQ__CODE__UNSUPPORTED,
        [REFUSAL_TIMERS_DISABLED] = MQ__CODE__FORBIDDEN,
        [REFUSAL_NO_SUCH_MESSAGE] = MQ__CODE__NOT_FOUND,
        [REFUSAL_NO_SUCH_TRANSACTION] = MQ__CODE__INVALID_TRANSACTION_ID,
        [REFUSAL_DECIDED_ALREADY] = MQ__CODE__INVALID_TRANSACTION_ID,
        [REFUSAL_TOPIC_DELETED] = MQ__CODE__TOPIC_NOT_FOUND,
        [REFUSAL_CANNOT_RETRY] = MQ__CODE__BAD_REQUEST,
        [REFUSAL_CANNOT_RECALL] = MQ__CODE__BAD_REQUEST,
        [REFUSAL_FILTERS_DISABLED] = MQ__CODE__ILLEGAL_FILTER_EXPRESSION,
        [REFUSAL_BAD_FILTER] = MQ__CODE__ILLEGAL_FILTER_EXPRESSION,
        [REFUSAL_TOO_MANY_SUBSCRIPTIONS] = MQ__CODE__PAYLOAD_TOO_LARGE,
        [REFUSAL_BAD_POP] = MQ__CODE__ILLEGAL_INVISIBLE_TIME,
        [REFUSAL_HANDLE_OF_NO_QUEUE] = MQ__CODE__INVALID_RECEIPT_HANDLE,
        [REFUSAL_STALE_HANDLE] = MQ__CODE__INVALID_RECEIPT_HANDLE,
        [REFUSAL_OUT_OF_MEMORY] = MQ__CODE__TOO_MANY_REQUESTS,
        /* The one code after which an SDK pauses before it tries again. */
        [REFUSAL_NOT_STORED] = MQ__CODE__TOO_MANY_REQUESTS,
    };
    return CODES[cause] ? CODES[cause] : MQ__CODE__INTERNAL_SERVER_ERROR;
}

Mq__Code code_of_durability(enum durability durability, const char **out_remark)
{
    static const struct {
        Mq__Code code;
        const char *remark;
    } ROWS[] = {
        [DURABILITY_FULL] = {MQ__CODE__OK, ""},
        [DURABILITY_SYNC_LATE] = {MQ__CODE__MASTER_PERSISTENCE_TIMEOUT,
                                  "it is stored, but the disk has not synced it in time"},
        [DURABILITY_SLAVE_LATE] = {MQ__CODE__SLAVE_PERSISTENCE_TIMEOUT,
                                   "it is stored, but no slave has confirmed it in time"},
        [DURABILITY_UNCONFIRMED] = {MQ__CODE__SLAVE_PERSISTENCE_TIMEOUT,
                                    "the sync-state set has not confirmed it in time"},
        [DURABILITY_NO_SLAVE] = {MQ__CODE__HA_NOT_AVAILABLE,
                                 "it is stored, but no slave is there to copy it"},
    };
    *out_remark = ROWS[durability].remark;
    return ROWS[durability].code;
}
