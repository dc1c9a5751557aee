/* Many copies in one turn, and the time in their calls. */
#include "bench/copy/series.h"

static struct bench_span part_for(const struct copy_series *series, size_t copy)
{
    struct bench_span part = series->span;
    size_t offset = copy % (part.src.bytes / series->copy_bytes) * series->copy_bytes;
    part.dst.address += offset;
    part.src.address += offset;
    part.dst.bytes = part.src.bytes = series->copy_bytes;
    return part;
}

static gfy_status time_call(struct bench *bench, struct copy_series *series, struct bench_span part)
{
    uint64_t before = os_clock_ns();
    TRY(series->copy(bench, &part));
    uint64_t call_ns = os_clock_ns() - before;
    series->calls++;
    series->calls_ns += call_ns;
    if (call_ns > series->longest_call_ns)
        series->longest_call_ns = call_ns;
    return GFY_OK;
}

static gfy_status start_series(struct bench *bench, void *state)
{
    struct copy_series *series = state;
    if (series->kernel_ns)
        TRY(bench_launch_delay(bench, series->kernel_ns, bench->stream));
    for (size_t i = 0; i < series->copies; i++) {
        TRY(time_call(bench, series, part_for(series, i)));
        if (series->wait)
            TRY(series->wait(bench, NULL));
    }
    return GFY_OK;
}

struct bench_contender copy_series_contender(const char *name, struct copy_series *series)
{
    struct bench_span *span = &series->span;
    size_t parts = size_min(series->copies, span->src.bytes / series->copy_bytes);
    span->dst.bytes = span->src.bytes = parts * series->copy_bytes;
    struct bench_contender contender = bench_span_contender(name, series->copy, span);
    contender.bytes = series->copies * series->copy_bytes;
    contender.start = start_series;
    return contender;
}

gfy_status copy_series_race(struct bench *bench, struct bench_contender *contenders, size_t count,
                            unsigned rounds, gfy_route route, double *share)
{
    uint64_t before = 0;
    uint64_t after = 0;
    TRY(gfy_route_bytes(bench->engine, route, &before));
    TRY(rounds ? bench_race_rounds(bench, contenders, count, rounds)
               : bench_race(bench, contenders, count));
    TRY(gfy_route_bytes(bench->engine, route, &after));
    const struct copy_series *ours = contenders[0].state;
    *share = (double)(after - before) / (double)(ours->calls * ours->copy_bytes);
    return GFY_OK;
}
