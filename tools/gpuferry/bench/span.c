/* One contiguous copy, by gpuferry or by the driver. */
#include "bench/bench.h"

const char *const bench_direction_names[BENCH_DIRECTIONS] = {"up", "down"};

struct bench_span bench_span(enum bench_direction direction, struct bench_buffer host,
                             struct bench_buffer device, size_t bytes)
{
    host.bytes = device.bytes = bytes;
    return direction == BENCH_UP ? (struct bench_span){device, host}
                                 : (struct bench_span){host, device};
}

/* The link reads bytes that a core has just written at as little as half its rate, which would
 * flatter whatever is compared with pinned memory. So the GPU writes them. */
static gfy_status fill_from_gpu(struct bench *bench, const struct bench_span *span)
{
    TRY(bench_fill(bench, span->dst, bench->seed));
    TRY(bench_span_by_driver(bench, &(struct bench_span){span->src, span->dst}));
    return bench_fill(bench, span->dst, ~bench->seed);
}

gfy_status bench_span_fill(struct bench *bench, void *state)
{
    const struct bench_span *span = state;
    if (span->src.memory == BENCH_PINNED && span->dst.memory == BENCH_DEVICE)
        return fill_from_gpu(bench, span);
    return bench_fill(bench, span->src, bench->seed);
}

gfy_status bench_span_by_gpuferry(struct bench *bench, void *state)
{
    const struct bench_span *span = state;
    return gfy_copy(bench->engine, span->dst.address, span->src.address, span->src.bytes,
                    bench->stream);
}

/* The calls that cudaMemcpyAsync makes. */
gfy_status bench_span_by_driver(struct bench *bench, void *state)
{
    const struct bench_span *span = state;
    if (span->dst.memory == BENCH_DEVICE)
        return CUDA_CALL(&bench->cuda, cuMemcpyHtoDAsync, cuda_address(span->dst.address),
                         span->src.address, span->src.bytes, bench->stream);
    return CUDA_CALL(&bench->cuda, cuMemcpyDtoHAsync, span->dst.address,
                     cuda_address(span->src.address), span->src.bytes, bench->stream);
}

gfy_status bench_span_check(struct bench *bench, void *state)
{
    const struct bench_span *span = state;
    return bench_check(bench, span->dst, bench->seed);
}

struct bench_contender bench_span_contender(const char *name, bench_step *start,
                                            struct bench_span *span)
{
    bool pageable = span->src.memory == BENCH_PAGEABLE || span->dst.memory == BENCH_PAGEABLE;
    return (struct bench_contender){.name = name,
                                    .bytes = span->src.bytes,
                                    .baseline = pageable && start == bench_span_by_driver,
                                    .state = span,
                                    .prepare = bench_span_fill,
                                    .start = start,
                                    .verify = bench_span_check};
}
