/* The consumer's side of the ring: taking frames, lending them, and giving them back. */
#include "capture/ring_private.h"

#include "os/clock.h"

/* Sleeping and waking take about this long, so spinning first at most doubles the cost. */
#define SPIN_NS (30 * OS_MICROSECOND)

static bool is_consumer_ready(struct ring *ring)
{
    return atomic_load_explicit(&ring->consumer_ready, memory_order_relaxed);
}

static void spin_until_ready(struct ring *ring)
{
    if (is_consumer_ready(ring))
        return;
    uint64_t end_ns = os_clock_ns() + SPIN_NS;
    while (!is_consumer_ready(ring) && os_clock_ns() < end_ns)
        os_thread_relax();
}

static gfy_status wait_for_frame(struct ring *ring, uint64_t deadline_ns)
{
    while (!ring_stopped(ring)) {
        if (ring->ready.count)
            return GFY_OK;
        if (ring->end.status != GFY_OK && !ring->collect_requested)
            return error_raise(&ring->end);
        if (ring->stalled)
            return GFY_PENDING;
        uint64_t now_ns = os_clock_ns();
        if (now_ns >= deadline_ns)
            return GFY_ERROR_TIMEOUT;
        if (ring->collect_requested)
            return GFY_PENDING;
        os_condition_wait_cancellable(&ring->for_consumer, &ring->lock,
                                      deadline_ns == OS_FOREVER ? OS_FOREVER
                                                                : deadline_ns - now_ns);
    }
    return GFY_ERROR_CANCELLED;
}

gfy_status ring_take(struct ring *ring, uint64_t deadline_ns, struct frame_slot **slot, bool *busy)
{
    if (deadline_ns)
        spin_until_ready(ring);
    else if (!is_consumer_ready(ring))
        return GFY_ERROR_TIMEOUT;

    os_mutex_lock(&ring->lock);
    gfy_status status = wait_for_frame(ring, deadline_ns);
    if (status == GFY_OK && slot) {
        ring_reap(ring);
        *busy = ring->held || ring->draining.count;
        *slot = ring_queue_remove(&ring->ready, NULL);
        ASSERT((*slot)->state == SLOT_READY);
        (*slot)->state = SLOT_MOVING;
        (*slot)->turn++;
        ring->held++;
        ring->delivered++;
        ring->damaged += (*slot)->frame->status != GFY_FRAME_GOOD;
        ring->stalled = false; /* delivery will show whether the GPU works */
        ring_wake_consumer(ring);
    }
    os_mutex_unlock(&ring->lock);
    return status == GFY_ERROR_CANCELLED ? ring_explain_stop(ring) : status;
}

void ring_note_damage(struct ring *ring, struct frame_slot *slot)
{
    os_mutex_lock(&ring->lock);
    if (slot->frame->status == GFY_FRAME_GOOD) {
        slot->frame->status = GFY_FRAME_DAMAGED;
        ring->damaged++;
    }
    os_mutex_unlock(&ring->lock);
}

static void undo_take(struct ring *ring, struct frame_slot *slot)
{
    ASSERT(slot->state == SLOT_MOVING);
    slot->turn--;
    ring->held--;
    ring->delivered--;
    ring->damaged -= slot->frame->status != GFY_FRAME_GOOD;
}

void ring_drop_unmatched(struct ring *ring, struct frame_slot *slot)
{
    os_mutex_lock(&ring->lock);
    undo_take(ring, slot);
    ring->unmatched++;
    ring_free_slot(ring, slot, GFY_FATE_DROPPED);
    os_mutex_unlock(&ring->lock);
}

static void put_back(struct ring *ring, struct frame_slot *slot)
{
    undo_take(ring, slot);
    if (ring->policy == GFY_CAPTURE_NEWEST && ring->ready.count) {
        ring_supersede(ring, slot);
        return;
    }
    slot->state = SLOT_READY;
    ring_queue_insert(&ring->ready, NULL, slot);
    ring_wake_consumer(ring);
}

