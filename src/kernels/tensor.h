/* What the tensor kernel is told.
 *
 * A block moves one tile at a time. A tile's extents are powers of two, so each bit of an element's
 * index in the tile stands for one fixed step through both tensors, and a thread finds its elements
 * by adding steps. Each side deals the bits out in the order of its own addresses: the low ones to
 * the threads, and the high ones to a thread's turns. Where the two orders differ, the elements
 * change hands in shared memory.
 */
#ifndef KERNELS_TENSOR_H
#define KERNELS_TENSOR_H

#include "kernels/layout.h"

extern const struct module_image tensor_image;

#define TILE_THREAD_BITS 8
/* Eight loads in flight for each thread hide the memory's latency, even if each is one byte. */
#define TILE_TURN_BITS 3
#define TILE_BITS (TILE_THREAD_BITS + TILE_TURN_BITS)
#define TILE_THREADS (1 << TILE_THREAD_BITS)
#define TILE_TURNS (1 << TILE_TURN_BITS)
/* The parts of a raw element are one more dimension. */
#define TILE_MAX_AXES (LAYOUT_MAX_DIMENSIONS + 1)

/* The way from one element of a tile to another. */
struct tile_step {
    uint64_t offset; /* in bytes, modulo 2^64 */
    uint32_t number; /* in the elements' numbering */
    /* A bit field for each of the tile's coordinates, with a guard bit above it. Adding a tile's
     * overhang carries into a guard bit just if the element lies outside the tensor. */
    uint32_t coordinates;
    uint32_t cell; /* in shared memory; these combine by exclusive or */
};

struct tile_side {
    uint64_t address;
    struct element element; /* of 1, 2, 4 or 8 bytes */
    uint32_t bytewise;      /* it is misaligned or swapped */
    struct tile_step thread_bits[TILE_THREAD_BITS], turns[TILE_TURNS];
};

/* A dimension with more than one tile. */
struct tile_axis {
    uint64_t dst_offset, src_offset; /* from one tile to the next */
    uint32_t number;
    uint32_t tiles;
    uint32_t reciprocal, shift; /* below 2^31, n / tiles is n * reciprocal >> shift */
    uint32_t overhang;          /* of the last tile, as `coordinates` */
};

/* move_tiles: of a tensor with under 2^31 elements, moves `count` from number `first` on. */
struct tiles_task {
    struct tile_side dst, src;
    uint32_t first, count;
    uint32_t tiles;
    uint32_t last_number; /* of a tile's last element, counted from its first */
    uint32_t guards;
    uint32_t overhang; /* in the dimensions with a single tile */
    uint32_t exchanges;
    uint32_t axis_count;
    struct tile_axis axes[TILE_MAX_AXES];
};

#endif
