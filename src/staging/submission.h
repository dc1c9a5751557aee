/* One call's hold on a stream, while it queues transfers there. The station's context is current.
 */
#ifndef STAGING_SUBMISSION_H
#define STAGING_SUBMISSION_H

#include "staging/gpu_context.h"

struct submission {
    struct gpu_context *context;
    const struct cuda_driver *cuda;
    CUstream stream;
    struct stream_state *state;      /* NULL while the stream is capturing a graph */
    struct stream_state *reports_to; /* gets the late failures */
    uint32_t first_job;              /* the number of the call's first */
    unsigned entries;                /* that the call has queued */
    bool was_busy;                   /* so there is no use in asking again */
    unsigned recorded;               /* how many of those the track's event covers */
};

/* queue_end is safe on a zeroed queue, and after a failed queue_begin. */
gfy_status submission_begin(struct submission *submission, struct gpu_context *context,
                            CUstream stream);
void submission_end(struct submission *submission);

/* Calls an entry point that adds one entry to the stream, and yields a gfy_status. */
#define SUBMIT(submission, name, ...)                                                              \
    submission_note((submission), CUDA_CALL((submission)->cuda, name, __VA_ARGS__))

static inline gfy_status submission_note(struct submission *submission, gfy_status status)
{
    submission->entries += status == GFY_OK;
    return status;
}

/* Refuses a stream that is capturing. queue_job does so too, but perhaps after the call's other
 * parts were queued. */
gfy_status submission_check_staging(const struct submission *submission);

/* Whether the stream has no work, and whether new work there would wait for no other stream. */
bool submission_is_empty(struct submission *submission);
bool submission_stands_alone(const struct submission *submission);

/* Queues a job, and owns it from here on even if that fails. */
gfy_status submit_job(struct submission *submission, struct job *job);
/* For a call that fails midway: keeps the workers off the buffers of the jobs that it has queued.
 */
void submission_cancel(struct submission *submission);

/* A lane's ring, for GPUs to use with no workers. It is free once the stream reaches the borrowing,
 * and the stream must wait for all that uses it before it is returned. */
gfy_status submission_borrow_ring(struct submission *submission, struct lane **lane);
gfy_status submission_return_ring(struct submission *submission, struct lane *lane);

/* Notes host memory that the call uses, for those who must wait before they unpin it. */
void submission_use_host(struct submission *submission, const void *address, size_t bytes);
void submission_count(struct submission *submission, gfy_route route, size_t bytes);
/* Lets the track's event cover what is queued so far. */
void submission_record(struct submission *submission);

/* Whether a stream is capturing a graph. Ask before anything else, which could spoil the capture.
 */
gfy_status stream_is_capturing(const struct cuda_driver *cuda, CUstream stream, bool *capturing);

#endif
