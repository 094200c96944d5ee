#include "brokerd/cluster/replication/master.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "brokerd/cluster/replication/replication.h"
#include "common/clock/clock.h"
#include "common/file/fd.h"
#include "common/log/log.h"
#include "common/net/listen.h"
#include "common/service/crash_point.h"
#include "common/thread/thread.h"

enum {
    RETRY_MS = 1000,
    LAST_FEEDING_MS = 3000,
    REFUSAL_SHOWN_MS = 30000, /* A slave that is still there tries again sooner. */
};

/* The mutex is held for these four. */
static uint64_t reported_by(const struct master *master, int64_t id)
{
    VECTOR_EACH(feed, &master->feeds)
        if ((*feed)->is_live && (*feed)->greeting.id == id)
            return (*feed)->reported;
    return IS_PLANTED("shrinks-alone") ? UINT64_MAX : 0;
}

static uint64_t reported_by_set(const struct master *master)
{
    int64_t own_id = master->replication->store->link.membership.broker_id;
    uint64_t least = master->awaited.count > 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < master->awaited.count; i++)
        if (master->awaited.ids[i] != own_id)
            least = MIN(least, reported_by(master, master->awaited.ids[i]));
    return least;
}

static size_t count_that_have(const struct master *master, uint64_t offset)
{
    size_t count = 0;
    VECTOR_EACH(feed, &master->feeds)
        count += (*feed)->is_live && (*feed)->reported >= offset;
    return count;
}

static void recount(struct master *master)
{
    struct replication *replication = master->replication;
    size_t needed = (size_t)MAX(replication->settings->in_sync_replicas - 1, 1);
    uint64_t replicated = 0;
    VECTOR_EACH(feed, &master->feeds) {
        uint64_t reported = (*feed)->reported;
        if (reported > replicated && count_that_have(master, reported) >= needed)
            replicated = reported;
    }
    remote_store_note_slaves(replication->store, count_that_have(master, 0), replicated);
    if (replication->settings->enable_controller_mode)
        membership_confirm(&replication->store->link.membership, replication->role,
                           reported_by_set(master));
}

void master_recount(struct master *master)
{
    WITH_LOCK(&master->mutex);
    recount(master);
}

void master_await(struct master *master, const struct id_set *awaited, size_t set_size)
{
    WITH_LOCK(&master->mutex);
    master->replication->store->slaves.set_size = set_size;
    master->awaited = *awaited;
    recount(master);
}

void master_replace_link(struct master *master, const struct feed *feed)
{
    WITH_LOCK(&master->mutex);
    VECTOR_EACH(old, &master->feeds)
        if (*old != feed && (*old)->is_live && (*old)->greeting.id == feed->greeting.id)
            feed_cut_off(*old);
}

void master_note_refusal(struct master *master, const struct error *refusal)
{
    WITH_LOCK(&master->mutex);
    if (strcmp(master->refusal.message, refusal->message) != 0 ||
        clock_monotonic_ms() - master->refused_ms > REFUSAL_SHOWN_MS)
        log_failure(LOG_LEVEL_ERROR, refusal);
    master->refusal = *refusal;
    master->refused_ms = clock_monotonic_ms();
}

static struct feed *take_feed(struct master *master, bool only_if_ended)
{
    WITH_LOCK(&master->mutex);
    VECTOR_EACH(each, &master->feeds) {
        struct feed *feed = *each;
        if (feed->has_ended || !only_if_ended) {
            *each = master->feeds.items[--master->feeds.count];
            return feed;
        }
    }
    return NULL;
}

static void accept_slave(struct master *master, int listener)
{
    static struct log_limit limit;
    struct sockaddr_storage address = {0};
    AUTO_CLOSE int fd = accept4(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address},
                                SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct host peer = host_from_sockaddr(&address);
    if (fd < 0)
        return;
    bool is_allowed = passes_may_admit(&master->passes, &peer);
    WITH_LOCK(&master->mutex);
    if (!is_allowed) {
        if (log_limit_allows(&limit))
            log_warn("%s may not replicate. If it is a slave, add it to haAllowList%s",
                     host_format_ip(&peer).text,
                     settings_check_access(master->replication->settings)
                         ? ", or have it sign as an admin"
                         : "");
    } else if (master->feeds.count >= SLAVES_MAX) {
        if (log_limit_allows(&limit))
            log_warn("turning %s away: the replication port has %d connections already",
                     HOST_TEXT(&peer), SLAVES_MAX);
    } else {
        VECTOR_PUSH(&master->feeds, feed_start(master->replication, take_fd(&fd), peer));
    }
}

static void open_port(struct master *master, int *listener)
{
    const struct settings *settings = master->replication->settings;
    struct error err;
    if (listen_on(settings->bind_address, (uint32_t)settings->ha_listen_port, listener, &err)) {
        fault_clear(&master->port_fault, "the replication port");
        return;
    }
    error_wrap(&err, "no slave can connect");
    error_remedy(&err, "Free the port, or change haListenPort.");
    fault_set(&master->port_fault, &err);
}

