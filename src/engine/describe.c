/* Tells the caller which routes are taken, and why. */
#include "base/number.h"
#include "engine/context_guard.h"

gfy_status gfy_route_bytes(gfy_engine *engine, gfy_route route, uint64_t *bytes)
{
    TRY(engine_check(engine));
    if (!bytes)
        return error_set(GFY_ERROR_ARGUMENT, "bytes is NULL");
    if (!gfy_route_name(route))
        return error_set(GFY_ERROR_ARGUMENT, "route is %d, which is no gfy_route", (int)route);
    *bytes = 0;
    for (struct gpu_context *context = engine->contexts.first; context; context = context->next)
        *bytes += context->route_bytes[route];
    return GFY_OK;
}

/* Written only when it has changed, since another thread may be reading an earlier answer. */
static const gfy_gpu_info *describe(struct gpu_context *context)
{
    os_mutex_lock(&context->lock);
    if (context->info.staging_bytes != context->pinned_bytes)
        context->info.staging_bytes = context->pinned_bytes;
    os_mutex_unlock(&context->lock);
    return &context->info;
}

gfy_status gfy_describe_gpu(gfy_engine *engine, int gpu, const gfy_gpu_info **info)
{
    if (!info)
        return error_set(GFY_ERROR_ARGUMENT, "info is NULL");
    struct context_guard guard;
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = engine_check_gpu(engine, "gpu", gpu);
    if (status == GFY_OK)
        status = context_guard_use_gpu(&guard, gpu);
    *info = status == GFY_OK ? describe(guard.context) : NULL;
    context_guard_leave(&guard);
    return status;
}
