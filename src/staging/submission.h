/* One call's hold on a stream, while it queues transfers there. The station's context is current.
 */
#ifndef STAGING_SUBMISSION_H
#define STAGING_SUBMISSION_H

#include "staging/gpu_context.h"

struct queue {
    struct station *station;
    const struct cuda_driver *cuda;
    CUstream stream;
    struct track *track;      /* NULL while the stream is capturing a graph */
    struct track *reports_to; /* gets the late failures */
    uint32_t first_job;       /* the number of the call's first */
    unsigned entries;         /* that the call has queued */
    bool was_busy;            /* so there is no use in asking again */
    unsigned sealed;          /* how many of those the track's event covers */
};

/* queue_end is safe on a zeroed queue, and after a failed queue_begin. */
gfy_status queue_begin(struct queue *queue, struct station *station, CUstream stream);
void queue_end(struct queue *queue);

/* Calls an entry point that adds one entry to the stream, and yields a gfy_status. */
#define QUEUE_CALL(queue, name, ...)                                                               \
    queue_note((queue), CUDA_CALL((queue)->cuda, name, __VA_ARGS__))

static inline gfy_status queue_note(struct queue *queue, gfy_status status)
{
    queue->entries += status == GFY_OK;
    return status;
}

/* Refuses a stream that is capturing. queue_job does so too, but perhaps after the call's other
 * parts were queued. */
gfy_status queue_check_staging(const struct queue *queue);

/* Whether the stream has no work, and whether new work there would wait for no other stream. */
bool queue_is_empty(struct queue *queue);
bool queue_stands_alone(const struct queue *queue);

/* Queues a job, and owns it from here on even if that fails. */
gfy_status queue_job(struct queue *queue, struct job *job);
/* For a call that fails midway: keeps the workers off the buffers of the jobs that it has queued.
 */
void queue_cancel(struct queue *queue);

/* A lane's ring, for GPUs to use with no workers. It is free once the stream reaches the borrowing,
 * and the stream must wait for all that uses it before it is returned. */
gfy_status queue_borrow_ring(struct queue *queue, struct lane **lane);
gfy_status queue_return_ring(struct queue *queue, struct lane *lane);

/* Notes host memory that the call uses, for those who must wait before they unpin it. */
void queue_use_host(struct queue *queue, const void *address, size_t bytes);
void queue_count(struct queue *queue, gfy_route route, size_t bytes);
/* Lets the track's event cover what is queued so far. */
void queue_seal(struct queue *queue);

/* Whether a stream is capturing a graph. Ask before anything else, which could spoil the capture.
 */
gfy_status queue_is_capturing(const struct cuda_driver *cuda, CUstream stream, bool *capturing);

#endif
