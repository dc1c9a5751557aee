/* Begins and ends a submission, and keeps the stream's state up to date. */
#include "staging/submission.h"

#include "staging/graph.h"

gfy_status stream_is_capturing(const struct cuda_driver *cuda, CUstream stream, bool *capturing)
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

gfy_status submission_begin(struct submission *submission, struct gpu_context *context,
                            CUstream stream)
{
    const struct cuda_driver *cuda = context->cuda;
    *submission = (struct submission){.context = context,
                                      .cuda = cuda,
                                      .stream = stream,
                                      .max_fragment_bytes = context->max_fragment_bytes};
    bool capturing;
    TRY(stream_is_capturing(cuda, stream, &capturing));
    if (capturing)
        return GFY_OK;
    unsigned long long stream_id;
    TRY(CUDA_CALL(cuda, cuStreamGetId, stream, &stream_id));
    TRY(stream_states_obtain(&context->streams, cuda, stream_id, &submission->state));
    struct stream_state *state = submission->state;
    os_mutex_lock(&state->queueing);
    submission->first_run = state->runs;
    if (state->calls == state->calls_finished) {
        atomic_store_explicit(&state->low, UINTPTR_MAX, memory_order_relaxed);
        atomic_store_explicit(&state->high, 0, memory_order_relaxed);
    }
    return GFY_OK;
}

/* The transfers are queued whether or not this works, so a failure is none of the caller's. */
void submission_record(struct submission *submission)
{
    struct stream_state *state = submission->state;
    if (!state || submission->recorded == submission->entries)
        return;
    state->event_stale =
        submission->cuda->cuEventRecord(state->event, submission->stream) != CUDA_SUCCESS;
    state->calls++;
    submission->recorded = submission->entries;
}

void submission_end(struct submission *submission)
{
    if (submission->graph)
        graph_release_lane(submission);
    if (!submission->state)
        return;
    submission_record(submission);
    if (submission->entries)
        gpu_context_flush(submission->context, submission->stream);
    os_mutex_unlock(&submission->state->queueing);
    stream_state_release(submission->state);
}

void submission_cancel(struct submission *submission)
{
    if (submission->graph)
        graph_cancel(submission);
    if (submission->state && submission->state->runs != submission->first_run)
        gpu_context_cancel(submission->context, submission->state, submission->first_run);
}

/* A run that has not retired is still in the stream, which saves the 2.5 us of asking. */
bool submission_is_idle(struct submission *submission)
{
    const struct stream_state *state = submission->state;
    if (submission->entries || state->runs != state->runs_retired)
        return false;
    if (!submission->queried)
        submission->was_idle = submission->cuda->cuStreamQuery(submission->stream) == CUDA_SUCCESS;
    submission->queried = true;
    return submission->was_idle;
}

/* A blocking stream's work waits for the legacy stream too, which cannot be asked without risk to
 * another thread's graph capture. Asking the legacy stream itself covers the blocking ones. */
bool submission_stands_alone(const struct submission *submission)
{
    if (!submission->stream || submission->stream == CU_STREAM_LEGACY)
        return true;
    unsigned flags = 0;
    return submission->cuda->cuStreamGetFlags(submission->stream, &flags) == CUDA_SUCCESS &&
           flags & CU_STREAM_NON_BLOCKING;
}

void submission_use(struct submission *submission, const void *address, size_t bytes)
{
    struct stream_state *state = submission->state;
    uintptr_t start = (uintptr_t)address;
    if (state && start < state->low)
        atomic_store_explicit(&state->low, start, memory_order_relaxed);
    if (state && start + bytes > state->high)
        atomic_store_explicit(&state->high, start + bytes, memory_order_relaxed);
}

void submission_count(struct submission *submission, gfy_route route, size_t bytes)
{
    if (bytes)
        submission->context->route_bytes[route] += bytes;
}
