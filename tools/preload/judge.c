/* Asks the driver about a request's memory and stream. */
#include "judge.h"

#include "memory/address.h"
#include "memory/pageable.h"
#include "os/pages.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

struct hearing {
    const struct cuda_driver *cuda;
    struct request *request;
    CUcontext context;
    struct address_region dst, src; /* kept, since a batch's pieces are often neighbours */
};

static bool find_array(const struct hearing *hearing, struct end *end,
                       struct address_region *region)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    end->array.gpu = hearing->request->gpu;
    *region = (struct address_region){.kind = ADDRESS_DEVICE, .gpu = hearing->request->gpu};
    return hearing->cuda->cuArray3DGetDescriptor(&shape, end->array.handle) == CUDA_SUCCESS &&
           !(hearing->request->is_2d && shape.Depth);
}

static bool find_end(const struct hearing *hearing, struct end *end, struct address_region *region)
{
    if (end->type == CU_MEMORYTYPE_ARRAY)
        return find_array(hearing, end, region);
    return address_check(hearing->cuda, "an end", end->address, end->span_bytes, region) == GFY_OK;
}

static bool is_as_stated(const struct end *end, const struct address_region *region)
{
    if (end->type == CU_MEMORYTYPE_UNIFIED)
        return true;
    if (region->kind == ADDRESS_PAGEABLE)
        return end->type == CU_MEMORYTYPE_HOST;
    return end->type == CU_MEMORYTYPE_DEVICE || end->type == CU_MEMORYTYPE_ARRAY;
}

/* What the driver does not know may still be no host memory: a freed device address, say, which
 * the driver refuses and a worker would fault on. Kernels before 5.14 cannot be asked. */
static bool cpu_reaches(const struct end *end, bool to_write)
{
    char *page = (char *)end->address - (uintptr_t)end->address % os_page_bytes();
    int advice = to_write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    return madvise(page, 1, advice) == 0 || madvise(page, 0, advice) != 0;
}

static enum verdict judge_box(struct hearing *hearing, struct box *box)
{
    struct address_region *dst = &hearing->dst;
    struct address_region *src = &hearing->src;
    if (!find_end(hearing, &box->dst, dst) || !find_end(hearing, &box->src, src))
        return VERDICT_DOUBTFUL;
    if (dst->kind == ADDRESS_MANAGED || src->kind == ADDRESS_MANAGED)
        return VERDICT_MANAGED;
    if (dst->kind == ADDRESS_PINNED || src->kind == ADDRESS_PINNED)
        return VERDICT_PINNED;
    if (dst->kind == src->kind)
        return dst->kind == ADDRESS_DEVICE ? VERDICT_WITHIN_GPUS : VERDICT_WITHIN_HOST;
    if (!is_as_stated(&box->dst, dst) || !is_as_stated(&box->src, src) || dst->read_only)
        return VERDICT_DOUBTFUL;
    const struct address_region *device = dst->kind == ADDRESS_DEVICE ? dst : src;
    if (device->gpu != hearing->request->gpu ||
        (device->context && device->context != hearing->context))
        return VERDICT_OTHER_CONTEXT;
    if (!(device == dst ? cpu_reaches(&box->src, false) : cpu_reaches(&box->dst, true)))
        return VERDICT_DOUBTFUL;
    box->is_upload = device == dst;
    if (box->is_upload)
        hearing->request->upload_bytes += box_bytes(box);
    return VERDICT_TAKE;
}

/* Whether the GPU copies all of the request's pageable memory itself, fast and without blocking. A
 * bad variable is left for gfy_open to report. */
static bool is_coherent(const struct hearing *hearing)
{
    struct request *request = hearing->request;
    if (pageable_is_reached(hearing->cuda, request->gpu, &request->gpu_reaches_pageable) !=
            GFY_OK ||
        !request->gpu_reaches_pageable)
        return false;
    for (size_t i = 0; i < request->count; i++) {
        const struct box *box = &request->boxes[i];
        const struct end *host = box->is_upload ? &box->src : &box->dst;
        if (!os_mappings_are_anonymous(host->address, host->span_bytes))
            return false;
    }
    return true;
}

static enum verdict judge_capture(const struct cuda_driver *cuda, CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = cuda->cuStreamIsCapturing(stream, &status);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return VERDICT_DOUBTFUL;
    bool is_free = result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_NONE;
    return is_free ? VERDICT_TAKE : VERDICT_CAPTURING;
}

static enum verdict judge_queue(const struct cuda_driver *cuda, CUstream stream)
{
    CUresult result = cuda->cuStreamQuery(stream);
    if (result == CUDA_SUCCESS)
        return VERDICT_TAKE;
    return result == CUDA_ERROR_NOT_READY ? VERDICT_BUSY : VERDICT_NO_CONTEXT;
}

/* New work in a blocking stream also waits for the legacy stream's. */
static enum verdict judge_idleness(const struct cuda_driver *cuda, CUstream stream)
{
    enum verdict verdict = judge_queue(cuda, stream);
    if (verdict != VERDICT_TAKE || stream == CU_STREAM_LEGACY)
        return verdict;
    unsigned flags = 0;
    if (cuda->cuStreamGetFlags(stream, &flags) != CUDA_SUCCESS)
        return VERDICT_DOUBTFUL;
    if (flags & CU_STREAM_NON_BLOCKING)
        return VERDICT_TAKE;
    verdict = judge_capture(cuda, CU_STREAM_LEGACY);
    return verdict == VERDICT_TAKE ? judge_queue(cuda, CU_STREAM_LEGACY) : verdict;
}

/* Whether the driver's own call would return only after the stream's earlier work. For a batch
 * it may not, in either direction. */
static bool driver_would_wait(const struct request *request)
{
    return !request->is_batch &&
           (request->upload_bytes == 0 || request->upload_bytes >= BLOCKING_UPLOAD_BYTES);
}

static enum verdict judge_stream(const struct hearing *hearing)
{
    const struct cuda_driver *cuda = hearing->cuda;
    CUstream stream = hearing->request->stream;
    enum verdict verdict = judge_capture(cuda, stream);
    if (verdict != VERDICT_TAKE)
        return verdict;
    CUcontext owner = NULL;
    if (cuda->cuStreamGetCtx(stream, &owner) != CUDA_SUCCESS || owner != hearing->context)
        return VERDICT_OTHER_CONTEXT;
    return driver_would_wait(hearing->request) ? VERDICT_TAKE : judge_idleness(cuda, stream);
}

enum verdict judge_request(const struct cuda_driver *cuda, struct request *request)
{
    struct hearing hearing = {.cuda = cuda, .request = request};
    if (cuda->cuCtxGetCurrent(&hearing.context) != CUDA_SUCCESS ||
        cuda->cuCtxGetDevice(&request->gpu) != CUDA_SUCCESS)
        return VERDICT_NO_CONTEXT;
    request->upload_bytes = 0;
    for (size_t i = 0; i < request->count; i++) {
        enum verdict verdict = judge_box(&hearing, &request->boxes[i]);
        if (verdict != VERDICT_TAKE)
            return verdict;
    }
    return is_coherent(&hearing) ? VERDICT_COHERENT : judge_stream(&hearing);
}
