/* Kernels that stand for an application's own, in benchmarks and tests. Not part of the library. */
#ifndef KERNELS_WORKLOADS_H
#define KERNELS_WORKLOADS_H

#include <stdint.h>

extern const struct module_image workloads_image;
extern const char workloads_ptx[];

/* workload_delay: every block spins for the duration. */
struct workload_delay_task {
    uint64_t duration_ns;
};

/* workload_gate: holds its stream until the 32-bit word is not zero. Traps at the time-out. */
struct workload_gate_task {
    uint64_t word;
    uint64_t timeout_ns;
};

/* workload_occupy: a gate whose blocks each add one to the first of two words of device memory at
 * `arrivals`.
 * The block that brings it to `last_arrival` sets the word at `running`. */
struct workload_occupy_task {
    struct workload_gate_task gate;
    uint64_t arrivals;
    uint64_t running;
    uint32_t last_arrival;
};

/* workload_fill writes the pattern. workload_check adds the number of bytes that differ from it to
 * the 32-bit word of device memory at `mismatches`. workload_mix turns byte b into 3b + pattern. */
struct workload_bytes_task {
    uint64_t address;
    uint64_t bytes;
    uint64_t seed;
    uint64_t mismatches;
};

/* workload_transpose: writes the transpose of a matrix of 32-bit words, a tile to each block. The
 * grid has a block for every tile, and a block has WORKLOAD_TILE times a power of two threads. */
#define WORKLOAD_TILE 32

struct workload_transpose_task {
    uint64_t dst, src;
    uint32_t rows, columns; /* of the source */
};

/* Bytes 8n to 8n + 7 of the pattern, in little-endian order. No two words of a seed are equal. */
#define WORKLOAD_WORD(seed, n)                                                                     \
    (((uint64_t)(n) + 1) * 0x9e3779b97f4a7c15U ^ ((uint64_t)(seed) + 1) * 0xd1b54a32d192ed03U)
#define WORKLOAD_BYTE(seed, offset)                                                                \
    ((uint8_t)(WORKLOAD_WORD(seed, (offset) / 8) >> (offset) % 8 * 8))

#endif
