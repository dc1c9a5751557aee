/* The source's side of the ring: claiming free slots and committing frames. */
#include "capture/ring_private.h"

#include "os/clock.h"

#include <inttypes.h>

/* A GPU that finishes with a slot wakes nobody, so a source that needs one polls. It sleeps for 1 /
 * BACKOFF_SHARE of the time since the last progress, within these bounds. */
#define MIN_BACKOFF_NS (10 * OS_MICROSECOND)
#define MAX_BACKOFF_NS OS_MILLISECOND
#define BACKOFF_SHARE 4

/* A faulted GPU never finishes with its slots, so after this long an application thread queries the
 * driver. The source's thread must not, since it may run during a device reset or the exit. */
#define STALL_NS (100 * OS_MILLISECOND)

static uint64_t backoff_ns(const struct ring *ring, uint64_t now_ns)
{
    if (!ring->draining.count || !ring->drained)
        return OS_FOREVER;
    uint64_t sleep_ns = (now_ns - ring->progress_ns) / BACKOFF_SHARE;
    if (sleep_ns < MIN_BACKOFF_NS)
        return MIN_BACKOFF_NS;
    return sleep_ns < MAX_BACKOFF_NS ? sleep_ns : MAX_BACKOFF_NS;
}

static bool detect_stall(struct ring *ring, uint64_t now_ns)
{
    if (!ring->draining.count || !ring->drained || now_ns - ring->progress_ns < STALL_NS ||
        now_ns - ring->stalled_ns < STALL_NS)
        return false;
    ring->stalled_ns = now_ns;
    ring->stalled = true;
    ring_wake_consumer(ring);
    return true;
}

static uint64_t time_left_ns(uint64_t deadline_ns, uint64_t now_ns)
{
    return deadline_ns == OS_FOREVER ? OS_FOREVER : deadline_ns - now_ns;
}

static gfy_status wait_for_free_slot(struct ring *ring, uint64_t deadline_ns)
{
    while (!ring_source_stopped(ring)) {
        ring_reap(ring);
        if (ring->free.count)
            return GFY_OK;
        os_pollable_set(&ring->source_flag, false);
        uint64_t now_ns = os_clock_ns();
        if (detect_stall(ring, now_ns))
            return GFY_PENDING;
        if (now_ns >= deadline_ns)
            return GFY_ERROR_TIMEOUT;
        uint64_t left_ns = time_left_ns(deadline_ns, now_ns);
        uint64_t sleep_ns = backoff_ns(ring, now_ns);
        os_condition_wait_cancellable(&ring->for_source, &ring->lock,
                                      sleep_ns < left_ns ? sleep_ns : left_ns);
    }
    return GFY_ERROR_CANCELLED;
}

gfy_status ring_claim(struct ring *ring, uint64_t deadline_ns, struct frame_slot **slot)
{
    os_mutex_lock(&ring->lock);
    gfy_status status = wait_for_free_slot(ring, deadline_ns);
    if (status == GFY_OK) {
        *slot = ring_queue_remove(&ring->free, NULL);
        ASSERT((*slot)->state == SLOT_FREE);
        (*slot)->state = SLOT_FILLING;
        ring->filling++;
    }
    ASSERT(ring_adds_up(ring));
    os_mutex_unlock(&ring->lock);
    return status;
}

static bool note_number(struct ring *ring, uint64_t number)
{
    if (ring->numbering != NUMBERING_CONSECUTIVE && ring->numbering != NUMBERING_QUEUED)
        return false;
    uint64_t before = ring->sequence.missed;
    bool late = sequence_note(&ring->sequence, number);
    uint64_t gap = ring->sequence.missed > before ? ring->sequence.missed - before : 0;
    uint64_t counted = gap < ring->underruns ? gap : ring->underruns;
    ring->underruns -= counted;
    ring->starved_gaps += ring->starved ? gap : counted;
    return late;
}

/* The waiting frame that an out-of-order frame goes after, or NULL if it goes first. */
static struct frame_slot *place_of_late(const struct ring *ring, uint64_t number)
{
    struct frame_slot *previous = NULL;
    for (struct frame_slot *slot = ring->ready.first; slot; slot = slot->next)
        if (slot->frame->sequence < number)
            previous = slot;
    return previous;
}

