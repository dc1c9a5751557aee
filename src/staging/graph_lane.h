/* What graph.c, which captures jobs, shares with graph_replay.c, which runs them. */
#ifndef STAGING_GRAPH_LANE_H
#define STAGING_GRAPH_LANE_H

#include "staging/graph.h"

struct graph_lane {
    struct pool_source source; /* first, so that a source is its lane */
    _Atomic(struct graph_lane *) next;
    struct gpu_context *context;
    struct lane lane;
    struct pinned_block counters;
    struct stream_state runs; /* stands in for the streams that the graph is launched on */
    CUevent launch_over;      /* recorded by every launch, and awaited by the next */
    CUevent job_over;         /* orders the lane's jobs within the capture */
    CUstream branch;          /* in which the host function is captured */

    /* Under the context's `capturing` lock. */
    uint64_t capture_id;
    CUstream stream; /* only compared, never used */

    /* Guards what follows. It comes before the lane's lock, and is held across no CUDA call. */
    os_mutex lock;
    struct job **jobs; /* in the order captured */
    size_t job_count, job_room;
    bool in_pool;
    bool abandoned;
    _Atomic bool in_launch; /* counted as a job of the pool, so that a worker keeps polling */
    _Atomic uint64_t watched_until;  /* after that, and out of a launch, it leaves the pool */
    _Atomic(struct graph_tie *) tie; /* NULL unless a graph has the lane */
};

/* Makes a user object, for the graph under capture, whose destructor frees the lane's jobs. */
gfy_status graph_lane_tie(struct graph_lane *graph, CUgraph captured);
/* `cuda` is NULL if the context is gone. */
void graph_lane_destroy(struct graph_lane *graph, const struct cuda_driver *cuda);
bool graph_lane_step(struct pool_source *source);
/* Host functions. The first follows the stream operations that begin a launch. The second stands in
 * for them, and for the first, where the driver has no stream waits. */
void graph_lane_wake(void *graph);
void graph_lane_begin_job(void *job);

#endif
