/* The sections of `gpuferry bench copy`, and what they share. */
#ifndef BENCH_COPY_SECTIONS_H
#define BENCH_COPY_SECTIONS_H

#include "bench/bench.h"

/* The size that most targets speak of. */
#define COPY_LARGE_BYTES GIB
/* How long a kernel keeps its stream busy while copies are queued behind it. */
#define COPY_KERNEL_NS (200 * OS_MILLISECOND)

struct copy_buffers {
    struct bench_buffer pageable, device;
};

/* The pageable buffer comes back touched, as memory in use would be. */
gfy_status copy_allocate(struct bench *bench, size_t bytes, struct copy_buffers *buffers);
/* A step that fills a span's source, then starts a kernel of COPY_KERNEL_NS in bench->stream. */
bench_step copy_fill_and_delay;
/* Whether a measurement on that many bytes, or behind such a kernel, is less than was wanted. */
bool copy_is_cut(const struct bench *bench, size_t wanted_bytes);

gfy_status copy_sweep(struct bench *bench);
gfy_status copy_back_to_back(struct bench *bench);
gfy_status copy_untouched(struct bench *bench);
gfy_status copy_duplex(struct bench *bench);
gfy_status copy_overlap(struct bench *bench);
gfy_status copy_calls(struct bench *bench);
gfy_status copy_cpu(struct bench *bench);
gfy_status copy_open(struct bench *bench);
gfy_status copy_cores(struct bench *bench);
gfy_status copy_neighbours(struct bench *bench);
gfy_status copy_graphs(struct bench *bench);
gfy_status copy_busy_stream(struct bench *bench);
gfy_status copy_queues(struct bench *bench);
gfy_status copy_huge(struct bench *bench);

#endif
