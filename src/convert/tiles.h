/* Copies and converts a box that has no long packed rows, in tiles that fit the cache. */
#ifndef CONVERT_TILES_H
#define CONVERT_TILES_H

#include "convert/box.h"
#include "convert/conversion.h"

/* Wider elements use most of each cache line that they touch, in any order. */
#define TILES_MAX_ELEMENT_BYTES 63

/* The box has been simplified. */
void tiles_move(const struct strided_box *box, const struct conversion *conversion,
                enum move_style style);

#endif
