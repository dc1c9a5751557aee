/* Loads the tensor kernels. They are a module of their own, for which programs that only copy never
 * pay. */
#include "staging/gpu_context.h"

#include "base/log.h"
#include "cuda/module.h"
#include "kernels/pixels.h"
#include "kernels/tensor.h"

/* A kernel's first launch waits for the whole GPU, so it has that now, with nothing to do. */
static gfy_status warm_up(struct gpu_context *context, const char *name, void *idle_task,
                          CUfunction *function)
{
    const struct cuda_driver *cuda = context->cuda;
    CUstream stream;
    TRY(CUDA_CALL(cuda, cuModuleGetFunction, function, context->tensor_module, name));
    TRY(CUDA_CALL(cuda, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    gfy_status status =
        CUDA_CALL(cuda, cuLaunchKernel, *function, 1, 1, 1, 1, 1, 1, 0, stream, &idle_task, NULL);
    if (status == GFY_OK)
        status = CUDA_CALL(cuda, cuStreamSynchronize, stream);
    cuda->cuStreamDestroy(stream);
    return status;
}

/* After a failure, the next call goes on from there. */
static gfy_status load(struct gpu_context *context)
{
    const struct cuda_driver *cuda = context->cuda;
    if (!context->tensor_module) {
        CUmodule module;
        CUresult result = module_load(cuda, &tensor_image, &module);
        if (result == CUDA_ERROR_OUT_OF_MEMORY || cuda_is_fault(result))
            return cuda_check(cuda, result, "cuModuleLoadData");
        if (result != CUDA_SUCCESS) {
            LOG(LOG_WARN, "GPU %d: the driver would not load the kernels that convert (error %d)",
                context->gpu, (int)result);
            return GFY_OK;
        }
        context->tensor_module = module;
    }
    TRY(warm_up(context, "convert_pixels", &(struct pixels_task){0}, &context->convert_pixels));
    return warm_up(context, "move_tiles", &(struct tiles_task){0}, &context->move_tiles);
}

gfy_status tensor_kernels_load(struct gpu_context *context, bool *loaded)
{
    gfy_status status = GFY_OK;
    /* A context that does without the library's other kernels does without these. */
    if (context->module && !context->tensors_tried) {
        os_mutex_lock(&context->tensors_loading);
        if (!context->tensors_tried)
            status = load(context);
        context->tensors_tried = status == GFY_OK;
        os_mutex_unlock(&context->tensors_loading);
    }
    *loaded = context->tensors_tried && context->tensor_module;
    return status;
}
