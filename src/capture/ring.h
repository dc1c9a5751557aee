/* The ring: which slot is whose, who waits for one, and the counts. It makes no driver call.
 *
 *     FREE --claim--> FILLING --commit--> READY --take--> HELD --release--> DRAINING --> FREE
 */
#ifndef CAPTURE_RING_H
#define CAPTURE_RING_H

#include "base/error.h"
#include "gpuferry/feed.h"
#include "os/pollable.h"
#include "os/thread.h"

#define RING_MIN_SLOTS 2
#define RING_MAX_SLOTS 1024

/* Each slot cycles through this many gfy_frame structs, so that releasing an old frame twice is not
 * mistaken for releasing the slot's current frame. */
#define SLOT_RECORDS 4

enum slot_state {
    SLOT_FREE,
    SLOT_FILLING, /* The source owns it. */
    SLOT_READY,
    SLOT_MOVING,  /* one thread is delivering or releasing it */
    SLOT_HELD,    /* The application holds its frame. */
    SLOT_DRAINING /* released, but the GPU or a borrower still reads it */
};

struct frame_slot {
    size_t index;
    uint8_t *host;   /* NULL on the direct route */
    uint8_t *device; /* NULL for the host destination */

    /* Unlocked: only the slot's current owner uses these. */
    gfy_frame *frame;
    const gfy_frame *given; /* to the application: `frame`, or its converted twin */
    size_t offset;          /* of the frame in the memory that the source wrote */
    uint32_t turn;          /* counts the slot's deliveries */
    gfy_fate fate;

    /* Guarded by the ring's lock. */
    enum slot_state state;
    unsigned loans;
    struct frame_slot *next;
    gfy_frame records[SLOT_RECORDS];
    gfy_frame twins[SLOT_RECORDS];
};

struct slot_queue {
    struct frame_slot *first;
    struct frame_slot *last;
    size_t count;
};

/* What a gap in the source's frame numbers means. */
enum ring_numbering {
    NUMBERING_UNKNOWN,     /* The numbers say nothing about losses. */
    NUMBERING_CONSECUTIVE, /* each gap is a lost frame */
    /* The same, but a gap after the source ran out of slots is an overrun. */
    NUMBERING_QUEUED,
    NUMBERING_TOLD,    /* The source counts its losses itself, with ring_add_losses. */
    NUMBERING_LOSSLESS /* The source loses no frames. */
};

/* A frame can be overtaken by at most a ring's worth of others. */
#define SEQUENCE_WINDOW 1024

/* Counts the gaps in a source's frame numbers, which may arrive out of order. Zeroed has seen
 * nothing. */
struct sequence {
    bool begun;
    bool repeated; /* a number came twice running */
    bool moved;    /* two numbers have differed */
    uint64_t lowest;
    uint64_t highest;
    uint64_t missed;
    uint64_t seen[SEQUENCE_WINDOW / 64]; /* for the numbers that end with `highest` */
};

/* Returns whether the number fills an earlier gap. Any other step back restarts the numbering. */
bool sequence_note(struct sequence *sequence, uint64_t number);

/* Whether the source gives every frame the same number, and so says nothing of its losses. */
static inline bool sequence_is_stuck(const struct sequence *sequence)
{
    return sequence->repeated && !sequence->moved;
}

struct ring {
    struct frame_slot *slots;
    size_t slot_count;
    gfy_capture_policy policy;
    enum ring_numbering numbering; /* The source sets it as it opens, before any frame. */
    /* Whether the GPU has finished with a released slot. Called under the lock, and never waits. */
    bool (*drained)(void *context, const struct frame_slot *slot);
    void *drained_context;

    /* Whether ring_take would return at once. Lets a polling consumer avoid the lock. */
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
    /* No slot has finished draining for so long that the GPU may have failed. */
    bool stalled;
    bool collect_requested; /* The consumer should call the source's `collect`. */
    bool cancelled;
    bool paused;        /* To the source, but not the consumer, this looks like `cancelled`. */
    struct error end;   /* Why the source ended. Reported after the waiting frames. */
    struct error fault; /* Why the capture failed. Reported at once. */
    struct sequence sequence;
    bool starved;          /* the last commit left the source without a slot */
    uint64_t starved_gaps; /* the part of the sequence's gaps that followed such a commit */
    uint64_t underruns;    /* from ring_underrun, and not yet seen as a gap */
    uint64_t delivered, overrun, superseded, damaged, unmatched;
    uint64_t missed; /* as told, beside the sequence's gaps */
};

/* `ring` is zeroed. */
gfy_status ring_create(struct ring *ring, size_t slots, gfy_capture_policy policy);
/* Leaves `ring` zeroed. */
void ring_destroy(struct ring *ring);
/* Converts a public time-out to a deadline on the monotonic clock. 0 means do not wait. */
uint64_t ring_deadline(int timeout_ms);

/* For sources. The calls that wait set no error message. */

