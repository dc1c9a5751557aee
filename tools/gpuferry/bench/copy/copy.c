/* gpuferry bench copy: contiguous copies between pageable memory and the GPU. */
#include "bench/copy/sections.h"

gfy_status copy_allocate(struct bench *bench, size_t bytes, struct copy_buffers *buffers)
{
    TRY(bench_allocate(bench, BENCH_DEVICE, bytes, &buffers->device));
    TRY(bench_allocate(bench, BENCH_PAGEABLE, bytes, &buffers->pageable));
    return bench_fill(bench, buffers->pageable, ++bench->seed);
}

gfy_status copy_fill_and_delay(struct bench *bench, void *state)
{
    TRY(bench_span_fill(bench, state));
    return bench_launch_delay(bench, bench_duration_ns(bench, COPY_KERNEL_NS), bench->stream);
}

bool copy_is_cut(const struct bench *bench, size_t wanted_bytes)
{
    return bench_size(bench, wanted_bytes) < wanted_bytes ||
           bench_duration_ns(bench, COPY_KERNEL_NS) < COPY_KERNEL_NS;
}

static const struct bench_section sections[] = {{"sweep", copy_sweep},
                                                {"back-to-back", copy_back_to_back},
                                                {"untouched", copy_untouched},
                                                {"duplex", copy_duplex},
                                                {"overlap", copy_overlap},
                                                {"calls", copy_calls},
                                                {"cpu", copy_cpu},
                                                {"open", copy_open},
                                                {"cores", copy_cores},
                                                {"neighbours", copy_neighbours},
                                                {"graphs", copy_graphs},
                                                {"busy-stream", copy_busy_stream},
                                                {"queues", copy_queues},
                                                {"huge", copy_huge},
                                                {0}};

const struct bench_kind copy_bench = {
    .summary = "pageable memory to and from the GPU", .sections = sections, .on_request = "huge"};
