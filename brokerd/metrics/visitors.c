#include "brokerd/metrics/visitors.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdbool.h>

#include "common/error/assert.h"

static bool is_open(struct bufferevent *visitor)
{
    bufferevent_event_cb on_event = NULL;
    bufferevent_getcb(visitor, NULL, NULL, &on_event, NULL);
    return on_event;
}

static void forget_closed(struct visitors *visitors)
{
    size_t kept = 0;
    for (size_t i = 0; i < visitors->count; i++) {
        if (is_open(visitors->all[i]))
            visitors->all[kept++] = visitors->all[i];
        else
            bufferevent_decref(visitors->all[i]);
    }
    visitors->count = kept;
}

static struct bufferevent *admit(struct event_base *base, void *context)
{
    struct visitors *visitors = context;
    forget_closed(visitors);
    if (visitors->count == VISITORS_MAX) {
        bufferevent_trigger_event(visitors->all[0], BEV_EVENT_READING | BEV_EVENT_ERROR, 0);
        forget_closed(visitors);
    }
    /* If evhttp closed the socket, our reference would keep events on a number that gets reused. */
    struct bufferevent *visitor = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    ASSERT(visitor);
    bufferevent_setwatermark(visitor, EV_READ, 0, 2 * (size_t)VISITOR_INPUT_MAX);
    if (visitors->count < VISITORS_MAX) {
        bufferevent_incref(visitor);
        visitors->all[visitors->count++] = visitor;
    }
    return visitor;
}

void visitors_watch(struct visitors *visitors, struct evhttp *http)
{
    evhttp_set_bevcb(http, admit, visitors);
    evhttp_set_max_headers_size(http, VISITOR_INPUT_MAX);
    evhttp_set_max_body_size(http, 0);
}

void visitors_release(struct visitors *visitors)
{
    forget_closed(visitors);
}
