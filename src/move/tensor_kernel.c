/* Launches the tensor kernels. */
#include "move/tensor_kernel.h"

#include "base/number.h"
#include "move/tile_plan.h"

/* As many as are sure to be resident at once. A block that takes several tiles sets up only once.
 */
#define BLOCKS_PER_MULTIPROCESSOR 4

gfy_status tensor_kernel_move(struct submission *submission, const struct layout *layout,
                              uint64_t first, uint64_t count)
{
    struct gpu_context *context = submission->context;
    if (!submission->state)
        context->module_in_graph = true;
    for (struct tile_range range = tile_range_of(layout, first, count); range.count;) {
        struct tiles_task task;
        tile_plan_next(&range, &task);
        size_t blocks =
            size_min(task.tiles, (size_t)context->multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
        TRY(SUBMIT(submission, cuLaunchKernel, context->move_tiles, (unsigned)blocks, 1, 1,
                   TILE_THREADS, 1, 1, 0, submission->stream, (void *[]){&task}, NULL));
    }
    return GFY_OK;
}

gfy_status tensor_kernel_pixels(const struct gpu_context *context, struct pixels_task *task,
                                CUstream stream)
{
    unsigned blocks = (unsigned)size_divide_up(task->patches, PATCH_THREADS);
    return CUDA_CALL(context->cuda, cuLaunchKernel, context->convert_pixels, blocks, 1, 1,
                     PATCH_THREADS, 1, 1, 0, stream, (void *[]){task}, NULL);
}
