/* Sending to the card. A frame is copied into a slot in the caller's stream, and a thread hands the
 * slots to the card in turn as those copies finish. */
#include "capture/sources/datadev/datadev.h"

#include "base/log.h"
#include "gpuferry/copy.h"
#include "gpuferry/memory.h"
#include "memory/rdma.h"
#include "os/clock.h"
#include "os/pages.h"
#include "os/usage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CLOSE_TIMEOUT_NS OS_SECOND

struct outgoing {
    const void *src;
    size_t bytes;
    uint32_t tags[GFY_FRAME_TAGS];
    CUstream stream;
    struct mark copied;
};

/* Frames are counted when queued by gfy_capture_send, handed to the card, and taken by the card, so
 * queued >= handed >= taken. */
struct sender {
    size_t slots, stride;
    void *device;              /* the slots of the direct route */
    struct pinned_block host;  /* The slots of the host route, registered only if there is a GPU. */
    struct pinned_block words; /* The words that streams write when a copy has finished. */
    os_thread *thread;
    _Atomic uint32_t events; /* wakes the thread */
    _Atomic bool stopping;
    _Atomic uint64_t queued, handed;
    _Atomic bool failed; /* publishes `failure` */
    struct error failure;
    uint64_t checked_ns; /* when the thread last saw the card */

    os_mutex lock; /* guards the rest, and queueing. Only the application's threads take it */
    uint64_t taken;
    uint64_t handed_at_read; /* `handed` when the current header read began. */
    struct header_read header_read;
    struct outgoing frames[];
};

static bool is_copied(const struct outgoing *outgoing)
{
    return !outgoing->copied.word || mark_is_passed(&outgoing->copied);
}

/* Sleeps between polls. Returns false once the sender is stopping. */
static bool back_off(struct sender *sender, uint64_t since_ns)
{
    os_clock_sleep_ns(datadev_backoff_ns(os_clock_ns() - since_ns));
    return !sender->stopping;
}

static gfy_status write_pieces(struct datadev *datadev, const struct outgoing *outgoing,
                               const char *data)
{
    const struct card *card = &datadev->card;
    uint64_t progress_ns = os_clock_ns();
    for (size_t done = 0; done < outgoing->bytes;) {
        size_t bytes = size_min(outgoing->bytes - done, card->buffer_bytes);
        uint32_t ending = done + bytes < outgoing->bytes
                              ? DATADEV_CONTINUED
                              : outgoing->tags[TAG_LAST_USER] << DATADEV_LAST_USER_SHIFT;
        struct datadev_sent record = {.address = (uintptr_t)(data + done),
                                      .destination = outgoing->tags[TAG_DESTINATION],
                                      .flags = (done ? 0 : outgoing->tags[TAG_FIRST_USER]) | ending,
                                      .bytes = (uint32_t)bytes};
        TRY(card_check_presence(card, &datadev->sender->checked_ns));
        long result = card->calls->write(card->descriptor, &record, sizeof record);
        TRY(card_explain(card, result, "send a frame"));
        if (result) {
            done += bytes;
            progress_ns = os_clock_ns();
            continue;
        }
        /* The card would join a frame that was left unfinished to the next that anyone sends. */
        bool must_finish = done && os_clock_ns() - progress_ns < CLOSE_TIMEOUT_NS;
        if (!back_off(datadev->sender, progress_ns) && !must_finish)
            return GFY_ERROR_CANCELLED;
    }
    return GFY_OK;
}

static gfy_status hand_over(struct datadev *datadev, size_t slot)
{
    struct sender *sender = datadev->sender;
    const struct outgoing *outgoing = &sender->frames[slot];
    for (uint64_t since_ns = os_clock_ns(); !is_copied(outgoing);)
        if (!back_off(sender, since_ns))
            return GFY_ERROR_CANCELLED;
    if (!datadev->direct)
        return write_pieces(datadev, outgoing, sender->host.host + slot * sender->stride);
    core_ring_doorbell(&datadev->core, CORE_SEND_DOORBELLS, slot, (uint32_t)outgoing->bytes);
    return GFY_OK;
}

static void run(void *argument)
{
    struct datadev *datadev = argument;
    struct sender *sender = datadev->sender;
    for (uint32_t events = sender->events; !sender->stopping; events = sender->events) {
        if (sender->handed == sender->queued) {
            os_word_wait(&sender->events, events, OS_FOREVER);
            continue;
        }
        gfy_status status = hand_over(datadev, sender->handed % sender->slots);
        if (status != GFY_OK) {
            if (status != GFY_ERROR_CANCELLED)
                LOG(LOG_WARN, "capture %p stops sending: %s", (void *)datadev->capture,
                    gfy_last_error());
            error_keep(&sender->failure, status);
            sender->failed = true;
            return;
        }
        sender->handed++;
    }
}

static void wake(struct sender *sender)
{
    sender->events++;
    os_word_wake_all(&sender->events);
}

