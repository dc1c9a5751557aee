/* Transposes small elements a square at a time, in the 16-byte vectors that need no detection. */
#ifndef CONVERT_TRANSPOSE_H
#define CONVERT_TRANSPOSE_H

#include "convert/box.h"

/* Whether the destination is packed along `inner`, the source along `outer`, and each is at least a
 * vector long. Always false on a processor with no such vectors. */
bool transpose_suits(struct axis inner, struct axis outer, size_t element_bytes);

/* Prefetches the source `ahead` bytes on. */
void transpose_plane(char *dst, const char *src, struct axis inner, struct axis outer,
                     size_t element_bytes, ptrdiff_t ahead);

#endif
