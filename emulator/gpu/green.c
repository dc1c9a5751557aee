/* Green contexts. Each has a handle, an id and streams of its own. All else that is made while one
 * is current belongs to its GPU's primary context. The multiprocessors are not divided. */
#include "emulator/gpu/stream.h"

#define MULTIPROCESSOR_RESOURCE 1
#define WITH_DEFAULT_STREAM 1

CUresult emulated_cuDeviceGetDevResource(CUdevice gpu, void *resource, int type)
{
    REQUIRE(machine_has_gpu(gpu), CUDA_ERROR_INVALID_DEVICE);
    REQUIRE_VALID(resource && type == MULTIPROCESSOR_RESOURCE);
    return CUDA_SUCCESS;
}

CUresult emulated_cuDevSmResourceSplitByCount(void *groups, unsigned *count, const void *whole,
                                              void *rest, unsigned flags, unsigned least)
{
    (void)groups, (void)rest, (void)flags, (void)least;
    REQUIRE_VALID(count && whole);
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult emulated_cuDevResourceGenerateDesc(void **description, void *resources, unsigned count)
{
    REQUIRE_VALID(description && resources && count);
    *description = resources;
    return CUDA_SUCCESS;
}

CUresult emulated_cuGreenCtxCreate(CUgreenCtx *handle, void *description, CUdevice gpu,
                                   unsigned flags)
{
    CUcontext primary;
    REQUIRE_VALID(handle && description && flags == WITH_DEFAULT_STREAM);
    PASS(emulated_cuDevicePrimaryCtxRetain(&primary, gpu));
    struct context *green = context_make_green(context_of(primary));
    if (green && stream_open(green->parent, green, false, &green->default_stream) == CUDA_SUCCESS) {
        *handle = (CUgreenCtx)green;
        return CUDA_SUCCESS;
    }
    emulated_cuDevicePrimaryCtxRelease(gpu);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult find(CUgreenCtx handle, struct context **green)
{
    *green = context_find((CUcontext)handle);
    REQUIRE(*green && (*green)->parent, CUDA_ERROR_INVALID_CONTEXT);
    return (*green)->alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult emulated_cuGreenCtxDestroy(CUgreenCtx handle)
{
    struct context *green;
    PASS(find(handle, &green));
    green->alive = false;
    emulated_cuStreamDestroy(green->default_stream);
    return emulated_cuDevicePrimaryCtxRelease(green->gpu);
}

CUresult emulated_cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx handle)
{
    struct context *green;
    REQUIRE_VALID(context);
    PASS(find(handle, &green));
    *context = (CUcontext)green;
    return CUDA_SUCCESS;
}

CUresult emulated_cuGreenCtxStreamCreate(CUstream *stream, CUgreenCtx handle, unsigned flags,
                                         int priority)
{
    (void)priority;
    struct context *green;
    REQUIRE_VALID(stream && flags == CU_STREAM_NON_BLOCKING);
    PASS(find(handle, &green));
    PASS(context_enter(green->parent));
    return stream_open(green->parent, green, false, stream);
}
