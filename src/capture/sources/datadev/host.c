/* The host route: frames arrive in the driver's buffers, several to a frame if it is long.
 *
 * A frame in one buffer is delivered from there, if the GPU can fetch from it. Any other is copied
 * into its slot. With no slot free, frames wait in the driver, and then the card holds back.
 */
#include "capture/sources/datadev/datadev.h"

#include "os/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define BULK 64
#define MAX_POLL_NS (500 * OS_MILLISECOND)
#define NO_BUFFER UINT32_MAX
/* All readers of a card share its buffers. A capture keeps at most 1 / PARTIAL_SHARE of them for
 * partial frames, and 1 / LENDING_SHARE for frames that it delivers in place. */
#define PARTIAL_SHARE 2
#define LENDING_SHARE 4

struct buffer {
    uint8_t *data;
    uint32_t bytes;
    uint32_t next; /* in its frame */
};

/* A frame whose buffers are still arriving. Each of the card's destinations has one. */
struct partial_frame {
    bool begun;
    uint32_t first, last; /* buffers */
    uint32_t first_user, last_user, errors;
    size_t bytes;
};

struct host_slot {
    uint8_t *own; /* its place in the ring's memory */
    uint32_t lent;
};

struct host_route {
    struct buffer *buffers; /* by the driver's index */
    size_t registered;      /* of those for receiving */
    bool lends;
    size_t lent, partial_buffers; /* buffers */
    uint64_t sequence;

    struct datadev_received records[BULK];
    size_t next_record, record_count;
    struct partial_frame *whole; /* waits for a slot */
    uint32_t returns[BULK];
    size_t return_count;

    size_t idle_count;
    struct frame_slot *idle[RING_MAX_SLOTS];
    struct host_slot slots[RING_MAX_SLOTS];
    struct partial_frame partial_frames[DATADEV_DESTINATIONS];
};

static size_t first_receive_buffer(const struct card *card)
{
    return card->buffers - card->receive_buffers;
}

static gfy_status hand_back_now(struct datadev *datadev)
{
    struct host_route *host = datadev->host;
    unsigned long command = DATADEV_HAND_BACK | host->return_count << 16;
    long result = host->return_count ? card_control(&datadev->card, command, host->returns) : 0;
    host->return_count = 0;
    return card_explain(&datadev->card, result, "hand buffers back");
}

static gfy_status hand_back(struct datadev *datadev, uint32_t buffer)
{
    struct host_route *host = datadev->host;
    host->returns[host->return_count++] = buffer;
    return host->return_count == size_min(BULK, datadev->card.buffers) ? hand_back_now(datadev)
                                                                       : GFY_OK;
}

static gfy_status claim_free_slots(struct datadev *datadev)
{
    struct host_route *host = datadev->host;
    struct frame_slot *slot;
    gfy_status status;
    while ((status = ring_claim(&datadev->capture->ring, 0, &slot)) == GFY_OK) {
        struct host_slot *own = &host->slots[slot->index];
        host->idle[host->idle_count++] = slot;
        if (own->lent == NO_BUFFER)
            continue;
        TRY(hand_back(datadev, own->lent));
        own->lent = NO_BUFFER;
        host->lent--;
    }
    return status == GFY_ERROR_CANCELLED ? status : GFY_OK;
}

/* Keeps a buffer as the next piece of its frame, as far as the frame has room. */
static gfy_status add_piece(struct datadev *datadev, struct partial_frame *frame,
                            const struct datadev_received *record)
{
    struct host_route *host = datadev->host;
    const struct card *card = &datadev->card;
    size_t room = datadev->capture->info.slot_bytes - frame->bytes;
    if (frame->errors & (FAULT_BAD_HEADER | FAULT_OVERFLOW) ||
        host->partial_buffers >= size_max(card->receive_buffers / PARTIAL_SHARE, 1))
        room = 0;
    size_t bytes = size_min((size_t)record->bytes, room);
    if (record->bytes < 0 || (size_t)record->bytes > card->buffer_bytes) {
        frame->errors |= FAULT_BAD_HEADER;
        bytes = 0;
    } else if (bytes < (size_t)record->bytes) {
        frame->errors |= FAULT_OVERFLOW;
    }
    if (!bytes)
        return hand_back(datadev, record->index);
    host->buffers[record->index].bytes = (uint32_t)bytes;
    host->buffers[record->index].next = NO_BUFFER;
    *(frame->bytes ? &host->buffers[frame->last].next : &frame->first) = record->index;
    frame->last = record->index;
    frame->bytes += bytes;
    host->partial_buffers++;
    return GFY_OK;
}

