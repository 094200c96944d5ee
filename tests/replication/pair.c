#include "tests/replication/pair.h"

#include <endian.h>
#include <sys/socket.h>

uint16_t ha_port_of(const struct rig *master)
{
    return master->launch.broker.port + 1;
}

void configure_as_slave(struct rig *rig, uint16_t master_port, const char *settings)
{
    rig_configure(
        rig,
        scratch_path(
            "brokerRole=SLAVE\nbrokerId=1\nslaveSyncInterval=50\nhaMasterAddress=127.0.0.1:%u\n%s",
            master_port, settings));
}

struct pair pair_new(const char *settings, const char *master_settings)
{
    struct pair pair = {rig_started(scratch_path("%s%s", settings, master_settings)), rig_new("")};
    configure_as_slave(pair.slave, ha_port_of(pair.master), settings);
    return pair;
}

struct pair pair_started(const char *settings, const char *master_settings)
{
    struct pair pair = pair_new(settings, master_settings);
    rig_start(pair.slave);
    await_replicated(pair.master);
    return pair;
}

bool status_says(struct rig *rig, const char *part)
{
    return strstr(text_of(rig_status(rig)), part);
}

void await_replicated(struct rig *master)
{
    AWAIT(status_says(master, "\"lagBytes\":0"));
}

int connect_raw(uint16_t port)
{
    struct client client = CLIENT_NONE;
    AWAIT(client_connect(&client, &(struct address){"127.0.0.1", port}, &(struct error){0}));
    return client.fd;
}

int connect_as_slave(const struct rig *master, uint64_t report)
{
    int fd = connect_raw(ha_port_of(master));
    report = htobe64(report);
    send(fd, &report, sizeof report, MSG_NOSIGNAL);
    return fd;
}

bool is_fed(int fd)
{
    char byte;
    cr_assert(wait_readable(fd, -1, PATIENCE_MS));
    return recv(fd, &byte, 1, 0) == 1;
}
