/* What the CUDA destination's files share. */
#ifndef CAPTURE_DESTINATIONS_CUDA_H
#define CAPTURE_DESTINATIONS_CUDA_H

#include "capture/destinations/destination.h"
#include "engine/context_guard.h"

/* A staged copy starts with the link idle and ends with the workers idle, so several overlap. */
#define UPLOAD_STREAMS 3
/* A smaller upload is over sooner than the wait between two streams that would let it overlap. */
#define MIN_OVERLAPPED_BYTES (256 * KIB)

/* Learns that a stream has passed a point with no driver call: the stream writes a pinned word. */
struct mark {
    _Atomic uint32_t *word;
    uint32_t queued; /* belongs to whoever has the slot */
};

struct cuda_slot {
    CUevent uploaded; /* and converted */
    struct mark released;
    struct mark mirrored;
    void *adopted; /* the source's buffer, if we registered it */
};

struct cuda_destination {
    struct destination base;
    struct engine_member member;
    gfy_engine *engine; /* NULL once it has closed, and with it the context and the streams */
    struct gpu_context *context;
    struct cuda_driver cuda; /* a copy, for what is freed after that */
    CUstream streams[UPLOAD_STREAMS];
    _Atomic unsigned uploads;
    void *converted; /* NULL unless the frames are */

    /* From `provide` until `withdraw`. */
    gfy_capture_route route;
    bool needs_flush;
    size_t slot_count;
    size_t stride;
    struct cuda_slot *slots;
    void *device;
    struct pinned_block words; /* those of the marks */
    struct pinned_block proof; /* on the direct route: the noise, and room to read it back */
    os_mutex host_lock;        /* serialises prepare_mirrors */
    struct pinned_block host;  /* the pinned ring, or on other routes a mirror of each slot */
};

/* NULL for a destination of another kind. */
struct cuda_destination *cuda_destination_of(struct destination *destination);
/* Makes the capture's context current, or says that it is gone. Call context_guard_leave whatever
 * the result. */
gfy_status cuda_destination_enter(struct cuda_destination *gpu, struct context_guard *guard);

/* TRY, with the expression evaluated in the capture's context. */
#define TRY_IN_CONTEXT(gpu, expression)                                                            \
    do {                                                                                           \
        struct context_guard guard;                                                                \
        gfy_status guarded = cuda_destination_enter(gpu, &guard);                                  \
        if (guarded == GFY_OK)                                                                     \
            guarded = (expression);                                                                \
        context_guard_leave(&guard);                                                               \
        TRY(guarded);                                                                              \
    } while (0)

/* `words` is the block that the mark's word lies in. */
gfy_status cuda_destination_mark(struct cuda_destination *gpu, const struct pinned_block *words,
                                 struct mark *mark, CUstream stream);

static inline bool mark_is_passed(const struct mark *mark)
{
    return atomic_load_explicit(mark->word, memory_order_acquire) == mark->queued;
}

/* The memory's side of the destination. */
gfy_status cuda_slots_provide(struct destination *base, struct ring *ring, gfy_capture_route route,
                              size_t stride);
void cuda_slots_withdraw(struct destination *base);
/* Frees what needs the engine. */
void cuda_slots_leave_engine(struct cuda_destination *gpu);
gfy_status cuda_slots_adopt(struct destination *base, struct frame_slot *slot, size_t bytes);
gfy_status cuda_slots_export(struct destination *base, struct frame_slot *slot, size_t offset,
                             size_t bytes, int *descriptor);
gfy_status cuda_slots_were_written(struct destination *base, struct frame_slot *slot, size_t offset,
                                   size_t bytes, bool *written);
gfy_status cuda_slots_prepare_mirrors(struct destination *base);

gfy_status cuda_convert_load(struct destination *base);
gfy_status cuda_convert_provide(struct destination *base, size_t bytes, uint8_t **memory);
gfy_status cuda_convert_frame(struct destination *base, struct frame_slot *slot,
                              struct pixels_task *task, void *order);

#endif
