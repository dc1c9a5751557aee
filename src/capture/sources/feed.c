/* The source "fed", whose frames the application commits. */
#include "capture/sources/source.h"

#include "capture/format.h"
#include "engine/options.h"

#include <stdio.h>

enum feed_memory {
    FEED_PINNED,
    FEED_RDMA,
    FEED_OWN
};

struct feed {
    bool own; /* the buffers are the application's, and a slot only carries one through the ring */

    os_mutex proof_lock; /* serialises source_prove. Taken with no other lock held */
    _Atomic bool needs_proof;

    os_mutex lock; /* guards the rest. Nothing is called under it */
    /* With our slots: each slot's address while the application holds it, else NULL.
     * With its own: the buffer that each slot carries until that is taken back, else NULL. */
    void *buffers[RING_MAX_SLOTS];
};

static uint8_t *address_of(const gfy_capture *capture, const struct frame_slot *slot)
{
    return capture->info.route == GFY_CAPTURE_DIRECT ? slot->device : slot->host;
}

static gfy_status check_feed(const gfy_capture *capture)
{
    TRY(capture_check(capture));
    if (capture->kind == &feed_source)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT, "only the source fed can be fed, and this one is %s",
                     capture->kind->name);
}

bool feed_borrows_buffers(const gfy_capture *capture)
{
    return capture->kind == &feed_source && ((const struct feed *)capture->source)->own;
}

static gfy_status claim(gfy_capture *capture, int timeout_ms, struct frame_slot **slot)
{
    uint64_t deadline_ns = ring_deadline(timeout_ms);
    gfy_status status;
    while ((status = ring_claim(&capture->ring, deadline_ns, slot)) == GFY_PENDING)
        if (ring_take_stall(&capture->ring))
            TRY(capture_check_destination(capture));
    if (status == GFY_ERROR_TIMEOUT)
        return error_set(status, "no buffer became free within %d ms", timeout_ms);
    return status == GFY_OK ? GFY_OK : ring_explain_stop(&capture->ring);
}

gfy_status gfy_feed_take(gfy_capture *capture, void **buffer, gfy_fate *fate, int timeout_ms)
{
    struct frame_slot *slot;
    TRY(check_feed(capture));
    if (!buffer)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the buffer is NULL");
    *buffer = NULL;
    TRY(claim(capture, timeout_ms, &slot));
    if (fate)
        *fate = slot->fate;
    struct feed *feed = capture->source;
    os_mutex_lock(&feed->lock);
    *buffer = feed->own ? feed->buffers[slot->index] : address_of(capture, slot);
    feed->buffers[slot->index] = feed->own ? NULL : *buffer;
    os_mutex_unlock(&feed->lock);
    return GFY_OK;
}

static gfy_status describe_frame(const gfy_capture *capture, const gfy_commit *commit,
                                 gfy_frame *frame)
{
    const struct feed *feed = capture->source;
    size_t room = capture->info.slot_bytes;
    size_t max_offset = feed->own ? UINTPTR_MAX - (uintptr_t)commit->buffer : room;
    if (!commit->buffer)
        return error_set(GFY_ERROR_ARGUMENT, "the committed buffer is NULL");
    if (commit->bytes > room || commit->bytes > max_offset ||
        commit->offset > max_offset - commit->bytes)
        return error_set(GFY_ERROR_ARGUMENT,
                         "a frame of %zu bytes at offset %zu is impossible: the source was opened "
                         "with bytes=%zu",
                         commit->bytes, commit->offset, room);
    if ((unsigned)commit->clock > GFY_CLOCK_DEVICE ||
        (unsigned)commit->status > GFY_FRAME_BAD_LENGTH)
        return error_set(GFY_ERROR_ARGUMENT, "the frame's clock (%d) or status (%d) is unknown",
                         (int)commit->clock, (int)commit->status);
    *frame = (gfy_frame){.bytes = commit->bytes,
                         .sequence = commit->sequence,
                         .timestamp_ns = commit->timestamp_ns,
                         .clock = commit->clock,
                         .status = commit->status,
                         .image = commit->image ? *commit->image : capture->info.image};
    for (size_t i = 0; i < GFY_FRAME_TAGS; i++)
        frame->tags[i] = commit->tags[i];
    if (!frame->image.plane_count)
        format_lay_out(&frame->image, 0);
    return format_check(&frame->image);
}

/* The slot whose entry is `buffer`, or NULL. */
static struct frame_slot *find(gfy_capture *capture, const void *buffer)
{
    const struct feed *feed = capture->source;
    for (size_t i = 0; i < capture->ring.slot_count; i++)
        if (feed->buffers[i] == buffer)
            return &capture->ring.slots[i];
    return NULL;
}

static gfy_status commit_own(gfy_capture *capture, const gfy_commit *commit, gfy_frame *frame)
{
    struct feed *feed = capture->source;
    os_mutex_lock(&feed->lock);
    bool again = find(capture, commit->buffer) != NULL;
    struct frame_slot *slot = again ? NULL : find(capture, NULL);
    if (slot)
        feed->buffers[slot->index] = commit->buffer;
    os_mutex_unlock(&feed->lock);
    if (again)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the buffer at %p is committed already: wait until gfy_feed_take returns "
                         "it",
                         commit->buffer);
    if (!slot) {
        ring_overrun(&capture->ring, commit->sequence);
        return error_set(GFY_ERROR_BUSY,
                         "the frame is lost, since all %zu slots carry a buffer. Take free ones "
                         "back with gfy_feed_take",
                         capture->ring.slot_count);
    }
    slot->host = (uint8_t *)commit->buffer + commit->offset;
    source_commit(capture, slot, 0, frame);
    return GFY_OK;
}

