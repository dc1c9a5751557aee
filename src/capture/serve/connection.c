/* A connection's messages, its heartbeats, and its one wait for both the socket and UCX. */
#include "capture/serve/connection.h"

#include "base/log.h"
#include "base/number.h"
#include "os/cpus.h"
#include "os/thread.h"

#include <string.h>

#define BEATS_PER_TIMEOUT 5
/* A busy link looks at its socket this often. */
#define POLL_PERIOD_NS OS_MILLISECOND
/* UCX cannot wake us when a full queue in shared memory has room again, and nor can the socket. */
#define RETRY_NS (200 * OS_MICROSECOND)
/* Waking a thread takes tens of microseconds, which matters only when frames are this close. */
#define QUICK_SUCCESSION_NS (400 * OS_MICROSECOND)
#define SPIN_NS (200 * OS_MICROSECOND)
#define LAST_WORD_NS OS_SECOND

enum polled {
    POLLED_SOCKET = 1,
    POLLED_WAKE = 2,
    POLLED_EXIT = 4
};

static _Atomic size_t spinners, max_spinners;

void connection_open(struct connection *connection, const struct ucx_plugin *ucx, int socket,
                     int wake)
{
    struct os_endpoint local = os_socket_local(socket);
    struct os_endpoint remote = os_socket_remote(socket);
    connection->ucx = ucx;
    connection->socket = socket;
    connection->wake = wake;
    connection->peer = os_endpoint_describe(&remote);
    connection->on_this_host =
        os_endpoint_is_loopback(&remote) || os_endpoint_same_host(&local, &remote);
    max_spinners = os_cpus_usable(-1) / 2;
}

/* UCX knows no loopback address but 127.0.0.1, though a host's own name may stand for 127.0.1.1. */
static struct os_endpoint for_ucx(struct os_endpoint endpoint, uint16_t port)
{
    if (os_endpoint_is_loopback(&endpoint))
        os_endpoint_find("127.0.0.1", port, &endpoint, 1, &(const char *){NULL});
    os_endpoint_set_port(&endpoint, port);
    return endpoint;
}

/* UCX's TCP keeps to the interface that the greeting came through. On loopback it then opens no
 * port that another machine could reach. UCX would also choose shared memory between two users, who
 * cannot open it, and between two containers, which cannot wake each other. */
static gfy_status open_link(struct connection *connection, struct ucx_handler handler,
                            const struct message *offer)
{
    char interface[32];
    struct os_endpoint local = for_ucx(os_socket_local(connection->socket), 0);
    if (!os_endpoint_interface(&local, interface, sizeof interface))
        return error_set(GFY_ERROR_IO, "cannot find the network interface of %s",
                         os_endpoint_describe(&local).text);
    struct ucx_settings settings = {.interface = interface,
                                    .ipv6 = os_endpoint_is_ipv6(&local),
                                    .rdma = !os_endpoint_is_loopback(&local),
                                    .shared_memory =
                                        connection->on_this_host && offer->user == os_user(),
                                    .token = offer->token,
                                    .handler = handler};
    gfy_status status = ucx_open(connection->ucx, &settings, &connection->link);
    connection->timeout_ns = offer->timeout_ms * OS_MILLISECOND;
    connection->heard_ns = connection->beat_ns = connection->checked_ns = os_clock_ns();
    return status;
}

gfy_status connection_offer_link(struct connection *connection, struct ucx_handler handler,
                                 struct message *offer)
{
    struct os_endpoint endpoint = for_ucx(os_socket_local(connection->socket), 0);
    if (!os_random(&offer->token, sizeof offer->token))
        return error_set(GFY_ERROR_IO, "the system gives no random numbers");
    offer->user = os_user();
    TRY(open_link(connection, handler, offer));
    TRY(ucx_check(connection->ucx->listen(connection->link, &endpoint)));
    offer->port = os_endpoint_port(&endpoint);
    return GFY_OK;
}

gfy_status connection_take_link(struct connection *connection, struct ucx_handler handler,
                                const struct message *offer)
{
    struct os_endpoint endpoint =
        for_ucx(os_socket_remote(connection->socket), (uint16_t)offer->port);
    TRY(open_link(connection, handler, offer));
    return ucx_check(connection->ucx->connect(connection->link, &endpoint));
}

