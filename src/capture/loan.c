/* Loans of frames, and the one download that their borrowers share. */
#include "capture/loan.h"

bool loan_needs_mirrors(const gfy_capture *capture)
{
    return capture->info.route == GFY_CAPTURE_DIRECT;
}

gfy_status loan_prepare(gfy_capture *capture)
{
    struct destination *destination = capture->destination;
    return loan_needs_mirrors(capture) ? destination->kind->prepare_mirrors(destination) : GFY_OK;
}

/* An earlier download is reused while another borrower reads it, and while it is in progress, since
 * a second one in another stream could overtake it. */
static gfy_status begin_mirrored(gfy_capture *capture, const gfy_frame *frame, void *order,
                                 uint32_t *turns, const char *deed, struct frame_slot **slot)
{
    struct destination *destination = capture->destination;
    bool shared;
    TRY(ring_borrow(&capture->ring, frame, turns, deed, slot, &shared));
    if (shared || !destination->kind->mirrored(destination, *slot))
        return GFY_OK;
    gfy_status status = destination->kind->mirror(destination, *slot, order);
    if (status != GFY_OK)
        ring_return(&capture->ring, *slot, turns);
    return status;
}

gfy_status loan_begin(gfy_capture *capture, const gfy_frame *frame, void *order, uint32_t *turns,
                      const char *deed, struct frame_slot **slot)
{
    if (!loan_needs_mirrors(capture))
        return ring_borrow(&capture->ring, frame, turns, deed, slot, &(bool){false});
    TRY(capture_check_stream(capture, order));
    int cancel_state = os_thread_defer_cancel();
    os_mutex_lock(&capture->mirror_lock);
    gfy_status status = begin_mirrored(capture, frame, order, turns, deed, slot);
    os_mutex_unlock(&capture->mirror_lock);
    os_thread_restore_cancel(cancel_state);
    return status;
}

const void *loan_bytes(gfy_capture *capture, const struct frame_slot *slot, const gfy_frame *frame)
{
    struct destination *destination = capture->destination;
    return frame->host ? frame->host : destination->kind->mirrored(destination, slot);
}
