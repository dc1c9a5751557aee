/* What a link changes in UCX's settings. It changes them for itself, and sets no variable. */
#include "plugin.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIST_BYTES 2048

/* Adds an item to the list in one of UCX's variables, where that list names all that may be used.
 * Returns whether the variable is set. */
static bool extend(ucp_config_t *config, const char *variable, const char *item)
{
    char list[LIST_BYTES];
    const char *given = getenv(variable);
    if (!given || !*given)
        return false;
    snprintf(list, sizeof list, "%s,%s", given, item);
    if (given[0] != '^' && strcmp(given, "all") != 0)
        ucp_config_modify(config, variable + strlen("UCX_"), list);
    return true;
}

/* Left to itself UCX listens on every interface, and may pick one that the peer cannot reach. */
static void choose_devices(ucp_config_t *config, const struct ucx_settings *settings)
{
    char devices[LIST_BYTES];
    glob_t ports = {0};
    snprintf(devices, sizeof devices, "%s", settings->interface);
    if (settings->rdma)
        glob("/sys/class/infiniband/*/ports/*", 0, NULL, &ports);
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        char device[64];
        char port[8];
        size_t used = strlen(devices);
        if (sscanf(ports.gl_pathv[i], "/sys/class/infiniband/%63[^/]/ports/%7s", device, port) == 2)
            snprintf(devices + used, sizeof devices - used, ",%s:%s", device, port);
    }
    globfree(&ports);
    ucp_config_modify(config, "NET_DEVICES", devices);
}

/* Newer releases of UCX want a transport's prefix on a setting, and older ones want none. Each
 * passes over the form that it does not know. */
static void set(ucp_config_t *config, const char *name, const char *value)
{
    ucp_config_modify(config, name, value);
    ucp_config_modify(config, strchr(name, '_') + 1, value);
}

void config_apply(ucp_config_t *config, const struct ucx_settings *settings)
{
    /* The two ends meet over TCP on that interface, whichever transport then carries the frames. */
    ucp_config_modify(config, "SOCKADDR_TLS_PRIORITY", "tcp");
    if (!extend(config, "UCX_TLS", "tcp") && !settings->shared_memory)
        ucp_config_modify(config, "TLS", "^sm");
    if (!extend(config, "UCX_NET_DEVICES", settings->interface))
        choose_devices(config, settings);
    /* UCX overruns a buffer if its TCP takes an address of the other family. */
    set(config, "TCP_AF_PRIO", settings->ipv6 ? "inet6" : "inet");
    set(config, "TCP_BRIDGE_ENABLE", "y");
    /* Otherwise an endpoint that survives its peer's death cannot use shared memory. */
    set(config, "MM_ERROR_HANDLING", "y");
    /* Nor could it fetch with one copy, since a sender cannot take its memory back from a fetch
     * that comes late. The library's protocol makes such a fetch harmless. */
    set(config, "CMA_MEMORY_INVALIDATE", "y");
    /* Left to choose, UCX has the receiver fetch. Told to put, a server that was stopped could
     * write into the receiver's memory long after that has been freed. */
    if (settings->shared_memory)
        ucp_config_modify(config, "RNDV_SCHEME", "auto");
    /* Otherwise a firewall holds the thread in connect() for minutes. */
    set(config, "TCP_CONN_NB", "y");
}
