/* The source "ucx": the frames that another process serves.
 *
 * Every free slot is claimed at once, and promised to the server as credit. Frames are numbered
 * from 0 in each connection, and frame n arrives in the nth slot claimed. */
#include "capture/sources/source.h"

#include "base/number.h"
#include "capture/destinations/cuda.h"
#include "capture/serve/address.h"
#include "capture/serve/greeting.h"

#include <inttypes.h>
#include <stdio.h>

#define LINK_ADVICE                                                                                \
    "UCX needs a firewall to let all ports pass, and over TCP uses only the first address of "     \
    "each interface"

struct arrival {
    struct frame_slot *slot;
    bool announced;
    gfy_frame frame;
    struct message_losses losses;
    struct ucx_transfer transfer;
};

struct receiver {
    struct connection connection;
    struct ucx_memory *memory;
    bool direct;
    bool joined;
    bool ended;           /* The server has said its last word. */
    struct error outcome; /* what that meant, if it came while the capture opened */
    uint64_t claimed, announced, confirmed, committed;
    uint64_t reported; /* claimed + committed, as the server last heard them */
    struct message_losses losses;
    struct arrival arrivals[RING_MAX_SLOTS];
};

static struct arrival *arrival_of(gfy_capture *capture, uint64_t number)
{
    return &((struct receiver *)capture->source)->arrivals[number % capture->ring.slot_count];
}

static gfy_status take_frame(gfy_capture *capture, const struct message *message, size_t bytes,
                             bool rendezvous, struct ucx_transfer **transfer)
{
    struct receiver *receiver = capture->source;
    struct arrival *arrival = arrival_of(capture, message->frames);
    if (message->frames < receiver->committed || message->frames >= receiver->claimed ||
        arrival->announced)
        return error_set(GFY_ERROR_IO, "it sent a frame for which no slot was promised");
    receiver->announced = size_max(receiver->announced, message->frames + 1);
    if (bytes > capture->info.slot_bytes)
        return error_set(GFY_ERROR_IO,
                         "it sent a frame of %zu bytes, though at most %zu were agreed", bytes,
                         capture->info.slot_bytes);
    if (receiver->direct && bytes && !rendezvous)
        return error_set(GFY_ERROR_IO, "it sent a frame in a way that cannot reach GPU memory");
    arrival->announced = true;
    arrival->losses = message->losses;
    arrival->frame = message->frame;
    arrival->frame.bytes = bytes;
    if (arrival->frame.clock == GFY_CLOCK_MONOTONIC && !receiver->connection.on_this_host)
        arrival->frame.clock = GFY_CLOCK_DEVICE;
    arrival->transfer = (struct ucx_transfer){.address = receiver->direct ? arrival->slot->device
                                                                          : arrival->slot->host,
                                              .bytes = bytes,
                                              .memory = receiver->memory,
                                              .rendezvous = rendezvous};
    *transfer = &arrival->transfer;
    return GFY_OK;
}

static gfy_status take_message(gfy_capture *capture, const void *header, size_t header_bytes,
                               size_t bytes, bool rendezvous, struct ucx_transfer **transfer)
{
    struct receiver *receiver = capture->source;
    struct message message;
    TRY(protocol_decode(header, header_bytes, &message));
    if (!receiver->claimed)
        return protocol_unexpected(&message);
    receiver->joined = true;
    if (message.type == MESSAGE_FRAME)
        return take_frame(capture, &message, bytes, rendezvous, transfer);
    if (message.type != MESSAGE_CONFIRM || message.frames > receiver->claimed)
        return protocol_unexpected(&message);
    receiver->confirmed = size_max(receiver->confirmed, message.frames);
    return GFY_OK;
}

static struct ucx_transfer *on_arrived(void *context, const void *header, size_t header_bytes,
                                       size_t bytes, bool rendezvous)
{
    gfy_capture *capture = context;
    struct receiver *receiver = capture->source;
    struct ucx_transfer *transfer = NULL;
    error_keep(&receiver->connection.failure,
               take_message(capture, header, header_bytes, bytes, rendezvous, &transfer));
    return transfer;
}

