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

#define CLOSING_PATIENCE_NS OS_SECOND

struct parcel {
    const void *src;
    size_t bytes;
    uint32_t tags[GFY_FRAME_TAGS];
    CUstream stream;
    struct mark copied;
};

/* Frames are counted as they pass three points: queued >= handed >= taken. */
struct outbox {
    size_t slots, stride;
    void *device;              /* the slots of the direct route */
    struct pinned_block host;  /* those of the host route, registered only if there is a GPU */
    struct pinned_block words; /* those of the marks */
    os_thread *thread;
    _Atomic uint32_t events; /* wakes the thread */
    _Atomic bool stopping;
    _Atomic uint64_t queued, handed;
    _Atomic bool failed; /* publishes `failure` */
    struct error failure;
    uint64_t checked_ns; /* when the thread last saw the card */

    os_mutex lock; /* guards the rest, and queueing. Only the application's threads take it */
    uint64_t taken;
    uint64_t surveyed; /* `handed` as the running survey began */
    struct survey survey;
    struct parcel parcels[];
};

static bool is_copied(const struct parcel *parcel)
{
    return !parcel->copied.word || mark_is_passed(&parcel->copied);
}

/* Returns false once the outbox is stopping. */
static bool nap(struct outbox *outbox, uint64_t since_ns)
{
    os_clock_sleep_ns(datadev_nap_ns(os_clock_ns() - since_ns));
    return !outbox->stopping;
}

static gfy_status write_pieces(struct datadev *datadev, const struct parcel *parcel,
                               const char *data)
{
    const struct card *card = &datadev->card;
    uint64_t progress_ns = os_clock_ns();
    for (size_t done = 0; done < parcel->bytes;) {
        size_t bytes = size_min(parcel->bytes - done, card->buffer_bytes);
        uint32_t ending = done + bytes < parcel->bytes
                              ? DATADEV_CONTINUED
                              : parcel->tags[TAG_LAST_USER] << DATADEV_LAST_USER_SHIFT;
        struct datadev_sent record = {.address = (uintptr_t)(data + done),
                                      .destination = parcel->tags[TAG_DESTINATION],
                                      .flags = (done ? 0 : parcel->tags[TAG_FIRST_USER]) | ending,
                                      .bytes = (uint32_t)bytes};
        TRY(card_check_presence(card, &datadev->outbox->checked_ns));
        long result = card->calls->write(card->descriptor, &record, sizeof record);
        TRY(card_explain(card, result, "send a frame"));
        if (result) {
            done += bytes;
            progress_ns = os_clock_ns();
            continue;
        }
        /* The card would join a frame that was left unfinished to the next that anyone sends. */
        bool must_finish = done && os_clock_ns() - progress_ns < CLOSING_PATIENCE_NS;
        if (!nap(datadev->outbox, progress_ns) && !must_finish)
            return GFY_ERROR_CANCELLED;
    }
    return GFY_OK;
}

static gfy_status hand_over(struct datadev *datadev, size_t slot)
{
    struct outbox *outbox = datadev->outbox;
    const struct parcel *parcel = &outbox->parcels[slot];
    for (uint64_t since_ns = os_clock_ns(); !is_copied(parcel);)
        if (!nap(outbox, since_ns))
            return GFY_ERROR_CANCELLED;
    if (!datadev->direct)
        return write_pieces(datadev, parcel, outbox->host.host + slot * outbox->stride);
    core_ring(&datadev->core, CORE_SEND_DOORBELLS, slot, (uint32_t)parcel->bytes);
    return GFY_OK;
}

static void run(void *argument)
{
    struct datadev *datadev = argument;
    struct outbox *outbox = datadev->outbox;
    for (uint32_t events = outbox->events; !outbox->stopping; events = outbox->events) {
        if (outbox->handed == outbox->queued) {
            os_word_wait(&outbox->events, events, OS_FOREVER);
            continue;
        }
        gfy_status status = hand_over(datadev, outbox->handed % outbox->slots);
        if (status != GFY_OK) {
            if (status != GFY_ERROR_CANCELLED)
                LOG(LOG_WARN, "capture %p stops sending: %s", (void *)datadev->capture,
                    gfy_last_error());
            error_keep(&outbox->failure, status);
            outbox->failed = true;
            return;
        }
        outbox->handed++;
    }
}

static void wake(struct outbox *outbox)
{
    outbox->events++;
    os_word_wake_all(&outbox->events);
}

