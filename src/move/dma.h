/* Copies that the GPU makes by itself, between boxes that it reaches. */
#ifndef MOVE_DMA_H
#define MOVE_DMA_H

#include "move/box.h"
#include "staging/submission.h"

/* The boxes have one extent. */
gfy_status dma_copy(struct submission *submission, struct box dst, struct box src);

/* Copy `bytes` of a box, from `offset` on, to or from contiguous memory. */
gfy_status dma_pack(struct submission *submission, struct slot dst, const struct box *src,
                    size_t offset, size_t bytes);
gfy_status dma_unpack(struct submission *submission, const struct box *dst, size_t offset,
                      size_t bytes, struct slot src);

#endif
