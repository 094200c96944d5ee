#include "brokerd/broker.h"

#include "brokerd/cluster/namesrv/route_fetcher.h"
#include "brokerd/cluster/peers.h"
#include "brokerd/console/console.h"
#include "brokerd/metrics/exporter.h"
#include "brokerd/monitor/monitor.h"
#include "brokerd/net/grpc_port.h"
#include "brokerd/net/listeners.h"
#include "brokerd/network_thread.h"
#include "brokerd/ports.h"
#include "common/clock/clock.h"
#include "common/log/log.h"

enum {
    /* Descriptors that connections must leave for the log's files, the link and the lanes. */
    RESERVED_FDS = LOG_FILES_OPEN_MAX + 40,
    RESERVED_FDS_PER_THREAD = 10,
    TIDY_INTERVAL_MS = 1000,
};

struct broker {
    const struct service *service;
    const struct settings *settings;
    struct listeners listeners;
    struct security security;
    struct remote_store store;
    struct catalog catalog;
    struct stats stats;
    struct clients clients;
    struct registrar registrar;
    struct route_cache routes;
    struct route_fetcher route_fetcher;
    struct peers peers;
    struct network network;
    VECTOR(struct network_thread *) threads;
    struct meters meters;
    struct checker checker;
    struct pop_census census;
    struct replication replication;
    struct agent agent;
    struct health_sources health;
    struct exporter exporter;
    struct monitor monitor;
    struct name_server name_server;
    struct dispatcher dispatcher;
    struct console console;
};

static bool open_listeners(struct broker *broker, struct error *err)
{
    int64_t reserved_fds = RESERVED_FDS +
                           RESERVED_FDS_PER_THREAD * broker->settings->network_threads +
                           (broker->settings->console_port != 0 ? CONSOLE_FDS_MAX : 0);
    if (grpc_port_failure(broker->settings)[0])
        log_warn("gRPC is not served on port %d: %s", (int)broker->settings->grpc_server_port,
                 grpc_port_failure(broker->settings));
    return listeners_open(&broker->listeners, broker->service, PORTS, reserved_fds, err);
}

static void close_listeners(struct broker *broker)
{
    listeners_close(&broker->listeners);
}

static bool start_security(struct broker *broker, struct error *err)
{
    return security_start(&broker->security, broker->settings, err);
}

static void stop_security(struct broker *broker)
{
    security_stop(&broker->security);
}

static bool open_store(struct broker *broker, struct error *err)
{
    return remote_store_open(&broker->store, broker->service, err);
}

static void close_store(struct broker *broker)
{
    remote_store_close(&broker->store);
}

static bool make_tables(struct broker *broker, struct error *err)
{
    (void)err;
    catalog_init(&broker->catalog, broker->settings);
    stats_init(&broker->stats, clock_monotonic_ms(), clock_wall_ms());
    clients_init(&broker->clients, broker->settings);
    broker->routes =
        (struct route_cache){.fetcher = &broker->route_fetcher.worker,
                             .is_read_only = &broker->name_server.are_routes_read_only};
    return true;
}

static void free_tables(struct broker *broker)
{
    route_cache_free(&broker->routes);
    clients_free(&broker->clients);
    stats_free(&broker->stats);
    catalog_free(&broker->catalog);
}

static bool start_registrar(struct broker *broker, struct error *err)
{
    (void)err;
    broker->registrar = (struct registrar){.settings = broker->settings,
                                           .catalog = &broker->catalog,
                                           .link = &broker->store.link,
                                           .security = &broker->security};
    registrar_start(&broker->registrar);
    return true;
}

static void stop_registrar(struct broker *broker)
{
    registrar_stop(&broker->registrar);
}

static bool open_peers(struct broker *broker, struct error *err)
{
    (void)err;
    broker->peers =
        (struct peers){.security = &broker->security, .stop_fd = broker->registrar.stop_fd};
    peers_open(&broker->peers);
    return true;
}

static void close_peers(struct broker *broker)
{
    peers_close(&broker->peers);
}

/* A record can only hold an IP address. Routes carry the name as it is. */
static struct host resolve_store_host(const struct settings *settings)
{
    uint32_t port = (uint32_t)settings->listen_port;
    struct host host;
    struct error err;
    if (host_resolve(settings->broker_ip1, port, &host, &err))
        return host;
    log_warn("brokerIP1: %s; message ids will name 127.0.0.1", err.message);
    return (struct host){.address = {127, 0, 0, 1}, .port = port};
}

static void stop_network(struct broker *broker)
{
    network_end(&broker->network);
    VECTOR_EACH(thread, &broker->threads) {
        network_thread_free(*thread);
        free(*thread);
    }
    VECTOR_FREE(&broker->threads);
    VECTOR_FREE(&broker->meters.tallies);
    VECTOR_FREE(&broker->meters.calls);
}

