/* A sender thread: greets one receiver, and sends it the frames in its window. */
#include "capture/serve/server.h"

#include "base/log.h"
#include "base/number.h"
#include "capture/serve/greeting.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A receiver allocates and registers its ring before its first credit, and is silent meanwhile. */
#define JOIN_TIMEOUT_NS (60 * OS_SECOND)
/* A window as long as the ring may be longer still, while its frames fit in this. */
#define WINDOW_BYTES (256 * MIB)

static gfy_status make_window(struct sender *sender, size_t slots)
{
    const gfy_capture_info *info = &sender->server->capture->info;
    size_t fitting = WINDOW_BYTES / size_max(info->slot_bytes, 1);
    sender->slots = slots;
    sender->window_size = size_clamp(slots, 1, size_max(info->slots, fitting));
    sender->window = calloc(sender->window_size, sizeof *sender->window);
    sender->slot_memories = calloc(info->slots, sizeof(struct ucx_memory *));
    return sender->window && sender->slot_memories ? GFY_OK : error_no_memory("a receiver");
}

static gfy_status take_credit(struct sender *sender, const struct message *message)
{
    if (message->type != MESSAGE_CREDIT)
        return protocol_unexpected(message);
    if (!sender->has_reported) {
        sender->to_gpu = message->flags & CREDIT_ON_GPU;
        TRY(make_window(sender, message->slots));
    }
    if (message->frames > sender->posted || message->credit > message->frames + sender->slots)
        return error_set(GFY_ERROR_IO, "it reported frames or slots that it cannot have");
    sender->has_reported = true;
    sender->reported_frames = size_max(sender->reported_frames, message->frames);
    sender->reported_credit = size_max(sender->reported_credit, message->credit);
    return GFY_OK;
}

static struct ucx_transfer *on_arrived(void *context, const void *header, size_t header_bytes,
                                       size_t payload_bytes, bool rendezvous)
{
    (void)payload_bytes, (void)rendezvous;
    struct sender *sender = context;
    struct message message;
    if (sender->connection.failure.status != GFY_OK)
        return NULL;
    gfy_status status = protocol_decode(header, header_bytes, &message);
    error_keep(&sender->connection.failure,
               status == GFY_OK ? take_credit(sender, &message) : status);
    return NULL;
}

static gfy_status admit(struct sender *sender)
{
    gfy_server *server = sender->server;
    size_t admitted = 0;
    os_mutex_lock(&server->lock);
    for (const struct sender *other = server->senders; other; other = other->next)
        admitted += other->admitted;
    sender->admitted = admitted < SERVER_MAX_RECEIVERS;
    os_mutex_unlock(&server->lock);
    if (admitted < SERVER_MAX_RECEIVERS)
        return GFY_OK;
    return error_set(GFY_ERROR_BUSY, "a server takes at most %d receivers", SERVER_MAX_RECEIVERS);
}

static void describe_offer(const gfy_server *server, struct message *offer)
{
    const gfy_capture *capture = server->capture;
    bool shares = server->share == GFY_SHARE_ONE;
    offer->flags = (server->waits ? OFFER_WAITS : 0) | (shares ? OFFER_SHARES : 0) |
                   (capture->ring.numbering == NUMBERING_UNKNOWN ? OFFER_MISSED_UNKNOWN : 0);
    if (capture->conversion.yuv_is_set) {
        offer->flags |= OFFER_KNOWS_YUV;
        offer->yuv = capture->conversion.request.yuv;
    }
    offer->timeout_ms = (uint32_t)(server->timeout_ns / OS_MILLISECOND);
    offer->slot_bytes = capture->info.slot_bytes;
    offer->microhertz = (uint64_t)(capture->info.frames_per_second * 1e6 + 0.5);
    offer->frame.image = capture->info.image;
    snprintf(offer->text, sizeof offer->text, "%s", capture->info.device);
}

static gfy_status greet(struct sender *sender)
{
    gfy_server *server = sender->server;
    struct connection *connection = &sender->connection;
    struct message message = {.type = MESSAGE_OFFER};
    TRY(greeting_admit(connection, &server->key, message.proof));
    TRY(admit(sender));
    describe_offer(server, &message);
    TRY(connection_offer_link(connection, (struct ucx_handler){sender, on_arrived}, &message));
    connection_send(connection, &message);
    return GFY_OK;
}

/* Each slot is registered once. Buffers that belong to a driver or to the application may go away,
 * so they are registered for one frame, as copies are. */
static gfy_status register_payload(struct sender *sender, struct delivery *delivery)
{
    const gfy_capture *capture = sender->server->capture;
    const struct parcel *parcel = delivery->parcel;
    const struct frame_slot *slot = parcel->slot;
    const struct ucx_plugin *ucx = sender->server->ucx;
    struct ucx_link *link = sender->connection.link;
    struct ucx_transfer *transfer = &delivery->transfer;
    bool lasts = slot && (capture->owns_slots || !parcel->frame.host);
    delivery->owns_registration = !lasts && transfer->rendezvous;
    if (delivery->owns_registration)
        return ucx_check(
            ucx->map(link, transfer->address, transfer->bytes, false, &transfer->memory));
    if (!lasts || !transfer->bytes)
        return GFY_OK;
    struct ucx_memory **known = &sender->slot_memories[slot->index];
    void *start = parcel->frame.host ? slot->host : transfer->address;
    if (!*known)
        TRY(ucx_check(ucx->map(link, start, capture->info.slot_bytes, false, known)));
    transfer->memory = *known;
    return GFY_OK;
}

