/* Copies between any two memories.
 *
 * Each behaves as cudaMemcpyAsync does on pinned memory: the call does not wait, the source is
 * read after all earlier work in the stream, and later work sees the finished result. Keep both
 * buffers valid until then. Descriptions may be dropped as soon as the call returns.
 *
 * Either end may be pageable, pinned, managed or any GPU's memory, or a mapped file, at any
 * alignment. The stream may belong to any GPU. On a stream that is capturing a graph, a copy that
 * has to be staged is refused with GFY_ERROR_UNSUPPORTED, and the capture stays intact.
 *
 * Bad arguments are refused with nothing queued. If the driver fails midway through a call, the
 * destination's contents are unspecified, and no worker touches either buffer again.
 */
#ifndef GPUFERRY_COPY_H
#define GPUFERRY_COPY_H

#include "engine.h"

/* The ends must not overlap. */
GFY_API gfy_status gfy_copy(gfy_engine *engine, void *dst, const void *src, size_t bytes,
                            gfy_stream stream);

typedef struct {
    void *dst;
    const void *src;
    size_t bytes;
} gfy_piece;

#define GFY_MOST_PIECES ((size_t)1 << 24)

/* Copies up to GFY_MOST_PIECES pieces of any size, direction and kind of memory, in any order.
 * No piece may write what another reads or writes. An error names the piece's index. */
GFY_API gfy_status gfy_copy_batch(gfy_engine *engine, const gfy_piece *pieces, size_t count,
                                  gfy_stream stream);

typedef struct {
    size_t width_bytes, rows, slices;
} gfy_extent;

/* In bytes. {0, 0} means tightly packed. With several slices, a `row` needs a `slice`. */
typedef struct {
    size_t row, slice;
} gfy_pitch;

/* Copies a box, and never touches its padding. The two boxes may interleave but share no byte.
 * A 2D copy has one slice: zero slices of a non-empty plane are refused as a likely slip. */
GFY_API gfy_status gfy_copy_3d(gfy_engine *engine, void *dst, gfy_pitch dst_pitch, const void *src,
                               gfy_pitch src_pitch, gfy_extent extent, gfy_stream stream);

/* Where a box begins in a CUDA array. The layers of a layered array count as its slices. */
typedef struct {
    void *handle; /* a cudaArray_t or CUarray */
    int gpu;      /* CUDA's ordinal of the GPU that holds it, which the driver cannot be asked */
    size_t x_bytes, row, slice;
} gfy_array;

/* Copy a box to and from a 1D, 2D or 3D array. `x_bytes` and `width_bytes` are whole elements. */
GFY_API gfy_status gfy_copy_to_array(gfy_engine *engine, gfy_array dst, const void *src,
                                     gfy_pitch src_pitch, gfy_extent extent, gfy_stream stream);
GFY_API gfy_status gfy_copy_from_array(gfy_engine *engine, void *dst, gfy_pitch dst_pitch,
                                       gfy_array src, gfy_extent extent, gfy_stream stream);

#endif
