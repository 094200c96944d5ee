/* pair: a master and its slave, both Gantry, joined without a name server. */
#pragma once

#include "tests/harness/wire.h"

#define SYNC_MASTER "brokerRole=SYNC_MASTER\nslaveTimeout=60000\n"

struct pair {
    struct rig *master;
    struct rig *slave;
};

uint16_t ha_port_of(const struct rig *master);
void configure_as_slave(struct rig *rig, uint16_t master_port, const char *settings);
/* Both get `settings`. The slave is not started. */
struct pair pair_new(const char *settings, const char *master_settings);
struct pair pair_started(const char *settings, const char *master_settings);

/* Until the master has heard that a slave has all of its log. */
void await_replicated(struct rig *master);
bool status_says(struct rig *rig, const char *part);

/* Waits for the port to open. */
int connect_raw(uint16_t port);
/* A raw connection to the replication port, which has made its first report. */
int connect_as_slave(const struct rig *master, uint64_t report);
/* False if it is closed without a frame. */
bool is_fed(int fd);