void ring_commit(struct ring *ring, struct frame_slot *slot, const gfy_frame *frame)
{
    os_mutex_lock(&ring->lock);
    ASSERT(slot->state == SLOT_FILLING);
    slot->frame = &slot->records[slot->turn % SLOT_RECORDS];
    *slot->frame = *frame;
    slot->given = slot->frame;
    slot->state = SLOT_READY;
    bool late = note_number(ring, frame->sequence);
    ring->filling--;
    ring->starved = ring->numbering == NUMBERING_QUEUED && !ring->filling;
    bool newest_only = ring->policy == GFY_CAPTURE_NEWEST;
    if (newest_only && late) {
        ring_supersede(ring, slot);
    } else {
        while (newest_only && ring->ready.count)
            ring_supersede(ring, ring_queue_remove(&ring->ready, NULL));
        ring_queue_insert(&ring->ready,
                          late ? place_of_late(ring, frame->sequence) : ring->ready.last, slot);
        ring_wake_consumer(ring);
    }
    ASSERT(ring_adds_up(ring) && (!newest_only || ring->ready.count <= 1));
    os_mutex_unlock(&ring->lock);
}

void ring_overrun(struct ring *ring, uint64_t sequence)
{
    os_mutex_lock(&ring->lock);
    note_number(ring, sequence);
    ring->overrun++;
    os_mutex_unlock(&ring->lock);
    LOG(LOG_DEBUG, "capture %p: frame %" PRIu64 " is lost, since no slot is free", (void *)ring,
        sequence);
}

void ring_underrun(struct ring *ring, uint64_t frames)
{
    os_mutex_lock(&ring->lock);
    ring->underruns += frames;
    os_mutex_unlock(&ring->lock);
}

void ring_set_numbering(struct ring *ring, enum ring_numbering numbering)
{
    os_mutex_lock(&ring->lock);
    ring->numbering = numbering;
    os_mutex_unlock(&ring->lock);
}

void ring_reclaim(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    for (size_t i = 0; i < ring->slot_count; i++)
        if (ring->slots[i].state == SLOT_FILLING)
            ring_free_slot(ring, &ring->slots[i], GFY_FATE_UNUSED);
    ring->filling = 0;
    ring->overrun += ring->underruns;
    ring->underruns = 0;
    ring->starved = false;
    ASSERT(ring_adds_up(ring));
    os_mutex_unlock(&ring->lock);
}

void ring_add_losses(struct ring *ring, uint64_t overrun, uint64_t missed)
{
    os_mutex_lock(&ring->lock);
    ring->overrun += overrun;
    ring->missed += missed;
    os_mutex_unlock(&ring->lock);
}

void ring_request_collect(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    ring->collect_requested = true;
    ring_wake_consumer(ring);
    os_mutex_unlock(&ring->lock);
}

void ring_end(struct ring *ring, gfy_status status)
{
    if (status == GFY_END)
        error_format("the source has no more frames");
    else
        LOG(LOG_WARN, "capture %p ends early: %s", (void *)ring, gfy_last_error());
    os_mutex_lock(&ring->lock);
    error_keep(&ring->end, status);
    ring_wake_consumer(ring);
    os_mutex_unlock(&ring->lock);
}

gfy_status ring_check_running(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    bool stopped = ring_stopped(ring);
    bool ended = ring->end.status != GFY_OK;
    os_mutex_unlock(&ring->lock);
    if (stopped)
        return ring_explain_stop(ring);
    if (ended)
        return error_set(GFY_ERROR_ARGUMENT, "no frame can be committed after gfy_feed_end");
    return GFY_OK;
}

gfy_status ring_sleep(struct ring *ring, uint64_t deadline_ns)
{
    os_mutex_lock(&ring->lock);
    for (uint64_t now_ns = os_clock_ns(); now_ns < deadline_ns && !ring_source_stopped(ring);
         now_ns = os_clock_ns())
        os_condition_wait(&ring->for_source, &ring->lock, time_left_ns(deadline_ns, now_ns));
    bool stopped = ring_source_stopped(ring);
    os_mutex_unlock(&ring->lock);
    return stopped ? GFY_ERROR_CANCELLED : GFY_OK;
}

uint64_t ring_source_backoff_ns(struct ring *ring)
{
    os_mutex_lock(&ring->lock);
    uint64_t sleep_ns = backoff_ns(ring, os_clock_ns());
    os_mutex_unlock(&ring->lock);
    return sleep_ns;
}
