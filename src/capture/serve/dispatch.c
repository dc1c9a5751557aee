/* Decides which receivers get each frame, and accounts for it.
 *
 * Frames are sent straight from the capture's slots. But a receiver that stops keeps its frames
 * until it times out, so where nobody may wait, windows hold at most half of the slots, and further
 * frames are sent from copies. */
#include "capture/serve/server.h"

#include "base/log.h"
#include "capture/loan.h"

#include <stdlib.h>
#include <string.h>

/* How often the listener looks for a frame that is on its way back from the GPU. */
#define MIRROR_PAUSE_NS (100 * OS_MICROSECOND)

static uint64_t count_source_lost(gfy_server *server)
{
    gfy_capture_counts counts;
    ring_count(&server->capture->ring, &counts);
    return counts.lost;
}

static void return_slot(gfy_server *server, struct parcel *parcel)
{
    if (parcel->slot)
        ring_return(&server->capture->ring, parcel->slot, NULL);
    parcel->slot = NULL;
}

static void retire(gfy_server *server, struct parcel *parcel)
{
    return_slot(server, parcel);
    if (parcel->spare) {
        parcel->spare->next = server->free_spares;
        server->free_spares = parcel->spare;
    }
    server->counts.waiting--;
    server->counts.sent += parcel->arrived;
    server->counts.lost += !parcel->arrived;
    parcel->next = server->free_parcels;
    server->free_parcels = parcel;
    os_condition_broadcast(&server->changed);
}

static struct parcel *take_first(gfy_server *server)
{
    struct parcel *parcel = server->first;
    server->first = parcel->next;
    return parcel;
}

static void put_first(gfy_server *server, struct parcel *parcel)
{
    parcel->next = server->first;
    server->first = parcel;
    if (!parcel->next)
        server->last = parcel;
}

static bool has_room(const struct sender *sender)
{
    return sender->joined && sender->assigned < sender->credit &&
           sender->assigned - sender->settled < sender->window_size;
}

/* The receiver's slots that are in use, or spoken for. */
static uint64_t backlog(const struct sender *sender)
{
    return sender->slots - (sender->credit - sender->assigned);
}

/* The least busy of the senders that have room, or NULL. */
static struct sender *choose(const gfy_server *server)
{
    struct sender *best = NULL;
    for (struct sender *sender = server->senders; sender; sender = sender->next)
        if (has_room(sender) &&
            (!best || backlog(sender) < backlog(best) ||
             (backlog(sender) == backlog(best) && sender->last_turn < best->last_turn)))
            best = sender;
    return best;
}

static bool must_wait(const gfy_server *server)
{
    if (!server->waits)
        return false;
    for (const struct sender *sender = server->senders; sender; sender = sender->next)
        if (server->share == GFY_SHARE_ALL && sender->joined && !has_room(sender))
            return true;
    return !choose(server);
}

static bool must_copy(const gfy_server *server, const struct parcel *parcel)
{
    return !server->waits && parcel->slot &&
           server->slots_in_windows >= server->capture->ring.slot_count / 2 && choose(server);
}

void dispatch_note_source(struct sender *sender, uint64_t source_lost)
{
    if (sender->server->share == GFY_SHARE_ALL &&
        source_lost > sender->lost_at_joining + sender->losses.missed)
        sender->losses.missed = source_lost - sender->lost_at_joining;
}

static void assign(struct sender *sender, struct parcel *parcel)
{
    struct delivery *delivery = &sender->window[sender->assigned++ % sender->window_size];
    delivery->parcel = parcel;
    delivery->losses = sender->losses;
    sender->last_turn = ++sender->server->turns;
    parcel->senders++;
    os_pollable_set(&sender->wake, true);
}

/* A frame that is not `sendable` is lost to every receiver. */
static void hand_out(gfy_server *server, struct parcel *parcel, bool sendable)
{
    const struct sender *chosen = server->share == GFY_SHARE_ONE ? choose(server) : NULL;
    for (struct sender *sender = server->senders; sender; sender = sender->next) {
        if (!sender->joined || (server->share == GFY_SHARE_ONE && sender != chosen))
            continue;
        dispatch_note_source(sender, parcel->source_lost);
        if (sendable && has_room(sender)) {
            assign(sender, parcel);
        } else {
            sender->losses.overrun++;
            server->counts.skipped++;
        }
    }
    if (parcel->senders)
        server->slots_in_windows += parcel->slot != NULL;
    else
        retire(server, parcel);
}

