/* What a public call changes in its thread, and puts back: the current context, and the capture
 * mode that would otherwise let our driver calls spoil another thread's graph capture. */
#ifndef ENGINE_CONTEXT_GUARD_H
#define ENGINE_CONTEXT_GUARD_H

#include "engine/engine.h"

struct scope {
    gfy_engine *engine;
    const struct cuda_driver *cuda;
    struct station *station; /* of the current context, after a scope_use_ call */
    /* A caller's green context goes by its primary context's handle. It stays current in that one's
     * place, so that NULL is still its own default stream. */
    CUcontext callers, current;
    CUstreamCaptureMode callers_mode;
    bool relaxed, pushed;
};

/* Checks the engine. Call scope_leave whatever the result. */
gfy_status scope_enter(struct scope *scope, gfy_engine *engine);
void scope_leave(struct scope *scope);

/* These make a context current. */
gfy_status scope_switch(struct scope *scope, CUcontext context);
gfy_status scope_switch_to_stream(struct scope *scope, CUstream stream);

/* These also find its station, and prepare one if need be. */
gfy_status scope_use_context(struct scope *scope, CUcontext context);
gfy_status scope_use_stream(struct scope *scope, CUstream stream);
/* The caller's context if that is on the GPU, else the engine's, else the primary one. */
gfy_status scope_use_gpu(struct scope *scope, int gpu);

#endif