/* They use the parts that start later only once they have connections. */
static bool start_network(struct broker *broker, struct error *err)
{
    network_init(&broker->network, broker->settings, &broker->security.server_tls);
    broker->meters = (struct meters){.stats = &broker->stats,
                                     .network = &broker->network,
                                     .lanes = &broker->store.lanes,
                                     .describe_request = route_describe,
                                     .name_call = grpc_name_call};
    struct network_thread_parts parts = {.network = &broker->network,
                                         .store = &broker->store,
                                         .catalog = &broker->catalog,
                                         .clients = &broker->clients,
                                         .security = &broker->security,
                                         .stats = &broker->stats,
                                         .checker = &broker->checker,
                                         .routes = &broker->routes,
                                         .peers = &broker->peers,
                                         .connection_limit = broker->listeners.connection_limit,
                                         .census = &broker->census,
                                         .dispatcher = &broker->dispatcher,
                                         .store_host = resolve_store_host(broker->settings)};
    for (int64_t i = 0; i < broker->settings->network_threads; i++) {
        struct network_thread *thread = NEW(struct network_thread);
        if (!network_thread_start(thread, &parts, &broker->store.lanes.lanes[i], err)) {
            free(thread);
            stop_network(broker);
            return false;
        }
        VECTOR_PUSH(&broker->threads, thread);
        VECTOR_PUSH(&broker->meters.tallies, &thread->context.tallies);
        VECTOR_PUSH(&broker->meters.calls, &thread->grpc.calls);
    }
    return true;
}

static bool start_route_fetcher(struct broker *broker, struct error *err)
{
    (void)err;
    broker->route_fetcher =
        (struct route_fetcher){.registrar = &broker->registrar, .cache = &broker->routes};
    route_fetcher_start(&broker->route_fetcher);
    return true;
}

static void stop_route_fetcher(struct broker *broker)
{
    route_fetcher_stop(&broker->route_fetcher);
}

static bool start_clients(struct broker *broker, struct error *err)
{
    (void)err;
    clients_start(&broker->clients, &broker->store.link);
    return true;
}

static void stop_clients(struct broker *broker)
{
    clients_stop(&broker->clients);
}

static bool start_checker(struct broker *broker, struct error *err)
{
    (void)err;
    broker->checker = (struct checker){.settings = broker->settings,
                                       .store = &broker->store,
                                       .producers = &broker->clients.producers,
                                       .security = &broker->security};
    checker_start(&broker->checker);
    return true;
}

static void stop_checker(struct broker *broker)
{
    checker_stop(&broker->checker);
}

static bool start_replication(struct broker *broker, struct error *err)
{
    broker->replication = (struct replication){.settings = broker->settings,
                                               .store = &broker->store,
                                               .catalog = &broker->catalog,
                                               .security = &broker->security,
                                               .registrar = &broker->registrar,
                                               .stats = &broker->stats};
    broker->store.log_files.mend = mender_mend;
    broker->store.log_files.mend_context = &broker->replication.mender;
    return replication_start(&broker->replication, err);
}

static void stop_replication(struct broker *broker)
{
    replication_stop(&broker->replication);
}

static bool start_agent(struct broker *broker, struct error *err)
{
    (void)err;
    broker->agent.replication = &broker->replication;
    agent_start(&broker->agent);
    return true;
}

static void stop_agent(struct broker *broker)
{
    agent_stop(&broker->agent);
}

static bool start_exporter(struct broker *broker, struct error *err)
{
    (void)err;
    broker->health = (struct health_sources){.link = &broker->store.link,
                                             .registrar = &broker->registrar,
                                             .replication = &broker->replication,
                                             .agent = &broker->agent,
                                             .exporter = &broker->exporter.server,
                                             .console = &broker->console.server,
                                             .console_address = &broker->console.address,
                                             .security = &broker->security};
    broker->exporter = (struct exporter){.settings = broker->settings,
                                         .health = &broker->health,
                                         .meters = &broker->meters,
                                         .catalog = &broker->catalog,
                                         .clients = &broker->clients};
    exporter_start(&broker->exporter);
    return true;
}

static void stop_exporter(struct broker *broker)
{
    exporter_stop(&broker->exporter);
}

static bool start_monitor(struct broker *broker, struct error *err)
{
    (void)err;
    broker->monitor = (struct monitor){.link = &broker->store.link,
                                       .catalog = &broker->catalog,
                                       .consumers = &broker->clients.consumers,
                                       .meters = &broker->meters,
                                       .registrar = &broker->registrar,
                                       .master = &broker->replication.master};
    monitor_start(&broker->monitor);
    return true;
}

static void stop_monitor(struct broker *broker)
{
    monitor_stop(&broker->monitor);
}

static bool open_dispatcher(struct broker *broker, struct error *err)
{
    (void)err;
    broker->name_server.filter_servers = &broker->registrar.filter_servers;
    dispatcher_open(&broker->dispatcher, (struct route_parts){.clients = &broker->clients,
                                                              .stats = &broker->stats,
                                                              .security = &broker->security,
                                                              .registrar = &broker->registrar,
                                                              .name_server = &broker->name_server,
                                                              .meters = &broker->meters,
                                                              .health = &broker->health});
    return true;
}