static void note_losses(gfy_capture *capture, struct message_losses told)
{
    struct message_losses *known = &((struct receiver *)capture->source)->losses;
    struct message_losses now = {size_max(known->overrun, told.overrun),
                                 size_max(known->missed, told.missed)};
    if (now.overrun != known->overrun || now.missed != known->missed)
        ring_add_losses(&capture->ring, now.overrun - known->overrun, now.missed - known->missed);
    *known = now;
}

static gfy_status commit_arrivals(gfy_capture *capture)
{
    struct receiver *receiver = capture->source;
    for (;; receiver->committed++) {
        struct arrival *arrival = arrival_of(capture, receiver->committed);
        if (!arrival->announced || !arrival->transfer.done ||
            (arrival->transfer.rendezvous && receiver->committed >= receiver->confirmed))
            return GFY_OK;
        if (receiver->direct)
            TRY(source_prove(capture, arrival->slot, 0, arrival->frame.bytes));
        arrival->announced = false;
        note_losses(capture, arrival->losses);
        source_commit(capture, arrival->slot, 0, &arrival->frame);
        connection_note_frame(&receiver->connection);
    }
}

static gfy_status give_credit(gfy_capture *capture)
{
    struct receiver *receiver = capture->source;
    struct frame_slot *slot;
    gfy_status status;
    while ((status = ring_claim(&capture->ring, 0, &slot)) == GFY_OK)
        arrival_of(capture, receiver->claimed++)->slot = slot;
    if (status == GFY_ERROR_CANCELLED)
        return error_set(status, "it is closing");
    if (receiver->reported != receiver->claimed + receiver->committed &&
        connection_report(&receiver->connection,
                          &(struct message){.type = MESSAGE_CREDIT,
                                            .frames = receiver->committed,
                                            .credit = receiver->claimed,
                                            .slots = (uint32_t)capture->ring.slot_count,
                                            .flags = receiver->direct ? CREDIT_ON_GPU : 0}))
        receiver->reported = receiver->claimed + receiver->committed;
    return GFY_OK;
}

static gfy_status take_end(gfy_capture *capture, const struct message *end)
{
    struct receiver *receiver = capture->source;
    receiver->ended = true;
    receiver->announced = size_max(receiver->announced, size_min(end->frames, receiver->claimed));
    note_losses(capture, end->losses);
    return end->failed ? error_set(GFY_ERROR_IO, "%s", end->text) : GFY_END;
}

static gfy_status take_turn(gfy_capture *capture, uint64_t timeout_ns)
{
    struct receiver *receiver = capture->source;
    struct message end;
    TRY(give_credit(capture));
    gfy_status status = connection_turn(
        &receiver->connection, size_min(timeout_ns, ring_source_backoff_ns(&capture->ring)), &end);
    TRY(commit_arrivals(capture));
    note_losses(capture, receiver->connection.told);
    return status == GFY_END ? take_end(capture, &end) : status;
}

/* Tells the server which frames we have, so that it can give the rest to another receiver. */
static void hang_up(struct receiver *receiver, gfy_status status)
{
    struct connection *connection = &receiver->connection;
    if (!connection->ucx || connection->socket < 0)
        return;
    struct message end = {.type = MESSAGE_END,
                          .frames = receiver->committed,
                          .failed = status != GFY_END && status != GFY_ERROR_CANCELLED};
    snprintf(end.text, sizeof end.text, "%.500s", end.failed ? gfy_last_error() : "");
    connection_send(connection, &end);
    connection_close(connection);
}

/* On the direct route UCX calls the GPU's driver, which needs the capture's context. */
static gfy_status receive_frames(gfy_capture *capture)
{
    struct receiver *receiver = capture->source;
    struct cuda_destination *gpu = cuda_destination_of(capture->destination);
    if (receiver->direct)
        TRY(CUDA_CALL(&gpu->cuda, cuCtxSetCurrent, gpu->context->handle));
    for (;;)
        TRY(take_turn(capture, OS_FOREVER));
}

