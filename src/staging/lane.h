/* A lane: one ring, its two counters, and the jobs queued on it. No function here calls CUDA. */
#ifndef STAGING_LANE_H
#define STAGING_LANE_H

#include "base/pool.h"
#include "staging/job.h"
#include "staging/stream_state.h"

#define LANE_MAX_WINDOW 512
#define LANE_LOAN_COUNTS 1

/* How one pool of workers sees a lane. */
struct lane_source {
    struct pool_source source;
    struct lane *lane;
    bool blocking;
    /* The GPU's count when there was last nothing to do, so that polling takes no lock. */
    _Atomic uint64_t stuck_at;
};

struct lane {
    struct slot ring;
    size_t ring_bytes;
    struct pump_counters *counters;
    CUdeviceptr device_counters;
    CUdeviceptr pump_state;
    /* A private lane's jobs take their turns in the order queued. A shared lane's come in any
     * order, and each is a pump that first wins the lane. */
    bool shared;
    struct lane_source sources[2]; /* indexed by a job's `blocking` */

    /* Under the station's lock, or with the lane reserved. */
    struct stream_state *owner;
    uint32_t owner_calls; /* the owner's `calls` after its last job here */
    bool reserved;        /* a call is queueing on it */

    /* Guards what follows and the jobs' progress. A leaf, and never held across a step. */
    os_mutex lock;
    struct job *first, *last;
    _Atomic uint32_t end;     /* of the last job published */
    _Atomic uint32_t base;    /* of the same */
    _Atomic unsigned entries; /* that the chains of its jobs take in the stream's queue */
    uint8_t stripes_done[LANE_MAX_WINDOW]; /* of each running step */
    struct handshake *first_handshake, *last_handshake;
    _Atomic unsigned callbacks_running;
};

void lane_init(struct lane *lane);
void lane_join_pools(struct lane *lane, struct pool *const pools[2]);
void lane_leave_pools(struct lane *lane, struct pool *const pools[2]);

/* Whether both sides have finished with the ring. */
bool lane_is_idle(const struct lane *lane);
/* Whether the last job's turn has come, so that the lane will be idle soon whatever else happens.
 */
bool lane_is_running_out(const struct lane *lane);

/* Lays the job out on the ring and shows it to the workers. The caller keeps one reference. */
gfy_status lane_publish(struct lane *lane, struct job *job);
struct slot lane_slot(const struct lane *lane, const struct job *job, uint32_t fragment);
void lane_add_entries(struct lane *lane, struct job *job, unsigned entries);
/* Keeps the lane busy with no job until the GPU's count is LANE_LOAN_COUNTS past what this gives.
 */
uint32_t lane_add_loan(struct lane *lane);

/* Counts on the GPU's behalf, which only a thread that knows the stream's place may do. */
void lane_mark(struct lane *lane, uint32_t value);
/* Whether the workers' count has reached `value`. */
bool lane_has_reached(const struct lane *lane, uint32_t value);

/* Runs one step on this thread, if one can run now. With a track, only a step of its jobs. */
bool lane_help(struct lane *lane, const struct stream_state *state);

/* For a job that could not be queued whole. The `steps` that the queued part waits for still take
 * place, but once this returns no step touches the caller's memory. */
void lane_cut(struct lane *lane, struct job *job, uint32_t steps);
/* Lets a track's jobs from a number on run their course without touching the caller's memory. */
void lane_disown(struct lane *lane, const struct stream_state *state, uint32_t first_number);
/* Takes back the counts of a private lane's last job, if cut with nothing queued. */
void lane_take_back(struct lane *lane, const struct job *job);
/* For a context that has failed or gone: drops every job, and says whether there was one. */
bool lane_abandon(struct lane *lane);

#endif
