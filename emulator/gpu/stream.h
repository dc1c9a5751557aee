/* Streams: queues of work, with the legacy stream's rules. */
#ifndef EMULATOR_STREAM_H
#define EMULATOR_STREAM_H

#include "emulator/gpu/race.h"
#include "emulator/gpu/work.h"

struct stream {
    struct context *context;
    struct context *green; /* that it was made in and ends with, or NULL */
    struct stream *next;   /* in its context */
    uint64_t id;
    uint64_t owner; /* the caller whose per-thread stream it is, or 0 */
    unsigned channel;
    bool blocking;
    unsigned references; /* its handle, its unfinished work, and callers that wait for room */

    struct work *first; /* unfinished work, in order; NULL when idle */
    struct work *last;  /* kept when done; a reference */
    struct queue own_queue;
    struct queue *last_queue;       /* that took its latest entry: its own, a channel's, or NULL */
    uint64_t flushed_serial;        /* under WDDM, later work is held back */
    uint64_t legacy_serial_awaited; /* the legacy stream's last work that this waits for */
    uint64_t serial_legacy_awaits;  /* this stream's last work that the legacy stream waits for */
    struct stream *next_busy;
    struct race_actor actor;

    struct capture *capture;
};

struct stream *stream_make(struct context *context, bool blocking);
/* Makes a stream for one branch of a graph that is launched on `trunk`. */
struct stream *stream_make_branch(const struct stream *trunk, unsigned branch);
/* Makes a stream with a handle. `green` may be NULL. */
CUresult stream_open(struct context *context, struct context *green, bool blocking,
                     CUstream *handle);
void stream_release(struct stream *stream);
/* Gives up the maker's reference. The stream goes once its work is done. */
void stream_abandon(struct stream *stream);
void stream_abandon_all(struct context *context);
/* Ends the calling thread's own streams. Called without the lock. */
void stream_end_thread(void);

/* Resolves a handle, the special ones too, and checks its context's health. */
CUresult stream_find(CUstream handle, struct stream **stream);
/* The same, after waiting for the context's lock. */
CUresult stream_enter(CUstream handle, struct stream **stream);

/* Queues the task, or captures it. Waits while its queue is full. If `queued` is given, it is
 * replaced by the new work, or by NULL for a task that was captured. */
CUresult stream_submit(struct stream *stream, const struct task *task, struct work **queued);
/* Queues a mark that takes no entry, as an event's record or wait does. The stream must not be
 * capturing. `after` is another stream's work to wait for, and both may be NULL. */
CUresult stream_submit_mark(struct stream *stream, struct work *after, struct work **queued);
/* Like stream_submit, for one or more tasks that take one entry together. */
CUresult stream_submit_batch(struct stream *stream, const struct task *tasks, size_t count);

/* Queues work that takes no entry, at once, and without the rules of capture or the legacy stream.
 */
CUresult stream_append(struct stream *stream, const struct task *task, struct work *after);

/* Of a context's streams, or its blocking ones alone. Work queued meanwhile is not awaited. */
bool stream_any_busy(const struct context *context, bool only_blocking);
void stream_await_all(struct context *context, bool only_blocking);
/* Replaces `mark` with work that is done once all that the context has queued so far is. */
CUresult stream_mark_all(struct context *context, struct work **mark);
/* Of a green context's own streams. */
void stream_await_green(const struct context *green);

#endif