void ring_finish_take(struct ring *ring, struct frame_slot *slot, bool delivered)
{
    os_mutex_lock(&ring->lock);
    ASSERT(slot->state == SLOT_MOVING);
    if (delivered)
        slot->state = SLOT_HELD;
    else
        put_back(ring, slot);
    ASSERT(ring_adds_up(ring) && ring->damaged <= ring->delivered);
    os_mutex_unlock(&ring->lock);
}

/* Finds the slot from the pointer's value alone, since a foreign pointer may not be readable. */
static gfy_status find_held(struct ring *ring, const gfy_frame *frame, struct frame_slot **slot)
{
    size_t index = ((uintptr_t)frame - (uintptr_t)ring->slots) / sizeof *ring->slots;
    if (index >= ring->slot_count)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the frame at %p is not this capture's. Pass the very pointer that "
                         "gfy_capture_next gave, not a copy of the frame",
                         (const void *)frame);
    *slot = &ring->slots[index];
    if ((*slot)->state != SLOT_HELD || (*slot)->given != frame)
        return error_set(GFY_ERROR_ARGUMENT, "the frame has been released already");
    return GFY_OK;
}

gfy_status ring_find(struct ring *ring, const gfy_frame *frame, struct frame_slot **slot)
{
    os_mutex_lock(&ring->lock);
    gfy_status status = find_held(ring, frame, slot);
    os_mutex_unlock(&ring->lock);
    return status;
}

gfy_status ring_begin_release(struct ring *ring, const gfy_frame *frame, struct frame_slot **slot)
{
    os_mutex_lock(&ring->lock);
    gfy_status status = find_held(ring, frame, slot);
    if (status == GFY_OK)
        (*slot)->state = SLOT_MOVING;
    os_mutex_unlock(&ring->lock);
    return status;
}

void ring_finish_release(struct ring *ring, struct frame_slot *slot, bool released)
{
    os_mutex_lock(&ring->lock);
    ASSERT(slot->state == SLOT_MOVING);
    slot->state = released ? SLOT_DRAINING : SLOT_HELD;
    if (released) {
        ring->held--;
        ring->progress_ns = os_clock_ns();
        /* A source sleeps until woken if no slot is draining. Otherwise it polls. */
        if (!ring->draining.count)
            ring_wake_source(ring);
        ring_queue_insert(&ring->draining, ring->draining.last, slot);
        ring_reap(ring);
    }
    ASSERT(ring_adds_up(ring));
    os_mutex_unlock(&ring->lock);
}

gfy_status ring_borrow(struct ring *ring, const gfy_frame *frame, uint32_t *turns, const char *deed,
                       struct frame_slot **slot, bool *shared)
{
    os_mutex_lock(&ring->lock);
    gfy_status status = find_held(ring, frame, slot);
    if (status == GFY_OK && turns[(*slot)->index] == (*slot)->turn)
        status = error_set(GFY_ERROR_ARGUMENT, "the frame has been %s already", deed);
    if (status == GFY_OK) {
        *shared = (*slot)->loans++ != 0;
        turns[(*slot)->index] = (*slot)->turn;
    }
    os_mutex_unlock(&ring->lock);
    return status;
}

void ring_return(struct ring *ring, struct frame_slot *slot, uint32_t *turns)
{
    os_mutex_lock(&ring->lock);
    ASSERT(slot->loans);
    slot->loans--;
    if (turns)
        turns[slot->index] = slot->turn - 1;
    ring_reap(ring);
    os_mutex_unlock(&ring->lock);
}

void ring_drop_waiting(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    while (ring->ready.count)
        ring_free_slot(ring, ring_queue_remove(&ring->ready, NULL), GFY_FATE_DROPPED);
    ring_wake_consumer(ring);
    os_mutex_unlock(&ring->lock);
}

gfy_status ring_outcome(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    gfy_status status = error_raise(&ring->fault);
    if (status == GFY_OK && !ring->ready.count)
        status = error_raise(&ring->end);
    os_mutex_unlock(&ring->lock);
    return status;
}