static gfy_status prove(gfy_capture *capture, struct frame_slot *slot, const gfy_commit *commit)
{
    struct feed *feed = capture->source;
    if (!atomic_load(&feed->needs_proof) || commit->status != GFY_FRAME_GOOD)
        return GFY_OK;
    os_mutex_lock(&feed->proof_lock);
    gfy_status status = source_prove(capture, slot, commit->offset, commit->bytes);
    atomic_store(&feed->needs_proof, !capture->proven);
    os_mutex_unlock(&feed->proof_lock);
    if (status != GFY_OK)
        ring_fault(&capture->ring, status);
    return status;
}

static gfy_status commit_ours(gfy_capture *capture, const gfy_commit *commit, gfy_frame *frame)
{
    struct feed *feed = capture->source;
    os_mutex_lock(&feed->lock);
    struct frame_slot *slot = find(capture, commit->buffer);
    if (slot)
        feed->buffers[slot->index] = NULL;
    os_mutex_unlock(&feed->lock);
    if (!slot)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the buffer at %p did not come from gfy_feed_take, or is committed "
                         "already. For your own buffers, open the source with memory=own",
                         commit->buffer);
    TRY(prove(capture, slot, commit));
    source_commit(capture, slot, commit->offset, frame);
    return GFY_OK;
}

gfy_status gfy_feed_commit(gfy_capture *capture, const gfy_commit *commit)
{
    gfy_commit known;
    gfy_frame frame;
    TRY(check_feed(capture));
    if (!commit)
        return error_set(GFY_ERROR_ARGUMENT, "the commit is NULL");
    TRY(options_copy(&known, sizeof known, commit, BYTES_THROUGH(gfy_commit, tags),
                     "GFY_COMMIT_INIT"));
    TRY(describe_frame(capture, &known, &frame));
    TRY(ring_check_running(&capture->ring));
    const struct feed *feed = capture->source;
    int cancel_state = os_thread_defer_cancel();
    gfy_status status =
        feed->own ? commit_own(capture, &known, &frame) : commit_ours(capture, &known, &frame);
    os_thread_restore_cancel(cancel_state);
    return status;
}

gfy_status gfy_feed_end(gfy_capture *capture, const char *failure)
{
    TRY(check_feed(capture));
    ring_end(&capture->ring,
             failure ? error_set(GFY_ERROR_IO, "the source failed: %s", failure) : GFY_END);
    return GFY_OK;
}

static gfy_status provide_for_own(gfy_capture *capture, size_t bytes)
{
    TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT, "the buffers are in host memory"));
    TRY(source_skip_route(capture, GFY_CAPTURE_PINNED,
                          "they are the application's own, though any that it has pinned are "
                          "fetched without staging"));
    TRY(source_provide(capture, GFY_CAPTURE_STAGED, capture->options.slots, bytes));
    /* Claims every slot, so that a slot is free only when it has a buffer for gfy_feed_take. */
    struct frame_slot *slot;
    while (ring_claim(&capture->ring, 0, &slot) == GFY_OK)
        continue;
    return GFY_OK;
}

static gfy_status provide(gfy_capture *capture, enum feed_memory memory, size_t bytes)
{
    size_t slots = capture->options.slots;
    if (memory == FEED_OWN)
        return provide_for_own(capture, bytes);
    if (memory != FEED_RDMA)
        TRY(source_skip_route(capture, GFY_CAPTURE_DIRECT,
                              "the source was opened without memory=rdma"));
    else if (source_provide(capture, GFY_CAPTURE_DIRECT, slots, bytes) == GFY_OK)
        return GFY_OK;
    else
        TRY(source_fall_back(capture, GFY_CAPTURE_DIRECT, gfy_last_error()));
    return source_provide(capture, GFY_CAPTURE_PINNED, slots, bytes);
}

static gfy_status open_feed(gfy_capture *capture, struct source_name *name)
{
    static const char *const memories[] = {"pinned", "rdma", "own", NULL};
    static const char *const numberings[] = {"consecutive", "any", NULL};
    struct source_choice memory = {.names = memories};
    struct source_choice ids = {.names = numberings};
    gfy_image *image = &capture->info.image;
    size_t bytes = 0;
    const struct source_rule rules[] = {{"bytes", source_read_bytes, &bytes},
                                        {"memory", source_read_choice, &memory},
                                        {"ids", source_read_choice, &ids},
                                        SOURCE_IMAGE_RULES(image),
                                        {0}};
    TRY(source_name_read(name, rules));
    size_t image_bytes = format_lay_out(image, 0);
    bytes = bytes ? bytes : image_bytes;
    if (!bytes || bytes < image_bytes)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the source fed needs room for its longest frame: bytes=N, or a width, "
                         "height and common format that fit in those bytes");
    TRY(provide(capture, (enum feed_memory)memory.index, bytes));
    struct feed *feed = capture->source;
    feed->own = memory.index == FEED_OWN;
    atomic_init(&feed->needs_proof, capture->info.route == GFY_CAPTURE_DIRECT);
    capture->ring.numbering = ids.index ? NUMBERING_UNKNOWN : NUMBERING_CONSECUTIVE;
    snprintf(capture->device, sizeof capture->device, "the application's feed");
    return GFY_OK;
}

const struct source_kind feed_source = {.name = "fed",
                                        .example = "fed,bytes=8MiB",
                                        .state_bytes = sizeof(struct feed),
                                        .stoppable = true,
                                        .open = open_feed};
