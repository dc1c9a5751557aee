/* What a capture does for every source: routes, checks on frames, and pacing. */
#include "capture/sources/source.h"

#include "base/log.h"
#include "base/number.h"
#include "capture/record/index.h"
#include "memory/rdma.h"
#include "os/clock.h"
#include "os/pages.h"
#include "os/usage.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Larger than any real slot, and small enough that RING_MAX_SLOTS of them fit in a size_t. */
#define MAX_SLOT_BYTES (SIZE_MAX / RING_MAX_SLOTS / 2)
/* Fewer bytes than this could equal what a slot held before by chance. */
#define MIN_PROOF_BYTES 8
/* A paced source that falls further behind than this starts afresh, since a burst of late frames
 * would overrun a consumer that keeps up. */
#define MAX_LATENESS_NS OS_MILLISECOND

static const char *const route_names[] = {"direct", "pinned", "staged", "host"};

void source_name_route(gfy_capture *capture, gfy_capture_route route)
{
    capture->info.route = capture->destination->on_host ? GFY_CAPTURE_HOST : route;
    capture->info.route_name = route_names[capture->info.route];
}

static gfy_status provide(gfy_capture *capture, gfy_capture_route route, size_t slots,
                          size_t slot_bytes)
{
    /* Touching more pages than there are would end the process, not fail. */
    size_t available_bytes = os_usage_available_bytes();
    if (slot_bytes > MAX_SLOT_BYTES ||
        (route == GFY_CAPTURE_PINNED && slots * slot_bytes > available_bytes))
        return error_set(GFY_ERROR_NO_MEMORY, "%zu bytes of host memory are available",
                         available_bytes);
    capture->stride = size_round_up(size_max(slot_bytes, 1),
                                    route == GFY_CAPTURE_DIRECT ? RDMA_ALIGNMENT : os_page_bytes());
    TRY(ring_create(&capture->ring, slots, capture->options.policy));
    struct destination *destination = capture->destination;
    gfy_status status =
        destination->kind->provide(destination, &capture->ring, route, capture->stride);
    if (status != GFY_OK)
        ring_destroy(&capture->ring);
    return status;
}

gfy_status source_provide(gfy_capture *capture, gfy_capture_route route, size_t slots,
                          size_t slot_bytes)
{
    gfy_status status = provide(capture, route, slots, slot_bytes);
    if (status == GFY_ERROR_NO_MEMORY)
        return error_set(status,
                         "a ring of %zu slots of %zu bytes is too large, so ask for fewer slots or "
                         "smaller frames: %s",
                         slots, slot_bytes, gfy_last_error());
    TRY(status);
    capture->owns_slots = route != GFY_CAPTURE_STAGED;
    capture->info.slots = slots;
    capture->info.slot_bytes = slot_bytes;
    source_name_route(capture, route);
    return GFY_OK;
}

void source_withdraw(gfy_capture *capture)
{
    if (!capture->ring.slots)
        return;
    capture->destination->kind->withdraw(capture->destination);
    ring_destroy(&capture->ring);
}

static void add_reason(gfy_capture *capture, const char *lead, const char *route, const char *why)
{
    size_t used = strlen(capture->reason);
    snprintf(capture->reason + used, sizeof capture->reason - used, "%s%s%s: %s", used ? "; " : "",
             lead, route, why);
}

gfy_status source_skip_route(gfy_capture *capture, gfy_capture_route route, const char *why)
{
    if (route == GFY_CAPTURE_DIRECT && capture->options.require_direct)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the direct route was required, and cannot be taken: %s", why);
    add_reason(capture, "not ", route_names[route], why);
    return GFY_OK;
}

gfy_status source_fall_back(gfy_capture *capture, gfy_capture_route route, const char *why)
{
    TRY(source_skip_route(capture, route, why));
    /* A caller who asked for frames in host memory expects no direct route. */
    if (route != GFY_CAPTURE_DIRECT || !capture->destination->on_host)
        LOG(LOG_WARN, "capture %p falls back from the %s route: %s", (void *)capture,
            route_names[route], why);
    return GFY_OK;
}

void source_adopt(gfy_capture *capture)
{
    struct destination *destination = capture->destination;
    if (!destination->kind->adopt)
        return;
    for (size_t i = 0; i < capture->ring.slot_count; i++) {
        if (destination->kind->adopt(destination, &capture->ring.slots[i], capture->stride) !=
            GFY_OK) {
            add_reason(capture, "", "the driver's buffers will not register", gfy_last_error());
            LOG(LOG_WARN, "capture %p falls back to staging the driver's buffers: %s",
                (void *)capture, gfy_last_error());
            return;
        }
    }
    add_reason(capture, "", "pinned all the same", "the driver's own buffers are registered");
    source_name_route(capture, GFY_CAPTURE_PINNED);
}

