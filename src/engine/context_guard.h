/* What a public call changes in its thread, and puts back: the current context, whether it
 * can be cancelled, and the capture mode that would otherwise let our driver calls invalidate
 * another thread's graph capture. */
#ifndef ENGINE_CONTEXT_GUARD_H
#define ENGINE_CONTEXT_GUARD_H

#include "engine/engine.h"

struct context_guard {
    gfy_engine *engine;
    const struct cuda_driver *cuda;
    struct gpu_context *context; /* of the current context, after a context_guard_use_ call */
    /* A caller's green context goes by its primary context's handle. It stays current in that one's
     * place, so that NULL is still its own default stream. */
    CUcontext callers, current;
    CUstreamCaptureMode callers_mode;
    int callers_cancel_state;
    bool relaxed, pushed, defers_cancel;
};

/* Checks the engine. Call context_guard_leave whatever the result. */
gfy_status context_guard_enter(struct context_guard *guard, gfy_engine *engine);
void context_guard_leave(struct context_guard *guard);

/* These make a context current. */
gfy_status context_guard_switch(struct context_guard *guard, CUcontext handle);
gfy_status context_guard_switch_to_stream(struct context_guard *guard, CUstream stream);

/* These also set `context` to its record, and prepare one if need be. */
gfy_status context_guard_use_context(struct context_guard *guard, CUcontext handle);
gfy_status context_guard_use_stream(struct context_guard *guard, CUstream stream);
/* The caller's context if that is on the GPU, else the engine's, else the primary one. */
gfy_status context_guard_use_gpu(struct context_guard *guard, int gpu);

#endif
