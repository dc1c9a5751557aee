/* Takes and leaves a stream's track. */
#include "staging/submission.h"

gfy_status queue_is_capturing(const struct cuda_driver *cuda, CUstream stream, bool *capturing)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = cuda->cuStreamIsCapturing(stream, &capture);
    *capturing = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the legacy stream cannot be used while a blocking stream is capturing a "
                         "graph. Pass another stream");
    return cuda_check(cuda, result, "cuStreamIsCapturing");
}

gfy_status queue_begin(struct queue *queue, struct station *station, CUstream stream)
{
    const struct cuda_driver *cuda = station->cuda;
    *queue = (struct queue){.station = station, .cuda = cuda, .stream = stream};
    bool capturing;
    TRY(queue_is_capturing(cuda, stream, &capturing));
    if (capturing)
        return GFY_OK;
    unsigned long long stream_id;
    TRY(CUDA_CALL(cuda, cuStreamGetId, stream, &stream_id));
    TRY(tracks_obtain(&station->tracks, cuda, stream_id, &queue->track));
    struct track *track = queue->track;
    os_mutex_lock(&track->queueing);
    queue->reports_to = track;
    queue->first_job = track->jobs;
    if (track->calls == track->calls_finished) {
        atomic_store_explicit(&track->low, UINTPTR_MAX, memory_order_relaxed);
        atomic_store_explicit(&track->high, 0, memory_order_relaxed);
    }
    return GFY_OK;
}

/* The transfers are queued whether or not this works, so a failure is none of the caller's. */
void queue_seal(struct queue *queue)
{
    struct track *track = queue->track;
    if (!track || queue->sealed == queue->entries)
        return;
    track->unsealed = queue->cuda->cuEventRecord(track->event, queue->stream) != CUDA_SUCCESS;
    track->calls++;
    queue->sealed = queue->entries;
}

void queue_end(struct queue *queue)
{
    if (!queue->track)
        return;
    queue_seal(queue);
    if (queue->entries)
        station_flush(queue->station, queue->stream);
    os_mutex_unlock(&queue->track->queueing);
    track_release(queue->track);
}

void queue_cancel(struct queue *queue)
{
    if (queue->track && queue->track->jobs != queue->first_job)
        station_disown(queue->station, queue->track, queue->first_job);
}

gfy_status queue_check_staging(const struct queue *queue)
{
    if (queue->track)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "the stream is capturing a graph, and a transfer that must be staged cannot "
                     "be replayed. Pin the host memory (gfy_pin), or transfer outside the capture");
}

bool queue_is_empty(struct queue *queue)
{
    if (!queue->was_busy)
        queue->was_busy =
            queue->entries || queue->cuda->cuStreamQuery(queue->stream) != CUDA_SUCCESS;
    return !queue->was_busy;
}

/* A blocking stream's work waits for the legacy stream too, which cannot be asked without risk to
 * another thread's graph capture. Asking the legacy stream itself covers the blocking ones. */
bool queue_stands_alone(const struct queue *queue)
{
    if (!queue->stream || queue->stream == CU_STREAM_LEGACY)
        return true;
    unsigned flags = 0;
    return queue->cuda->cuStreamGetFlags(queue->stream, &flags) == CUDA_SUCCESS &&
           flags & CU_STREAM_NON_BLOCKING;
}

void queue_use_host(struct queue *queue, const void *address, size_t bytes)
{
    struct track *track = queue->track;
    uintptr_t start = (uintptr_t)address;
    if (track && start < track->low)
        atomic_store_explicit(&track->low, start, memory_order_relaxed);
    if (track && start + bytes > track->high)
        atomic_store_explicit(&track->high, start + bytes, memory_order_relaxed);
}

void queue_count(struct queue *queue, gfy_route route, size_t bytes)
{
    if (bytes)
        queue->station->route_bytes[route] += bytes;
}
