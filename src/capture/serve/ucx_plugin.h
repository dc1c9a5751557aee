/* What the plug-in for UCX offers the library, which loads it at run time. Private to both.
 *
 * A link joins two processes. It shares nothing with other links, so a peer that stops in the
 * middle of a message holds up nobody else. One thread uses a link at a time. */
#ifndef CAPTURE_SERVE_UCX_PLUGIN_H
#define CAPTURE_SERVE_UCX_PLUGIN_H

#include "gpuferry/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The plug-in's entry. Its number changes with anything in this file. */
#define UCX_PLUGIN_ENTRY gpuferry_ucx_1
#define UCX_PLUGIN_ENTRY_NAME "gpuferry_ucx_1"

struct ucx_link;
struct ucx_memory;

/* A message's payload on its way out or in. It stays in place until `done`, or the link's end. */
struct ucx_transfer {
    void *address;
    size_t bytes;
    /* NULL for host memory that is not registered. A rendezvous needs one: without its cache of
     * registrations, UCX 1.16 crashes as it abandons one that has none. */
    struct ucx_memory *memory;
    /* The receiver fetches the payload, and does so straight into its place. */
    bool rendezvous;
    bool done; /* never set if the transfer fails, which fails the link */

    /* The plug-in's own. */
    void *offer;
    struct ucx_transfer *next;
};

struct ucx_handler {
    void *context;
    /* Called from `progress`. Returns where the payload goes, or NULL to drop it. */
    struct ucx_transfer *(*arrived)(void *context, const void *header, size_t header_bytes,
                                    size_t payload_bytes, bool rendezvous);
};

struct ucx_settings {
    /* TCP keeps to this interface, and RDMA devices are used only with `rdma`, unless
     * UCX_NET_DEVICES names others. */
    const char *interface;
    bool rdma;
    bool ipv6;
    bool shared_memory; /* unless UCX_TLS says otherwise */
    uint64_t token;     /* An end that listens takes only a peer that has the same. */
    struct ucx_handler handler;
};

struct ucx_description {
    int descriptor; /* readable when `progress` has work, provided that `arm` succeeded */
    bool knows_cuda;
    bool connected;
    /* Once connected: */
    char transports[96]; /* such as "sysv, cma" or "tcp" */
    bool over_rdma;
};

struct ucx_plugin {
    const char *(*version)(void);
    /* Has UCX's messages about our links go to `log`, and not to standard output. Call it once. */
    void (*divert_log)(void (*log)(const char *message));
    /* The cause of this thread's last failure. */
    const char *(*problem)(void);

    /* Whatever the result, close the link unless it is NULL. */
    gfy_status (*open)(const struct ucx_settings *settings, struct ucx_link **link);
    const struct ucx_description *(*describe)(struct ucx_link *link);
    /* One end listens until its peer has come, and gives the port in `address`. The other connects.
     * Both take a struct sockaddr_storage, and leave the rest to `progress`. */
    gfy_status (*listen)(struct ucx_link *link, void *address);
    gfy_status (*connect)(struct ucx_link *link, const void *address);
    /* Registers memory until `unmap`, or the link closes. */
    gfy_status (*map)(struct ucx_link *link, void *address, size_t bytes, bool on_gpu,
                      struct ucx_memory **memory);
    void (*unmap)(struct ucx_link *link, struct ucx_memory *memory);
    /* The header stays in place as long as the transfer does. */
    void (*send)(struct ucx_link *link, const void *header, size_t header_bytes,
                 struct ucx_transfer *transfer);
    /* Does a little work, and never waits. Once it has failed, it always does. */
    gfy_status (*progress)(struct ucx_link *link, bool *worked);
    /* False if UCX has work that the descriptor would not show. */
    bool (*arm)(struct ucx_link *link);
    /* Abandons what is under way, and waits for no peer. */
    void (*close)(struct ucx_link *link);

    /* The benchmark's yardstick: UCX with its own defaults, in a plain loop between two threads.
     * Sends `count` messages, from and to `slots` buffers each, and gives the time that took. */
    gfy_status (*time_plain_loop)(void *const *src, void *const *dst, size_t slots, size_t bytes,
                                  size_t count, double *time_ns);
};

typedef const struct ucx_plugin *ucx_plugin_entry(void);

#endif
