/* The ring: which slot is whose, who waits for one, and the counts. It makes no driver call.
 *
 *     FREE --claim--> FILLING --commit--> READY --take--> HELD --release--> DRAINING --> FREE
 */
#ifndef CAPTURE_RING_H
#define CAPTURE_RING_H

#include "base/error.h"
#include "capture/sources/sequence.h"
#include "gpuferry/feed.h"
#include "os/pollable.h"
#include "os/thread.h"

#define RING_MIN_SLOTS 2
#define RING_MAX_SLOTS 1024

/* A slot's frames take turns at these records, so that a second release of an old frame is not
 * taken for a release of the slot's present one. */
#define SLOT_RECORDS 4

enum slot_state {
    SLOT_FREE,
    SLOT_FILLING, /* the source's */
    SLOT_READY,
    SLOT_MOVING,  /* one thread is delivering or releasing it */
    SLOT_HELD,    /* the consumer's */
    SLOT_DRAINING /* released, but the GPU or a recorder still reads it */
};

struct frame_slot {
    size_t index;
    uint8_t *host;   /* NULL on the direct route */
    uint8_t *device; /* NULL for the host destination */

    /* These belong to whoever has the slot. */
    gfy_frame *frame;
    size_t offset; /* of the frame in the memory that the source wrote */
    uint32_t turn; /* counts the slot's deliveries */
    gfy_fate fate;

    /* Guarded by the ring's lock. */
    enum slot_state state;
    bool lent;
    uint32_t lent_turn;
    struct frame_slot *next;
    gfy_frame records[SLOT_RECORDS];
};

struct slot_queue {
    struct frame_slot *first;
    struct frame_slot *last;
    size_t count;
};

/* What the source's frame numbers say of losses that happen before the ring. */
enum ring_numbering {
    NUMBERING_UNKNOWN,     /* nothing */
    NUMBERING_CONSECUTIVE, /* each gap is a lost frame */
    NUMBERING_QUEUED,      /* the same, and a gap after the source held no slot is an overrun */
    NUMBERING_LOSSLESS     /* there are none */
};

struct ring {
    struct frame_slot *slots;
    size_t slot_count;
    gfy_capture_policy policy;
    /* Whether the GPU has finished with a released slot. Called under the lock, and never waits. */
    bool (*drained)(void *context, const struct frame_slot *slot);
    void *drained_context;

    /* Whether ring_take would not wait. Lets a polling consumer keep off the lock. */
    _Atomic bool consumer_ready;

    os_mutex lock; /* guards the rest. No other lock is taken, and no driver called, under it */
    os_condition for_consumer;
    os_condition for_source;
    os_pollable consumer_flag;
    os_pollable source_flag;
    struct slot_queue free, ready, draining;
    size_t filling;
    size_t held;
    uint64_t progress_ns; /* when a slot last began or finished draining */
    uint64_t stalled_ns;
    bool stalled;           /* slots have drained for so long that the GPU may have failed */
    bool collect_requested; /* the source may have frames for the consumer to collect */
    bool cancelled;
    struct error end;   /* the source's: reported after the frames that wait */
    struct error fault; /* the destination's: reported at once */
    enum ring_numbering numbering;
    struct sequence sequence;
    bool starved;          /* the last commit left the source without a slot */
    uint64_t starved_gaps; /* the part of the sequence's gaps that followed such a commit */
    uint64_t delivered, overrun, superseded, damaged;
};

/* `ring` is zeroed. */
gfy_status ring_create(struct ring *ring, size_t slots, gfy_capture_policy policy);
/* Leaves `ring` zeroed. */
void ring_destroy(struct ring *ring);
/* A time-out from the public interface, as a moment on the monotonic clock. 0 is long past. */
uint64_t ring_deadline(int timeout_ms);

/* For sources. Those that wait set no message. */

/* Takes a free slot. Returns GFY_ERROR_TIMEOUT at the deadline, GFY_PENDING when
 * the GPU falls under suspicion, and GFY_ERROR_CANCELLED once the ring is cancelled or faulted. */
gfy_status ring_claim(struct ring *ring, uint64_t deadline_ns, struct frame_slot **slot);
/* Queues a claimed slot with its frame, which the caller has checked. */
void ring_commit(struct ring *ring, struct frame_slot *slot, const gfy_frame *frame);
/* Counts a frame that found no slot. */
void ring_overrun(struct ring *ring, uint64_t sequence);
/* Has the consumer call the source's `collect`. */
void ring_request_collect(struct ring *ring);
void ring_set_numbering(struct ring *ring, enum ring_numbering numbering);
/* Ends the frames with GFY_END, or with a failure and this thread's message. */
void ring_end(struct ring *ring, gfy_status status);
/* Whether frames may still be committed. Sets a message if not. */
gfy_status ring_check_running(struct ring *ring);
/* Returns GFY_OK at the deadline, or GFY_ERROR_CANCELLED. */
gfy_status ring_sleep(struct ring *ring, uint64_t deadline_ns);
/* How long a source may sleep in poll, since a GPU that finishes with a slot wakes nobody. */
uint64_t ring_source_backoff_ns(struct ring *ring);

/* For the consumer. */

/* Takes the next frame's slot, as MOVING. `busy` says whether earlier frames are still in use.
 * Returns GFY_ERROR_TIMEOUT without a message, and GFY_PENDING if the GPU is under suspicion or
 * the source has prompted. */
gfy_status ring_take(struct ring *ring, uint64_t deadline_ns, struct frame_slot **slot, bool *busy);
void ring_finish_take(struct ring *ring, struct frame_slot *slot, bool delivered);
/* Finds a held frame's slot. */
gfy_status ring_find(struct ring *ring, const gfy_frame *frame, struct frame_slot **slot);
/* The same, and makes it MOVING. */
gfy_status ring_begin_release(struct ring *ring, const gfy_frame *frame, struct frame_slot **slot);
void ring_finish_release(struct ring *ring, struct frame_slot *slot, bool released);
/* Keeps a held frame's slot from being reused until it is returned. Once for each frame. */
gfy_status ring_borrow(struct ring *ring, const gfy_frame *frame, struct frame_slot **slot);
/* A frame that was not `recorded` may be borrowed again. */
void ring_return(struct ring *ring, struct frame_slot *slot, bool recorded);

void ring_cancel(struct ring *ring);
/* Fails the ring for good, with this thread's message. */
void ring_fault(struct ring *ring, gfy_status status);
/* The ring's fault, or else GFY_ERROR_CANCELLED, with a message. */
gfy_status ring_explain_stop(struct ring *ring);
/* Whether the GPU should be checked now. Clears the suspicion. */
bool ring_take_stall(struct ring *ring);
/* Whether frames should be collected before the next is taken. If so, clears the prompt. */
bool ring_take_collect_request(struct ring *ring);
size_t ring_held(struct ring *ring);
bool ring_is_drained(struct ring *ring);
/* A descriptor to poll. That of `source_flag` is readable when the source should call ring_claim,
 * and that of `consumer_flag` when ring_take would not wait. */
gfy_status ring_descriptor(struct ring *ring, os_pollable *flag, intptr_t *descriptor);
void ring_count(struct ring *ring, gfy_capture_counts *counts);

#endif
