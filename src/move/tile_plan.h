/* Plans one launch of the tensor kernel. Nothing here calls the driver. */
#ifndef MOVE_TILE_PLAN_H
#define MOVE_TILE_PLAN_H

#include "kernels/tensor.h"

struct tile_dimension {
    uint64_t extent;
    int64_t dst_stride, src_stride;
};

/* Elements of a layout that are still to be planned, in units that one access of a thread moves. */
struct tile_range {
    uint64_t dst_address, src_address;
    struct element dst, src;
    uint64_t first, count;
    uint32_t rank;
    struct tile_dimension dimensions[TILE_MAX_AXES];
};

struct tile_range tile_range_of(const struct layout *layout, uint64_t first, uint64_t count);
/* Plans as much of the range's start as suits one launch, and takes that off the range. That is
 * usually all of it. The range is not empty. */
void tile_plan_next(struct tile_range *range, struct tiles_task *task);

#endif