/* Claims a free slot. Returns GFY_ERROR_TIMEOUT at the deadline, GFY_PENDING when draining has
 * stalled (see ring_take_stall), and GFY_ERROR_CANCELLED once the ring is paused, cancelled or
 * faulted. */
gfy_status ring_claim(struct ring *ring, uint64_t deadline_ns, struct frame_slot **slot);
/* Queues a claimed slot with its frame, which the caller has checked. */
void ring_commit(struct ring *ring, struct frame_slot *slot, const gfy_frame *frame);
/* Counts a frame that found no slot. */
void ring_overrun(struct ring *ring, uint64_t sequence);
/* Counts such frames for a source that knows how many there were, but not their numbers. The next
 * gaps in the numbers are put down to them. */
void ring_underrun(struct ring *ring, uint64_t frames);
/* For a source that learns only as it runs what its numbers mean. */
void ring_set_numbering(struct ring *ring, enum ring_numbering numbering);
/* Takes back every slot that the source has claimed, once nothing writes to them. */
void ring_reclaim(struct ring *ring);
/* Counts frames that were lost elsewhere. */
void ring_add_losses(struct ring *ring, uint64_t overrun, uint64_t missed);
/* Asks the consumer to call the source's `collect`. */
void ring_request_collect(struct ring *ring);
/* Ends the frames with GFY_END, or with a failure and this thread's message. */
void ring_end(struct ring *ring, gfy_status status);
/* Whether frames may still be committed. Sets a message if not. */
gfy_status ring_check_running(struct ring *ring);
/* Returns GFY_OK at the deadline, or GFY_ERROR_CANCELLED. */
gfy_status ring_sleep(struct ring *ring, uint64_t deadline_ns);
/* How long a source may sleep in poll, since a GPU that finishes with a slot wakes nobody. */
uint64_t ring_source_backoff_ns(struct ring *ring);

/* For the consumer. */

/* Takes the next frame's slot, and makes it MOVING. `busy` says whether earlier frames are still in
 * use. Returns GFY_ERROR_TIMEOUT without a message, and GFY_PENDING if draining has stalled or the
 * source has called ring_request_collect. With a NULL `slot`, it only waits for a frame. */
gfy_status ring_take(struct ring *ring, uint64_t deadline_ns, struct frame_slot **slot, bool *busy);
/* Marks and counts the frame of a MOVING slot as damaged, if it was good. */
void ring_note_damage(struct ring *ring, struct frame_slot *slot);
void ring_finish_take(struct ring *ring, struct frame_slot *slot, bool delivered);
/* In place of ring_finish_take: frees the slot, and counts its frame as unmatched. */
void ring_drop_unmatched(struct ring *ring, struct frame_slot *slot);
/* Finds a held frame's slot. */
gfy_status ring_find(struct ring *ring, const gfy_frame *frame, struct frame_slot **slot);
/* Finds a held frame's slot, and makes it MOVING. */
gfy_status ring_begin_release(struct ring *ring, const gfy_frame *frame, struct frame_slot **slot);
void ring_finish_release(struct ring *ring, struct frame_slot *slot, bool released);
/* Keeps a held frame's slot from reuse until ring_return. `turns` has a number for each slot, zero
 * at first, by which a borrower's second loan of a frame is refused: `deed` names what it does,
 * such as "recorded". `shared` says whether the frame is on another loan too. */
gfy_status ring_borrow(struct ring *ring, const gfy_frame *frame, uint32_t *turns, const char *deed,
                       struct frame_slot **slot, bool *shared);
/* Give `turns` to let the frame be borrowed again, and otherwise NULL. */
void ring_return(struct ring *ring, struct frame_slot *slot, uint32_t *turns);
/* Drops the frames that wait, and counts them as superseded. */
void ring_drop_waiting(struct ring *ring);
/* GFY_OK while frames wait or may come. Otherwise GFY_END, or the failure with its message. */
gfy_status ring_outcome(struct ring *ring);

/* A gap in the numbers across a pause is no loss. */
void ring_set_paused(struct ring *ring, bool paused);
/* Fails if the ring is cancelled or faulted, or its source has failed. */
gfy_status ring_check_failure(struct ring *ring);
void ring_cancel(struct ring *ring);
/* Fails the ring for good, with this thread's message. */
void ring_fault(struct ring *ring, gfy_status status);
/* The ring's fault, or else GFY_ERROR_CANCELLED, with a message. */
gfy_status ring_explain_stop(struct ring *ring);
/* Whether draining has stalled, so that the caller should check the GPU. Clears the flag. */
bool ring_take_stall(struct ring *ring);
/* Whether to call the source's `collect` before the next ring_take. If so, clears the request. */
bool ring_take_collect_request(struct ring *ring);
size_t ring_held(struct ring *ring);
bool ring_is_drained(struct ring *ring);
/* A descriptor to poll. That of `source_flag` is readable when the source should call ring_claim,
 * and that of `consumer_flag` when ring_take would not wait. */
gfy_status ring_descriptor(struct ring *ring, os_pollable *flag, intptr_t *descriptor);
void ring_count(struct ring *ring, gfy_capture_counts *counts);

#endif
