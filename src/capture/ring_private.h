/* What the frame ring's files share. All of it is called under the ring's lock. */
#ifndef CAPTURE_RING_PRIVATE_H
#define CAPTURE_RING_PRIVATE_H

#include "base/log.h"
#include "capture/ring.h"

/* Inserts after `previous`, or at the front if that is NULL. */
void ring_queue_insert(struct slot_queue *queue, struct frame_slot *previous,
                       struct frame_slot *slot);
/* Removes the slot after `previous`, or the first if that is NULL. */
struct frame_slot *ring_queue_remove(struct slot_queue *queue, struct frame_slot *previous);

void ring_free_slot(struct ring *ring, struct frame_slot *slot, gfy_fate fate);
/* Frees the slot of a frame that a newer one replaces. */
void ring_supersede(struct ring *ring, struct frame_slot *slot);
/* Frees the slots that have drained. */
void ring_reap(struct ring *ring);
void ring_wake_consumer(struct ring *ring);
void ring_wake_source(struct ring *ring);

static inline bool ring_stopped(const struct ring *ring)
{
    return ring->cancelled || ring->fault.status != GFY_OK;
}

static inline bool ring_source_stopped(const struct ring *ring)
{
    return ring_stopped(ring) || ring->paused;
}

/* Whether every slot is counted exactly once. True whenever the lock is released. */
static inline bool ring_adds_up(const struct ring *ring)
{
    return ring->free.count + ring->filling + ring->ready.count + ring->held +
               ring->draining.count ==
           ring->slot_count;
}

#endif
