/* Queueing the GPU's half of a run. Each prefix of what is queued can finish with no further call
 * to the driver, so a failure midway leaves no stream waiting. */
#ifndef STAGING_LAUNCH_H
#define STAGING_LAUNCH_H

#include "staging/submission.h"

/* How far the queueing of a published run has come. */
struct launch {
    struct submission *submission;
    struct lane *lane;
    struct run *run;
    CUstream callers_stream; /* the submission has an overflow stream in its place meanwhile */
    bool on_idle_stream;
    bool in_call;       /* this thread runs the steps itself */
    bool notified;      /* the workers know of the run */
    uint32_t fragments; /* whose moves are queued */
    uint32_t marked;    /* the last value of the GPU's counter queued or set, less the run's base */
    uint32_t awaited;   /* the most steps that a queued wait asks for */
    unsigned entries;   /* the submission's, when the launch began */
    bool end_unmarked;  /* as the lane's */

    size_t queue;     /* that it is queueing in */
    unsigned counted; /* the submission's entries that the lane knows of */
    int room;         /* in that queue, from there on */
};

enum lane_use {
    LANE_FOR_JOB,
    LANE_FOR_JOB_OR_PUMP, /* so the shared lane will do */
    LANE_FOR_LOAN         /* one of the first rings, which peer/ mirrors in GPU memory */
};

/* Gives the call a lane, on which it alone queues until lane_release. If that is another stream's,
 * this stream is first made to wait for it. */
gfy_status lane_reserve(struct submission *submission, enum lane_use use, struct lane **reserved);
void lane_release(struct submission *submission, struct lane *lane);

/* Queues marks, waits and copies for the fragments from `launch->fragments` on, and the run's end.
 * Where the pump can take over, stops when the driver's queues have no room left. */
gfy_status chain_launch(struct launch *launch);
/* Queues only the mark that frees the lane. */
gfy_status chain_launch_end(struct launch *launch);
/* For a graph: queues the writes that set the counters back and say which job has begun. */
gfy_status chain_launch_rewind(struct launch *launch);

gfy_status overflow_create(struct gpu_context *context);
/* Moves the launch to a stream whose queue has room for another chunk. If there is none, it is left
 * in the caller's stream. */
gfy_status overflow_find_room(struct launch *launch, bool *found);
/* The smallest chunk that the room left can afford. */
size_t overflow_min_chunk_bytes(const struct launch *launch);
/* Counts the launch's entries, and makes the caller's stream wait for any overflow stream. */
gfy_status overflow_finish(struct launch *launch);

/* Queues the pump for the fragments from `launch->fragments` on, and the run's end. */
gfy_status pump_launch(struct launch *launch);
/* Queues a kernel that moves `count` fragments as a link of the chain, and waits for nothing. */
gfy_status pump_launch_chunk(struct launch *launch, uint32_t count);
/* The same for a whole job, with one block to a fragment. The kernel then sets the GPU's counter to
 * `mark` past the run's base. */
gfy_status pump_launch_marking(struct launch *launch, uint32_t mark);

/* For drivers without stream waits: queues a host function that sets the GPU's counter to `mark`,
 * and waits for the workers' counter to reach `awaited` if that is not NULL. */
gfy_status callback_queue(struct lane *lane, const struct cuda_driver *cuda, CUstream stream,
                          uint32_t mark, const uint32_t *awaited);
/* Frees what belonged to host functions that a failed context skipped, or to those of a graph. */
void callback_forget(struct lane *lane);

/* Call before queueing anything that waits for the workers. */
static inline void launch_notify(struct launch *launch, size_t workers)
{
    if (!launch->notified)
        pool_notify(launch->run->pool, workers);
    launch->notified = true;
}

static inline bool launch_is_whole(const struct launch *launch)
{
    return launch->run->base + launch->marked == launch->run->end;
}

#endif
