/* The CUDA destination's conversion of frames. */
#include "capture/destinations/cuda.h"

#include "gpuferry/memory.h"
#include "move/tensor_kernel.h"

gfy_status cuda_convert_load(struct destination *base)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    bool loaded = false;
    TRY_IN_CONTEXT(gpu, tensor_kernels_load(gpu->context, &loaded));
    if (loaded)
        return GFY_OK;
    return error_set(GFY_ERROR_UNSUPPORTED,
                     "converting frames on GPU %d needs kernels, which the option no_kernels or "
                     "its driver rules out. A capture to the host converts without them",
                     gpu->context->gpu);
}

gfy_status cuda_convert_provide(struct destination *base, size_t bytes, uint8_t **memory)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    TRY_IN_CONTEXT(
        gpu, gfy_alloc(gpu->engine, GFY_MEMORY_DEVICE, gpu->context->gpu, bytes, &gpu->converted));
    *memory = gpu->converted;
    return GFY_OK;
}

/* The kernel goes in the consumer's stream, so that the next upload need not wait for it. */
static gfy_status launch(struct cuda_destination *gpu, const struct frame_slot *slot,
                         struct pixels_task *task, CUstream stream)
{
    TRY(tensor_kernel_pixels(gpu->context, task, stream));
    TRY(CUDA_CALL(&gpu->cuda, cuEventRecord, gpu->slots[slot->index].uploaded, stream));
    gpu_context_flush(gpu->context, stream);
    return GFY_OK;
}

gfy_status cuda_convert_frame(struct destination *base, struct frame_slot *slot,
                              struct pixels_task *task, void *order)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    TRY_IN_CONTEXT(gpu, launch(gpu, slot, task, order));
    return GFY_OK;
}
