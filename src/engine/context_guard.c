/* Chooses the context that a call works in. */
#include "engine/context_guard.h"

#include "cuda/green.h"

/* A station's context is known not to be green, which spares most calls the question. */
static CUcontext see_through_green(const gfy_engine *engine, CUcontext current)
{
    for (const struct station *station = engine->stations.first; station; station = station->next)
        if (station->context == current)
            return current;
    return green_see_through(&engine->cuda, current);
}

gfy_status scope_enter(struct scope *scope, gfy_engine *engine)
{
    *scope = (struct scope){.callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    TRY(engine_check(engine));
    scope->engine = engine;
    scope->cuda = &engine->cuda;
    TRY(CUDA_CALL(scope->cuda, cuThreadExchangeStreamCaptureMode, &scope->callers_mode));
    scope->relaxed = true;
    TRY(CUDA_CALL(scope->cuda, cuCtxGetCurrent, &scope->callers));
    scope->current = scope->callers = see_through_green(engine, scope->callers);
    return GFY_OK;
}

static void pop(struct scope *scope)
{
    if (scope->pushed)
        scope->cuda->cuCtxPopCurrent(&scope->current);
    scope->pushed = false;
    scope->current = scope->callers;
}

void scope_leave(struct scope *scope)
{
    pop(scope);
    if (scope->relaxed)
        scope->cuda->cuThreadExchangeStreamCaptureMode(&scope->callers_mode);
    scope->relaxed = false;
}

gfy_status scope_switch(struct scope *scope, CUcontext context)
{
    if (context == scope->current)
        return GFY_OK;
    pop(scope);
    if (context == scope->callers)
        return GFY_OK;
    TRY(CUDA_CALL(scope->cuda, cuCtxPushCurrent, context));
    scope->pushed = true;
    scope->current = context;
    return GFY_OK;
}

gfy_status scope_switch_to_stream(struct scope *scope, CUstream stream)
{
    struct stations *stations = &scope->engine->stations;
    CUcontext context = scope->callers;
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        TRY(cuda_check(scope->cuda, green_stream_context(scope->cuda, stream, &context),
                       "cuStreamGetCtx"));
    else if (!context)
        TRY(stations_context_on(stations, stations->home ? stations->home->gpu : 0, &context));
    return scope_switch(scope, context);
}

gfy_status scope_use_context(struct scope *scope, CUcontext context)
{
    TRY(scope_switch(scope, context));
    return stations_obtain(&scope->engine->stations, context, &scope->station);
}

gfy_status scope_use_stream(struct scope *scope, CUstream stream)
{
    TRY(scope_switch_to_stream(scope, stream));
    return scope_use_context(scope, scope->current);
}

gfy_status scope_use_gpu(struct scope *scope, int gpu)
{
    CUcontext context = scope->callers;
    CUdevice callers_gpu = -1;
    pop(scope);
    CUresult result = context ? scope->cuda->cuCtxGetDevice(&callers_gpu) : CUDA_SUCCESS;
    /* A reset leaves its context current, and that is as good as none. */
    if (result != CUDA_ERROR_CONTEXT_IS_DESTROYED)
        TRY(cuda_check(scope->cuda, result, "cuCtxGetDevice"));
    if (callers_gpu != gpu)
        TRY(stations_context_on(&scope->engine->stations, gpu, &context));
    return scope_use_context(scope, context);
}
