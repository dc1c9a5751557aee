/* Tells the caller which routes are taken, and why. */
#include "base/number.h"
#include "engine/context_guard.h"
#include "peer/peers.h"

const char *gfy_route_name(gfy_route route)
{
    static const char *const names[STATION_ROUTES] = {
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
    for (struct station *station = engine->stations.first; station; station = station->next)
        *bytes += station->route_bytes[route];
    return GFY_OK;
}

static gfy_status find_station(struct scope *scope, const char *name, int gpu,
                               struct station **station)
{
    TRY(engine_check_gpu(scope->engine, name, gpu));
    TRY(scope_use_gpu(scope, gpu));
    *station = scope->station;
    return GFY_OK;
}

gfy_status gfy_describe_gpu(gfy_engine *engine, int gpu, const gfy_gpu_info **info)
{
    if (!info)
        return error_set(GFY_ERROR_ARGUMENT, "info is NULL");
    struct scope scope;
    struct station *station = NULL;
    gfy_status status = scope_enter(&scope, engine);
    if (status == GFY_OK)
        status = find_station(&scope, "gpu", gpu, &station);
    *info = station ? &station->info : NULL;
    scope_leave(&scope);
    return status;
}

static gfy_status judge_pair(struct scope *scope, int from_gpu, int to_gpu,
                             struct peer_verdict *verdict)
{
    struct station *from;
    struct station *to;
    TRY(find_station(scope, "from_gpu", from_gpu, &from));
    TRY(find_station(scope, "to_gpu", to_gpu, &to));
    if (from_gpu == to_gpu)
        return error_set(GFY_ERROR_ARGUMENT, "from_gpu and to_gpu are both %d", from_gpu);
    return peers_judge(scope, from, to, verdict);
}

gfy_status gfy_peer_route(gfy_engine *engine, int from_gpu, int to_gpu, gfy_route *route,
                          const char **reason)
{
    if (!route)
        return error_set(GFY_ERROR_ARGUMENT, "route is NULL");
    struct scope scope;
    struct peer_verdict verdict = {0};
    gfy_status status = scope_enter(&scope, engine);
    if (status == GFY_OK)
        status = judge_pair(&scope, from_gpu, to_gpu, &verdict);
    scope_leave(&scope);
    *route = verdict.direct ? GFY_ROUTE_PEER_DIRECT : GFY_ROUTE_PEER_STAGED;
    if (reason)
        *reason = verdict.reason;
    return status;
}
