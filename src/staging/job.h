/* A job: anything that can fill or drain staging slots.
 *
 * A job's bytes are cut into `fragments`. Fragment f passes through slot f % `window` of a lane's
 * ring. The GPU moves the fragments in order, and the workers run `steps`, several at once. Step s
 * drains fragment s - `lead`, if the job drains, and then fills fragment s, if it fills. `lead` is
 * `window` for a job that fills, and else 0. So the whole ordering is two rules:
 *
 *   - step s may run once the stream has reached the job and the GPU has moved s + 1 - lead
 *     fragments;
 *   - the GPU may move fragment f once f + 1 + lead - window steps are done.
 *
 * Each side counts in a word of pinned memory, upward from the run's `base`:
 *
 *   gpu   base + 1 + n   the stream has reached the job, and n fragments are moved
 *         end            the GPU has finished with the ring; also the next run's base
 *   cpu   base + n       the first n steps are done
 *
 * A step may be split into `stripes`, which workers run side by side. It is done when they all are.
 */
#ifndef STAGING_JOB_H
#define STAGING_JOB_H

#include "base/number.h"
#include "cuda/driver.h"
#include "gpuferry/route.h"
#include "kernels/pump.h"

#include <stdatomic.h>

/* Where a chain's entries are: in the caller's stream, or in one of the overflow streams. */
#define CALLERS_QUEUE 0
#define QUEUES 5

struct job;
struct submission;

/* A place in a ring, as the CPU and the GPU address it. */
struct slot {
    char *host;
    CUdeviceptr device;
};

/* Advances whichever of the two addresses are set. */
static inline struct slot slot_after(struct slot slot, size_t bytes)
{
    return (struct slot){slot.host ? slot.host + bytes : NULL,
                         slot.device ? slot.device + bytes : 0};
}

/* What one worker is to fill or drain. */
struct step {
    const struct run *run;
    uint32_t fragment;
    unsigned stripe;
    struct slot slot;   /* of the whole fragment */
    struct slot header; /* of that slot, if the job has headers */
};

struct job_type {
    /* The CPU's half; either may be NULL. They run on many threads at once, make no CUDA call and
     * cannot fail: a file's store reports its own failures, so that the stream always goes on. */
    void (*fill)(const struct job *job, const struct step *step);
    void (*drain)(const struct job *job, const struct step *step);
    /* Queues the GPU's half of `count` fragments in adjacent slots. NULL for a job that
     * runs on the host alone: its `fill` does the work, and may use the slot as scratch. */
    gfy_status (*queue)(const struct job *job, struct submission *submission, uint32_t first,
                        uint32_t count, struct slot slot);
    /* Frees the job, on any thread, with no CUDA call. */
    void (*destroy)(struct job *job);
};

/* The router's answer, as far as staging acts on it. */
struct job_route {
    gfy_route name;
    bool in_call;   /* the stream is idle, and the calling thread runs the steps */
    bool by_kernel; /* a kernel moves the slots, and not the copy engine */
    bool uncounted; /* another job counts these bytes */
};

/* One pass of a job through a lane. */
struct run {
    /* Set before lane_publish. */
    struct job *job;
    struct stream_state *stream;
    struct pool *pool;
    size_t workers, max_workers; /* the job's, within the pool's size */
    struct graph_lane *graph;    /* if it is replayed by a graph */
    uint32_t number_in_graph;    /* from 1 */
    /* Set by lane_publish. */
    uint32_t number; /* among its stream's runs */
    uint32_t window, lead, steps, base, end;
    /* Changed under the lane's lock. */
    struct run *next;
    uint32_t limit;              /* `steps`, unless the run was cut short */
    uint32_t claimed;            /* steps that have begun */
    unsigned stripes_left;       /* of the last of those steps, that no worker has claimed */
    _Atomic unsigned pool_steps; /* that the pool's threads are in now; falls without the lock */
    _Atomic uint32_t done;
    size_t demand;            /* the workers that the pool has been asked for */
    unsigned entries[QUEUES]; /* that the run's chain takes in the driver's queues */
    bool listed;
    bool arrived;   /* the stream has reached it */
    bool cancelled; /* its remaining steps only zero their slots */
};

/* The first member of a larger struct. All but `references` and `run` is the plan, which does not
 * change once the job is submitted. */
struct job {
    const struct job_type *type;
    struct job_route route;
    size_t bytes;
    uint32_t fragments;
    size_t fragment_bytes; /* a multiple of 16, and at most the context's max_fragment_bytes */
    size_t header_bytes;   /* that each slot has besides, at the ring's end */
    unsigned stripes;      /* of each step; at least 1 */
    size_t workers;        /* how many it starts with */
    size_t max_workers;    /* how many it may wake if it falls behind the link */
    bool brief;            /* too short to gain from overlapping the CPU with the GPU */
    bool blocking;         /* its steps do file I/O, so they run on the file workers */
    bool serial;           /* a step begins only when those before it are done */

    /* How the pump would do the GPU's half. PUMP_NOTHING, with a `queue`, means that it cannot. */
    enum pump_kind pump_kind;
    struct pump_box pump_box;
    unsigned pump_blocks; /* 0 for as many as fill the link */

    _Atomic unsigned references;
    struct run run;
};

/* The counters wrap, and are compared as signed differences. */
#define JOB_MAX_FRAGMENTS ((size_t)1 << 30)

static inline gfy_status job_set_fragments(struct job *job, size_t fragments)
{
    if (fragments > JOB_MAX_FRAGMENTS)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%zu bytes are more than one transfer can stage. Is the size right?",
                         job->bytes);
    job->fragments = (uint32_t)fragments;
    return GFY_OK;
}

static inline bool job_on_host(const struct job *job)
{
    return !job->type->queue;
}

static inline bool job_suits_pump(const struct job *job)
{
    return job_on_host(job) || job->pump_kind != PUMP_NOTHING;
}

static inline void job_release(struct job *job)
{
    if (atomic_fetch_sub(&job->references, 1) == 1)
        job->type->destroy(job);
}

/* The steps that must be done before the GPU may have moved that many fragments. */
static inline uint32_t run_steps_before(const struct run *run, uint32_t fragments)
{
    return fragments + run->lead > run->window ? fragments + run->lead - run->window : 0;
}

/* The steps that must be done before the stream goes on. A pure upload has none left by then. */
static inline uint32_t run_final_steps(const struct run *run)
{
    return run->job->type->drain || job_on_host(run->job) ? run->steps : 0;
}

#endif
