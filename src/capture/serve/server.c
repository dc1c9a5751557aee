/* The server's public calls. */
#include "capture/serve/server.h"

#include "base/log.h"
#include "base/number.h"
#include "capture/loan.h"
#include "capture/serve/address.h"
#include "capture/serve/failure.h"
#include "capture/sources/source.h"
#include "engine/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_SILENCE_MS 5000
/* How often a wait for frames asks whether the GPU that they come back from still works. */
#define GLANCE_NS (100 * OS_MILLISECOND)

static gfy_status read_options(gfy_server *server, const gfy_server_options *given)
{
    gfy_server_options options;
    TRY(options_copy(&options, sizeof options, given, BYTES_THROUGH(gfy_server_options, silence_ms),
                     "GFY_SERVER_OPTIONS_INIT"));
    if ((unsigned)options.share > GFY_SHARE_ONE || (unsigned)options.pace > GFY_PACE_DROP)
        return error_set(GFY_ERROR_ARGUMENT, "the server's share (%d) or pace (%d) is unknown",
                         (int)options.share, (int)options.pace);
    if (!options.silence_ms)
        options.silence_ms = DEFAULT_SILENCE_MS;
    if (options.silence_ms < PROTOCOL_MIN_TIMEOUT_MS)
        return error_set(GFY_ERROR_ARGUMENT, "a server's silence is %d ms or more, not %d",
                         PROTOCOL_MIN_TIMEOUT_MS, options.silence_ms);
    server->share = options.share;
    server->waits = options.pace == GFY_PACE_AUTO ? source_runs_at_consumers_pace(server->capture)
                                                  : options.pace == GFY_PACE_WAIT;
    server->timeout_ns = (uint64_t)options.silence_ms * OS_MILLISECOND;
    return key_read(options.key_file, &server->key);
}

static gfy_status listen_at(gfy_server *server, const char *text)
{
    struct os_endpoint endpoints[SERVE_MAX_ENDPOINTS];
    size_t count;
    TRY(serve_address_find(text, server->key.count != 0, endpoints, &count));
    TRY(ucx_load(&server->ucx));
    os_error error = 0;
    for (size_t i = 0; i < count && server->socket < 0 && !os_error_is_in_use(error); i++)
        error = os_socket_listen(&endpoints[i], &server->socket);
    if (os_error_is_in_use(error))
        return error_set(GFY_ERROR_BUSY,
                         "cannot serve at %s: the port is in use. Choose another, or 0 for any",
                         text);
    if (error)
        return error_set(GFY_ERROR_IO, "cannot serve at %s: %s", text,
                         os_error_describe(error).text);
    struct os_endpoint local = os_socket_local(server->socket);
    server->address = os_endpoint_describe(&local);
    return GFY_OK;
}

static gfy_status start(gfy_server *server, const char *address, const gfy_server_options *options)
{
    TRY(read_options(server, options));
    TRY(listen_at(server, address));
    TRY(loan_prepare(server->capture));
    if (!os_pollable_open(&server->listener_wake))
        return error_set(GFY_ERROR_IO, "cannot make a descriptor to wait on: see ulimit -n");
    server->listener = os_thread_start("gpuferry-serve", listener_run, server);
    if (!server->listener)
        return error_no_memory("a server's thread");
    LOG(LOG_INFO, "capture %p is served at %s with UCX %s, %s, and %s for slow receivers",
        (void *)server->capture, server->address.text, server->ucx->version(),
        server->key.count ? "with a key" : "with no key", server->waits ? "waits" : "never waits");
    return GFY_OK;
}

static void destroy(gfy_server *server)
{
    os_socket_close(server->socket);
    os_pollable_close(&server->listener_wake);
    key_erase(&server->key);
    free(server);
}

gfy_status gfy_server_open(gfy_capture *capture, const char *address,
                           const gfy_server_options *options, gfy_server **server)
{
    if (!server)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the server is NULL");
    *server = NULL;
    TRY(capture_check(capture));
    if (!address)
        return error_set(GFY_ERROR_ARGUMENT, "the server's address is NULL");
    gfy_server *opened =
        calloc(1, sizeof *opened + capture->ring.slot_count * sizeof *opened->served_turns);
    if (!opened)
        return error_no_memory("a server");
    opened->capture = capture;
    opened->socket = -1;
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = start(opened, address, options);
    if (status == GFY_OK) {
        atomic_fetch_add(&capture->servers, 1);
        *server = opened;
    } else {
        destroy(opened);
    }
    os_thread_restore_cancel(cancel_state);
    return status;
}

static gfy_status check_server(const gfy_server *server)
{
    if (!server)
        return error_set(GFY_ERROR_ARGUMENT, "the server is NULL");
    return capture_check(server->capture);
}

gfy_status gfy_server_address(gfy_server *server, const char **address)
{
    TRY(check_server(server));
    if (!address)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the address is NULL");
    *address = server->address.text;
    return GFY_OK;
}

gfy_status gfy_serve(gfy_server *server, const gfy_frame *frame, gfy_stream stream)
{
    struct frame_slot *slot;
    TRY(check_server(server));
    TRY(loan_begin(server->capture, frame, stream, server->served_turns, "served", &slot));
    os_mutex_lock(&server->lock);
    gfy_status status = dispatch_add(server, slot, slot->frame);
    os_mutex_unlock(&server->lock);
    if (status != GFY_OK)
        ring_return(&server->capture->ring, slot, server->served_turns);
    return status;
}

