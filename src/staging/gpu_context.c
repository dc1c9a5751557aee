/* A context's life after it is prepared: finishing, failing and closing. */
#include "staging/gpu_context.h"

#include "base/number.h"
#include "os/clock.h"
#include "staging/launch.h"

#include <stdlib.h>

#define FLUSH_TRIES 2

/* Only an error path polls in this way. */
#define FINISH_POLL_NS OS_MILLISECOND

const char *gfy_route_name(gfy_route route)
{
    static const char *const names[CONTEXT_ROUTES] = {
        "direct", "shortcut", "chain", "pump", "callback", "host", "peer-direct", "peer-staged"};
    return (size_t)route < COUNT_OF(names) ? names[route] : NULL;
}

/* Nobody could act on a failure here, and work that stays behind would be awaited for ever. */
void gpu_context_flush(const struct gpu_context *context, CUstream stream)
{
    for (int tries = 0; context->batches && tries < FLUSH_TRIES; tries++) {
        CUresult result = context->cuda->cuStreamQuery(stream);
        if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY)
            return;
    }
}

bool gpu_context_is_alive(const struct gpu_context *context)
{
    return pinned_is_registered(context->cuda, &context->counters);
}

static bool abandon_lanes(struct gpu_context *context)
{
    bool any = false;
    for (size_t i = 0; i < CONTEXT_LANES; i++)
        any |= lane_abandon(&context->lanes[i]);
    return any;
}

void gpu_context_abandon(struct gpu_context *context)
{
    abandon_lanes(context);
}

void gpu_context_cancel(struct gpu_context *context, const struct stream_state *state,
                        uint32_t first_number)
{
    for (size_t i = 0; i < CONTEXT_LANES; i++)
        lane_cancel(&context->lanes[i], state, first_number);
}

static bool abandon_if_gone(struct gpu_context *context)
{
    if (gpu_context_is_alive(context))
        return false;
    if (abandon_lanes(context))
        context->lost_transfers = true;
    return true;
}

void gpu_context_close_if_gone(struct gpu_context *context)
{
    if (context->closed || !abandon_if_gone(context))
        return;
    context->closed = true;
    for (size_t i = 0; i < CONTEXT_LANES; i++)
        lane_leave_pools(&context->lanes[i], context->pools);
    pinned_destroy(context->cuda, &context->rings);
}

static gfy_status finish_by_driver(struct gpu_context *context, uintptr_t low, uintptr_t high)
{
    const struct cuda_driver *cuda = context->cuda;
    TRY(CUDA_CALL(cuda, cuCtxPushCurrent, context->handle));
    gfy_status status = stream_states_finish(&context->streams, cuda, low, high);
    CUcontext popped;
    cuda->cuCtxPopCurrent(&popped);
    return status;
}

/* For a driver that will not wait. Its GPU may still be running, and would then wait for ever for
 * a job that was taken from the workers. Returns false if the context fails or goes meanwhile. */
static bool await_workers(struct gpu_context *context)
{
    for (struct stream_state *state = context->streams.first; state; state = state->next) {
        for (uint32_t jobs = state->runs; (int32_t)(jobs - state->runs_retired) > 0;) {
            if (!gpu_context_is_alive(context) ||
                cuda_is_fault(context->cuda->cuEventQuery(state->event)))
                return false;
            os_clock_sleep_ns(FINISH_POLL_NS);
        }
    }
    return true;
}

gfy_status gpu_context_finish(struct gpu_context *context, uintptr_t low, uintptr_t high)
{
    if (abandon_if_gone(context))
        return GFY_OK;
    gfy_status status = finish_by_driver(context, low, high);
    if (status == GFY_ERROR_GPU_FAULT || (status != GFY_OK && !await_workers(context)))
        gpu_context_abandon(context);
    return status;
}

gfy_status gpu_context_report(struct gpu_context *context)
{
    for (struct stream_state *state = context->streams.first; state; state = state->next)
        TRY(stream_state_report(state, true));
    if (context->lost_transfers)
        return error_set(GFY_ERROR_DRIVER,
                         "a context of GPU %d was reset or destroyed with transfers still queued. "
                         "Call gfy_wait first",
                         context->gpu);
    return GFY_OK;
}

void gpu_context_destroy(struct gpu_context *context)
{
    const struct cuda_driver *cuda = context->cuda;
    bool alive = context->counters.host && gpu_context_is_alive(context);
    bool pushed = alive && cuda->cuCtxPushCurrent(context->handle) == CUDA_SUCCESS;
    stream_states_destroy(&context->streams, alive ? cuda : NULL);
    helper_streams_destroy(&context->helpers, alive ? cuda : NULL);
    if (alive && context->pump_states)
        cuda->cuMemFree(context->pump_states);
    if (alive && context->module && !context->module_in_graph)
        cuda->cuModuleUnload(context->module);
    if (pushed)
        cuda->cuCtxPopCurrent(&context->handle);
    pinned_destroy(cuda, &context->rings);
    pinned_destroy(cuda, &context->counters);
    /* Last, since the frees above wait for any host function that can still run. */
    for (size_t i = 0; i < CONTEXT_LANES; i++)
        callback_forget(&context->lanes[i]);
    for (size_t i = 0; i < CONTEXT_SPARE_JOBS; i++)
        free(context->spare_jobs[i]);
    free(context);
}