/* GFY_PENDING until the card has taken `count` frames. Under the lock. */
static gfy_status check_taken(struct datadev *datadev, uint64_t count)
{
    struct outbox *outbox = datadev->outbox;
    if (outbox->failed)
        return error_raise(&outbox->failure);
    uint64_t handed = outbox->handed; /* once, since the thread moves it on */
    if (!datadev->direct)
        outbox->taken = handed;
    if (outbox->taken >= count || outbox->taken == handed)
        return outbox->taken >= count ? GFY_OK : GFY_PENDING;
    if (!outbox->survey.running) {
        outbox->surveyed = handed;
        TRY(survey_begin(datadev, &outbox->survey, outbox->device, outbox->stride));
    }
    TRY(survey_finish(datadev, &outbox->survey));
    while (outbox->taken < outbox->surveyed &&
           survey_header(&outbox->survey, outbox->taken % outbox->slots).status == 1)
        outbox->taken++;
    if (outbox->taken >= count)
        return GFY_OK;
    TRY(core_check_running(datadev));
    return GFY_PENDING;
}

static gfy_status copy_in(struct datadev *datadev, size_t slot, const struct parcel *parcel)
{
    struct outbox *outbox = datadev->outbox;
    struct cuda_destination *gpu = datadev->gpu;
    char *start = datadev->direct ? outbox->device : outbox->host.host;
    start += slot * outbox->stride;
    if (!gpu) {
        memcpy(start, parcel->src, parcel->bytes);
        return GFY_OK;
    }
    char *payload = datadev->direct ? start + datadev->core.header_bytes : start;
    gfy_status status = gfy_copy(gpu->engine, payload, parcel->src, parcel->bytes, parcel->stream);
    if (status == GFY_ERROR_ARGUMENT || status == GFY_ERROR_UNSUPPORTED)
        return status;
    if (status == GFY_OK && datadev->direct)
        status = datadev_zero_word(datadev, cuda_address(start), parcel->stream);
    if (status == GFY_OK)
        status = cuda_destination_mark_in(gpu, &outbox->words, &outbox->parcels[slot].copied,
                                          parcel->stream);
    /* Nothing tells when what was queued ends, so no other frame may have the slot. */
    if (status != GFY_OK)
        ring_fault(&datadev->capture->ring, status);
    return status;
}

static gfy_status queue(struct datadev *datadev, const struct parcel *parcel)
{
    struct outbox *outbox = datadev->outbox;
    uint64_t queued = outbox->queued;
    size_t slot = queued % outbox->slots;
    TRY(check_taken(datadev, queued < outbox->slots ? 0 : queued - outbox->slots + 1));
    TRY(copy_in(datadev, slot, parcel));
    outbox->parcels[slot].bytes = parcel->bytes;
    memcpy(outbox->parcels[slot].tags, parcel->tags, sizeof parcel->tags);
    outbox->queued++;
    wake(outbox);
    return GFY_OK;
}