static void *run(void *argument)
{
    struct master *master = argument;
    const struct replication *replication = master->replication;
    AUTO_CLOSE int listener = -1;
    do {
        for (struct feed *ended; (ended = take_feed(master, true));)
            feed_free(ended);
        if (listener >= 0)
            accept_slave(master, listener);
        else if (master->replication->settings->ha_listen_port > 0)
            open_port(master, &listener);
        /* The pause keeps a refused peer, or a lack of descriptors, from spinning this loop. */
    } while (
        replication_wait(replication, -1, 0, -1, 10) &&
        replication_wait(replication, listener, POLLIN, -1, listener >= 0 ? INT32_MAX : RETRY_MS));
    return NULL;
}

void master_start(struct master *master)
{
    master->thread = thread_start("master", run, master);
}

void master_stop(struct master *master)
{
    thread_join(master->thread);
    for (struct feed *feed; (feed = take_feed(master, false));)
        feed_free(feed);
    WITH_LOCK(&master->mutex);
    VECTOR_FREE(&master->feeds);
    master->awaited = (struct id_set){0};
    master->refused_ms = 0;
    master->replication->store->slaves.set_size = 0;
}

static bool is_any_short_of(struct master *master, uint64_t offset)
{
    WITH_LOCK(&master->mutex);
    return count_that_have(master, offset) < count_that_have(master, 0);
}

void master_feed_to_the_end(struct master *master)
{
    struct replication *replication = master->replication;
    if (replication->settings->enable_controller_mode || replication->store->slaves.count == 0)
        return;
    int64_t deadline_ms = clock_monotonic_ms() + LAST_FEEDING_MS;
    AUTO_PARCEL struct parcel answer = {0};
    struct error err;
    if (!store_link_call(&replication->store->link,
                         &CONTROL(LEAVE, leave, &(Pb__Leave)PB__LEAVE__INIT),
                         PB__CONTROL__BODY_LEAVE, LAST_FEEDING_MS, &answer, &err)) {
        error_wrap(&err, "the slaves may lack the end of the log");
        log_failure(LOG_LEVEL_WARN, &err);
        return;
    }
    uint64_t end = answer.control->leave->log_end;
    while (is_any_short_of(master, end) && clock_monotonic_ms() < deadline_ms)
        replication_wait(replication, -1, 0, -1, STORE_POLL_MS);
    if (is_any_short_of(master, end))
        log_warn("stopping before every slave has reached the log's end, offset %" PRIu64, end);
}

bool master_slave_at(struct master *master, size_t index, struct slave_state *out)
{
    uint64_t end = master->replication->store->lanes.gauges->shown;
    WITH_LOCK(&master->mutex);
    VECTOR_EACH(feed, &master->feeds) {
        if ((*feed)->is_live && index-- == 0) {
            uint64_t offset = (*feed)->reported;
            *out = (struct slave_state){.address = (*feed)->peer,
                                        .id = (*feed)->greeting.id,
                                        .is_learner = (*feed)->greeting.is_learner,
                                        .is_encrypted = (*feed)->session,
                                        .offset = offset,
                                        .lag = end - MIN(end, offset)};
            return true;
        }
    }
    return false;
}

void master_describe_problems(struct master *master, struct buffer *out)
{
    const struct settings *settings = master->replication->settings;
    const char *port_remedy = "Stop the program that has the port, or change haListenPort.";
    if (settings->enable_controller_mode)
        fault_report(&master->port_fault, port_remedy, out);
    /* An asynchronous master may well have no slaves, and then needs no port. */
    if (settings_want_one_slave(settings) && master->replication->store->slaves.count == 0) {
        if (!fault_report(&master->port_fault, port_remedy, out))
            buffer_add_text(out, "no slave is connected, so sends get SLAVE_NOT_AVAILABLE. Start "
                                 "one, and check that it can reach haListenPort.\n");
    } else if (settings_want_one_slave(settings)) {
        uint64_t end = master->replication->store->lanes.gauges->shown;
        uint64_t lag = end - MIN(end, master->replication->store->slaves.replicated);
        if (lag >= (uint64_t)settings->ha_slave_fallbehind_max)
            buffer_printf(
                out,
                "the nearest slave is %" PRIu64 " bytes behind, so sends get "
                "SLAVE_NOT_AVAILABLE until it has caught up. Check its disk and the network.\n",
                lag);
    }
    WITH_LOCK(&master->mutex);
    if (master->refused_ms != 0 && clock_monotonic_ms() - master->refused_ms < REFUSAL_SHOWN_MS)
        buffer_printf(out, "%s. %s\n", master->refusal.message, master->refusal.remedy);
}