static gfy_status post(struct sender *sender)
{
    struct delivery *delivery = &sender->window[sender->posted % sender->window_size];
    const struct parcel *parcel = delivery->parcel;
    struct ucx_transfer *transfer = &delivery->transfer;
    struct message message = {.type = MESSAGE_FRAME,
                              .frames = sender->posted,
                              .losses = delivery->losses,
                              .frame = parcel->frame};
    size_t bytes = parcel->frame.bytes;
    *transfer = (struct ucx_transfer){.address = (void *)parcel->bytes,
                                      .bytes = bytes,
                                      .rendezvous =
                                          bytes > (sender->to_gpu ? 0 : PROTOCOL_MAX_EAGER_BYTES)};
    TRY(register_payload(sender, delivery));
    size_t length = protocol_encode(&message, delivery->header, sizeof delivery->header);
    sender->posted++;
    sender->server->ucx->send(sender->connection.link, delivery->header, length, transfer);
    connection_note_frame(&sender->connection);
    return GFY_OK;
}

/* A receiver reads a rendezvous frame out of our memory, and could do so even after we had given up
 * on it and reused the slot. So it delivers such a frame only once we confirm that we held on. */
static void confirm(struct sender *sender)
{
    for (; sender->departed < sender->posted; sender->departed++) {
        const struct delivery *delivery = &sender->window[sender->departed % sender->window_size];
        if (!delivery->transfer.done)
            break;
        if (delivery->owns_registration)
            sender->server->ucx->unmap(sender->connection.link, delivery->transfer.memory);
        sender->owes_confirm |= delivery->transfer.rendezvous;
    }
    if (sender->owes_confirm)
        sender->owes_confirm =
            !connection_report(&sender->connection, &(struct message){.type = MESSAGE_CONFIRM,
                                                                      .frames = sender->departed});
}

/* Trades news with the other threads. False once the server is stopping. */
static bool exchange(struct sender *sender, uint64_t *assigned)
{
    gfy_server *server = sender->server;
    os_mutex_lock(&server->lock);
    if (sender->has_reported && !sender->joined) {
        dispatch_join(sender);
        sender->owes_confirm = true; /* The first tells the receiver that it has joined. */
        LOG(LOG_INFO, "the server at %s sends to %s over %s", server->address.text,
            sender->connection.peer.text,
            server->ucx->describe(sender->connection.link)->transports);
    }
    sender->credit = sender->reported_credit;
    dispatch_settle(sender, size_min(sender->reported_frames, sender->departed));
    dispatch_run(server);
    os_pollable_set(&sender->wake, false);
    sender->connection.losses = sender->losses;
    *assigned = sender->assigned;
    bool running = !server->stopping;
    os_mutex_unlock(&server->lock);
    return running;
}

/* Returns GFY_OK when the server stops, and GFY_END with the receiver's last word. */
static gfy_status send_frames(struct sender *sender, struct message *end)
{
    uint64_t deadline_ns = os_clock_ns() + JOIN_TIMEOUT_NS;
    for (uint64_t assigned; exchange(sender, &assigned);) {
        sender->connection.excused = !sender->has_reported;
        if (!sender->has_reported && os_clock_ns() > deadline_ns)
            return error_set(GFY_ERROR_IO, "nothing came from it through UCX");
        while (sender->posted < assigned)
            TRY(post(sender));
        confirm(sender);
        /* The receiver may report a frame before UCX has finished with it here. */
        bool unsettled = sender->settled < size_min(sender->reported_frames, sender->departed);
        TRY(connection_turn(&sender->connection, unsettled ? 0 : OS_FOREVER, end));
    }
    return GFY_OK;
}

static void say_goodbye(struct sender *sender, gfy_status status)
{
    gfy_server *server = sender->server;
    struct message end = {.type = MESSAGE_END};
    os_mutex_lock(&server->lock);
    end.frames = sender->assigned;
    end.losses = sender->losses;
    end.failed = status != GFY_OK || server->ending.status != GFY_OK;
    if (status != GFY_OK && sender->joined)
        snprintf(end.text, sizeof end.text, "it gave up on this receiver: %.400s",
                 gfy_last_error());
    else
        snprintf(end.text, sizeof end.text, "%.500s",
                 status == GFY_OK ? server->ending.message : gfy_last_error());
    os_mutex_unlock(&server->lock);
    connection_send(&sender->connection, &end);
}

static void finish(struct sender *sender, gfy_status status, const struct message *end)
{
    gfy_server *server = sender->server;
    bool failed = status != GFY_OK && (status != GFY_END || end->failed);
    uint64_t received = size_max(sender->reported_frames, end ? end->frames : 0);
    os_mutex_lock(&server->lock);
    if (failed)
        LOG(LOG_WARN, "the server at %s %s %s: %s", server->address.text,
            sender->joined ? "lost the receiver at" : "refused", sender->connection.peer.text,
            status == GFY_END ? end->text : gfy_last_error());
    server->counts.failed += failed && sender->joined;
    server->counts.refused += !sender->joined;
    dispatch_settle(sender, size_min(received, sender->posted));
    dispatch_leave(sender, end != NULL);
    sender->admitted = false;
    sender->finished = true;
    os_pollable_set(&server->listener_wake, true);
    os_mutex_unlock(&server->lock);
}

void sender_run(void *argument)
{
    struct sender *sender = argument;
    struct message end = {0};
    gfy_status status = greet(sender);
    if (status == GFY_OK)
        status = send_frames(sender, &end);
    bool ended = status == GFY_END;
    if (!ended)
        say_goodbye(sender, status);
    if (status == GFY_OK)
        ended = connection_await_end(&sender->connection, &end);
    connection_close(&sender->connection);
    finish(sender, status, ended ? &end : NULL);
}