/* GFY_PENDING until the card has taken `count` frames. Under the lock. */
static gfy_status check_taken(struct datadev *datadev, uint64_t count)
{
    struct sender *sender = datadev->sender;
    if (sender->failed)
        return error_raise(&sender->failure);
    uint64_t handed = sender->handed; /* once, since the thread moves it on */
    if (!datadev->direct)
        sender->taken = handed;
    if (sender->taken >= count || sender->taken == handed)
        return sender->taken >= count ? GFY_OK : GFY_PENDING;
    if (!sender->header_read.running) {
        sender->handed_at_read = handed;
        TRY(header_read_begin(datadev, &sender->header_read, sender->device, sender->stride));
    }
    TRY(header_read_finish(datadev, &sender->header_read));
    while (sender->taken < sender->handed_at_read &&
           header_read_result(&sender->header_read, sender->taken % sender->slots).status == 1)
        sender->taken++;
    if (sender->taken >= count)
        return GFY_OK;
    TRY(core_check_running(datadev));
    return GFY_PENDING;
}

static gfy_status copy_in(struct datadev *datadev, size_t slot, const struct outgoing *outgoing)
{
    struct sender *sender = datadev->sender;
    struct cuda_destination *gpu = datadev->gpu;
    char *start = datadev->direct ? sender->device : sender->host.host;
    start += slot * sender->stride;
    if (!gpu) {
        memcpy(start, outgoing->src, outgoing->bytes);
        return GFY_OK;
    }
    char *payload = datadev->direct ? start + datadev->core.header_bytes : start;
    gfy_status status =
        gfy_copy(gpu->engine, payload, outgoing->src, outgoing->bytes, outgoing->stream);
    if (status == GFY_ERROR_ARGUMENT || status == GFY_ERROR_UNSUPPORTED)
        return status;
    if (status == GFY_OK && datadev->direct)
        status = datadev_zero_word(datadev, cuda_address(start), outgoing->stream);
    if (status == GFY_OK)
        status = cuda_destination_mark(gpu, &sender->words, &sender->frames[slot].copied,
                                       outgoing->stream);
    /* The end of the queued copy cannot be detected now, so the slot can never be reused. */
    if (status != GFY_OK)
        ring_fault(&datadev->capture->ring, status);
    return status;
}

static gfy_status queue(struct datadev *datadev, const struct outgoing *outgoing)
{
    struct sender *sender = datadev->sender;
    uint64_t queued = sender->queued;
    size_t slot = queued % sender->slots;
    TRY(check_taken(datadev, queued < sender->slots ? 0 : queued - sender->slots + 1));
    TRY(copy_in(datadev, slot, outgoing));
    sender->frames[slot].bytes = outgoing->bytes;
    memcpy(sender->frames[slot].tags, outgoing->tags, sizeof outgoing->tags);
    sender->queued++;
    wake(sender);
    return GFY_OK;
}

static gfy_status step_send(struct datadev *datadev, void *outgoing)
{
    os_mutex_lock(&datadev->sender->lock);
    gfy_status status = queue(datadev, outgoing);
    os_mutex_unlock(&datadev->sender->lock);
    return status;
}

static gfy_status check_tags(const struct datadev *datadev, const uint32_t *tags)
{
    if (tags[TAG_DESTINATION] >= DATADEV_DESTINATIONS || tags[TAG_FIRST_USER] > UINT8_MAX ||
        tags[TAG_LAST_USER] > UINT8_MAX)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the tags are a destination below %d and two bytes, not %u, %u and %u",
                         DATADEV_DESTINATIONS, tags[TAG_DESTINATION], tags[TAG_FIRST_USER],
                         tags[TAG_LAST_USER]);
    if (datadev->direct && (tags[TAG_DESTINATION] || tags[TAG_LAST_USER] ||
                            tags[TAG_FIRST_USER] != DATADEV_START_OF_FRAME))
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the direct route sends every frame with the tags 0, %d and 0. For "
                         "others, add route=host to the source's name",
                         DATADEV_START_OF_FRAME);
    return GFY_OK;
}

gfy_status sender_send(gfy_capture *capture, const void *src, size_t bytes, const uint32_t *tags,
                       uint64_t deadline_ns, void *stream)
{
    struct datadev *datadev = capture->source;
    struct outgoing outgoing = {.src = src,
                                .bytes = bytes,
                                .tags = {[TAG_FIRST_USER] = DATADEV_START_OF_FRAME},
                                .stream = stream};
    if (tags)
        memcpy(outgoing.tags, tags, sizeof outgoing.tags);
    TRY(check_tags(datadev, outgoing.tags));
    gfy_status status = datadev_poll(datadev, deadline_ns, step_send, &outgoing);
    if (status != GFY_ERROR_TIMEOUT)
        return status;
    return error_set(status, "the frame was not queued, since %zu others still wait for %s",
                     datadev->sender->slots, datadev->card.path);
}

struct flush {
    uint64_t count, taken;
};

static gfy_status step_flush(struct datadev *datadev, void *argument)
{
    struct flush *flush = argument;
    os_mutex_lock(&datadev->sender->lock);
    gfy_status status = check_taken(datadev, flush->count);
    flush->taken = datadev->sender->taken;
    os_mutex_unlock(&datadev->sender->lock);
    return status;
}

