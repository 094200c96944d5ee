#include "brokerd/request/errand.h"

#include <stdarg.h>
#include <stdio.h>

#include "brokerd/broker.h"
#include "brokerd/net/reactor.h"
#include "common/clock/clock.h"
#include "common/thread/poller.h"

static struct slice keep(struct buffer *copy, struct slice bytes)
{
    buffer_add(copy, bytes);
    return slice_from(buffer_slice(copy), copy->size - bytes.size);
}

static void copy_frame(struct errand *errand, const struct frame *frame)
{
    size_t size = frame->body.size;
    for (size_t i = 0; i < frame->field_count; i++)
        size += frame->fields[i].name.size + frame->fields[i].value.size;
    buffer_reserve(&errand->copy, size);

    errand->frame.head = frame->head;
    errand->frame.head.remark = SLICE("");
    errand->frame.body = keep(&errand->copy, frame->body);
    errand->frame.field_count = frame->field_count;
    for (size_t i = 0; i < frame->field_count; i++) {
        errand->frame.fields[i].name = keep(&errand->copy, frame->fields[i].name);
        errand->frame.fields[i].value = keep(&errand->copy, frame->fields[i].value);
    }
}

static void work(struct task *task)
{
    struct errand *errand = (struct errand *)task;
    errand->run(errand);
    catalog_cache_free(&errand->cache);
    errand_release(errand);
}

void errand_hold(struct errand *errand)
{
    errand->holds++;
}

void errand_release(struct errand *errand)
{
    if (--errand->holds > 0)
        return;
    if (errand->body.size > FRAME_SIZE_MAX - 64 * KIB)
        errand_refuse(errand, RESPONSE_SYSTEM_ERROR,
                      "the answer has %zu bytes, more than a frame holds", errand->body.size);
    reactor_post(errand->reactor, &errand->task);
}

void errand_await_commits(const struct errand *errand)
{
    enum {
        WAIT_MS = 1000
    };
    const struct ring *queries = &errand->reactor->lane->queries;
    int64_t deadline_ms = clock_monotonic_ms() + WAIT_MS;
    while (ring_head(queries) < errand->queries_before && clock_monotonic_ms() < deadline_ms)
        wait_readable(-1, -1, 1);
}

static void finish(struct task *task)
{
    AUTO_FREE struct errand *errand = (struct errand *)task;
    errand->reactor->asks.away--;
    errand->broker->errands--;
    struct frame_writer w = respond_begin(errand->caller, (enum response_code)errand->code,
                                          buffer_slice(&errand->remark));
    for (struct slice rest = buffer_slice(&errand->fields); rest.size > 0;) {
        struct slice name = slice_split(&rest, 0);
        frame_add_field(&w, name, slice_split(&rest, 0));
    }
    buffer_add(frame_begin_body(&w), buffer_slice(&errand->body));
    frame_end(&w);

    connection_refund(errand->caller.connection, sizeof *errand + errand->copy.size);
    caller_release(errand->caller);
    buffer_free(&errand->remark);
    buffer_free(&errand->body);
    buffer_free(&errand->copy);
    buffer_free(&errand->fields);
}

void errand_start(struct request *request, void (*run)(struct errand *errand))
{
    if (connection_is_congested(request->caller.connection))
        request->parking = PARKED_FOR_STORE;
    if (!request_may_go_away(request))
        return;
    struct errand *errand = NEW(struct errand);
    errand->task = (struct task){.work = work, .finish = finish};
    errand->reactor = request->reactor;
    errand->holds = 1;
    errand->queries_before = request->reactor->lane->queries.write_position;
    errand->run = run;
    errand->broker = request->broker;
    errand->settings = request->settings;
    errand->peer = request->caller.connection->peer;
    errand->request = (struct request){.frame = &errand->frame};
    errand->caller = caller_hold(request->caller);
    copy_frame(errand, request->frame);
    connection_charge(request->caller.connection, sizeof *errand + errand->copy.size);
    request->reactor->asks.away++;
    request->broker->errands++;
    helpers_run(&request->broker->errand_helpers, &errand->task);
}

void errand_add_field(struct errand *errand, const char *name, struct slice value)
{
    buffer_printf(&errand->fields, "%s%c%.*s%c", name, 0, SLICE_ARG(value), 0);
}

bool errand_refuse(struct errand *errand, enum response_code code, const char *format, ...)
{
    char remark[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(remark, sizeof remark, format, arguments);
    va_end(arguments);
    errand->code = (int32_t)code;
    errand->remark.size = errand->body.size = errand->fields.size = 0;
    buffer_add_text(&errand->remark, remark);
    return false;
}

bool errand_fail(struct errand *errand, const struct error *failure)
{
    return errand_refuse(errand, RESPONSE_SYSTEM_ERROR, "%s%s%s", failure->message,
                         failure->remedy[0] ? ". " : "", failure->remedy);
}

bool errand_is_complete(struct errand *errand)
{
    struct error err;
    return request_check_fields(&errand->request, &err) || errand_fail(errand, &err);
}
