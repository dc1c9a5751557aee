/* The public calls that move an open capture's frames: take, release, send and cancel. */
#include "capture/sources/source.h"

#include "base/log.h"
#include "base/trace.h"
#include "gpuferry/send.h"
#include "os/clock.h"

#include <inttypes.h>

gfy_status capture_check_stream(gfy_capture *capture, void *order)
{
    struct destination *destination = capture->destination;
    int cancel_state = os_thread_defer_cancel();
    gfy_status status =
        destination->kind->admit ? destination->kind->admit(destination, order) : GFY_OK;
    os_thread_restore_cancel(cancel_state);
    if (status == GFY_ERROR_GPU_FAULT)
        ring_fault(&capture->ring, status);
    return status;
}

static void collect(gfy_capture *capture)
{
    if (!capture->kind->collect || !ring_take_collect_request(&capture->ring))
        return;
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = capture->kind->collect(capture);
    os_thread_restore_cancel(cancel_state);
    if (status != GFY_OK)
        ring_fault(&capture->ring, status);
}

gfy_status capture_take(gfy_capture *capture, uint64_t deadline_ns, struct frame_slot **slot,
                        bool *busy)
{
    gfy_status status;
    do {
        collect(capture);
        status = ring_take(&capture->ring, deadline_ns, slot, busy);
        if (status == GFY_PENDING && ring_take_stall(&capture->ring))
            TRY(capture_check_destination(capture));
    } while (status == GFY_PENDING);
    return status;
}

gfy_status capture_deliver(gfy_capture *capture, struct frame_slot *slot, void *order, bool busy,
                           const gfy_frame **frame)
{
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = capture->kind->inspect ? capture->kind->inspect(capture, slot) : GFY_OK;
    if (status == GFY_OK)
        status = capture->destination->kind->deliver(capture->destination, slot, order, busy);
    if (status == GFY_OK)
        status = conversion_deliver(capture, slot, order);
    if (status == GFY_OK) {
        *frame = slot->given;
        LOG(LOG_DEBUG,
            "capture %p: frame %" PRIu64 " is delivered, %" PRIu64 " us after it arrived",
            (void *)capture, slot->frame->sequence,
            (os_clock_ns() - slot->frame->arrival_ns) / OS_MICROSECOND);
    } else {
        ring_fault(&capture->ring, status);
    }
    ring_finish_take(&capture->ring, slot, status == GFY_OK);
    os_thread_restore_cancel(cancel_state);
    return status;
}

static gfy_status take(gfy_capture *capture, uint64_t deadline_ns, void *order,
                       const gfy_frame **frame)
{
    struct frame_slot *slot;
    bool busy;
    TRY(capture_take(capture, deadline_ns, &slot, &busy));
    return capture_deliver(capture, slot, order, busy, frame);
}

gfy_status gfy_capture_next_batch(gfy_capture *capture, const gfy_frame **frames, size_t most,
                                  size_t *count, int timeout_ms, gfy_stream stream)
{
    if (count)
        *count = 0;
    if (frames && most)
        frames[0] = NULL;
    TRY(capture_check(capture));
    if (!frames || !count || !most)
        return error_set(GFY_ERROR_ARGUMENT, "there is no place for the frames or their count");
    TRY(capture_check_stream(capture, stream));
    trace_begin("gfy_capture_next");
    gfy_status status = take(capture, ring_deadline(timeout_ms), stream, &frames[0]);
    /* A failure that cuts the batch short is permanent, so the next call reports it. */
    *count = status == GFY_OK;
    while (status == GFY_OK && *count < most && take(capture, 0, stream, &frames[*count]) == GFY_OK)
        ++*count;
    trace_end();
    if (status == GFY_ERROR_TIMEOUT)
        return error_set(status, "no frame came from %s within %d ms", capture->device, timeout_ms);
    return status;
}

gfy_status gfy_capture_next(gfy_capture *capture, const gfy_frame **frame, int timeout_ms,
                            gfy_stream stream)
{
    size_t count;
    return gfy_capture_next_batch(capture, frame, 1, &count, timeout_ms, stream);
}

gfy_status gfy_capture_release(gfy_capture *capture, const gfy_frame *frame, gfy_stream stream)
{
    struct frame_slot *slot;
    TRY(capture_check(capture));
    TRY(ring_begin_release(&capture->ring, frame, &slot));
    trace_begin("gfy_capture_release");
    struct destination *destination = capture->destination;
    int cancel_state = os_thread_defer_cancel();
    gfy_status status = capture_check_stream(capture, stream);
    if (status == GFY_OK && capture->kind->release)
        status = capture->kind->release(capture, slot, stream);
    if (status == GFY_OK && destination->kind->release)
        status = destination->kind->release(destination, slot, stream);
    bool faulted = status == GFY_ERROR_GPU_FAULT;
    if (faulted)
        ring_fault(&capture->ring, status);
    ring_finish_release(&capture->ring, slot, status == GFY_OK || faulted);
    trace_end();
    os_thread_restore_cancel(cancel_state);
    return status;
}

gfy_status gfy_capture_cancel(gfy_capture *capture)
{
    TRY(capture_check(capture));
    ring_cancel(&capture->ring);
    return GFY_OK;
}

gfy_status gfy_capture_descriptor(gfy_capture *capture, intptr_t *descriptor)
{
    TRY(capture_check(capture));
    if (!descriptor)
        return error_set(GFY_ERROR_ARGUMENT, "the place for the descriptor is NULL");
    return ring_descriptor(&capture->ring, &capture->ring.consumer_flag, descriptor);
}

static gfy_status check_sender(const gfy_capture *capture)
{
    TRY(capture_check(capture));
    if (capture->max_sent_bytes)
        return GFY_OK;
    if (capture->kind->send)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the capture was not opened for sending: add send=BYTES, the size of the "
                         "longest frame, to the source's name");
    return error_set(GFY_ERROR_UNSUPPORTED, "the source %s cannot send", capture->kind->name);
}

gfy_status gfy_capture_send(gfy_capture *capture, const void *src, size_t bytes,
                            const uint32_t *tags, int timeout_ms, gfy_stream stream)
{
    TRY(check_sender(capture));
    if (!src)
        return error_set(GFY_ERROR_ARGUMENT, "src is NULL");
    if (!bytes || bytes > capture->max_sent_bytes)
        return error_set(GFY_ERROR_ARGUMENT,
                         "a frame of %zu bytes cannot be sent: the source was opened for frames of "
                         "1 to %zu bytes",
                         bytes, capture->max_sent_bytes);
    TRY(capture_check_stream(capture, stream));
    return capture->kind->send(capture, src, bytes, tags, ring_deadline(timeout_ms), stream);
}

gfy_status gfy_capture_flush(gfy_capture *capture, int timeout_ms)
{
    TRY(check_sender(capture));
    return capture->kind->flush(capture, ring_deadline(timeout_ms));
}
