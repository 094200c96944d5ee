/* brokerd: owns every network socket. It never opens a path in the store: records go to storaged
 * through the lanes, and come back through read-only descriptors. */
#include "brokerd/net/listeners.h"

int main(int argc, char **argv)
{
    static struct broker broker;
    struct service service;
    service_open(&service, "brokerd", argc, argv);

    struct listeners listeners;
    struct error err;
    if (!listeners_open(&listeners, &service, &err) || !broker_start(&broker, &service, &err))
        exit(service_failure(&err));
    listeners_run(&listeners, &broker);

    service_notify_stopping();
    broker_stop(&broker);
    listeners_close(&listeners);
    service_close(&service);
    return EXIT_SUCCESS;
}
