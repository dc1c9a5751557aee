/* The GPU's copy between two tensors that it reaches. */
#ifndef MOVE_TENSOR_KERNEL_H
#define MOVE_TENSOR_KERNEL_H

#include "kernels/layout.h"
#include "staging/submission.h"

/* Loads the tensor kernels into the current context, unless they are there already, and launches
 * each once, so that no later launch waits. This may wait for the context's work. Sets `loaded`,
 * which is false with the option no_kernels, or if the driver will not take them. Thread-safe. */
gfy_status tensor_kernels_load(struct gpu_context *context, bool *loaded);

/* Queues strided_move's work as a few short kernels, which must be loaded. */
gfy_status tensor_kernel_move(struct submission *submission, const struct layout *layout,
                              uint64_t first, uint64_t count);

#endif