void connection_close(struct connection *connection)
{
    if (!connection->ucx)
        return;
    os_socket_close(connection->socket);
    connection->socket = -1;
    if (!connection->link)
        return;
    ucx_close(connection->ucx, connection->link);
    connection->link = NULL;
}

static void flush(struct connection *connection)
{
    if (!connection->out_count)
        return;
    size_t done = os_socket_send(connection->socket, connection->out, connection->out_count);
    connection->out_count -= done;
    memmove(connection->out, connection->out + done, connection->out_count);
}

void connection_send(struct connection *connection, const struct message *message)
{
    connection->out_count += protocol_encode(message, connection->out + connection->out_count,
                                             sizeof connection->out - connection->out_count);
    flush(connection);
}

bool connection_report(struct connection *connection, const struct message *message)
{
    struct report *report = &connection->report;
    if (report->begun && !report->transfer.done)
        return false;
    report->begun = true;
    size_t bytes = protocol_encode(message, report->bytes, sizeof report->bytes);
    connection->ucx->send(connection->link, report->bytes, bytes, &report->transfer);
    return true;
}

static gfy_status receive(struct connection *connection, struct message *message)
{
    while (connection->readable) {
        size_t length, done;
        TRY(protocol_measure(connection->in, connection->in_count, &length));
        if (connection->in_count == length) {
            connection->in_count = 0;
            connection->heard_ns = os_clock_ns();
            return protocol_decode(connection->in, length, message);
        }
        if (!os_socket_receive(connection->socket, connection->in + connection->in_count,
                               length - connection->in_count, &done))
            return error_set(GFY_ERROR_IO, "it hung up without a word, as when it is killed");
        connection->in_count += done;
        connection->readable = done != 0;
    }
    return GFY_PENDING;
}

static gfy_status await_message(struct connection *connection, int wake, uint64_t deadline_ns,
                                struct message *message)
{
    const int descriptors[] = {connection->socket, wake, ucx_exit_descriptor()};
    for (;;) {
        flush(connection);
        connection->readable = true;
        gfy_status status = receive(connection, message);
        uint64_t now_ns = os_clock_ns();
        if (status != GFY_PENDING)
            return status;
        if (now_ns >= deadline_ns)
            return error_set(GFY_ERROR_TIMEOUT, "it did not answer in time");
        uint64_t timeout_ns = connection->out_count ? RETRY_NS : deadline_ns - now_ns;
        if (os_poll(descriptors, COUNT_OF(descriptors), timeout_ns) & (POLLED_WAKE | POLLED_EXIT))
            return error_set(GFY_ERROR_CANCELLED, "this end is closing");
    }
}

gfy_status connection_await(struct connection *connection, uint64_t deadline_ns,
                            struct message *message)
{
    return await_message(connection, connection->wake, deadline_ns, message);
}

bool connection_await_end(struct connection *connection, struct message *end)
{
    struct error kept = {0};
    error_keep(&kept, GFY_ERROR_IO);
    uint64_t deadline_ns = os_clock_ns() + LAST_WORD_NS;
    bool ended = false;
    while (!ended && os_clock_ns() < deadline_ns &&
           await_message(connection, -1, deadline_ns, end) == GFY_OK)
        ended = end->type == MESSAGE_END;
    error_raise(&kept);
    return ended;
}

void connection_note_frame(struct connection *connection)
{
    uint64_t now_ns = os_clock_ns();
    if (now_ns - connection->frame_ns < QUICK_SUCCESSION_NS)
        connection->spin_until_ns = now_ns + SPIN_NS;
    connection->frame_ns = now_ns;
}

static gfy_status progress(struct connection *connection, bool *worked)
{
    gfy_status status = connection->ucx->progress(connection->link, worked);
    TRY(error_raise(&connection->failure));
    connection->link_failed = status != GFY_OK;
    return ucx_check(status);
}

static unsigned poll_all(struct connection *connection, bool armed, uint64_t timeout_ns)
{
    const int descriptors[] = {connection->socket, connection->wake, ucx_exit_descriptor(),
                               connection->ucx->describe(connection->link)->descriptor};
    unsigned ready = os_poll(descriptors, COUNT_OF(descriptors) - !armed, timeout_ns);
    connection->readable |= ready & POLLED_SOCKET;
    return ready;
}

