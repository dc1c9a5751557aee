/* A submission: one call's hold on a stream while it queues there. Its context is current. */
#ifndef STAGING_SUBMISSION_H
#define STAGING_SUBMISSION_H

#include "staging/gpu_context.h"

struct submission {
    struct gpu_context *context;
    const struct cuda_driver *cuda;
    CUstream stream;
    struct stream_state *state; /* NULL while the stream is capturing a graph */
    struct graph_lane *graph;   /* then, once the call has a lane for the graph */
    size_t max_fragment_bytes;  /* that its lane is sure to take */
    uint32_t first_run;         /* the number that the call's first run gets */
    unsigned entries;           /* that the call has queued */
    unsigned recorded;          /* how many of those the stream's event covers */
    bool queried, was_idle;     /* the driver's answer, which is asked for only once */
    bool gpu_is_full;           /* so the call asks for no more scratch memory */
};

/* submission_end is safe on a zeroed submission, and after a failed submission_begin. */
gfy_status submission_begin(struct submission *submission, struct gpu_context *context,
                            CUstream stream);
void submission_end(struct submission *submission);

/* Calls a driver function that adds one entry to the stream, and yields a gfy_status. */
#define SUBMIT(submission, name, ...)                                                              \
    submission_note((submission), CUDA_CALL((submission)->cuda, name, __VA_ARGS__))

static inline gfy_status submission_note(struct submission *submission, gfy_status status)
{
    submission->entries += status == GFY_OK;
    return status;
}

/* Whether the stream has no work. */
bool submission_is_idle(struct submission *submission);
/* Whether new work on an idle stream starts at once, without waiting for the legacy stream. */
bool submission_stands_alone(const struct submission *submission);

/* Call before planning jobs that stage that many bytes. Under capture it reserves a lane for the
 * graph, or refuses with the capture intact. */
gfy_status submission_make_room(struct submission *submission, size_t bytes);
/* Queues a job, and owns it from here on even if that fails. */
gfy_status submit_job(struct submission *submission, struct job *job);
/* For a call that fails midway: keeps the workers off the buffers of the jobs that it has queued.
 */
void submission_cancel(struct submission *submission);

/* For a job's `queue`: GPU memory of the size of its lane's ring, up to LANE_MAX_SCRATCH_BYTES,
 * which the lane keeps. 0 if the GPU has none free. */
CUdeviceptr submission_scratch(struct submission *submission);

/* Lends a lane's ring for GPUs to use with no workers. It is free once the stream reaches this
 * point, and the stream must wait for everything that uses it before it is returned. */
gfy_status submission_borrow_ring(struct submission *submission, struct lane **lane);
gfy_status submission_return_ring(struct submission *submission, struct lane *lane);

/* Notes memory that the call uses, so that freeing or unpinning it waits for the stream. */
void submission_use(struct submission *submission, const void *address, size_t bytes);
void submission_count(struct submission *submission, gfy_route route, size_t bytes);
/* Records the stream's event, so that it covers what the call has queued so far. */
void submission_record(struct submission *submission);

/* Ask this before any other question about a stream, since some would invalidate a capture. */
gfy_status stream_is_capturing(const struct cuda_driver *cuda, CUstream stream, bool *capturing);

#endif