gfy_status source_prove(gfy_capture *capture, struct frame_slot *slot, size_t offset, size_t bytes)
{
    /* Once a slot has been delivered, a kernel may be what changed it. */
    return slot->turn ? GFY_OK : source_check_written(capture, slot, offset, bytes);
}

gfy_status source_check_written(gfy_capture *capture, struct frame_slot *slot, size_t offset,
                                size_t bytes)
{
    if (capture->proven || !bytes)
        return GFY_OK;
    struct destination *destination = capture->destination;
    TRY(destination->kind->was_written(destination, slot, offset, bytes, &capture->proven));
    if (capture->proven || bytes < MIN_PROOF_BYTES)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the card reported a frame, but its writes did not arrive in GPU memory. An "
                     "IOMMU or a PCIe bridge can lose them: run gpuferry doctor");
}

gfy_status source_run_driver(gfy_capture *capture, struct driver_thread *driver,
                             struct driver_job job)
{
    gfy_status status = driver_thread_run(driver, job);
    if (!driver->hung_in)
        return status;
    capture->abandoned = driver->hung_in;
    return capture_check_abandoned(capture);
}

static bool planes_fit(const gfy_frame *frame)
{
    for (uint32_t i = 0; i < frame->image.plane_count; i++) {
        const gfy_plane *plane = &frame->image.planes[i];
        if (plane->offset > frame->bytes || plane->bytes > frame->bytes - plane->offset)
            return false;
    }
    return true;
}

void source_commit(gfy_capture *capture, struct frame_slot *slot, size_t offset, gfy_frame *frame)
{
    size_t room = capture->info.slot_bytes;
    if (offset > room || frame->bytes > room - offset) {
        frame->status = GFY_FRAME_BAD_LENGTH;
        frame->bytes = 0;
        offset = 0;
    }
    if (frame->status == GFY_FRAME_GOOD && !planes_fit(frame))
        frame->status = GFY_FRAME_INCOMPLETE;
    slot->offset = offset;
    frame->host = slot->host ? slot->host + offset : NULL;
    frame->arrival_ns = os_clock_ns();
    if (frame->clock == GFY_CLOCK_MONOTONIC && !frame->timestamp_ns)
        frame->timestamp_ns = frame->arrival_ns;
    LOG(LOG_DEBUG, "capture %p: frame %" PRIu64 " arrived in slot %zu: %zu bytes, %s",
        (void *)capture, frame->sequence, slot->index, frame->bytes,
        frame_status_names[frame->status]);
    ring_commit(&capture->ring, slot, frame);
}

bool source_runs_at_consumers_pace(const gfy_capture *capture)
{
    return capture->options.policy == GFY_CAPTURE_EVERY &&
           (capture->kind == &feed_source || (capture->ring.numbering == NUMBERING_LOSSLESS &&
                                              capture->info.frames_per_second == 0));
}

static uint64_t next_tick_ns(struct source_timer *timer)
{
    uint64_t now_ns = os_clock_ns();
    double period_ns = (double)OS_SECOND / source_rate_value(timer->rate);
    uint64_t due_ns = timer->start_ns + (uint64_t)((double)timer->ticks * period_ns);
    if (!timer->ticks || now_ns > due_ns + MAX_LATENESS_NS + (uint64_t)period_ns) {
        timer->start_ns = due_ns = now_ns;
        timer->ticks = 0;
    }
    timer->ticks++;
    return due_ns;
}

gfy_status source_await_tick(gfy_capture *capture, struct source_timer *timer)
{
    return timer->rate.frames ? ring_sleep(&capture->ring, next_tick_ns(timer)) : GFY_OK;
}

gfy_status source_await_slot(gfy_capture *capture, struct source_timer *timer, uint64_t sequence,
                             struct frame_slot **slot)
{
    bool paced = timer->rate.frames != 0;
    TRY(source_await_tick(capture, timer));
    gfy_status status;
    do
        status = ring_claim(&capture->ring, paced ? 0 : OS_FOREVER, slot);
    while (status == GFY_PENDING);
    if (status != GFY_ERROR_TIMEOUT)
        return status;
    ring_overrun(&capture->ring, sequence);
    *slot = NULL;
    return GFY_OK;
}
