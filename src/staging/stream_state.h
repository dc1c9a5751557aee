/* What the library knows of a stream. It outlives the stream's handle, which is never kept. */
#ifndef STAGING_STREAM_STATE_H
#define STAGING_STREAM_STATE_H

#include "cuda/driver.h"
#include "os/thread.h"

/* Room for the failure of one party, such as a file, that can also report it by itself. */
struct track_failure {
    struct track_failure *next;
    struct error error;
};

struct track {
    _Atomic(struct track *) next;
    unsigned long long stream_id; /* under the list's lock */
    _Atomic unsigned users;       /* raised under the list's lock; none may remain for reuse */

    /* Held by the call that queues on the stream. It comes before every other lock in staging. */
    os_mutex queueing;
    CUevent event;         /* recorded after each transfer */
    _Atomic bool unsealed; /* that failed, so the event does not cover everything */
    /* The hull of the host addresses in transfers that may be unfinished. */
    _Atomic uintptr_t low, high;
    _Atomic uint32_t calls, calls_finished;

    _Atomic bool has_sides; /* streams of other contexts have worked for it */

    _Atomic(struct lane *) lane; /* the private lane that it used last */
    _Atomic uint32_t jobs, jobs_retired;
    _Atomic uint32_t news; /* changes when a job arrives or retires */
    _Atomic unsigned sleepers;

    _Atomic bool failed;
    _Atomic uint32_t reports;       /* raised before `failed` is cleared */
    os_mutex failure_lock;          /* a leaf; guards the failures in the list too */
    struct track_failure *failures; /* not yet reported, oldest first */
    struct track_failure own_failure;
};

/* One context's tracks. The list only grows, so it can be walked without the lock. */
struct tracks {
    _Atomic(struct track *) first;
    os_mutex lock;
    size_t count;
    struct track *recent; /* found last */
    struct track *hand;   /* considered last for reuse */
};

/* Each of these two gives a track that must be released. The first gives NULL for a new stream. */
struct track *tracks_find(struct tracks *tracks, unsigned long long stream_id);
gfy_status tracks_obtain(struct tracks *tracks, const struct cuda_driver *cuda,
                         unsigned long long stream_id, struct track **obtained);
void track_release(struct track *track);
/* Waits for the transfers that may use host addresses from `low` up to `high`; with 0 and
 * UINTPTR_MAX, for all transfers. The tracks' context is current. */
gfy_status tracks_finish(struct tracks *tracks, const struct cuda_driver *cuda, uintptr_t low,
                         uintptr_t high);
/* Waits until the calls that are queueing now have finished doing so. */
void tracks_await_calls(struct tracks *tracks);
/* `cuda` is NULL if the context is gone, and its events with it. */
void tracks_destroy(struct tracks *tracks, const struct cuda_driver *cuda);

/* Keeps `status` and this thread's message, unless `failure` holds one that is still unreported. */
void track_fail(struct track *track, struct track_failure *failure, gfy_status status);
/* Makes the oldest unreported failure this thread's, and returns its status. `clear` clears all. */
gfy_status track_report(struct track *track, bool clear);
/* Reports and clears that one alone. The track then no longer refers to it. */
gfy_status track_report_one(struct track *track, struct track_failure *failure);
/* Whether a failure is unreported now, or has been at any time since `reports` was read. */
bool track_has_failed_since(const struct track *track, uint32_t reports);

/* Wakes the threads in track_await_news. */
void track_announce(struct track *track);
/* Sleeps unless `news` has changed from `seen`. */
void track_await_news(struct track *track, uint32_t seen, uint64_t timeout_ns);

#endif