void dispatch_run(gfy_server *server)
{
    for (struct parcel *parcel;
         (parcel = server->first) && !server->copying && !server->stopping;) {
        if (!parcel->bytes)
            parcel->bytes = loan_bytes(server->capture, parcel->slot, &parcel->frame);
        if (!parcel->bytes || must_copy(server, parcel)) {
            os_pollable_set(&server->listener_wake, true);
            return;
        }
        if (must_wait(server))
            return;
        hand_out(server, take_first(server), true);
    }
}

gfy_status dispatch_add(gfy_server *server, struct frame_slot *slot, const gfy_frame *frame)
{
    struct parcel *parcel = server->free_parcels;
    if (parcel)
        server->free_parcels = parcel->next;
    else if (!(parcel = malloc(sizeof *parcel)))
        return error_no_memory("a served frame");
    *parcel =
        (struct parcel){.frame = *frame, .slot = slot, .source_lost = count_source_lost(server)};
    *(server->first ? &server->last->next : &server->first) = parcel;
    server->last = parcel;
    server->counts.served++;
    server->counts.waiting++;
    dispatch_run(server);
    return GFY_OK;
}

static void copy_first(gfy_server *server)
{
    struct parcel *parcel = server->first;
    struct spare *spare = server->free_spares;
    if (spare)
        server->free_spares = spare->next;
    server->copying = true;
    os_mutex_unlock(&server->lock);
    if (!spare)
        spare = malloc(sizeof *spare + server->capture->info.slot_bytes);
    if (spare)
        memcpy(spare->bytes, parcel->bytes, parcel->frame.bytes);
    os_mutex_lock(&server->lock);
    server->copying = false;
    return_slot(server, parcel);
    parcel->spare = spare;
    parcel->bytes = spare ? spare->bytes : NULL;
    hand_out(server, take_first(server), spare != NULL);
}

uint64_t dispatch_tend(gfy_server *server)
{
    dispatch_run(server);
    os_pollable_set(&server->listener_wake, false);
    if (!server->first)
        return OS_FOREVER;
    if (!server->first->bytes)
        return MIRROR_PAUSE_NS;
    if (server->waits)
        return OS_FOREVER;
    if (must_copy(server, server->first))
        copy_first(server);
    return 0;
}

void dispatch_join(struct sender *sender)
{
    gfy_server *server = sender->server;
    sender->joined = true;
    sender->lost_at_joining = count_source_lost(server);
    server->counts.receivers++;
    os_condition_broadcast(&server->changed);
}

/* Returns whether that was the frame's last sender. */
static bool take_back(gfy_server *server, struct parcel *parcel)
{
    if (--parcel->senders)
        return false;
    server->slots_in_windows -= parcel->slot != NULL;
    return true;
}

void dispatch_settle(struct sender *sender, uint64_t frames)
{
    gfy_server *server = sender->server;
    ASSERT(frames <= sender->assigned);
    while (sender->settled < frames) {
        struct parcel *parcel = sender->window[sender->settled++ % sender->window_size].parcel;
        parcel->arrived = true;
        server->counts.deliveries++;
        if (take_back(server, parcel))
            retire(server, parcel);
    }
}

void dispatch_leave(struct sender *sender, bool sure)
{
    gfy_server *server = sender->server;
    server->counts.receivers -= sender->joined;
    sender->joined = false;
    bool again =
        sure && server->waits && (server->share == GFY_SHARE_ONE || !server->counts.receivers);
    while (sender->assigned > sender->settled) {
        struct parcel *parcel = sender->window[--sender->assigned % sender->window_size].parcel;
        bool last = take_back(server, parcel);
        if (last && again && !parcel->arrived) {
            put_first(server, parcel);
            continue;
        }
        server->counts.skipped++;
        if (last)
            retire(server, parcel);
    }
    dispatch_run(server);
    os_condition_broadcast(&server->changed);
}

void dispatch_finish(gfy_server *server)
{
    while (server->first)
        retire(server, take_first(server));
    for (struct parcel *parcel; (parcel = server->free_parcels); free(parcel))
        server->free_parcels = parcel->next;
    for (struct spare *spare; (spare = server->free_spares); free(spare))
        server->free_spares = spare->next;
}