gfy_status gfy_server_count(gfy_server *server, gfy_server_counts *counts)
{
    TRY(check_server(server));
    if (!counts)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the counts is NULL");
    size_t size = counts->size;
    TRY(options_check_size(size, BYTES_THROUGH(gfy_server_counts, refused),
                           "GFY_SERVER_COUNTS_INIT"));
    os_mutex_lock(&server->lock);
    *counts = server->counts;
    os_mutex_unlock(&server->lock);
    counts->size = size;
    return GFY_OK;
}

/* Waits under the lock for any change. False at the deadline. */
static bool await_change(gfy_server *server, uint64_t deadline_ns)
{
    uint64_t now_ns = os_clock_ns();
    if (now_ns >= deadline_ns)
        return false;
    os_condition_wait_cancellable(&server->changed, &server->lock,
                                  deadline_ns == OS_FOREVER ? OS_FOREVER : deadline_ns - now_ns);
    return true;
}

gfy_status gfy_server_await(gfy_server *server, size_t receivers, int timeout_ms)
{
    TRY(check_server(server));
    if (receivers > SERVER_MAX_RECEIVERS)
        return error_set(GFY_ERROR_ARGUMENT, "a server takes at most %d receivers, not %zu",
                         SERVER_MAX_RECEIVERS, receivers);
    uint64_t deadline_ns = ring_deadline(timeout_ms);
    os_mutex_lock(&server->lock);
    while (server->counts.receivers < receivers && await_change(server, deadline_ns))
        continue;
    uint64_t connected = server->counts.receivers;
    os_mutex_unlock(&server->lock);
    if (connected >= receivers)
        return GFY_OK;
    return error_set(GFY_ERROR_TIMEOUT, "%" PRIu64 " of %zu receivers came to %s within %d ms",
                     connected, receivers, server->address.text, timeout_ms);
}

gfy_status gfy_server_flush(gfy_server *server, int timeout_ms)
{
    TRY(check_server(server));
    for (uint64_t deadline_ns = ring_deadline(timeout_ms);;) {
        uint64_t glance_ns = size_min(deadline_ns, os_clock_ns() + GLANCE_NS);
        os_mutex_lock(&server->lock);
        while (server->counts.waiting && await_change(server, glance_ns))
            continue;
        uint64_t waiting = server->counts.waiting;
        bool needs_gpu = server->first && !server->first->bytes;
        os_mutex_unlock(&server->lock);
        if (!waiting)
            return GFY_OK;
        if (needs_gpu)
            TRY(capture_check_destination(server->capture));
        if (glance_ns == deadline_ns)
            return error_set(GFY_ERROR_TIMEOUT,
                             "frames still wait for a receiver after %d ms: %" PRIu64, timeout_ms,
                             waiting);
    }
}

void server_note_failure(gfy_server *server, const char *cause)
{
    os_mutex_lock(&server->lock);
    error_keep(&server->ending, error_set(GFY_ERROR_IO, "%s", cause));
    os_mutex_unlock(&server->lock);
}

/* Waits for as long as frames leave. */
static void drain(gfy_server *server)
{
    const gfy_server_counts *counts = &server->counts;
    for (uint64_t before = UINT64_MAX; counts->waiting < before;) {
        uint64_t deadline_ns = os_clock_ns() + server->timeout_ns;
        before = counts->waiting;
        while (before && counts->waiting == before && counts->receivers &&
               await_change(server, deadline_ns))
            continue;
    }
}

/* Decides what the receivers are told: the frames are over, or the source or the server failed. */
static void announce_end(gfy_server *server)
{
    gfy_capture_counts counts;
    gfy_status status = ring_outcome(&server->capture->ring);
    ring_count(&server->capture->ring, &counts);
    for (struct sender *sender = server->senders; sender; sender = sender->next)
        if (sender->joined && status != GFY_OK)
            dispatch_note_source(sender, counts.lost);
    if (status != GFY_OK && status != GFY_END)
        error_keep(&server->ending, status);
    if (server->waits && server->counts.waiting)
        error_keep(&server->ending, error_set(GFY_ERROR_IO, "it closed with frames still to send"));
    server->stopping = true;
    os_pollable_set(&server->listener_wake, true);
}

gfy_status gfy_server_close(gfy_server *server, gfy_server_counts *counts)
{
    if (!server)
        return GFY_OK;
    TRY(counts ? gfy_server_count(server, counts) : check_server(server));
    int cancel_state = os_thread_defer_cancel();
    os_mutex_lock(&server->lock);
    drain(server);
    uint64_t abandoned = server->waits ? server->counts.waiting : 0;
    announce_end(server);
    os_mutex_unlock(&server->lock);
    os_thread_join(server->listener);
    dispatch_finish(server);
    if (counts)
        gfy_server_count(server, counts);
    atomic_fetch_sub(&server->capture->servers, 1);
    destroy(server);
    os_thread_restore_cancel(cancel_state);
    if (!abandoned)
        return GFY_OK;
    return error_set(GFY_ERROR_IO,
                     "the server closed while frames still waited for a receiver: %" PRIu64
                     ". gfy_server_flush waits for them",
                     abandoned);
}
