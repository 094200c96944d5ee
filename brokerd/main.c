/* brokerd: owns every network socket. It never opens a path in the store: records go to storaged
 * through the lanes, and come back through read-only descriptors. */
#include "brokerd/net/listeners.h"
#include <malloc.h>

/* An answer's buffer is freed once it is sent. By default its pages would go back to the kernel,
 * only to be faulted in again for the next. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, (int)MIB);
    mallopt(M_TRIM_THRESHOLD, 4 * (int)MIB);
}

int main(int argc, char **argv)
{
    static struct broker broker;
    struct service service;
    service_open(&service, "brokerd", argc, argv);

    keep_freed_memory();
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
