/* The geometry of tensors. Nothing here calls the driver. */
#ifndef MOVE_LAYOUT_H
#define MOVE_LAYOUT_H

#include "base/error.h"
#include "gpuferry/tensor.h"
#include "kernels/layout.h"

#include <stdbool.h>

/* Checks two of the caller's tensors against each other, and gives their layout, merged as by
 * layout_order_by(dst). Refuses bad fields and flags, shapes or types that differ, a pair of types
 * with no conversion, a size or reach that overflows or wraps, a destination that overlaps itself,
 * and too many dimensions. Equal types become ELEMENT_RAW. `data` is not checked, since for a file
 * it holds an offset. If there are no elements, `empty` is set and the layout is not.
 * A change of byte order alone gives unsigned integers, one for each lane or complex half. */
gfy_status layout_from_tensors(struct layout *layout, const gfy_tensor *dst, const gfy_tensor *src,
                               unsigned flags, bool *empty);
/* Refuses a destination that shares a byte with the source. They may interleave. Both checks of
 * overlap are exact, but also refuse strides so irregular that a short search cannot decide. */
gfy_status layout_check_apart(const struct layout *layout);

uint64_t layout_elements(const struct layout *layout);
/* From the lowest byte of one of the layout's views to its highest. */
void layout_reach(const struct layout *layout, const struct view *view, uint64_t *lowest,
                  uint64_t *bytes);

/* Renumbers the elements so that they follow the addresses of one of the layout's views: reverses
 * the dimensions that it has backward, and sorts them by its strides, with those of stride 0 first.
 * Then drops dimensions of one element, and merges those that are contiguous in both views. */
void layout_order_by(struct layout *layout, const struct view *view);

/* Makes one of the layout's views a packed run of `element`s in the layout's own order, starting at
 * `address`, and merges again. The elements keep their numbers. */
void layout_pack(struct layout *layout, struct view *view, struct element element,
                 uint64_t address);

#endif