static void finish_requests(struct broker *broker)
{
    dispatcher_close(&broker->dispatcher);
    remote_store_close_pools(&broker->store);
}

static bool start_console(struct broker *broker, struct error *err)
{
    return console_start(&broker->console,
                         (struct console_parts){.security = &broker->security,
                                                .link = &broker->store.link,
                                                .registrar = &broker->registrar,
                                                .meters = &broker->meters,
                                                .network = &broker->network,
                                                .port = &PORT_FOR_CONSOLE},
                         err);
}

static void stop_console(struct broker *broker)
{
    console_stop(&broker->console);
}

static void on_store_ready(void *context, const Pb__StoreReady *ready)
{
    struct broker *broker = context;
    if (broker->settings->enable_controller_mode)
        log_files_forget(&broker->store.log_files);
    log_files_set_size(&broker->store.log_files, ready->log_file_size);
    if (!broker->catalog.is_loaded) {
        clients_restore(&broker->clients, ready->clients);
        if (security_lacks_super_user(&broker->security))
            log_warn(NO_SUPER_USER);
    }
    if (!atomic_exchange(&broker->catalog.is_loaded, true))
        service_notify_ready();
    VECTOR_EACH(thread, &broker->threads)
        network_thread_note_new_store(*thread);
    registrar_note_topics(&broker->registrar);
}

static void on_catalog(void *context, const Pb__Catalog *changes)
{
    struct broker *broker = context;
    if (changes->table != PB__TABLE__TABLE_SUBSCRIPTIONS)
        catalog_apply(&broker->catalog, changes);
    if (changes->table == PB__TABLE__TABLE_USERS && (changes->part == 0 || changes->is_last_part))
        users_catch_up(&broker->security.users, &broker->catalog);
    stats_forget_removed(&broker->stats, changes);
    if (changes->table == PB__TABLE__TABLE_TOPICS)
        registrar_note_topics(&broker->registrar);
}

static bool start_link(struct broker *broker, struct error *err)
{
    (void)err;
    struct store_link *link = &broker->store.link;
    link->on_ready = on_store_ready;
    link->on_catalog = on_catalog;
    link->context = broker;
    link->seeds = &broker->security.seeds.put;
    store_link_start(link);
    return true;
}

/* Before the link goes, nothing new is begun and what is in flight is answered. */
static void drain_and_stop_link(struct broker *broker)
{
    registrar_interrupt(&broker->registrar);
    monitor_interrupt(&broker->monitor);
    clients_freeze(&broker->clients);
    worker_interrupt(&broker->checker.worker);
    network_drain(&broker->network);
    saved_rows_flush(&broker->clients.saved);
    agent_interrupt(&broker->agent);
    master_feed_to_the_end(&broker->replication.master);
    replication_interrupt(&broker->replication);
    store_link_stop(&broker->store.link);
}

/* A step that fails has undone itself. The link comes last, so that it is the first to go: that
 * ends the calls in which the other threads may be waiting. */
static const struct step {
    const char *name;
    bool (*start)(struct broker *broker, struct error *err);
    void (*stop)(struct broker *broker);
} STEPS[] = {
    {"taking the sockets", open_listeners, close_listeners},
    {"loading accounts and certificates", start_security, stop_security},
    {"making the lanes", open_store, close_store},
    {"making the tables", make_tables, free_tables},
    {"starting to register", start_registrar, stop_registrar},
    {"preparing to ask other masters", open_peers, close_peers},
    {"starting the network threads", start_network, stop_network},
    {"starting to fetch routes", start_route_fetcher, stop_route_fetcher},
    {"starting to keep members", start_clients, stop_clients},
    {"starting the transaction checker", start_checker, stop_checker},
    {"starting replication", start_replication, stop_replication},
    {"turning to the controller", start_agent, stop_agent},
    {"starting the metrics exporter", start_exporter, stop_exporter},
    {"starting the monitor", start_monitor, stop_monitor},
    {"opening the dispatcher", open_dispatcher, finish_requests},
    {"starting the console", start_console, stop_console},
    {"linking to storaged", start_link, drain_and_stop_link},
};

static void serve(struct broker *broker)
{
    int64_t checked_ms = 0;
    while (listeners_accept(&broker->listeners, &broker->network, TIDY_INTERVAL_MS)) {
        if (clock_monotonic_ms() - checked_ms < TIDY_INTERVAL_MS)
            continue;
        checked_ms = clock_monotonic_ms();
        log_files_tidy(&broker->store.log_files);
    }
    service_notify_stopping();
}

bool broker_run(const struct service *service, struct error *err)
{
    AUTO_FREE struct broker *broker = NEW(struct broker);
    broker->service = service;
    broker->settings = &service->settings;
    size_t started = 0;
    while (started < COUNT_OF(STEPS) && STEPS[started].start(broker, err))
        started++;
    bool ok = started == COUNT_OF(STEPS) || error_wrap(err, "%s", STEPS[started].name);
    if (ok)
        serve(broker);
    while (started > 0)
        STEPS[--started].stop(broker);
    return ok;
}
