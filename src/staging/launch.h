/* The two ways to queue the GPU's half of a job. Each prefix of what they queue can finish with no
 * further call to the driver. */
#ifndef STAGING_LAUNCH_H
#define STAGING_LAUNCH_H

#include "staging/submission.h"

/* How far the queueing of a published job has come. */
struct launch {
    struct submission *submission;
    struct lane *lane;
    struct job *job;
    bool on_idle_stream;
    bool in_call;       /* this thread runs the steps itself: the short cut */
    bool notified;      /* the workers know of the job */
    uint32_t fragments; /* whose moves are queued */
    uint32_t marked;    /* the last count queued or set, less the job's base */
    uint32_t awaited;   /* the most steps that a queued wait asks for */
    unsigned entries;   /* the queue's, when the job began */
};

/* Queues waits, copies and marks for the fragments from `launch->fragments` on, and the job's end.
 * Where a pump can take over, stops short of the stream's budget of queue entries. */
gfy_status chain_launch(struct launch *launch);
/* Queues the mark that frees the lane, for a job that was cut short. */
gfy_status chain_launch_end(struct launch *launch);

/* Queues one kernel for the fragments from `launch->fragments` on, and the job's end. */
gfy_status pump_launch(struct launch *launch);
/* Queues the same kernel as a link of the chain: it moves `count` fragments, and waits for nothing.
 */
gfy_status pump_launch_chunk(struct launch *launch, uint32_t count);

/* Call before queueing anything that waits for the workers. */
static inline void launch_notify(struct launch *launch, size_t workers)
{
    if (!launch->notified)
        pool_notify(launch->job->pool, workers);
    launch->notified = true;
}

static inline bool launch_is_whole(const struct launch *launch)
{
    return launch->job->base + launch->marked == launch->job->end;
}

#endif
