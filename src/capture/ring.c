/* The frame ring: creation, its queues, and the calls that both source and consumer make. */
#include "capture/ring_private.h"

#include "os/clock.h"

#include <stdlib.h>
#include <string.h>

void ring_queue_insert(struct slot_queue *queue, struct frame_slot *previous,
                       struct frame_slot *slot)
{
    struct frame_slot **link = previous ? &previous->next : &queue->first;
    slot->next = *link;
    *link = slot;
    if (!slot->next)
        queue->last = slot;
    queue->count++;
}

struct frame_slot *ring_queue_remove(struct slot_queue *queue, struct frame_slot *previous)
{
    struct frame_slot **link = previous ? &previous->next : &queue->first;
    struct frame_slot *slot = *link;
    ASSERT(slot && queue->count);
    *link = slot->next;
    if (!slot->next)
        queue->last = previous;
    queue->count--;
    return slot;
}

gfy_status ring_create(struct ring *ring, size_t slots, gfy_capture_policy policy)
{
    ring->slots = calloc(slots, sizeof *ring->slots);
    if (!ring->slots)
        return error_no_memory("a capture's ring");
    ring->slot_count = slots;
    ring->policy = policy;
    for (size_t i = 0; i < slots; i++) {
        ring->slots[i].index = i;
        ring_queue_insert(&ring->free, ring->free.last, &ring->slots[i]);
    }
    return GFY_OK;
}

void ring_destroy(struct ring *ring)
{
    os_pollable_close(&ring->consumer_flag);
    os_pollable_close(&ring->source_flag);
    free(ring->slots);
    memset(ring, 0, sizeof *ring);
}

uint64_t ring_deadline(int timeout_ms)
{
    if (timeout_ms <= 0)
        return timeout_ms < 0 ? OS_FOREVER : 0;
    return os_clock_ns() + (uint64_t)timeout_ms * OS_MILLISECOND;
}

void ring_wake_consumer(struct ring *ring)
{
    bool consumer_ready = ring->ready.count || ring->end.status != GFY_OK || ring->stalled ||
                          ring->collect_requested || ring_stopped(ring);
    atomic_store_explicit(&ring->consumer_ready, consumer_ready, memory_order_relaxed);
    os_pollable_set(&ring->consumer_flag, consumer_ready);
    if (consumer_ready)
        os_condition_broadcast(&ring->for_consumer);
}

void ring_wake_source(struct ring *ring)
{
    os_pollable_set(&ring->source_flag, true);
    os_condition_broadcast(&ring->for_source);
}

void ring_free_slot(struct ring *ring, struct frame_slot *slot, gfy_fate fate)
{
    ASSERT(slot->state != SLOT_FREE && slot->state != SLOT_HELD && !slot->loans);
    slot->state = SLOT_FREE;
    slot->fate = fate;
    ring_queue_insert(&ring->free, ring->free.last, slot);
    ring_wake_source(ring);
}

void ring_supersede(struct ring *ring, struct frame_slot *slot)
{
    ring->superseded++;
    ring_free_slot(ring, slot, GFY_FATE_DROPPED);
}

void ring_reap(struct ring *ring)
{
    struct frame_slot *previous = NULL;
    size_t before = ring->draining.count;
    for (struct frame_slot *slot = ring->draining.first; slot;) {
        struct frame_slot *next = slot->next;
        ASSERT(slot->state == SLOT_DRAINING);
        if (slot->loans || (ring->drained && !ring->drained(ring->drained_context, slot)))
            previous = slot;
        else
            ring_free_slot(ring, ring_queue_remove(&ring->draining, previous), GFY_FATE_DELIVERED);
        slot = next;
    }
    if (ring->draining.count != before)
        ring->progress_ns = os_clock_ns();
}

gfy_status ring_descriptor(struct ring *ring, os_pollable *flag, intptr_t *descriptor)
{
    os_mutex_lock(&ring->lock);
    bool open = flag->open || os_pollable_open(flag);
    if (open)
        *descriptor = flag->handle;
    ring_wake_consumer(ring);
    ring_wake_source(ring);
    os_mutex_unlock(&ring->lock);
    if (open)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "cannot make a descriptor to wait on. Close some files, or "
                                   "raise the limit on open files (ulimit -n)");
}

void ring_set_paused(struct ring *ring, bool paused)
{
    os_mutex_lock(&ring->lock);
    if (ring->paused && !paused)
        ring->sequence.begun = false;
    ring->paused = paused;
    ring_wake_source(ring);
    os_mutex_unlock(&ring->lock);
}

gfy_status ring_check_failure(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    bool stopped = ring_stopped(ring);
    gfy_status status = ring->end.status == GFY_END ? GFY_OK : error_raise(&ring->end);
    os_mutex_unlock(&ring->lock);
    return stopped ? ring_explain_stop(ring) : status;
}

void ring_cancel(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    ring->cancelled = true;
    ring_wake_consumer(ring);
    ring_wake_source(ring);
    os_mutex_unlock(&ring->lock);
}

void ring_fault(struct ring *ring, gfy_status status)
{
    os_mutex_lock(&ring->lock);
    bool first = ring->fault.status == GFY_OK;
    error_keep(&ring->fault, status);
    ring_wake_consumer(ring);
    ring_wake_source(ring);
    os_mutex_unlock(&ring->lock);
    if (first)
        LOG(LOG_WARN, "capture %p failed: %s", (void *)ring, gfy_last_error());
}

gfy_status ring_explain_stop(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    gfy_status status = error_raise(&ring->fault);
    os_mutex_unlock(&ring->lock);
    if (status != GFY_OK)
        return status;
    return error_set(GFY_ERROR_CANCELLED, "the capture was stopped by gfy_capture_cancel");
}

bool ring_take_stall(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    bool stalled = ring->stalled;
    ring->stalled = false;
    ring_wake_consumer(ring);
    os_mutex_unlock(&ring->lock);
    return stalled;
}

bool ring_take_collect_request(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    bool due = ring->collect_requested && !ring_stopped(ring) &&
               (!ring->ready.count || ring->policy == GFY_CAPTURE_NEWEST);
    if (due) {
        ring->collect_requested = false;
        ring_wake_consumer(ring);
    }
    os_mutex_unlock(&ring->lock);
    return due;
}

size_t ring_held(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    size_t held = ring->held;
    os_mutex_unlock(&ring->lock);
    return held;
}

bool ring_is_drained(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    ring_reap(ring);
    bool drained = ring->draining.count == 0;
    os_mutex_unlock(&ring->lock);
    return drained;
}

void ring_count(struct ring *ring, gfy_capture_counts *counts)
{
    os_mutex_lock(&ring->lock);
    bool known = ring->numbering != NUMBERING_UNKNOWN && !sequence_is_stuck(&ring->sequence);
    uint64_t gaps = ring->sequence.missed;
    uint64_t missed = gaps > ring->starved_gaps ? gaps - ring->starved_gaps : 0;
    counts->delivered = ring->delivered;
    counts->overrun = ring->overrun + ring->underruns + (gaps - missed);
    missed += ring->missed;
    counts->superseded = ring->superseded;
    counts->unmatched = ring->unmatched;
    counts->damaged = ring->damaged;
    counts->waiting = ring->ready.count;
    os_mutex_unlock(&ring->lock);
    counts->missed = known ? missed : GFY_COUNT_UNKNOWN;
    counts->lost = counts->overrun + counts->superseded + missed + counts->unmatched;
    counts->produced = counts->delivered + counts->lost;
}