/* At most half of the process's cores spin. */
static gfy_status spin(struct connection *connection, uint64_t deadline_ns, bool *worked)
{
    gfy_status status = GFY_OK;
    uint64_t end_ns = size_min(deadline_ns, connection->spin_until_ns);
    if (++spinners <= max_spinners)
        while (status == GFY_OK && !*worked && os_clock_ns() < end_ns) {
            status = progress(connection, worked);
            *worked = *worked || poll_all(connection, false, 0);
        }
    spinners--;
    return status;
}

/* An end looks at its socket at least once for each beat. A far longer gap means that it was itself
 * stopped, perhaps with the other, so that time does not count as the other's silence. */
static void forgive_own_absence(struct connection *connection, uint64_t now_ns)
{
    uint64_t usual_ns = 2 * (connection->timeout_ns / BEATS_PER_TIMEOUT);
    uint64_t gap_ns = now_ns - connection->checked_ns;
    if (gap_ns > usual_ns)
        connection->heard_ns = size_min(now_ns, connection->heard_ns + gap_ns - usual_ns);
    connection->checked_ns = now_ns;
}

/* Called right after a look at the socket. */
static gfy_status keep_alive(struct connection *connection, unsigned ready)
{
    uint64_t now_ns = os_clock_ns();
    forgive_own_absence(connection, now_ns);
    if (ready & POLLED_EXIT)
        return error_set(GFY_ERROR_CANCELLED, "the process is exiting");
    if (connection->excused)
        connection->heard_ns = now_ns;
    if (!connection->readable && now_ns > connection->heard_ns + connection->timeout_ns)
        return error_set(GFY_ERROR_IO,
                         "it was silent for %.3g s: it is stopped, or the link is cut",
                         (double)connection->timeout_ns / OS_SECOND);
    flush(connection);
    if (now_ns < connection->beat_ns + connection->timeout_ns / BEATS_PER_TIMEOUT)
        return GFY_OK;
    connection->beat_ns = now_ns;
    if (!connection->out_count)
        connection_send(connection,
                        &(struct message){.type = MESSAGE_BEAT, .losses = connection->losses});
    return GFY_OK;
}

/* UCX may refuse to sleep once for work that has just come. If it refuses again with nothing to do,
 * it waits for the other end. */
static gfy_status prepare_to_sleep(struct connection *connection, bool *worked, bool *armed)
{
    for (int attempt = 0; attempt < 2 && !*worked && !*armed; attempt++)
        if (!(*armed = connection->ucx->arm(connection->link)))
            TRY(progress(connection, worked));
    return GFY_OK;
}

static gfy_status work(struct connection *connection, uint64_t timeout_ns)
{
    bool worked;
    bool armed = false;
    uint64_t now_ns = os_clock_ns();
    uint64_t beat_due_ns = connection->beat_ns + connection->timeout_ns / BEATS_PER_TIMEOUT;
    uint64_t deadline_ns = size_min(beat_due_ns, now_ns + size_min(timeout_ns, OS_SECOND));
    bool spins = now_ns < connection->spin_until_ns;
    TRY(progress(connection, &worked));
    if (!worked && spins)
        TRY(spin(connection, deadline_ns, &worked));
    now_ns = os_clock_ns();
    if (now_ns < deadline_ns)
        TRY(prepare_to_sleep(connection, &worked, &armed));
    if (worked && now_ns < size_min(beat_due_ns, connection->checked_ns + POLL_PERIOD_NS))
        return GFY_OK;
    uint64_t sleep_ns = worked || now_ns >= deadline_ns ? 0 : deadline_ns - now_ns;
    unsigned ready = poll_all(connection, armed, armed ? sleep_ns : size_min(sleep_ns, RETRY_NS));
    return keep_alive(connection, ready);
}

gfy_status connection_turn(struct connection *connection, uint64_t timeout_ns, struct message *end)
{
    gfy_status status = work(connection, timeout_ns);
    /* UCX may notice that the other end has closed before its last word is read. */
    if (connection->link_failed && connection_await_end(connection, end))
        return GFY_END;
    TRY(status);
    while ((status = receive(connection, end)) == GFY_OK) {
        if (end->type != MESSAGE_BEAT)
            return end->type == MESSAGE_END ? GFY_END : protocol_unexpected(end);
        connection->told = end->losses;
    }
    return status == GFY_PENDING ? GFY_OK : status;
}
