/* A job: anything that can fill or drain staging slots.
 *
 * A job has `fragments`. Fragment p passes through slot p % `window` of a lane's ring. The GPU
 * moves the fragments in order, and the workers run `steps`, several at once. Step s drains
 * fragment s - `lead`, if the job drains, and then fills fragment s, if it fills. `lead` is
 * `window` for a job that fills, and else 0. So the whole ordering is two rules:
 *
 *   - step s may run once the job's turn has come and the GPU has moved s + 1 - lead fragments;
 *   - the GPU may move fragment p once p + 1 + lead - window steps are done.
 *
 * Each side counts in a word of pinned memory, upward from the job's `base`:
 *
 *   gpu   base + 1 + n   the stream has reached the job, and n fragments are moved
 *         end            the GPU has finished with the ring; also the next job's base
 *   cpu   base + n       the first n steps are done
 *
 * A step may have several `strands`, which workers run side by side. It is done when they all are.
 */
#ifndef STAGING_JOB_H
#define STAGING_JOB_H

#include "base/number.h"
#include "cuda/driver.h"
#include "kernels/pump.h"

#include <stdatomic.h>

struct job;
struct submission;

/* One place in a ring, as each side addresses it. */
struct slot {
    char *host;
    CUdeviceptr device;
};

/* Either address may be missing. */
static inline struct slot slot_after(struct slot slot, size_t bytes)
{
    return (struct slot){slot.host ? slot.host + bytes : NULL,
                         slot.device ? slot.device + bytes : 0};
}

/* What one worker is to fill or drain. */
struct step {
    uint32_t fragment;
    unsigned stripe;
    struct slot slot; /* the whole fragment's */
};

struct job_type {
    /* The host's half; either may be NULL. They run on many threads at once and make no CUDA call.
     * After one fails, the rest of the slots are zeroed or left undrained, and the stream goes on.
     * They may fail only in a job of one strand. */
    gfy_status (*fill)(struct job *job, const struct step *step);
    gfy_status (*drain)(struct job *job, const struct step *step);
    /* Queues the GPU's half of `count` fragments in adjacent slots, from the calling thread. NULL
     * for a job that runs on the host alone: its `fill` does the work, and has the slot as scratch.
     */
    gfy_status (*submission)(struct job *job, struct submission *submission, uint32_t first,
                             uint32_t count, struct slot slot);
    /* Frees the job, on any thread, with no CUDA call. */
    void (*destroy)(struct job *job);
};

/* The first member of a larger struct, which starts out zeroed. */
struct job {
    const struct job_type *type;
    uint32_t fragments;
    size_t fragment_bytes; /* a multiple of 16, and at most the station's most_fragment_bytes */
    size_t bytes;          /* what the route counters are to count */
    size_t workers;        /* how many it can keep busy */
    size_t max_workers;    /* that it may call in if those fall behind the link */
    unsigned stripes;      /* of each step; 0 means 1 */
    bool counted;          /* or not, since its maker counts them under a route of its own */
    bool brief; /* on an idle stream, the caller had better run its steps than wait for workers */
    bool blocking; /* its steps may wait for long, so they run on threads of their own */

    /* How the pump would do the GPU's half. PUMP_NOTHING, with a `queue`, means that it cannot. */
    enum pump_kind pump_kind;
    struct pump_box pump_box;
    unsigned pump_blocks; /* 0 for as many as fill the link */
    bool prefers_pump;

    /* The rest is staging's own. These are set before the job is published: */
    struct stream_state *state;
    struct stream_state *reports_to; /* of the stream that the caller named */
    uint32_t number;                 /* among its track's jobs */
    struct pool *pool;
    uint32_t window, lead, steps, base, end;
    _Atomic unsigned references;
    /* These change under the lane's lock: */
    struct job *next;
    uint32_t limit;        /* `steps`, unless the job was cut short */
    uint32_t claimed;      /* steps that have begun */
    unsigned stripes_left; /* of the last of them, that nobody has claimed */
    _Atomic uint32_t done;
    size_t demand;    /* for workers, that the pool has counted */
    unsigned entries; /* that its chain takes in the stream's queue */
    bool listed, arrived, failed;
};

/* Counts wrap, and are compared as signed differences. */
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
    return !job->type->submission;
}

static inline bool job_suits_pump(const struct job *job)
{
    return job_on_host(job) || job->pump_kind != PUMP_NOTHING;
}

/* The part of a list's slot that holds its moves. */
static inline size_t job_header_bytes(const struct job *job)
{
    return size_min(job->fragment_bytes / PUMP_HEADER_FRACTION, PUMP_MAX_HEADER_BYTES);
}

/* The steps that must be done before the GPU may have moved `fragments`. */
static inline uint32_t job_steps_before(const struct job *job, uint32_t fragments)
{
    return fragments + job->lead > job->window ? fragments + job->lead - job->window : 0;
}

/* The steps that must be done before the stream goes on. A pure upload has none left by then. */
static inline uint32_t job_final_steps(const struct job *job)
{
    return job->type->drain || job_on_host(job) ? job->steps : 0;
}

static inline void job_release(struct job *job)
{
    if (atomic_fetch_sub(&job->references, 1) == 1)
        job->type->destroy(job);
}

#endif
