/* HOST:PORT, as people type it. */
#ifndef CAPTURE_SERVE_ADDRESS_H
#define CAPTURE_SERVE_ADDRESS_H

#include "base/error.h"
#include "os/socket.h"

#define SERVE_MAX_ENDPOINTS 4

struct serve_address {
    char host[256];
    uint16_t port;
};

/* Takes HOST:PORT, [IPV6]:PORT, and for loopback :PORT or PORT. Looks nothing up. */
gfy_status serve_address_parse(const char *text, struct serve_address *address);
/* Looks the address up. Without a key, refuses any but loopback. */
gfy_status serve_address_find(const char *text, bool has_key,
                              struct os_endpoint endpoints[SERVE_MAX_ENDPOINTS], size_t *count);

#endif
