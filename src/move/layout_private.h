/* What the files that implement layout.h share. */
#ifndef MOVE_LAYOUT_PRIVATE_H
#define MOVE_LAYOUT_PRIVATE_H

#include "move/layout.h"

/* No tensor's size or reach is greater, so that two of them can be added without overflow. */
#define LAYOUT_MAX_BYTES ((uint64_t)1 << 62)

enum side {
    SIDE_DST,
    SIDE_SRC,
    SIDES
};

struct axis {
    uint64_t extent;        /* at least 2 */
    int64_t strides[SIDES]; /* in bytes */
};

/* A layout's dimensions, as they are sorted and merged. There is room for all of a caller's, and
 * one more for the parts of an element. */
struct axes {
    uint32_t count;
    uint64_t addresses[SIDES];
    struct axis list[GFY_MOST_DIMENSIONS + 1];
};

static inline uint64_t stride_magnitude(int64_t stride)
{
    return stride < 0 ? 0 - (uint64_t)stride : (uint64_t)stride;
}

/* Reverses, sorts and merges, as layout_order_by does. */
void axes_order_by(struct axes *axes, enum side side);
/* Sets all but the layout's elements, which must be set already. The axes must fit. */
void axes_store(const struct axes *axes, struct layout *layout);

/* Takes a layout that is ordered by its destination. */
gfy_status layout_check_distinct(const struct layout *layout);

#endif