static gfy_status flush_until(struct datadev *datadev, uint64_t deadline_ns, struct flush *flush)
{
    gfy_status status = datadev_poll(datadev, deadline_ns, step_flush, flush);
    if (status != GFY_ERROR_TIMEOUT)
        return status;
    return error_set(status, "%s has not taken the last %" PRIu64 " of the frames sent to it",
                     datadev->card.path, flush->count - flush->taken);
}

gfy_status sender_flush(gfy_capture *capture, uint64_t deadline_ns)
{
    struct datadev *datadev = capture->source;
    return flush_until(datadev, deadline_ns, &(struct flush){.count = datadev->sender->queued});
}

static bool are_all_copied(void *argument)
{
    const struct sender *sender = argument;
    for (size_t i = 0; i < sender->slots; i++)
        if (!is_copied(&sender->frames[i]))
            return false;
    return true;
}

gfy_status sender_finish(gfy_capture *capture)
{
    struct datadev *datadev = capture->source;
    struct sender *sender = datadev->sender;
    if (datadev->gpu && !datadev->is_member)
        return GFY_OK; /* The engine closed first, and finished the sending then. */
    struct flush flush = {.count = sender->queued, .taken = sender->taken};
    if (flush.taken == flush.count)
        return GFY_OK;
    TRY(capture_await(datadev->capture, are_all_copied, sender));
    for (;;) {
        uint64_t before = flush.taken;
        gfy_status status = flush_until(datadev, os_clock_ns() + CLOSE_TIMEOUT_NS, &flush);
        if (status != GFY_ERROR_TIMEOUT || flush.taken == before)
            return status == GFY_ERROR_CANCELLED ? GFY_OK : status;
    }
}

static gfy_status allocate(struct datadev *datadev, void *unused)
{
    (void)unused;
    struct sender *sender = datadev->sender;
    struct cuda_destination *gpu = datadev->gpu;
    size_t bytes = sender->slots * sender->stride;
    if (!datadev->direct && bytes > os_usage_available_bytes())
        return error_no_memory("the frames that wait to be sent");
    if (!gpu) {
        sender->host = (struct pinned_block){.host = os_pages_map(bytes, 0, -1), .bytes = bytes};
        return sender->host.host ? GFY_OK : error_no_memory("the frames that wait to be sent");
    }
    int node = gpu->context->info.numa_node;
    TRY(pinned_create(&gpu->cuda, sender->slots * sizeof(uint32_t), node, &sender->words));
    for (size_t i = 0; i < sender->slots; i++)
        sender->frames[i].copied.word = (_Atomic uint32_t *)(void *)sender->words.host + i;
    if (!datadev->direct)
        return pinned_create(&gpu->cuda, bytes, node, &sender->host);
    TRY(gfy_alloc(gpu->engine, GFY_MEMORY_RDMA, gpu->context->gpu, bytes, &sender->device));
    datadev->core.send = sender->device;
    datadev->core.send_stride = sender->stride;
    return header_read_open(datadev, &sender->header_read, gpu->streams[2]);
}

gfy_status sender_open(struct datadev *datadev, size_t slots)
{
    size_t bytes = datadev->settings.send_bytes;
    if (!bytes)
        return GFY_OK;
    struct sender *sender = calloc(1, sizeof *sender + slots * sizeof(struct outgoing));
    if (!sender)
        return error_no_memory("the frames that wait to be sent");
    datadev->sender = sender;
    sender->slots = slots;
    sender->stride = datadev->direct
                         ? size_round_up(datadev->core.header_bytes + bytes, RDMA_ALIGNMENT)
                         : size_round_up(bytes, os_page_bytes());
    TRY(datadev_call(datadev, allocate, NULL));
    datadev->capture->max_sent_bytes = bytes;
    sender->thread = os_thread_start("gpuferry-send", run, datadev);
    return sender->thread ? GFY_OK : error_no_memory("a thread");
}

void sender_stop(struct datadev *datadev)
{
    struct sender *sender = datadev->sender;
    if (!sender || !sender->thread)
        return;
    sender->stopping = true;
    wake(sender);
    os_thread_join(sender->thread);
    sender->thread = NULL;
}

void sender_leave_gpu(struct datadev *datadev)
{
    struct sender *sender = datadev->sender;
    if (!sender || !sender->device)
        return;
    gfy_free(datadev->gpu->engine, sender->device);
    sender->device = NULL;
}

void sender_close(struct datadev *datadev)
{
    struct sender *sender = datadev->sender;
    if (!sender)
        return;
    sender_leave_gpu(datadev);
    if (datadev->gpu) {
        pinned_destroy(&datadev->gpu->cuda, &sender->header_read.block);
        pinned_destroy(&datadev->gpu->cuda, &sender->words);
        pinned_destroy(&datadev->gpu->cuda, &sender->host);
    } else {
        os_pages_unmap(sender->host.host, sender->host.bytes);
    }
    free(sender);
    datadev->sender = NULL;
}
