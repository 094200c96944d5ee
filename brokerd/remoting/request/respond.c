#include "brokerd/remoting/request/respond.h"

#include <stdarg.h>
#include <stdio.h>

#include "brokerd/remoting/request/audited.h"
#include "common/log/log.h"

struct frame_writer respond_begin(struct caller caller, enum response_code code,
                                  struct slice remark)
{
    struct channel *channel = caller_channel(caller);
    struct buffer *out = channel->discarded;
    out->size = 0;
    if (channel->audited)
        audited_end(caller, code, remark);
    counter_add(
        &channel->context->tallies.responses[MIN((unsigned)code, RESPONSE_CODES_COUNTED - 1)], 1);
    if (!caller_is_one_way(caller) && !caller.origin->is_closed)
        out = connection_output(caller.origin->connection);
    return frame_begin(out, &(struct frame_head){.encoding = caller_encoding(caller),
                                                 .code = (int32_t)code,
                                                 .language = LANGUAGE_JAVA,
                                                 .version = REMOTING_VERSION,
                                                 .opaque = caller_opaque(caller),
                                                 .flag = FRAME_FLAG_RESPONSE,
                                                 .remark = remark});
}

void respond_end_with(struct caller caller, struct frame_writer *w, struct slice body,
                      struct shared_bytes *shared)
{
    struct connection *connection = caller.origin->connection;
    frame_end_before(w, body.size);
    if (w->out == caller_channel(caller)->discarded)
        return;
    if (shared && connection_would_splice(connection, body.size))
        output_add_shared(&connection->out, shared);
    else
        buffer_add(w->out, body);
}

void respond_ok(struct caller caller)
{
    respond_body(caller, SLICE(""));
}

void respond_number(struct caller caller, const char *name, int64_t value)
{
    struct frame_writer w = respond_begin(caller, RESPONSE_SUCCESS, SLICE(""));
    frame_add_number(&w, name, value);
    frame_end(&w);
}

void respond_body(struct caller caller, struct slice body)
{
    if (body.size > FRAME_SIZE_MAX - KIB) {
        respond_error(caller, RESPONSE_SYSTEM_ERROR,
                      "the answer has %zu bytes, more than a frame holds", body.size);
        return;
    }
    struct frame_writer w = respond_begin(caller, RESPONSE_SUCCESS, SLICE(""));
    buffer_add(frame_begin_body(&w), body);
    frame_end(&w);
}

void respond_error(struct caller caller, enum response_code code, const char *format, ...)
{
    static struct log_limit limit;
    char remark[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(remark, sizeof remark, format, arguments);
    va_end(arguments);
    if (caller_is_one_way(caller) && log_limit_allows(&limit))
        log_warn("refused a one-way request from %s: %s", HOST_TEXT(caller_peer(caller)), remark);
    struct frame_writer w = respond_begin(caller, code, slice_of_text(remark));
    frame_end(&w);
}

void respond_denied(struct caller caller, const char *remark)
{
    bool has_users = caller_channel(caller)->context->settings->authentication_enabled;
    struct frame_writer w = respond_begin(
        caller, has_users ? RESPONSE_NO_PERMISSION : RESPONSE_SYSTEM_ERROR, slice_of_text(remark));
    frame_end(&w);
}