static gfy_status gather(struct datadev *datadev, const struct datadev_received *record)
{
    struct host_route *host = datadev->host;
    const struct card *card = &datadev->card;
    if (record->index < first_receive_buffer(card) || record->index >= card->buffers ||
        record->destination >= DATADEV_DESTINATIONS)
        return error_set(GFY_ERROR_IO, "%s returned buffer %u for destination %u, which cannot be",
                         card->path, record->index, record->destination);
    struct partial_frame *frame = &host->partial_frames[record->destination];
    if (!frame->begun)
        *frame = (struct partial_frame){
            .begun = true, .first = NO_BUFFER, .first_user = (uint8_t)record->flags};
    TRY(add_piece(datadev, frame, record));
    frame->last_user = (uint8_t)(record->flags >> DATADEV_LAST_USER_SHIFT);
    frame->errors |= record->errors | (record->flags & DATADEV_TIMED_OUT ? FAULT_TIMED_OUT : 0);
    if (!(record->flags & DATADEV_CONTINUED))
        host->whole = frame;
    return GFY_OK;
}

static gfy_status fill(struct datadev *datadev, struct frame_slot *slot,
                       const struct partial_frame *whole)
{
    struct host_route *host = datadev->host;
    if (host->lends && whole->bytes && whole->first == whole->last &&
        host->lent < datadev->card.receive_buffers / LENDING_SHARE) {
        slot->host = host->buffers[whole->first].data;
        host->slots[slot->index].lent = whole->first;
        host->lent++;
        host->partial_buffers--;
        return GFY_OK;
    }
    uint8_t *to = slot->host = host->slots[slot->index].own;
    for (uint32_t i = whole->first; i != NO_BUFFER; i = host->buffers[i].next) {
        memcpy(to, host->buffers[i].data, host->buffers[i].bytes);
        to += host->buffers[i].bytes;
        host->partial_buffers--;
        TRY(hand_back(datadev, i));
    }
    return GFY_OK;
}

static gfy_status commit(struct datadev *datadev)
{
    struct host_route *host = datadev->host;
    struct partial_frame *whole = host->whole;
    struct frame_slot *slot = host->idle[--host->idle_count];
    TRY(fill(datadev, slot, whole));
    gfy_frame frame = {.bytes = whole->errors & FAULT_BAD_HEADER ? SIZE_MAX : whole->bytes,
                       .sequence = host->sequence++,
                       .status = datadev_frame_status(whole->errors),
                       .image = datadev->capture->info.image,
                       .tags = {[TAG_DESTINATION] = (uint32_t)(whole - host->partial_frames),
                                [TAG_FIRST_USER] = whole->first_user,
                                [TAG_LAST_USER] = whole->last_user,
                                [TAG_ERRORS] = whole->errors}};
    whole->begun = false;
    host->whole = NULL;
    source_commit(datadev->capture, slot, 0, &frame);
    return GFY_OK;
}

/* Goes on until the records that were read are used up, or a frame finds no slot. */
static gfy_status use_records(struct datadev *datadev)
{
    struct host_route *host = datadev->host;
    for (;;) {
        if (host->whole && host->idle_count)
            TRY(commit(datadev));
        else if (!host->whole && host->next_record < host->record_count)
            TRY(gather(datadev, &host->records[host->next_record++]));
        else
            return hand_back_now(datadev);
    }
}

static gfy_status read_records(struct datadev *datadev)
{
    struct host_route *host = datadev->host;
    const struct card *card = &datadev->card;
    size_t most = size_min(BULK, card->buffers);
    memset(host->records, 0, sizeof host->records);
    long count = card->calls->read(card->descriptor, host->records, most * sizeof *host->records);
    TRY(card_explain(card, count, "read frames"));
    host->next_record = 0;
    host->record_count = size_min((size_t)count, most);
    return GFY_OK;
}

/* Waits for a free slot, or for the card if no complete frame is waiting for a slot. */
static gfy_status await_event(struct datadev *datadev, int has_slots)
{
    const struct card *card = &datadev->card;
    struct pollfd wanted[] = {
        {.fd = datadev->host->whole ? -1 : card->descriptor, .events = POLLIN},
        {.fd = has_slots, .events = POLLIN}};
    uint64_t backoff_ns = ring_source_backoff_ns(&datadev->capture->ring);
    struct timespec timeout = {0, (long)size_min(backoff_ns, MAX_POLL_NS)};
    if (ppoll(wanted, COUNT_OF(wanted), &timeout, NULL) < 0 && errno != EINTR)
        return card_explain(card, -errno, "wait for a frame");
    bool gone = wanted[0].revents & (POLLERR | POLLHUP | POLLNVAL);
    return card_explain(card, gone ? -ENODEV : 0, "wait for a frame");
}

gfy_status host_run(struct datadev *datadev)
{
    struct host_route *host = datadev->host;
    intptr_t has_slots;
    uint64_t checked_ns = 0;
    TRY(ring_descriptor(&datadev->capture->ring, &datadev->capture->ring.source_flag, &has_slots));
    for (;;) {
        TRY(claim_free_slots(datadev));
        TRY(use_records(datadev));
        if (!host->whole)
            TRY(read_records(datadev));
        if (!host->whole && !host->record_count)
            TRY(card_check_presence(&datadev->card, &checked_ns));
        if (host->whole || !host->record_count)
            TRY(await_event(datadev, (int)has_slots));
    }
}

