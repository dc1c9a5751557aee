/* A dense array on the host and its counterpart on the GPU, with the steps that fill and check
 * them.
 */
#ifndef BENCH_TENSORS_PAIR_H
#define BENCH_TENSORS_PAIR_H

#include "bench/bench.h"

/* The host holds `count` matrices in C order. The GPU holds the same, or each one transposed. */
struct pair {
    gfy_type host_type, gpu_type; /* uint8, or any float */
    size_t count, rows, columns;
    bool transposed;
    enum bench_direction direction;

    struct bench_buffer host, gpu;
    struct bench_buffer mirror; /* pinned, of the size of `gpu` */
    struct bench_buffer plain;  /* on the GPU, for the host's array as it is */
};

/* The pair is their state. */
bench_step pair_fill, pair_check;

#endif
