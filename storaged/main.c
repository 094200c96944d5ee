/* storaged: owns the store. It recovers it, serves one brokerd after another, and leaves it clean.
 */
#include <malloc.h>

#include "common/log/log.h"
#include "common/service/crash_point.h"
#include "common/thread/poller.h"
#include "storaged/control/control.h"
#include "storaged/machines.h"
#include "storaged/state/restore.h"
#include "storaged/store/recovery/apply.h"
#include "storaged/store/recovery/cut_order.h"
#include "storaged/store/recovery/startup.h"

/* brokerd's connections to the controller, which takes their closing for the broker's death. */
static struct parcel kept_sockets;

static void serve_next(const struct service *service, struct loop *loop, int listener)
{
    struct link *link = NULL;
    struct error err;
    if (!(link_accept(listener, &link, &err) &&
          control_serve(service, loop, link, &kept_sockets, &err)) &&
        err.code != ERROR_CLOSED)
        log_failure(LOG_LEVEL_WARN, &err);
    link_close(link);
}

static int serve(const struct service *service, struct state *state, int listener)
{
    struct store *store = state->store;
    static struct threads threads;
    static struct loop loop;
    struct error err;
    if (!threads_start(&threads, state, service, &err))
        return service_failure(&err);
    loop_start(&loop, &threads);
    service_notify_ready();
    while (store->next.why == REOPEN_NOT && wait_readable(listener, service->stop_fd, -1)) {
        if (state->is_leaving) {
            log_info("only brokerd has stopped; opening the store again");
            store->next.why = REOPEN_TO_STAY;
        } else {
            serve_next(service, &loop, listener);
        }
    }
    if (store->next.why == REOPEN_NOT) {
        parcel_free(&kept_sockets);
        service_notify_stopping();
        state_leave(state);
        CRASH_POINT("storaged.left");
    }
    loop_stop(&loop);
    if (store->next.why != REOPEN_NOT && store->next.why != REOPEN_ELSEWHERE) {
        threads_abandon(&threads);
        return EXIT_SUCCESS;
    }
    if (threads_finish(&threads, &err))
        return EXIT_SUCCESS;
    error_wrap(&err, "the store was not closed cleanly, and the next start will recover it");
    log_failure(LOG_LEVEL_ERROR, &err);
    return EXIT_FAILURE;
}

static int recover_and_serve(const struct service *service, struct store *store, int listener)
{
    struct state state;
    struct error err;
    state_init(&state, store, MACHINES);
    struct restore restore = {.state = &state};
    struct follower follower = restore_follower(&restore);
    int status = startup_run(store, &follower, &err) ? serve(service, &state, listener)
                                                     : service_failure(&err);
    state_close(&state);
    return status;
}

static bool prepare_reopening(struct store *store, struct error *err)
{
    if (store->next.why == REOPEN_CUT)
        return cut_order_write(store, store->next.offset, err);
    return store->next.why != REOPEN_ELSEWHERE || apply_next_start(store, err);
}

/* By default the threshold rises to the largest block that was freed, and what a burst of timers or
 * of sends has needed would stay with the process. */
static void return_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, (int)MIB);
    mallopt(M_TRIM_THRESHOLD, 4 * (int)MIB);
}

int main(int argc, char **argv)
{
    return_large_blocks();
    struct service service;
    service_open(&service, "storaged", argc, argv);
    int listener = service_link_socket();

    int status = EXIT_SUCCESS;
    struct reopening reopening = {.why = REOPEN_NOT};
    do {
        struct store store;
        struct error err;
        store_init(&store, &service.settings);
        store.reopened = reopening;
        store.replaces_another = service.process.restarts > 0 || reopening.why != REOPEN_NOT;
        status = recover_and_serve(&service, &store, listener);
        if (status == EXIT_SUCCESS && !prepare_reopening(&store, &err))
            status = service_failure(&err);
        reopening = store.next;
        store_close(&store);
    } while (status == EXIT_SUCCESS && reopening.why != REOPEN_NOT);
    service_close(&service);
    return status;
}
