/* What the library knows of a stream. It outlives the stream's handle, which is never kept. */
#ifndef STAGING_STREAM_STATE_H
#define STAGING_STREAM_STATE_H

#include "cuda/driver.h"
#include "os/thread.h"

/* A failure after its call had returned. It belongs to a file, and is listed in the stream. */
struct late_failure {
    struct late_failure *next;
    struct error error;
};

struct stream_state {
    _Atomic(struct stream_state *) next;
    unsigned long long stream_id; /* under the list's lock */
    _Atomic unsigned users;       /* raised under the list's lock; it is not reused until 0 */

    /* Held by the call that queues on the stream. It comes before every other lock in staging. */
    os_mutex queueing;
    CUevent event; /* recorded after each transfer */
    /* The last cuEventRecord failed, so waiters must use cuCtxSynchronize. */
    _Atomic bool event_stale;
    /* The lowest and highest addresses given to submission_use by calls that may be unfinished. */
    _Atomic uintptr_t low, high;
    _Atomic uint32_t calls, calls_finished;

    _Atomic bool has_helpers; /* helper streams have worked for it */

    _Atomic(struct lane *) lane; /* the private lane that it used last */
    _Atomic uint32_t runs, runs_retired;
    _Atomic uint32_t news; /* changes when the stream reaches a run, or one retires */
    _Atomic unsigned sleepers;

    _Atomic bool failed;
    _Atomic uint32_t reports;      /* failures reported so far; raised before `failed` is cleared */
    os_mutex failure_lock;         /* a leaf; guards the list and the failures in it */
    struct late_failure *failures; /* not yet reported, oldest first */
};

/* One context's streams. The list only grows, so it can be walked without the lock. */
struct stream_states {
    _Atomic(struct stream_state *) first;
    os_mutex lock;
    size_t count;
    struct stream_state *recent; /* found last */
    struct stream_state *cursor; /* considered last for reuse */
};

/* Each of these two gives a state that must be released. The first gives NULL for a new stream. */
struct stream_state *stream_states_find(struct stream_states *streams,
                                        unsigned long long stream_id);
gfy_status stream_states_obtain(struct stream_states *streams, const struct cuda_driver *cuda,
                                unsigned long long stream_id, struct stream_state **obtained);
void stream_state_release(struct stream_state *state);
/* Waits for the transfers that may use addresses from `low` up to `high`; with 0 and UINTPTR_MAX,
 * for all transfers. The streams' context is current. */
gfy_status stream_states_finish(struct stream_states *streams, const struct cuda_driver *cuda,
                                uintptr_t low, uintptr_t high);
/* Waits until the calls that are queueing now have returned. */
void stream_states_await_calls(struct stream_states *streams);
/* `cuda` is NULL if the context is gone, and its events with it. */
void stream_states_destroy(struct stream_states *streams, const struct cuda_driver *cuda);

/* Keeps `status` and this thread's message, unless `failure` holds one that is still unreported. */
void stream_state_fail(struct stream_state *state, struct late_failure *failure, gfy_status status);
/* Makes the oldest unreported failure this thread's, and returns its status. `clear` clears all. */
gfy_status stream_state_report(struct stream_state *state, bool clear);
/* Reports and clears that one alone. The stream then no longer refers to it. */
gfy_status stream_state_report_one(struct stream_state *state, struct late_failure *failure);
/* Whether a failure is unreported now, or has been at any time since `reports` was read. */
bool stream_state_has_failed_since(const struct stream_state *state, uint32_t reports);

/* Wakes the threads in stream_state_await_news. */
void stream_state_announce(struct stream_state *state);
/* Sleeps unless `news` has changed from `seen`. */
void stream_state_await_news(struct stream_state *state, uint32_t seen, uint64_t timeout_ns);

#endif
