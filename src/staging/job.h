/* A job: anything that can fill or drain staging slots.
 *
 * A job has `pieces`. Piece p passes through slot p % `window` of a lane's ring. The GPU moves the
 * pieces in order, and the workers run `steps`, several at once. Step s drains piece s - `lead`, if
 * the job drains, and then fills piece s, if it fills. `lead` is `window` for a job that fills, and
 * else 0. So the whole ordering is two rules:
 *
 *   - step s may run once the job's turn has come and the GPU has moved s + 1 - lead pieces;
 *   - the GPU may move piece p once p + 1 + lead - window steps are done.
 *
 * Each side counts in a word of pinned memory, upward from the job's `base`:
 *
 *   gpu   base + 1 + n   the stream has reached the job, and n pieces are moved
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
struct queue;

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
struct portion {
    uint32_t piece;
    unsigned strand;
    struct slot slot; /* the whole piece's */
};

struct job_type {
    /* The host's half; either may be NULL. They run on many threads at once and make no CUDA call.
     * After one fails, the rest of the slots are zeroed or left undrained, and the stream goes on.
     * They may fail only in a job of one strand. */
    gfy_status (*fill)(struct job *job, const struct portion *portion);
    gfy_status (*drain)(struct job *job, const struct portion *portion);
    /* Queues the GPU's half of `count` pieces in adjacent slots, from the calling thread. NULL for
     * a job that runs on the host alone: its `fill` does the work, and has the slot as scratch. */
    gfy_status (*queue)(struct job *job, struct queue *queue, uint32_t first, uint32_t count,
                        struct slot slot);
    /* Frees the job, on any thread, with no CUDA call. */
    void (*destroy)(struct job *job);
};

/* The first member of a larger struct, which starts out zeroed. */
struct job {
    const struct job_type *type;
    uint32_t pieces;
    size_t piece_bytes;  /* a multiple of 16, and at most the station's most_piece_bytes */
    size_t bytes;        /* what the route counters are to count */
    size_t workers;      /* how many it can keep busy */
    size_t most_workers; /* that it may call in if those fall behind the link */
    unsigned strands;    /* of each step; 0 means 1 */
    bool counted;        /* or not, since its maker counts them under a route of its own */
    bool brief; /* on an idle stream, the caller had better run its steps than wait for workers */
    bool blocking; /* its steps may wait for long, so they run on threads of their own */

    /* How the pump would do the GPU's half. PUMP_NOTHING, with a `queue`, means that it cannot. */
    enum pump_kind pump_kind;
    struct pump_box pump_box;
    unsigned pump_blocks; /* 0 for as many as fill the link */
    bool prefers_pump;

    /* The rest is staging's own. These are set before the job is published: */
    struct track *track;
    struct track *reports_to; /* of the stream that the caller named */
    uint32_t number;          /* among its track's jobs */
    struct pool *pool;
    uint32_t window, lead, steps, base, end;
    _Atomic unsigned references;
    /* These change under the lane's lock: */
    struct job *next;
    uint32_t limit;        /* `steps`, unless the job was cut short */
    uint32_t claimed;      /* steps that have begun */
    unsigned strands_left; /* of the last of them, that nobody has claimed */
    _Atomic uint32_t done;
    size_t demand;    /* for workers, that the pool has counted */
    unsigned entries; /* that its chain takes in the stream's queue */
    bool listed, arrived, failed;
};

/* Counts wrap, and are compared as signed differences. */
#define JOB_MOST_PIECES ((size_t)1 << 30)

static inline gfy_status job_set_pieces(struct job *job, size_t pieces)
{
    if (pieces > JOB_MOST_PIECES)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%zu bytes are more than one transfer can stage. Is the size right?",
                         job->bytes);
    job->pieces = (uint32_t)pieces;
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

/* The part of a list's slot that holds its moves. */
static inline size_t job_header_bytes(const struct job *job)
{
    return size_min(job->piece_bytes / PUMP_HEADER_FRACTION, PUMP_MOST_HEADER_BYTES);
}

/* The steps that must be done before the GPU may have moved `pieces`. */
static inline uint32_t job_steps_before(const struct job *job, uint32_t pieces)
{
    return pieces + job->lead > job->window ? pieces + job->lead - job->window : 0;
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
