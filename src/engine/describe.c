/* Tells the caller which routes are taken, and why. */
#include "base/number.h"
#include "engine/context_guard.h"
#include "peer/peers.h"

const char *gfy_route_name(gfy_route route)
{
    static const char *const names[CONTEXT_ROUTES] = {
        "direct", "shortcut", "chain", "pump", "callback", "host", "peer-direct", "peer-staged"};
    return (size_t)route < COUNT_OF(names) ? names[route] : NULL;
}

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

static gfy_status find_context(struct context_guard *guard, const char *name, int gpu,
                               struct gpu_context **context)
{
    TRY(engine_check_gpu(guard->engine, name, gpu));
    TRY(context_guard_use_gpu(guard, gpu));
    *context = guard->context;
    return GFY_OK;
}

gfy_status gfy_describe_gpu(gfy_engine *engine, int gpu, const gfy_gpu_info **info)
{
    if (!info)
        return error_set(GFY_ERROR_ARGUMENT, "info is NULL");
    struct context_guard guard;
    struct gpu_context *context = NULL;
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = find_context(&guard, "gpu", gpu, &context);
    *info = context ? &context->info : NULL;
    context_guard_leave(&guard);
    return status;
}

static gfy_status judge_pair(struct context_guard *guard, int from_gpu, int to_gpu,
                             struct peer_verdict *verdict)
{
    struct gpu_context *from;
    struct gpu_context *to;
    TRY(find_context(guard, "from_gpu", from_gpu, &from));
    TRY(find_context(guard, "to_gpu", to_gpu, &to));
    if (from_gpu == to_gpu)
        return error_set(GFY_ERROR_ARGUMENT, "from_gpu and to_gpu are both %d", from_gpu);
    return peers_judge(guard, from, to, verdict);
}

gfy_status gfy_peer_route(gfy_engine *engine, int from_gpu, int to_gpu, gfy_route *route,
                          const char **reason)
{
    if (!route)
        return error_set(GFY_ERROR_ARGUMENT, "route is NULL");
    struct context_guard guard;
    struct peer_verdict verdict = {0};
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = judge_pair(&guard, from_gpu, to_gpu, &verdict);
    context_guard_leave(&guard);
    *route = verdict.direct ? GFY_ROUTE_PEER_DIRECT : GFY_ROUTE_PEER_STAGED;
    if (reason)
        *reason = verdict.reason;
    return status;
}
