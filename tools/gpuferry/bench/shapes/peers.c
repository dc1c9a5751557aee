/* Copies between contexts and between GPUs. The driver is no rival here: it would try a direct
 * path that nobody has tested. */
#include "bench/shapes/sections.h"
#include "quantity.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* As many as a table has columns. */
#define MAX_GPUS 16

struct peer {
    CUdevice device;
    CUcontext context;
    CUstream stream;
    char name[16];
};

static struct shape_plan plan_between(const struct bench *bench, CUcontext from, CUcontext to)
{
    return (struct shape_plan){.from = {BENCH_DEVICE, .context = from},
                               .to = {BENCH_DEVICE, .context = to},
                               .extent = {bench_size(bench, SHAPES_LARGE_BYTES), 1, 1}};
}

static gfy_status race_staged(struct bench *bench, CUcontext other)
{
    struct shape_plan plan = plan_between(bench, bench->context, other);
    struct quantity size = quantity_bytes(plan.extent.width_bytes);
    struct shapes_result result;
    bench_row(bench, "%s", size.text);
    TRY(shapes_race(bench, plan, BENCH_UP, SHAPES_PINNED, &result));
    shapes_report(bench, &result);
    bool staged = strcmp(result.route, gfy_route_name(GFY_ROUTE_PEER_STAGED)) == 0;
    bench_target(bench,
                 (struct bench_goal){result.gpuferry.rate / result.pinned.rate, BENCH_RATIO,
                                     .at_least = 0.8, .cut = shapes_are_cut(bench) || !staged},
                 "%s staged between contexts, rate over pinned", size.text);
    return GFY_OK;
}

/* In an engine of its own, which may take no direct path and is closed before the context goes. */
gfy_status shapes_staged(struct bench *bench)
{
    bench_table(bench, "staged", "Staged between two contexts of one GPU");
    CUcontext other = NULL;
    if (CUDA_CALL(&bench->cuda, cuCtxCreate, &other, 0, bench->device) != GFY_OK) {
        bench_note(bench, "Left out: the staged route, which needs a second context: %s.",
                   gfy_last_error());
        return GFY_OK;
    }
    bench->cuda.cuCtxPopCurrent(&other);
    gfy_engine *usual = bench->engine;
    gfy_options options = bench->options;
    options.peers = "staged";
    struct error first = {0};
    error_keep(&first, gfy_open(&options, &bench->engine));
    if (first.status == GFY_OK) {
        error_keep(&first, race_staged(bench, other));
        error_keep(&first, gfy_close(bench->engine));
    }
    bench->engine = usual;
    bench->cuda.cuCtxDestroy(other);
    return first.status == GFY_OK ? GFY_OK : error_raise(&first);
}

static gfy_status open_peer(struct bench *bench, int gpu, struct peer *peer)
{
    const struct cuda_driver *cuda = &bench->cuda;
    snprintf(peer->name, sizeof peer->name, "to %d", gpu);
    TRY(CUDA_CALL(cuda, cuDeviceGet, &peer->device, gpu));
    TRY(CUDA_CALL(cuda, cuDevicePrimaryCtxRetain, &peer->context, peer->device));
    TRY(CUDA_CALL(cuda, cuCtxSetCurrent, peer->context));
    gfy_status status = CUDA_CALL(cuda, cuStreamCreate, &peer->stream, CU_STREAM_NON_BLOCKING);
    cuda->cuCtxSetCurrent(bench->context);
    return status;
}

static void close_peer(const struct cuda_driver *cuda, const struct peer *peer)
{
    if (peer->stream)
        cuda->cuStreamDestroy(peer->stream);
    if (peer->context)
        cuda->cuDevicePrimaryCtxRelease(peer->device);
}

static gfy_status report_route(struct bench *bench, const struct peer *peers, int from, int to)
{
    gfy_route route = GFY_ROUTE_DIRECT;
    const char *reason = "";
    if (from == to) {
        bench_text_cell(bench, peers[to].name, "");
        return GFY_OK;
    }
    TRY(gfy_peer_route(bench->engine, from, to, &route, &reason));
    bench_text_cell(bench, peers[to].name, route == GFY_ROUTE_PEER_DIRECT ? "direct" : "staged");
    if (from < to)
        bench_note(bench, "%d to %d: %s", from, to, reason);
    return GFY_OK;
}

static gfy_status report_rate(struct bench *bench, const struct peer *peers, int from, int to)
{
    struct shapes_result result = {.gpuferry.rate = NAN};
    struct shape_plan plan = plan_between(bench, peers[from].context, peers[to].context);
    plan.stream = peers[from].stream;
    if (from != to)
        TRY(shapes_race(bench, plan, BENCH_UP, 0, &result));
    bench_cell(bench, peers[to].name, result.gpuferry.rate, BENCH_RATE);
    return GFY_OK;
}

static gfy_status fill_matrix(struct bench *bench, const struct peer *peers, int count,
                              gfy_status (*report)(struct bench *, const struct peer *, int, int))
{
    for (int from = 0; from < count; from++) {
        bench_row(bench, "from GPU %d", from);
        for (int to = 0; to < count; to++)
            TRY(report(bench, peers, from, to));
    }
    return GFY_OK;
}

static gfy_status measure_peers(struct bench *bench, struct peer *peers, int count)
{
    for (int gpu = 0; gpu < count; gpu++)
        TRY(open_peer(bench, gpu, &peers[gpu]));
    bench_table(bench, "peer_routes", "Between GPUs: the route");
    TRY(fill_matrix(bench, peers, count, report_route));
    bench_table(bench, "peer_rates", "Between GPUs: the rate, in a stream of the source's GPU");
    return fill_matrix(bench, peers, count, report_rate);
}

gfy_status shapes_peers(struct bench *bench)
{
    int count = bench->cuda.gpus < MAX_GPUS ? bench->cuda.gpus : MAX_GPUS;
    if (count < 2) {
        bench_note(bench, "Left out: the matrix of GPUs, since there is only one.");
        return GFY_OK;
    }
    struct peer peers[MAX_GPUS] = {0};
    gfy_status status = measure_peers(bench, peers, count);
    for (int gpu = 0; gpu < count; gpu++)
        close_peer(&bench->cuda, &peers[gpu]);
    if (count < bench->cuda.gpus)
        bench_note(bench,
                   "Left out: the GPUs after the first %d. CUDA_VISIBLE_DEVICES chooses others.",
                   MAX_GPUS);
    return status;
}
