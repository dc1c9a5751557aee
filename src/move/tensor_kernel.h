/* The GPU's copy between two tensors that it reaches. */
#ifndef MOVE_TENSOR_KERNEL_H
#define MOVE_TENSOR_KERNEL_H

#include "kernels/layout.h"
#include "kernels/pixels.h"
#include "staging/submission.h"

/* Queues strided_move's work as a few short kernels, which must be loaded. */
gfy_status tensor_kernel_move(struct submission *submission, const struct layout *layout,
                              uint64_t first, uint64_t count);

/* Queues an image's conversion as one kernel, in a stream of the current context that is not
 * capturing a graph. */
gfy_status tensor_kernel_pixels(const struct gpu_context *context, struct pixels_task *task,
                                CUstream stream);

#endif
