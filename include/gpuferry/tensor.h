/* Copies of N-dimensional tensors, with any strides, converting their element type if asked.
 *
 * These behave as the calls of copy.h and file.h do, between the same kinds of memory. What is
 * really a span or a box takes that route. Anything else may need a kernel, and the first such call
 * in a context may wait while the kernels load: see GFY_OPEN_TENSOR_KERNELS.
 */
#ifndef GPUFERRY_TENSOR_H
#define GPUFERRY_TENSOR_H

#include "file.h"

/* The numbers are DLPack's. Its other codes may be used too, for types that are only copied. */
enum {
    GFY_TYPE_INT = 0,
    GFY_TYPE_UINT = 1,
    GFY_TYPE_FLOAT = 2,
    GFY_TYPE_OPAQUE = 3,
    GFY_TYPE_BFLOAT = 4,
    GFY_TYPE_BOOL = 6
};

/* An element has `bits` times `lanes` bits, which must be whole bytes. Those of one lane convert
 * into each other if they are bool (8 bits), integers of 8 to 64 bits, bfloat (16), or floats of 16
 * to 64. Floats round to nearest even, and integers wrap. A float becomes an integer by truncating
 * and saturating, and NaN gives 0. */
typedef struct {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
    uint8_t swapped; /* non-zero if its bytes are in the opposite order to this machine's */
} gfy_type;

#define GFY_MOST_DIMENSIONS 64

typedef struct {
    void *data; /* the element whose indices are all 0 */
    gfy_type type;
    int dimensions;
    const int64_t *shape;
    /* In elements, or NULL for C order. They may be negative, and in a source also 0. */
    const int64_t *strides;
    int strides_in_bytes; /* non-zero if they are in bytes, as NumPy's are */
} gfy_tensor;

/* Initialises a gfy_tensor from a DLTensor. */
/* clang-format off */
#define GFY_TENSOR_FROM_DLPACK(t) \
    {(char *)(t).data + (t).byte_offset, {(t).dtype.code, (t).dtype.bits, (t).dtype.lanes, 0}, \
     (t).ndim, (t).shape, (t).strides, 0}
/* clang-format on */

enum {
    GFY_CONVERT = 1 /* without it, two types that differ are refused */
};

/* The shapes must be equal. The destination may share no byte with itself or with the source.
 * Once dimensions that are contiguous in both have been merged, at most 16 may remain. */
GFY_API gfy_status gfy_copy_tensor(gfy_engine *engine, const gfy_tensor *dst, const gfy_tensor *src,
                                   unsigned flags, gfy_stream stream);

/* Copies srcs[i] to dsts[i], for up to GFY_MOST_PIECES pairs, in any order. No pair may write what
 * another reads or writes. An error names the pair's index. */
GFY_API gfy_status gfy_copy_tensors(gfy_engine *engine, const gfy_tensor *dsts,
                                    const gfy_tensor *srcs, size_t count, unsigned flags,
                                    gfy_stream stream);

/* A tensor in memory, and its place in a file, where it lies in C order with no padding. */
typedef struct {
    gfy_tensor tensor;
    gfy_type stored_type;
    uint64_t offset;
} gfy_stored_tensor;

GFY_API gfy_status gfy_read_tensors(gfy_file *file, const gfy_stored_tensor *tensors, size_t count,
                                    unsigned flags, gfy_stream stream);
GFY_API gfy_status gfy_write_tensors(gfy_file *file, const gfy_stored_tensor *tensors, size_t count,
                                     unsigned flags, gfy_stream stream);

#endif
