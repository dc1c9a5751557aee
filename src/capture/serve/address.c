/* Splits HOST:PORT, and looks it up. */
#include "capture/serve/address.h"

#include "base/word.h"
#include "capture/serve/key.h"

#include <stdio.h>
#include <string.h>

static gfy_status refuse(const char *text)
{
    return error_set(GFY_ERROR_ARGUMENT,
                     "'%.300s' is not an address with a port up to 65535, such as :7000 for this "
                     "machine, 10.0.0.1:7000 or [fd00::1]:7000",
                     text);
}

gfy_status serve_address_parse(const char *text, struct serve_address *address)
{
    char copy[sizeof address->host];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return refuse(text);
    char *colon = strrchr(copy, ':');
    const char *digits = word_trim(colon ? colon + 1 : copy);
    uint64_t port = 0;
    if (!word_take_digits(&digits, 10, &port) || *digits || port > UINT16_MAX)
        return refuse(text);
    *(colon ? colon : copy) = '\0';
    char *host = word_trim(copy);
    size_t length = strlen(host);
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        host++;
    } else if (strpbrk(host, ":[]/ ")) {
        return refuse(text);
    }
    snprintf(address->host, sizeof address->host, "%s", *host ? host : "127.0.0.1");
    address->port = (uint16_t)port;
    return GFY_OK;
}

gfy_status serve_address_find(const char *text, bool has_key,
                              struct os_endpoint endpoints[SERVE_MAX_ENDPOINTS], size_t *count)
{
    struct serve_address address;
    const char *problem = "";
    TRY(serve_address_parse(text, &address));
    *count = os_endpoint_find(address.host, address.port, endpoints, SERVE_MAX_ENDPOINTS, &problem);
    if (!*count)
        return error_set(GFY_ERROR_IO, "cannot find the host %s: %s", address.host, problem);
    for (size_t i = 0; i < *count && !has_key; i++)
        if (!os_endpoint_is_loopback(&endpoints[i]))
            return error_set(GFY_ERROR_ARGUMENT,
                             "%s is not a loopback address, so it needs a key. " KEY_ADVICE,
                             address.host);
    return GFY_OK;
}
