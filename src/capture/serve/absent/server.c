/* UCX does not run on Windows, so no server opens there. */
#include "capture/serve/failure.h"

#include "base/error.h"

static gfy_status refuse(void)
{
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "serving frames needs UCX, which Windows does not have");
}

gfy_status gfy_server_open(gfy_capture *capture, const char *address,
                           const gfy_server_options *options, gfy_server **server)
{
    (void)capture, (void)address, (void)options;
    if (server)
        *server = NULL;
    return refuse();
}

gfy_status gfy_server_address(gfy_server *server, const char **address)
{
    (void)server, (void)address;
    return refuse();
}

gfy_status gfy_server_await(gfy_server *server, size_t receivers, int timeout_ms)
{
    (void)server, (void)receivers, (void)timeout_ms;
    return refuse();
}

gfy_status gfy_serve(gfy_server *server, const gfy_frame *frame, gfy_stream stream)
{
    (void)server, (void)frame, (void)stream;
    return refuse();
}

gfy_status gfy_server_flush(gfy_server *server, int timeout_ms)
{
    (void)server, (void)timeout_ms;
    return refuse();
}

gfy_status gfy_server_count(gfy_server *server, gfy_server_counts *counts)
{
    (void)server, (void)counts;
    return refuse();
}

void server_note_failure(gfy_server *server, const char *cause)
{
    (void)server, (void)cause;
}

gfy_status gfy_server_close(gfy_server *server, gfy_server_counts *counts)
{
    (void)counts;
    return server ? refuse() : GFY_OK;
}
