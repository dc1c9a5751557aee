/* A copy between two tensors, as the workers' loops and the kernels both take it. */
#ifndef KERNELS_LAYOUT_H
#define KERNELS_LAYOUT_H

#include <stdint.h>

#define LAYOUT_MAX_DIMENSIONS 16

enum element_kind {
    ELEMENT_RAW, /* of any size, and only copied */
    ELEMENT_BOOL,
    ELEMENT_INT8,
    ELEMENT_UINT8,
    ELEMENT_INT16,
    ELEMENT_UINT16,
    ELEMENT_INT32,
    ELEMENT_UINT32,
    ELEMENT_INT64,
    ELEMENT_UINT64,
    ELEMENT_FLOAT16,
    ELEMENT_BFLOAT16,
    ELEMENT_FLOAT32,
    ELEMENT_FLOAT64,
    ELEMENT_KINDS
};

struct element {
    uint16_t kind;
    uint16_t swapped; /* 1 if its bytes are in the opposite order; never for one byte or RAW */
    uint32_t bytes;
};

/* One of the two tensors. Its address and strides may have any alignment. */
struct view {
    uint64_t address; /* of the element whose indices are all 0 */
    struct element element;
    int64_t strides[LAYOUT_MAX_DIMENSIONS]; /* in bytes; negative or 0 too */
};

/* Elements are numbered in C order, so the last dimension varies fastest. Either both views are
 * ELEMENT_RAW with equal sizes, or neither is RAW. */
struct layout {
    uint32_t dimensions;                   /* at least 1 */
    uint64_t shape[LAYOUT_MAX_DIMENSIONS]; /* none is 0 */
    struct view dst, src;
};

#endif
