/* A box of elements at two places in host memory, and the copy of its bytes from one to the other.
 */
#ifndef CONVERT_BOX_H
#define CONVERT_BOX_H

#include "base/move.h"
#include "kernels/layout.h"

#include <stdbool.h>

struct axis {
    size_t size;
    ptrdiff_t dst, src; /* strides in bytes */
};

struct strided_box {
    char *dst;
    const char *src;
    unsigned rank;
    struct axis axes[LAYOUT_MAX_DIMENSIONS]; /* the fastest first */
};

/* A place in a box, as indices and as offsets in bytes. */
struct box_cursor {
    ptrdiff_t dst, src;
    size_t indices[LAYOUT_MAX_DIMENSIONS];
};

/* Moves on by one along the axes from `first_axis` up. Returns false after the last place. */
static inline bool box_advance(const struct strided_box *box, unsigned first_axis,
                               struct box_cursor *cursor)
{
    for (unsigned i = first_axis; i < box->rank; i++) {
        const struct axis *axis = &box->axes[i];
        if (++cursor->indices[i] < axis->size) {
            cursor->dst += axis->dst;
            cursor->src += axis->src;
            return true;
        }
        cursor->indices[i] = 0;
        cursor->dst -= (ptrdiff_t)(axis->size - 1) * axis->dst;
        cursor->src -= (ptrdiff_t)(axis->size - 1) * axis->src;
    }
    return false;
}

/* Gives the same pairs of elements the fewest axes, in the destination's ascending order. Past
 * `rank`, the first two axes read as having one element. */
void box_simplify(struct strided_box *box);

/* If the first axis is packed at both ends, makes each of its rows one element. Returns the size of
 * an element after that. The box has been simplified. */
size_t box_fold_rows(struct strided_box *box, size_t element_bytes);

/* Copies in whichever order makes for the longest loops, so unless its elements are wide, the box
 * should fit in the cache. Narrow elements are prefetched `ahead` bytes on in the source, and wide
 * ones are stored in the given style. Leaves the box changed. */
void box_copy(struct strided_box *box, size_t element_bytes, ptrdiff_t ahead,
              enum move_style style);

#endif
