/* Which of the caller's element types can be copied into which. */
#ifndef MOVE_ELEMENT_TYPE_H
#define MOVE_ELEMENT_TYPE_H

#include "base/error.h"
#include "gpuferry/tensor.h"
#include "kernels/layout.h"

#include <stdbool.h>

struct element_pair {
    struct element dst, src;
    /* How many of these make one of the caller's elements. More than 1 only where the bytes of each
     * lane, or of each half of a complex number, are swapped. */
    uint32_t parts;
};

/* Equal types become ELEMENT_RAW. Those that differ only in byte order become unsigned integers, so
 * that every bit survives, in NaNs too. */
gfy_status element_pair_from_types(struct element_pair *pair, gfy_type dst, gfy_type src,
                                   bool convert);

#endif
