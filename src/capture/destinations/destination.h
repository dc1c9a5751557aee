/* A destination: where frames go, and how work on them is ordered.
 *
 * Its functions run on the application's threads, never on a source's, which may still run during
 * a device reset or the exit. `order` is whatever orders the consumer's work: for CUDA, a stream.
 */
#ifndef CAPTURE_DESTINATIONS_DESTINATION_H
#define CAPTURE_DESTINATIONS_DESTINATION_H

#include "capture/ring.h"
#include "kernels/pixels.h"

/* How much of a frame is read back to verify that a card's writes reach GPU memory. */
#define DESTINATION_PROOF_BYTES 4096

/* The first member of each destination's own struct. */
struct destination {
    const struct destination_kind *kind;
    /* NULL if frames go to a GPU. Otherwise the text for gfy_capture_info's `reason`. */
    const char *on_host;
    /* NULL, or text that `provide` adds to that `reason`. */
    const char *remark;
};

struct destination_kind {
    /* Gives every slot its memory, `stride` bytes apart: `device` on every route, and `host` too on
     * GFY_CAPTURE_PINNED. Sets the ring's `drained`. A failure leaves nothing to withdraw. */
    gfy_status (*provide)(struct destination *, struct ring *, gfy_capture_route, size_t stride);
    /* Undoes `provide` and `adopt`. Afterwards nothing of ours reads the source's buffers. */
    void (*withdraw)(struct destination *);
    void (*close)(struct destination *);

    /* The GPU's driver may unmap the slots once the process begins to exit. */
    bool vanishes_at_exit;

    /* The rest may be NULL, if there is nothing to do. */

    /* Registers a slot's `host`, which the source owns, so that uploads need no staging. */
    gfy_status (*adopt)(struct destination *, struct frame_slot *, size_t bytes);
    /* Refuses a stream in which frames cannot be delivered or released. */
    gfy_status (*admit)(struct destination *, void *order);
    /* Makes the frame ready for later work, and sets its address. `busy` says that work on earlier
     * frames may be under way, which the transfer should overlap. A failure is final. */
    gfy_status (*deliver)(struct destination *, struct frame_slot *, void *order, bool busy);
    /* Makes the ring's `drained` return false until the work now queued in `order` has finished. */
    gfy_status (*release)(struct destination *, struct frame_slot *, void *order);
    /* Fails if slots will never drain, because the GPU has failed. */
    gfy_status (*check)(struct destination *);

    /* Conversion. The last two are NULL if there is none, and the first if it needs nothing. */

    gfy_status (*load_converter)(struct destination *);
    /* Memory for the converted frames, until `close`. */
    gfy_status (*provide_converted)(struct destination *, size_t bytes, uint8_t **memory);
    /* Follows `deliver`, and makes the slot's `given` ready in the same way. */
    gfy_status (*convert)(struct destination *, struct frame_slot *, struct pixels_task *,
                          void *order);

    /* The direct route. NULL unless `provide` can give it. */

    /* A dma-buf of part of a slot, for the caller to close. */
    gfy_status (*export_slot)(struct destination *, struct frame_slot *, size_t offset,
                              size_t bytes, int *descriptor);
    /* Whether any of the first bytes at `offset` has changed since `provide`. Waits for a copy. */
    gfy_status (*was_written)(struct destination *, struct frame_slot *, size_t offset,
                              size_t bytes, bool *written);
    /* Gives each slot a mirror, unless it has one: host memory that a recorder reads the frame
     * from. */
    gfy_status (*prepare_mirrors)(struct destination *);
    /* Queues a copy of a held frame to its mirror. */
    gfy_status (*mirror)(struct destination *, struct frame_slot *, void *order);
    /* The mirror once that copy has finished, else NULL. Makes no driver call, so any thread may
     * ask. */
    const void *(*mirrored)(struct destination *, const struct frame_slot *);
};

gfy_status destination_open_host(struct destination **destination);
gfy_status destination_open_cuda(gfy_engine *engine, struct destination **destination);

#endif