static gfy_status step_send(struct datadev *datadev, void *parcel)
{
    os_mutex_lock(&datadev->outbox->lock);
    gfy_status status = queue(datadev, parcel);
    os_mutex_unlock(&datadev->outbox->lock);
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

gfy_status outbox_send(gfy_capture *capture, const void *src, size_t bytes, const uint32_t *tags,
                       uint64_t deadline_ns, void *stream)
{
    struct datadev *datadev = capture->source;
    struct parcel parcel = {.src = src,
                            .bytes = bytes,
                            .tags = {[TAG_FIRST_USER] = DATADEV_START_OF_FRAME},
                            .stream = stream};
    if (tags)
        memcpy(parcel.tags, tags, sizeof parcel.tags);
    TRY(check_tags(datadev, parcel.tags));
    gfy_status status = datadev_poll(datadev, deadline_ns, step_send, &parcel);
    if (status != GFY_ERROR_TIMEOUT)
        return status;
    return error_set(status, "the frame was not queued, since %zu others still wait for %s",
                     datadev->outbox->slots, datadev->card.path);
}

struct flush {
    uint64_t count, taken;
};

static gfy_status step_flush(struct datadev *datadev, void *argument)
{
    struct flush *flush = argument;
    os_mutex_lock(&datadev->outbox->lock);
    gfy_status status = check_taken(datadev, flush->count);
    flush->taken = datadev->outbox->taken;
    os_mutex_unlock(&datadev->outbox->lock);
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

gfy_status outbox_flush(gfy_capture *capture, uint64_t deadline_ns)
{
    struct datadev *datadev = capture->source;
    return flush_until(datadev, deadline_ns, &(struct flush){.count = datadev->outbox->queued});
}

static bool are_all_copied(void *argument)
{
    const struct outbox *outbox = argument;
    for (size_t i = 0; i < outbox->slots; i++)
        if (!is_copied(&outbox->parcels[i]))
            return false;
    return true;
}

gfy_status outbox_finish(gfy_capture *capture)
{
    struct datadev *datadev = capture->source;
    struct outbox *outbox = datadev->outbox;
    if (datadev->gpu && !datadev->is_member)
        return GFY_OK; /* The engine closed first, and finished the sending then. */
    struct flush flush = {.count = outbox->queued, .taken = outbox->taken};
    if (flush.taken == flush.count)
        return GFY_OK;
    TRY(capture_await(datadev->capture, are_all_copied, outbox));
    for (;;) {
        uint64_t before = flush.taken;
        gfy_status status = flush_until(datadev, os_clock_ns() + CLOSING_PATIENCE_NS, &flush);
        if (status != GFY_ERROR_TIMEOUT || flush.taken == before)
            return status == GFY_ERROR_CANCELLED ? GFY_OK : status;
    }
}

static gfy_status allocate(struct datadev *datadev, void *unused)
{
    (void)unused;
    struct outbox *outbox = datadev->outbox;
    struct cuda_destination *gpu = datadev->gpu;
    size_t bytes = outbox->slots * outbox->stride;
    if (!datadev->direct && bytes > os_usage_available_bytes())
        return error_no_memory("the frames that wait to be sent");
    if (!gpu) {
        outbox->host = (struct pinned_block){.host = os_pages_map(bytes, 0, -1), .bytes = bytes};
        return outbox->host.host ? GFY_OK : error_no_memory("the frames that wait to be sent");
    }
    int node = gpu->context->info.numa_node;
    TRY(pinned_create(&gpu->cuda, outbox->slots * sizeof(uint32_t), node, &outbox->words));
    for (size_t i = 0; i < outbox->slots; i++)
        outbox->parcels[i].copied.word = (_Atomic uint32_t *)(void *)outbox->words.host + i;
    if (!datadev->direct)
        return pinned_create(&gpu->cuda, bytes, node, &outbox->host);
    TRY(gfy_alloc(gpu->engine, GFY_MEMORY_RDMA, gpu->context->gpu, bytes, &outbox->device));
    datadev->core.send = outbox->device;
    datadev->core.send_stride = outbox->stride;
    return survey_open(datadev, &outbox->survey, gpu->streams[2]);
}

gfy_status outbox_open(struct datadev *datadev, size_t slots)
{
    size_t bytes = datadev->wish.send_bytes;
    if (!bytes)
        return GFY_OK;
    struct outbox *outbox = calloc(1, sizeof *outbox + slots * sizeof(struct parcel));
    if (!outbox)
        return error_no_memory("the frames that wait to be sent");
    datadev->outbox = outbox;
    outbox->slots = slots;
    outbox->stride = datadev->direct
                         ? size_round_up(datadev->core.header_bytes + bytes, RDMA_ALIGNMENT)
                         : size_round_up(bytes, os_page_bytes());
    TRY(datadev_call(datadev, allocate, NULL));
    datadev->capture->max_sent_bytes = bytes;
    outbox->thread = os_thread_start("gpuferry-send", run, datadev);
    return outbox->thread ? GFY_OK : error_no_memory("a thread");
}

void outbox_stop(struct datadev *datadev)
{
    struct outbox *outbox = datadev->outbox;
    if (!outbox || !outbox->thread)
        return;
    outbox->stopping = true;
    wake(outbox);
    os_thread_join(outbox->thread);
    outbox->thread = NULL;
}

void outbox_leave_gpu(struct datadev *datadev)
{
    struct outbox *outbox = datadev->outbox;
    if (!outbox || !outbox->device)
        return;
    gfy_free(datadev->gpu->engine, outbox->device);
    outbox->device = NULL;
}

void outbox_close(struct datadev *datadev)
{
    struct outbox *outbox = datadev->outbox;
    if (!outbox)
        return;
    outbox_leave_gpu(datadev);
    if (datadev->gpu) {
        survey_close(datadev, &outbox->survey);
        pinned_destroy(&datadev->gpu->cuda, &outbox->words);
        pinned_destroy(&datadev->gpu->cuda, &outbox->host);
    } else {
        os_pages_unmap(outbox->host.host, outbox->host.bytes);
    }
    free(outbox);
    datadev->outbox = NULL;
}
