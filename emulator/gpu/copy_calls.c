/* The driver's many ways to ask for a copy. */
#include "emulator/gpu/context.h"
#include "emulator/gpu/copy.h"

/* With unified addressing, only an end that is said to be on the device is checked for that. */
#define ANY CU_MEMORYTYPE_UNIFIED
#define DEVICE CU_MEMORYTYPE_DEVICE

static CUresult copy_span(CUmemorytype dst_type, uint64_t dst, CUmemorytype src_type, uint64_t src,
                          size_t bytes, CUstream stream, unsigned flags)
{
    CUDA_MEMCPY3D copy = {.dstMemoryType = dst_type,
                          .dstDevice = dst,
                          .srcMemoryType = src_type,
                          .srcDevice = src,
                          .WidthInBytes = bytes,
                          .Height = 1,
                          .Depth = 1};
    return copy_submit(&copy, stream, flags);
}

static CUresult copy_rows(const CUDA_MEMCPY2D *rows, CUstream stream, unsigned flags)
{
    REQUIRE_VALID(rows);
    CUDA_MEMCPY3D copy = {.srcXInBytes = rows->srcXInBytes,
                          .srcY = rows->srcY,
                          .srcMemoryType = rows->srcMemoryType,
                          .srcHost = rows->srcHost,
                          .srcDevice = rows->srcDevice,
                          .srcArray = rows->srcArray,
                          .srcPitch = rows->srcPitch,
                          .dstXInBytes = rows->dstXInBytes,
                          .dstY = rows->dstY,
                          .dstMemoryType = rows->dstMemoryType,
                          .dstHost = rows->dstHost,
                          .dstDevice = rows->dstDevice,
                          .dstArray = rows->dstArray,
                          .dstPitch = rows->dstPitch,
                          .WidthInBytes = rows->WidthInBytes,
                          .Height = rows->Height,
                          .Depth = 1};
    return copy_submit(&copy, stream, flags | COPY_PITCHED);
}

static CUresult copy_box(const CUDA_MEMCPY3D *box, CUstream stream, unsigned flags)
{
    REQUIRE_VALID(box && !box->srcLOD && !box->dstLOD && !box->reserved0 && !box->reserved1);
    return copy_submit(box, stream, flags | COPY_PITCHED);
}

CUresult emulated_cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t bytes)
{
    return copy_span(ANY, dst, ANY, src, bytes, NULL, COPY_SYNCHRONOUS);
}

CUresult emulated_cuMemcpyHtoD(CUdeviceptr dst, const void *src, size_t bytes)
{
    return copy_span(DEVICE, dst, ANY, (uintptr_t)src, bytes, NULL, COPY_SYNCHRONOUS);
}

CUresult emulated_cuMemcpyDtoH(void *dst, CUdeviceptr src, size_t bytes)
{
    return copy_span(ANY, (uintptr_t)dst, DEVICE, src, bytes, NULL, COPY_SYNCHRONOUS);
}

CUresult emulated_cuMemcpyDtoD(CUdeviceptr dst, CUdeviceptr src, size_t bytes)
{
    return copy_span(DEVICE, dst, DEVICE, src, bytes, NULL, COPY_SYNCHRONOUS);
}

CUresult emulated_cuMemcpy2D(const CUDA_MEMCPY2D *rows)
{
    return copy_rows(rows, NULL, COPY_SYNCHRONOUS);
}

CUresult emulated_cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *rows)
{
    return copy_rows(rows, NULL, COPY_SYNCHRONOUS);
}

CUresult emulated_cuMemcpy3D(const CUDA_MEMCPY3D *box)
{
    return copy_box(box, NULL, COPY_SYNCHRONOUS);
}

CUresult emulated_cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream)
{
    return copy_span(ANY, dst, ANY, src, bytes, stream, 0);
}

CUresult emulated_cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t bytes, CUstream stream)
{
    return copy_span(DEVICE, dst, ANY, (uintptr_t)src, bytes, stream, 0);
}

CUresult emulated_cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t bytes, CUstream stream)
{
    return copy_span(ANY, (uintptr_t)dst, DEVICE, src, bytes, stream, 0);
}

CUresult emulated_cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream)
{
    return copy_span(DEVICE, dst, DEVICE, src, bytes, stream, 0);
}

CUresult emulated_cuMemcpyPeerAsync(CUdeviceptr dst, CUcontext dst_context, CUdeviceptr src,
                                    CUcontext src_context, size_t bytes, CUstream stream)
{
    PASS(context_health(context_of(dst_context)));
    PASS(context_health(context_of(src_context)));
    return copy_span(DEVICE, dst, DEVICE, src, bytes, stream, 0);
}

CUresult emulated_cuMemcpy2DAsync(const CUDA_MEMCPY2D *rows, CUstream stream)
{
    return copy_rows(rows, stream, 0);
}

CUresult emulated_cuMemcpy3DAsync(const CUDA_MEMCPY3D *box, CUstream stream)
{
    return copy_box(box, stream, 0);
}