static gfy_status run(gfy_capture *capture)
{
    struct receiver *receiver = capture->source;
    gfy_status status = receiver->ended ? error_raise(&receiver->outcome) : receive_frames(capture);
    hang_up(receiver, status);
    if (status == GFY_ERROR_CANCELLED)
        return status;
    ring_add_losses(&capture->ring, 0, receiver->announced - receiver->committed);
    return error_set(status, "the server at %s failed: %s", receiver->connection.peer.text,
                     gfy_last_error());
}

static gfy_status reach(struct receiver *receiver, const char *address, bool has_key)
{
    const struct ucx_plugin *ucx;
    struct os_endpoint endpoints[SERVE_MAX_ENDPOINTS];
    size_t count;
    TRY(serve_address_find(address, has_key, endpoints, &count));
    TRY(ucx_load(&ucx));
    int socket = -1;
    os_error error = 0;
    for (size_t i = 0; i < count && socket < 0; i++)
        error = os_socket_connect(&endpoints[i], os_clock_ns() + CONNECTION_GREETING_NS / count,
                                  &socket);
    if (os_error_is_refusal(error))
        return error_set(GFY_ERROR_IO,
                         "nobody is listening at %s. Start a server there first, as with gpuferry "
                         "capture SOURCE --serve HOST:PORT",
                         address);
    if (error)
        return error_set(GFY_ERROR_IO, "cannot reach %s: %s", address,
                         os_error_describe(error).text);
    connection_open(&receiver->connection, ucx, socket, -1);
    return GFY_OK;
}

static gfy_status provide_on(gfy_capture *capture, gfy_capture_route route, size_t slot_bytes)
{
    struct receiver *receiver = capture->source;
    struct connection *connection = &receiver->connection;
    bool direct = route == GFY_CAPTURE_DIRECT;
    TRY(source_provide(capture, route, capture->options.slots, slot_bytes));
    const struct frame_slot *first = capture->ring.slots;
    struct error failure = {0};
    error_keep(&failure, ucx_check(connection->ucx->map(connection->link,
                                                        direct ? first->device : first->host,
                                                        capture->ring.slot_count * capture->stride,
                                                        direct, &receiver->memory)));
    if (failure.status != GFY_OK)
        source_withdraw(capture);
    receiver->direct = direct && failure.status == GFY_OK;
    return error_raise(&failure);
}

/* NULL if the direct route is worth trying. */
static const char *find_obstacle(gfy_capture *capture, const struct ucx_description *link)
{
    if (!cuda_destination_of(capture->destination))
        return "UCX reaches only CUDA's GPU memory";
    if (!link->knows_cuda)
        return "this UCX has no support for CUDA";
    if (!link->over_rdma && !capture->options.require_direct)
        return "without an RDMA network, UCX too would pass the frames through host memory";
    return NULL;
}

static gfy_status provide(gfy_capture *capture, const struct ucx_description *link,
                          size_t slot_bytes)
{
    const char *obstacle = find_obstacle(capture, link);
    if (obstacle)
        TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT, obstacle));
    else if (provide_on(capture, GFY_CAPTURE_DIRECT, slot_bytes) == GFY_OK)
        return GFY_OK;
    else
        TRY(source_fall_back(capture, GFY_CAPTURE_DIRECT, gfy_last_error()));
    return provide_on(capture, GFY_CAPTURE_PINNED, slot_bytes);
}

static void describe(gfy_capture *capture, const struct message *offer, const char *transports)
{
    const struct receiver *receiver = capture->source;
    bool shares = offer->flags & OFFER_SHARES;
    if (!shares && offer->flags & OFFER_MISSED_UNKNOWN)
        capture->ring.numbering = NUMBERING_UNKNOWN;
    else
        capture->ring.numbering = offer->flags & OFFER_WAITS ? NUMBERING_LOSSLESS : NUMBERING_TOLD;
    if (offer->flags & OFFER_KNOWS_YUV)
        conversion_suggest_yuv(capture, offer->yuv);
    capture->info.frames_per_second = shares ? 0 : (double)offer->microhertz / 1e6;
    snprintf(capture->device, sizeof capture->device, "%s%.80s, served at %.60s (UCX: %.60s)",
             shares ? "a share of " : "", offer->text, receiver->connection.peer.text, transports);
}

