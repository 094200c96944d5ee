/* flushd: makes the store's files durable. It holds no state that outlives a session, and only
 * read-only descriptors, so nothing it does or fails to do can change a byte of the store. */
#include <stdlib.h>

#include "common/log/log.h"
#include "common/thread/poller.h"
#include "flushd/session/session.h"

static void serve_next(const struct service *service, struct engine *engine, int listener)
{
    struct link *link = NULL;
    struct error err;
    if (!(link_accept(listener, &link, &err) && session_serve(service, engine, link, &err)) &&
        err.code != ERROR_CLOSED)
        log_failure(LOG_LEVEL_WARN, &err);
    link_close(link);
}

int main(int argc, char **argv)
{
    struct service service;
    service_open(&service, "flushd", argc, argv);
    int listener = service_link_socket();

    struct engine *engine = NULL;
    struct error err;
    bool opened = engine_open(service.settings.flush_engine, &engine, &err);
    if (opened) {
        service_notify_ready();
        while (wait_readable(listener, service.stop_fd, -1))
            serve_next(&service, engine, listener);
        engine_close(engine);
    }
    service_close(&service);
    return opened ? EXIT_SUCCESS : service_failure(&err);
}
