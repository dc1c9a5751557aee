/* A lane: one ring of slots, its two counters, and the runs queued on it. Nothing here calls CUDA.
 */
#ifndef STAGING_LANE_H
#define STAGING_LANE_H

#include "base/pool.h"
#include "memory/pinned.h"
#include "staging/job.h"
#include "staging/stream_state.h"

#define LANE_MAX_WINDOW 512
#define LANE_LOAN_COUNTS 1
#define LANE_MAX_SCRATCH_BYTES (16 * MIB)

/* How one pool of workers sees a lane. */
struct lane_source {
    struct pool_source source;
    struct lane *lane;
    bool blocking;
    /* The GPU's counter when there was last nothing to do, so that polling takes no lock. */
    _Atomic uint64_t stuck_at;
};

enum lane_kind {
    LANE_PRIVATE, /* its runs take their turns in the order queued */
    LANE_SHARED,  /* its runs come in any order, and each is a pump that first locks the lane */
    LANE_GRAPH    /* its runs are listed again at each launch of a graph */
};

struct lane {
    enum lane_kind kind;
    struct slot ring;
    size_t ring_bytes;
    struct pump_counters *counters;
    CUdeviceptr device_counters;
    CUdeviceptr pump_state;
    struct pinned_block block;         /* the ring, if it is no part of the context's first rings */
    CUevent event;                     /* for whoever has the lane reserved */
    _Atomic unsigned *context_entries; /* the sums of `entries` over a context's lanes */
    struct lane_source sources[2];     /* indexed by a job's `blocking` */

    /* Under the context's lock, or with the lane reserved. */
    struct stream_state *owner;
    uint32_t owner_calls;      /* the owner's `calls` after its last run here */
    CUdeviceptr scratch;       /* see submission_scratch */
    bool reserved;             /* a call is queueing on it */
    _Atomic bool end_unmarked; /* `event` tells of the last run's end, and not the GPU's counter */

    /* Guards what follows and the runs' progress. A leaf, and never held across a step. */
    os_mutex lock;
    struct run *first, *last;
    _Atomic uint32_t base, end;       /* of the last run published */
    _Atomic unsigned entries[QUEUES]; /* the sums of the listed runs' */
    bool steps_done[LANE_MAX_WINDOW]; /* but not counted, since an earlier one is not */
    struct handshake *first_handshake, *last_handshake;
    _Atomic unsigned callbacks_running;

    _Atomic uint8_t stripes_done[LANE_MAX_WINDOW]; /* of each step in progress. Needs no lock */

    /* The watchdog's own: the sum of the counters when it last changed, and the time then. */
    uint32_t watched_counts;
    uint64_t watched_since_ns;
};

void lane_init(struct lane *lane, enum lane_kind kind, struct slot counters);
/* Shows a lane to the workers, or hides it from them again. */
void lane_join_pools(struct lane *lane, struct pool *const pools[2]);
void lane_leave_pools(struct lane *lane, struct pool *const pools[2]);

bool lane_has_runs(struct lane *lane);
/* Whether the CPU and the GPU have both finished with the ring. */
bool lane_is_idle(const struct lane *lane);
/* Whether the stream has reached the lane's last run, so that no stalled work can keep it busy. */
bool lane_is_running_out(const struct lane *lane);

/* Lays a run out on the ring and lists it for the workers, with a reference to its job. */
gfy_status lane_publish(struct lane *lane, struct run *run);
struct slot lane_slot(const struct lane *lane, const struct run *run, uint32_t fragment);
struct slot lane_header(const struct lane *lane, const struct run *run, uint32_t fragment);
void lane_add_entries(struct lane *lane, struct run *run, size_t queue, unsigned entries);
/* For a graph: lane_publish in two halves, at the capture and at each launch. */
void lane_place(struct lane *lane, struct run *run);
void lane_replay(struct lane *lane, struct run *run);
/* Sets both counters to where the stream has just reached the run. Only for its host function. */
void lane_rewind(struct lane *lane, const struct run *run);
/* Keeps the lane busy, with no run, until the GPU's counter is LANE_LOAN_COUNTS past the result. */
uint32_t lane_add_loan(struct lane *lane);

/* Sets the GPU's counter from the CPU. Safe only while the stream is idle, or inside its host
 * function. */
void lane_mark(struct lane *lane, uint32_t value);
/* Whether the workers' counter has reached `value`. */
bool lane_has_reached(const struct lane *lane, uint32_t value);

/* Runs one step on this thread, if one can run now. With a stream, only a step of its runs. */
bool lane_help(struct lane *lane, const struct stream_state *stream);

/* The same for a worker, on a lane that has not joined the pools itself. */
bool lane_step_for_pool(struct lane *lane);

/* For a run that could not be queued whole. The first `steps`, which the queued part waits for, are
 * still counted, but once this returns no step touches the caller's memory. */
void lane_cut(struct lane *lane, struct run *run, uint32_t steps);
/* Cancels a stream's runs from a number on: they are counted through, touching no caller's memory.
 */
void lane_cancel(struct lane *lane, const struct stream_state *stream, uint32_t first_number);
/* Takes back the counts of a private lane's last run, if it was cut with nothing queued. */
void lane_take_back(struct lane *lane, const struct run *run);
/* For a context that has failed or gone: drops every run, and says whether there was one. */
bool lane_abandon(struct lane *lane);

/* Logs what the lane waits for, once its counters have stood still for `patience_ns`. */
void lane_report_stall(struct lane *lane, int gpu, uint64_t now_ns, uint64_t patience_ns);

#endif
