/* A context's life after it is prepared: finishing, failing and closing. */
#include "staging/gpu_context.h"

#include "base/number.h"
#include "os/clock.h"
#include "staging/graph.h"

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

size_t gpu_context_unpinned_bytes(const struct gpu_context *context)
{
    return context->cap->bytes - size_min(context->cap->used, context->cap->bytes);
}

/* Several threads may each have seen room, so the cap is checked again here. */
gfy_status gpu_context_pin(struct gpu_context *context, size_t bytes, struct pinned_block *block)
{
    size_t added = block->host ? 0 : bytes;
    gfy_status status;
    if (atomic_fetch_add(&context->cap->used, added) + added <= context->cap->bytes)
        status = pinned_complete(context->cuda, bytes, context->info.numa_node, block);
    else
        status =
            error_set(GFY_ERROR_NO_MEMORY,
                      "GPU %d's pinned staging memory is used up. Raise the option staging_bytes",
                      context->gpu);
    if (block->host)
        context->pinned_bytes += added;
    else
        context->cap->used -= added;
    return status;
}

void gpu_context_unpin(struct gpu_context *context, struct pinned_block *block)
{
    context->cap->used -= block->bytes;
    context->pinned_bytes -= block->bytes;
    pinned_destroy(context->cuda, block);
}

gfy_status gpu_context_pin_ring(struct gpu_context *context, struct lane *lane, size_t bytes)
{
    TRY(gpu_context_pin(context, bytes, &lane->block));
    lane->ring = (struct slot){lane->block.host, lane->block.device};
    lane->ring_bytes = lane->block.bytes;
    return GFY_OK;
}

void gpu_context_free_ring(struct gpu_context *context, struct lane *lane)
{
    gpu_context_unpin(context, &lane->block);
}

bool gpu_context_is_alive(const struct gpu_context *context)
{
    return pinned_is_registered(context->cuda, &context->counters);
}

bool gpu_context_has_faulted(const struct gpu_context *context)
{
    return cuda_is_fault(context->cuda->cuEventQuery(context->lanes[0].event));
}

static bool abandon_lanes(struct gpu_context *context)
{
    bool any = false;
    for (size_t i = 0; i < context->lane_count; i++)
        any |= lane_abandon(&context->lanes[i]);
    graphs_abandon(context);
    return any;
}

void gpu_context_abandon(struct gpu_context *context)
{
    abandon_lanes(context);
}

void gpu_context_cancel(struct gpu_context *context, const struct stream_state *state,
                        uint32_t first_number)
{
    for (size_t i = 0; i < context->lane_count; i++)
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

static void free_rings(struct gpu_context *context)
{
    for (size_t i = CONTEXT_FIRST_LANES; i < CONTEXT_MAX_LANES; i++)
        gpu_context_free_ring(context, &context->lanes[i]);
    gpu_context_unpin(context, &context->rings);
}

void gpu_context_close_to_streams(struct gpu_context *context)
{
    if (context->closed)
        return;
    context->closed = true;
    for (size_t i = 0; i < context->lane_count; i++) {
        lane_abandon(&context->lanes[i]);
        lane_leave_pools(&context->lanes[i], context->pools);
    }
    free_rings(context);
}

/* The counters stay mapped, since a worker may be reading them, but they are no longer pinned. */
void gpu_context_close_if_gone(struct gpu_context *context)
{
    if (context->closed || !abandon_if_gone(context))
        return;
    gpu_context_close_to_streams(context);
    graphs_free_rings(context);
    context->cap->used -= atomic_exchange(&context->pinned_bytes, 0);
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
            if (!gpu_context_is_alive(context) || gpu_context_has_faulted(context))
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
    if (status == GFY_OK && context->graph_lanes && gpu_context_has_faulted(context))
        status = cuda_check(context->cuda, context->cuda->cuEventQuery(context->lanes[0].event),
                            "cuEventQuery");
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
    graphs_destroy(context, alive ? cuda : NULL);
    for (size_t i = 0; alive && i < CONTEXT_MAX_LANES; i++) {
        if (context->lanes[i].event)
            cuda->cuEventDestroy(context->lanes[i].event);
        if (context->lanes[i].scratch)
            cuda->cuMemFree(context->lanes[i].scratch);
    }
    for (size_t i = 0; alive && i < QUEUES; i++)
        if (context->overflow[i].stream)
            cuda->cuStreamDestroy(context->overflow[i].stream);
    if (alive && context->pump_states)
        cuda->cuMemFree(context->pump_states);
    if (alive && context->module && !context->module_in_graph)
        cuda->cuModuleUnload(context->module);
    if (alive && context->tensor_module && !context->module_in_graph)
        cuda->cuModuleUnload(context->tensor_module);
    if (pushed)
        cuda->cuCtxPopCurrent(&context->handle);
    free_rings(context);
    gpu_context_unpin(context, &context->counters);
    /* Last, since the frees above wait for any host function that can still run. */
    for (size_t i = 0; i < context->lane_count; i++)
        callback_forget(&context->lanes[i]);
    for (size_t i = 0; i < CONTEXT_SPARE_JOBS; i++)
        free(context->spare_jobs[i]);
    free(context);
}
