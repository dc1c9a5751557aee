/* Finds the primary context behind a green one. */
#include "cuda/green.h"

CUresult green_stream_context(const struct cuda_driver *cuda, CUstream stream, CUcontext *context)
{
    CUgreenCtx green = NULL;
    return cuda->cuStreamGetCtx_v2 ? cuda->cuStreamGetCtx_v2(stream, context, &green)
                                   : cuda->cuStreamGetCtx(stream, context);
}

CUcontext green_see_through(const struct cuda_driver *cuda, CUcontext current)
{
    CUstreamCaptureStatus capture;
    CUcontext regular = NULL;
    /* Only the first question is sure to leave a blocking stream's graph capture intact. */
    bool answered = current && cuda->cuStreamGetCtx_v2 &&
                    cuda->cuStreamIsCapturing(NULL, &capture) == CUDA_SUCCESS &&
                    green_stream_context(cuda, NULL, &regular) == CUDA_SUCCESS;
    return answered ? regular : current;
}

gfy_status green_current_context(const struct cuda_driver *cuda, CUcontext *context)
{
    TRY(CUDA_CALL(cuda, cuCtxGetCurrent, context));
    *context = green_see_through(cuda, *context);
    return GFY_OK;
}

gfy_status green_create_lasting_stream(const struct cuda_driver *cuda, CUstream *stream)
{
    CUcontext context;
    TRY(green_current_context(cuda, &context));
    TRY(CUDA_CALL(cuda, cuCtxPushCurrent, context));
    gfy_status status = CUDA_CALL(cuda, cuStreamCreate, stream, CU_STREAM_NON_BLOCKING);
    cuda->cuCtxPopCurrent(&context);
    return status;
}

CUresult green_synchronize(const struct cuda_driver *cuda)
{
    CUcontext context = NULL;
    CUresult result = cuda->cuCtxGetCurrent(&context);
    if (result == CUDA_SUCCESS)
        result = cuda->cuCtxPushCurrent(green_see_through(cuda, context));
    if (result != CUDA_SUCCESS)
        return result;
    result = cuda->cuCtxSynchronize();
    cuda->cuCtxPopCurrent(&context);
    return result;
}