static gfy_status check_deadline(uint64_t deadline_ns)
{
    if (os_clock_ns() < deadline_ns)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "it answers, but nothing comes through UCX. " LINK_ADVICE);
}

static gfy_status await_link(struct connection *connection, const struct ucx_description *link)
{
    struct message end;
    for (uint64_t deadline_ns = os_clock_ns() + CONNECTION_GREETING_NS; !link->connected;) {
        TRY(check_deadline(deadline_ns));
        gfy_status status = connection_turn(connection, OS_FOREVER, &end);
        if (status == GFY_END)
            status = error_set(GFY_ERROR_IO, "%s", end.failed ? end.text : "it has closed");
        if (status != GFY_OK && connection->link_failed)
            return error_set(status, "%s. " LINK_ADVICE, gfy_last_error());
        TRY(status);
    }
    return GFY_OK;
}

/* Waits for the server's first message through UCX, so that an open capture misses no later frame.
 * The frames may even end meanwhile. */
static gfy_status join(gfy_capture *capture)
{
    struct receiver *receiver = capture->source;
    gfy_status status = GFY_OK;
    uint64_t deadline_ns = os_clock_ns() + CONNECTION_GREETING_NS;
    while (!receiver->joined && status == GFY_OK) {
        TRY(check_deadline(deadline_ns));
        status = take_turn(capture, OS_FOREVER);
    }
    if (!receiver->ended || (!receiver->joined && status != GFY_END))
        return status;
    error_keep(&receiver->outcome, status);
    return GFY_OK;
}

static gfy_status accept_offer(gfy_capture *capture, const struct message *offer)
{
    struct receiver *receiver = capture->source;
    struct connection *connection = &receiver->connection;
    intptr_t wake;
    TRY(connection_take_link(connection, (struct ucx_handler){capture, on_arrived}, offer));
    const struct ucx_description *link = connection->ucx->describe(connection->link);
    TRY(await_link(connection, link));
    capture->info.image = offer->frame.image;
    TRY(provide(capture, link, (size_t)offer->slot_bytes));
    describe(capture, offer, link->transports);
    TRY(ring_descriptor(&capture->ring, &capture->ring.source_flag, &wake));
    connection->wake = (int)wake;
    return join(capture);
}

static gfy_status accept_in_context(gfy_capture *capture, const struct message *offer)
{
    struct cuda_destination *gpu = cuda_destination_of(capture->destination);
    if (!gpu)
        return accept_offer(capture, offer);
    TRY_IN_CONTEXT(gpu, accept_offer(capture, offer));
    return GFY_OK;
}

static gfy_status connect_with(gfy_capture *capture, const char *address, const struct key *key)
{
    struct receiver *receiver = capture->source;
    struct message offer;
    TRY(reach(receiver, address, key->count != 0));
    gfy_status status = greeting_ask(&receiver->connection, key, &offer);
    if (status == GFY_OK)
        status = accept_in_context(capture, &offer);
    if (status == GFY_OK)
        return GFY_OK;
    hang_up(receiver, status);
    return error_set(status, "cannot receive from %s: %s", receiver->connection.peer.text,
                     gfy_last_error());
}

static gfy_status read_path(const char *value, void *target)
{
    *(const char **)target = value;
    return GFY_OK;
}

static gfy_status open_receiver(gfy_capture *capture, struct source_name *name)
{
    const char *key_file = NULL;
    const struct source_rule rules[] = {{"key_file", read_path, (void *)&key_file}, {0}};
    struct key key;
    TRY(source_name_read(name, rules));
    gfy_status status = key_read(key_file, &key);
    if (status == GFY_OK)
        status = connect_with(capture, name->name, &key);
    key_erase(&key);
    return status;
}

static void stop(gfy_capture *capture)
{
    hang_up(capture->source, GFY_ERROR_CANCELLED);
}

const struct source_kind ucx_source = {.name = "ucx",
                                       .example = "ucx:HOST:PORT",
                                       .state_bytes = sizeof(struct receiver),
                                       .open = open_receiver,
                                       .run = run,
                                       .stop = stop};
