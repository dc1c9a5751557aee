/* The CPU's copy between two tensors in host memory. */
#ifndef CONVERT_STRIDED_H
#define CONVERT_STRIDED_H

#include "base/move.h"
#include "kernels/layout.h"

/* Copies and converts elements `first` to `first + count - 1`, and touches no byte of any other. So
 * a view's address may lie outside its memory, as that of a slot which holds only these does. Many
 * threads call it at once. After MOVE_STREAMING, call move_finish.
 *
 * The range is moved in the destination's order. Where the source's order differs, the cache is
 * used well only if the range spans 256 bytes of the source's fastest dimension, or all of it. */
void strided_move(const struct layout *layout, uint64_t first, uint64_t count,
                  enum move_style style);

#endif