static gfy_status map_buffers(struct datadev *datadev)
{
    const struct card *card = &datadev->card;
    for (size_t i = first_receive_buffer(card); i < card->buffers; i++) {
        void *data = NULL;
        int result = card->calls->map(card->descriptor, (uint64_t)i * card->buffer_bytes,
                                      card->buffer_bytes, &data);
        datadev->host->buffers[i].data = data;
        TRY(card_explain(card, result, "map the driver's buffers"));
    }
    return GFY_OK;
}

static gfy_status register_buffers(struct datadev *datadev, void *unused)
{
    (void)unused;
    struct host_route *host = datadev->host;
    const struct card *card = &datadev->card;
    for (; host->registered < card->receive_buffers; host->registered++)
        TRY(CUDA_CALL(&datadev->gpu->cuda, cuMemHostRegister,
                      host->buffers[first_receive_buffer(card) + host->registered].data,
                      card->buffer_bytes, 0));
    return GFY_OK;
}

void host_leave_gpu(struct datadev *datadev)
{
    struct host_route *host = datadev->host;
    size_t first = first_receive_buffer(&datadev->card);
    while (host && host->registered)
        datadev_unregister(datadev, host->buffers[first + --host->registered].data);
}

static gfy_status choose_lending(struct datadev *datadev)
{
    gfy_capture *capture = datadev->capture;
    datadev->host->lends = datadev->gpu ? datadev_call(datadev, register_buffers, NULL) == GFY_OK
                                        : capture->info.route == GFY_CAPTURE_HOST;
    if (datadev->host->lends)
        return GFY_OK;
    if (datadev->gpu)
        error_format("the driver's buffers will not register: %s", gfy_last_error());
    else
        error_format("only CUDA fetches from the driver's buffers");
    TRY(source_fall_back(capture, GFY_CAPTURE_PINNED, gfy_last_error()));
    source_name_route(capture, GFY_CAPTURE_STAGED);
    host_leave_gpu(datadev);
    return GFY_OK;
}

static gfy_status provide(struct datadev *datadev)
{
    gfy_capture *capture = datadev->capture;
    const struct card *card = &datadev->card;
    size_t most = size_max(card->receive_buffers / PARTIAL_SHARE, 1) * card->buffer_bytes;
    size_t wanted = datadev->settings.frame_bytes;
    if (!card->receive_buffers || wanted > most)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "a frame may fill half of the driver's %zu receive buffers of %zu bytes, "
                         "which is too little. Load it with a larger cfgRxCount or cfgSize",
                         card->receive_buffers, card->buffer_bytes);
    if (!wanted)
        wanted = size_clamp(DATADEV_DEFAULT_BYTES, card->buffer_bytes, most);
    TRY(source_provide(capture, GFY_CAPTURE_PINNED, capture->options.slots, wanted));
    for (size_t i = 0; i < capture->ring.slot_count; i++)
        datadev->host->slots[i] = (struct host_slot){capture->ring.slots[i].host, NO_BUFFER};
    return GFY_OK;
}

static gfy_status claim_destinations(struct datadev *datadev)
{
    const struct card *card = &datadev->card;
    long result = card_control(card, DATADEV_CLAIM, datadev->settings.destinations);
    if (result == -EPERM)
        return error_set(GFY_ERROR_BUSY,
                         "%s is busy: another program or capture has claimed %s. Stop it, or "
                         "choose others with dest=",
                         card->path,
                         datadev->settings.has_destinations ? "one of these destinations"
                                                            : "destination 0");
    return card_explain(card, result, "claim the destinations");
}

gfy_status host_open(struct datadev *datadev)
{
    datadev->host = calloc(1, sizeof *datadev->host);
    if (datadev->host)
        datadev->host->buffers = calloc(datadev->card.buffers + 1, sizeof(struct buffer));
    if (!datadev->host || !datadev->host->buffers)
        return error_no_memory("a capture's source");
    TRY(provide(datadev));
    TRY(map_buffers(datadev));
    TRY(choose_lending(datadev));
    TRY(sender_open(datadev, datadev->capture->ring.slot_count));
    /* Last, since frames flow at once. */
    return claim_destinations(datadev);
}

void host_close(struct datadev *datadev)
{
    struct host_route *host = datadev->host;
    const struct card *card = &datadev->card;
    if (!host)
        return;
    host_leave_gpu(datadev);
    for (size_t i = 0; host->buffers && i < card->buffers; i++)
        if (host->buffers[i].data)
            card->calls->unmap(host->buffers[i].data, card->buffer_bytes);
    free(host->buffers);
    free(host);
    datadev->host = NULL;
}
