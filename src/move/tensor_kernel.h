/* The GPU's copy between two tensors that it reaches. */
#ifndef MOVE_TENSOR_KERNEL_H
#define MOVE_TENSOR_KERNEL_H

#include "kernels/layout.h"
#include "staging/submission.h"

/* Queues strided_move's work as a few short kernels, which must be loaded. */
gfy_status tensor_kernel_move(struct submission *submission, const struct layout *layout,
                              uint64_t first, uint64_t count);

#endif
