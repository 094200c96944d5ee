#include "common/net/local_address.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>

static bool interface_host(const struct ifaddrs *interface, struct host *out)
{
    sa_family_t family = interface->ifa_addr ? interface->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || !(interface->ifa_flags & IFF_UP))
        return false;
    struct sockaddr_storage address = {0};
    memcpy(&address, interface->ifa_addr,
           family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6));
    *out = host_from_sockaddr(&address);
    return true;
}

/* Higher is likelier to be reachable from another machine; 0 is unusable. */
static int reach(const char *interface, const struct host *host)
{
    const uint8_t *bytes = host->address;
    bool link_local = host->is_v6 ? bytes[0] == 0xFE && (bytes[1] & 0xC0) == 0x80
                                  : bytes[0] == 169 && bytes[1] == 254;
    if (link_local || host_is_loopback(host))
        return 0;
    static const char *const container_bridges[] = {"docker", "br-", "virbr", "cni", "veth"};
    for (size_t i = 0; i < COUNT_OF(container_bridges); i++)
        if (slice_starts_with(slice_of_text(interface), slice_of_text(container_bridges[i])))
            return 1;
    return host->is_v6 ? 2 : 3;
}

struct local_address local_address_for(const struct host *bound)
{
    bool everywhere = host_is_wildcard(bound);
    struct local_address best = {.host = *bound};
    if (everywhere)
        best = (struct local_address){.host.address = {127, 0, 0, 1}, .interface = "lo"};
    best.host.port = 0;

    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0)
        return best;
    int best_rank = 0;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        struct host host;
        if (!interface_host(each, &host))
            continue;
        int rank = everywhere ? reach(each->ifa_name, &host)
                              : memcmp(host.address, bound->address, sizeof host.address) == 0;
        if (rank > best_rank) {
            best_rank = rank;
            best.host = host;
            snprintf(best.interface, sizeof best.interface, "%s", each->ifa_name);
        }
    }
    freeifaddrs(interfaces);
    return best;
}
