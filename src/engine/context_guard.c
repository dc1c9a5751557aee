/* Chooses the context that a call works in. */
#include "engine/context_guard.h"

#include "cuda/green.h"

/* A prepared context is known not to be green, which saves most calls the question. */
static CUcontext see_through_green(const gfy_engine *engine, CUcontext current)
{
    for (const struct gpu_context *context = engine->contexts.first; context;
         context = context->next)
        if (context->handle == current)
            return current;
    return green_see_through(&engine->cuda, current);
}

gfy_status context_guard_enter(struct context_guard *guard, gfy_engine *engine)
{
    *guard = (struct context_guard){.callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    guard->callers_cancel_state = os_thread_defer_cancel();
    guard->defers_cancel = true;
    TRY(engine_check(engine));
    guard->engine = engine;
    guard->cuda = &engine->cuda;
    TRY(CUDA_CALL(guard->cuda, cuThreadExchangeStreamCaptureMode, &guard->callers_mode));
    guard->relaxed = true;
    TRY(CUDA_CALL(guard->cuda, cuCtxGetCurrent, &guard->callers));
    guard->current = guard->callers = see_through_green(engine, guard->callers);
    return GFY_OK;
}

static void pop(struct context_guard *guard)
{
    if (guard->pushed)
        guard->cuda->cuCtxPopCurrent(&guard->current);
    guard->pushed = false;
    guard->current = guard->callers;
}

void context_guard_leave(struct context_guard *guard)
{
    pop(guard);
    if (guard->relaxed)
        guard->cuda->cuThreadExchangeStreamCaptureMode(&guard->callers_mode);
    guard->relaxed = false;
    if (guard->defers_cancel)
        os_thread_restore_cancel(guard->callers_cancel_state);
    guard->defers_cancel = false;
}

gfy_status context_guard_switch(struct context_guard *guard, CUcontext handle)
{
    if (handle == guard->current)
        return GFY_OK;
    pop(guard);
    if (handle == guard->callers)
        return GFY_OK;
    TRY(CUDA_CALL(guard->cuda, cuCtxPushCurrent, handle));
    guard->pushed = true;
    guard->current = handle;
    return GFY_OK;
}

gfy_status context_guard_switch_to_stream(struct context_guard *guard, CUstream stream)
{
    struct gpu_contexts *contexts = &guard->engine->contexts;
    CUcontext handle = guard->callers;
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        TRY(cuda_check(guard->cuda, green_stream_context(guard->cuda, stream, &handle),
                       "cuStreamGetCtx"));
    else if (!handle)
        TRY(gpu_contexts_context_on(contexts, contexts->home ? contexts->home->gpu : 0, &handle));
    return context_guard_switch(guard, handle);
}

gfy_status context_guard_use_context(struct context_guard *guard, CUcontext handle)
{
    TRY(context_guard_switch(guard, handle));
    return gpu_contexts_obtain(&guard->engine->contexts, handle, &guard->context);
}

gfy_status context_guard_use_stream(struct context_guard *guard, CUstream stream)
{
    TRY(context_guard_switch_to_stream(guard, stream));
    return context_guard_use_context(guard, guard->current);
}

gfy_status context_guard_use_gpu(struct context_guard *guard, int gpu)
{
    CUcontext handle = guard->callers;
    CUdevice callers_gpu = -1;
    pop(guard);
    CUresult result = handle ? guard->cuda->cuCtxGetDevice(&callers_gpu) : CUDA_SUCCESS;
    /* A reset leaves its context current, and that is as good as none. */
    if (result != CUDA_ERROR_CONTEXT_IS_DESTROYED)
        TRY(cuda_check(guard->cuda, result, "cuCtxGetDevice"));
    if (callers_gpu != gpu)
        TRY(gpu_contexts_context_on(&guard->engine->contexts, gpu, &handle));
    return context_guard_use_context(guard, handle);
}
