/* The spans and boxes in a tensor's layout, which need no kernel. */
#ifndef MOVE_LAYOUT_BOX_H
#define MOVE_LAYOUT_BOX_H

#include "move/box.h"
#include "move/layout.h"

/* Every element that a job moves is a power of two of at most this size, so none straddles two
 * slots. */
#define LAYOUT_MAX_ELEMENT_BYTES 16

/* Makes elements of any other size a last dimension of smaller ones. */
gfy_status layout_split_elements(struct layout *layout);

/* As layout_pack, for a view that stands for a slot. Equal types then become ELEMENT_RAW. */
void layout_pack_as(struct layout *layout, struct view *view, struct element element,
                    uint64_t address);

bool layout_is_span(const struct layout *layout);

/* Gives the extent and pitches of the largest boxes that the last dimensions form in both views,
 * whose elements have one size. Returns how many dimensions are left outside them. */
unsigned layout_inner_boxes(const struct layout *layout, struct box *dst, struct box *src);

/* Where box number `index` begins in a view, if `outer` dimensions are outside the boxes. */
uint64_t layout_box_address(const struct layout *layout, const struct view *view, unsigned outer,
                            uint64_t index);

#endif
