/* target: which broker a command talks to, as its flags say. */
#pragma once

#include "cli/options/options.h"
#include "common/remoting/client.h"

struct target {
    const char *broker;
    const char *name_servers;
    const char *settings_path;
};

#define TARGET_FLAGS(target)                                                                       \
    FLAG_TEXT('b', "broker", "HOST:PORT", &(target)->broker, "The broker (127.0.0.1:10911)."),     \
        FLAG_TEXT('n', "namesrv", "LIST", &(target)->name_servers,                                 \
                  "Find it through these name servers (NAMESRV_ADDR)."),                           \
        FLAG_TEXT('c', "config", "FILE", &(target)->settings_path,                                 \
                  "Take its address from this broker.conf.")

/* A broker that has a topic. */
struct route {
    struct address address;
    int64_t read_queues;
    int64_t write_queues;
};

struct routes {
    VECTOR(struct route) all;
};

void routes_free(struct routes *routes);
#define AUTO_ROUTES __attribute__((cleanup(routes_free)))

/* For a topic that does not exist yet, `may_create` gives the brokers that would create it. */
MUST_USE bool target_find_routes(const struct target *target, const char *topic, bool may_create,
                                 struct routes *out, struct error *err);

/* One broker, whatever its topics. NAMESRV_ADDR plays no part. */
MUST_USE bool target_find_broker(const struct target *target, struct address *out,
                                 struct error *err);

/* client_connect, with advice if it fails. */
MUST_USE bool target_connect(struct client *client, const struct address *address,
                             struct error *err);

/* Loads settings without their warnings, which are for whoever starts the broker. */
struct settings;
MUST_USE bool settings_load_quietly(struct settings *settings, const char *path, struct error *err);
