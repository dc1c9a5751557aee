/* Events. */
#include "emulator/gpu/capture.h"
#include "emulator/gpu/handle.h"

#include <stdlib.h>

#define ALL_EVENT_FLAGS 7

struct event {
    struct context *context;
    uint64_t id;
    bool timed, sleeps;
    struct work *work;             /* its last record; a reference */
    struct capture_point captured; /* or this, if that was in a capture */
};

static uint64_t last_id;

static void destroy(void *object)
{
    struct event *event = object;
    work_replace(&event->work, NULL);
    free(event);
}

static const struct handle_type event_type = {destroy, &counts.events};

CUresult emulated_cuEventCreate(CUevent *handle, unsigned flags)
{
    REQUIRE_VALID(handle && flags <= ALL_EVENT_FLAGS);
    struct event *event = calloc(1, sizeof *event);
    REQUIRE(event, CUDA_ERROR_OUT_OF_MEMORY);
    event->context = context_current();
    event->id = ++last_id;
    event->sleeps = flags & CU_EVENT_BLOCKING_SYNC;
    event->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    *handle = handle_open(&event_type, event, event->context);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult emulated_cuEventDestroy(CUevent handle)
{
    PASS(handle_enter(&event_type, handle));
    handle_close(handle);
    return CUDA_SUCCESS;
}

struct work **event_last_record(struct event_name name)
{
    struct event *event = handle_peek(&event_type, name.handle);
    return event && event->id == name.id ? &event->work : NULL;
}

void event_set_record(struct event_name name, struct work *work)
{
    struct event *event = handle_peek(&event_type, name.handle);
    event->captured.capture_id = 0;
    work_replace(&event->work, work);
}

static CUresult capture_external(struct stream *stream, struct node node)
{
    REQUIRE(stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    node.task = task_mark;
    return capture_add(stream, node);
}

CUresult emulated_cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned flags)
{
    struct stream *stream;
    REQUIRE_VALID(flags <= CU_EVENT_RECORD_EXTERNAL);
    PASS(stream_enter(stream_handle, &stream));
    struct event *event = handle_peek(&event_type, handle);
    REQUIRE(event && event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    if (flags)
        return capture_external(stream, (struct node){.records = {handle, event->id}});
    if (stream->capture) {
        work_replace(&event->work, NULL);
        return capture_record(stream, &event->captured);
    }
    event->captured.capture_id = 0;
    return stream_submit_mark(stream, NULL, &event->work);
}

CUresult emulated_cuEventRecord(CUevent handle, CUstream stream_handle)
{
    return emulated_cuEventRecordWithFlags(handle, stream_handle, 0);
}

CUresult emulated_cuCtxRecordEvent(CUcontext context_handle, CUevent handle)
{
    struct context *context = context_of(context_handle);
    PASS(context_enter(context));
    struct event *event = handle_peek(&event_type, handle);
    REQUIRE(event && event->context == context, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!capture_spoil_all(context, false), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    event->captured.capture_id = 0;
    return stream_mark_all(context, &event->work);
}

CUresult emulated_cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags)
{
    struct stream *stream;
    REQUIRE_VALID(flags <= CU_EVENT_WAIT_EXTERNAL);
    PASS(stream_enter(stream_handle, &stream));
    const struct event *event = handle_peek(&event_type, handle);
    REQUIRE(event, CUDA_ERROR_INVALID_HANDLE);
    if (flags)
        return capture_external(stream, (struct node){.awaits = {handle, event->id}});
    if (event->captured.capture_id)
        return capture_join(stream, &event->captured);
    if (!event->work)
        return CUDA_SUCCESS;
    if (stream->capture)
        return capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    return stream_submit_mark(stream, event->work, NULL);
}

static CUresult find_to_ask(CUevent handle, const struct event **event)
{
    *event = handle_peek(&event_type, handle);
    REQUIRE(*event, CUDA_ERROR_INVALID_HANDLE);
    PASS(context_health((*event)->context));
    PASS(capture_forbid_point(&(*event)->captured));
    return capture_check_unsafe_call();
}

CUresult emulated_cuEventQuery(CUevent handle)
{
    const struct event *event;
    PASS(find_to_ask(handle, &event));
    return work_observe(event->work) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult emulated_cuEventSynchronize(CUevent handle)
{
    const struct event *event;
    PASS(find_to_ask(handle, &event));
    caller.spins = event->context->spins && !event->sleeps;
    return work_synchronize(event->work, event->context);
}

static CUresult time_of(CUevent handle, double *time_ms)
{
    const struct event *event;
    PASS(find_to_ask(handle, &event));
    REQUIRE(event->timed && event->work, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(work_observe(event->work), CUDA_ERROR_NOT_READY);
    *time_ms = (double)event->work->finished_ns / 1e6;
    return CUDA_SUCCESS;
}

CUresult emulated_cuEventElapsedTime(float *elapsed_ms, CUevent start, CUevent end)
{
    double start_ms;
    double end_ms;
    REQUIRE_VALID(elapsed_ms);
    PASS(time_of(start, &start_ms));
    PASS(time_of(end, &end_ms));
    *elapsed_ms = (float)(end_ms - start_ms);
    return CUDA_SUCCESS;
}

CUresult emulated_cuEventElapsedTime_v2(float *elapsed_ms, CUevent start, CUevent end)
{
    return emulated_cuEventElapsedTime(elapsed_ms, start, end);
}
