/* The destination in a CUDA context: frames are delivered and released in stream order. */
#include "capture/destinations/cuda.h"

#include "base/number.h"
#include "cuda/green.h"
#include "gpuferry/copy.h"
#include "gpuferry/memory.h"
#include "memory/address.h"
#include "memory/rdma.h"
#include "staging/submission.h"

#include <stdlib.h>

static gfy_status enter_engine(struct cuda_destination *gpu, struct context_guard *guard)
{
    *guard = (struct context_guard){0};
    if (!gpu->engine)
        return error_set(GFY_ERROR_GPU_FAULT, "the capture's engine was closed before it");
    TRY(context_guard_enter(guard, gpu->engine));
    if (!gpu_context_is_alive(gpu->context))
        return error_set(GFY_ERROR_GPU_FAULT, "the capture's context was reset or destroyed. Close "
                                              "the capture, and open another");
    return GFY_OK;
}

gfy_status cuda_destination_enter(struct cuda_destination *gpu, struct context_guard *guard)
{
    TRY(enter_engine(gpu, guard));
    return context_guard_switch(guard, gpu->context->handle);
}

static void count_up(void *word)
{
    atomic_fetch_add((_Atomic uint32_t *)word, 1);
}

gfy_status cuda_destination_mark(struct cuda_destination *gpu, const struct pinned_block *words,
                                 struct mark *mark, CUstream stream)
{
    CUdeviceptr word = words->device + (size_t)((char *)mark->word - words->host);
    if (gpu->context->has_waits)
        TRY(CUDA_CALL(&gpu->cuda, cuStreamWriteValue32, stream, word, mark->queued + 1, 0));
    else
        TRY(CUDA_CALL(&gpu->cuda, cuLaunchHostFunc, stream, count_up, (void *)mark->word));
    mark->queued++;
    gpu_context_flush(gpu->context, stream);
    return GFY_OK;
}

static gfy_status check_stream(struct cuda_destination *gpu, struct context_guard *guard,
                               CUstream stream)
{
    bool capturing;
    TRY(enter_engine(gpu, guard));
    TRY(context_guard_switch_to_stream(guard, stream));
    if (guard->current != gpu->context->handle)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the stream is not of the context, on GPU %d, that the capture was "
                         "opened in",
                         gpu->context->gpu);
    TRY(stream_is_capturing(&gpu->cuda, stream, &capturing));
    if (capturing)
        return error_set(GFY_ERROR_UNSUPPORTED,
                         "the stream is capturing a graph, which cannot take or release frames. "
                         "Do that outside the graph, in the stream that launches it");
    return GFY_OK;
}

static gfy_status admit(struct destination *base, void *order)
{
    struct context_guard guard;
    gfy_status status = check_stream((struct cuda_destination *)base, &guard, order);
    context_guard_leave(&guard);
    return status;
}

static char *mirror_of(const struct cuda_destination *gpu, const struct frame_slot *slot)
{
    return gpu->host.host + slot->index * gpu->stride;
}

static gfy_status is_worth_mirroring(struct cuda_destination *gpu, const void *source, bool *worth)
{
    struct address_region region;
    TRY(address_find(&gpu->cuda, source, &region));
    *worth = region.kind == ADDRESS_PAGEABLE && !gpu->context->reaches_pageable;
    return GFY_OK;
}

/* Staging chunk by chunk gets one frame across soonest. When frames queue up, the link is kept
 * busier by staging each one whole in its mirror, while the one before it crosses. The first stream
 * then makes all the crossings, since a staging would stick behind another stream's. */
static gfy_status upload_by_mirror(struct cuda_destination *gpu, struct frame_slot *slot)
{
    const gfy_frame *frame = slot->frame;
    CUevent staged = gpu->slots[slot->index].uploaded;
    CUstream stager = gpu->streams[1 + atomic_fetch_add(&gpu->uploads, 1) % (UPLOAD_STREAMS - 1)];
    TRY(gfy_copy(gpu->engine, mirror_of(gpu, slot), frame->host, frame->bytes, stager));
    TRY(CUDA_CALL(&gpu->cuda, cuEventRecord, staged, stager));
    gpu_context_flush(gpu->context, stager);
    TRY(CUDA_CALL(&gpu->cuda, cuStreamWaitEvent, gpu->streams[0], staged, 0));
    return gfy_copy(gpu->engine, slot->device, mirror_of(gpu, slot), frame->bytes, gpu->streams[0]);
}

static gfy_status upload(struct cuda_destination *gpu, struct frame_slot *slot, CUstream stream,
                         bool busy)
{
    const gfy_frame *frame = slot->frame;
    bool staged = gpu->route == GFY_CAPTURE_STAGED;
    bool aside = busy && frame->bytes >= MIN_OVERLAPPED_BYTES;
    bool by_mirror = false;
    if (staged && aside && gpu->host.host)
        TRY(is_worth_mirroring(gpu, frame->host, &by_mirror));
    CUstream carrier = aside ? gpu->streams[0] : stream;
    if (aside && staged && !by_mirror)
        carrier = gpu->streams[atomic_fetch_add(&gpu->uploads, 1) % UPLOAD_STREAMS];
    if (by_mirror)
        TRY(upload_by_mirror(gpu, slot));
    else
        TRY(gfy_copy(gpu->engine, slot->device, frame->host, frame->bytes, carrier));
    CUevent uploaded = gpu->slots[slot->index].uploaded;
    TRY(CUDA_CALL(&gpu->cuda, cuEventRecord, uploaded, carrier));
    gpu_context_flush(gpu->context, carrier);
    return aside ? CUDA_CALL(&gpu->cuda, cuStreamWaitEvent, stream, uploaded, 0) : GFY_OK;
}

static gfy_status deliver(struct destination *base, struct frame_slot *slot, void *order, bool busy)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    bool direct = gpu->route == GFY_CAPTURE_DIRECT;
    slot->frame->address = slot->device + (direct ? slot->offset : 0);
    if (!direct)
        TRY_IN_CONTEXT(gpu, upload(gpu, slot, order, busy));
    else if (gpu->needs_flush)
        TRY_IN_CONTEXT(gpu, rdma_flush(&gpu->cuda));
    return GFY_OK;
}

static gfy_status release(struct destination *base, struct frame_slot *slot, void *order)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    struct cuda_slot *own = &gpu->slots[slot->index];
    struct context_guard guard;
    gfy_status status = cuda_destination_enter(gpu, &guard);
    /* The frame may have been taken for another stream, where its upload still waits. */
    if (status == GFY_OK && (gpu->route != GFY_CAPTURE_DIRECT || gpu->converted))
        status = CUDA_CALL(&gpu->cuda, cuStreamWaitEvent, order, own->uploaded, 0);
    if (status == GFY_OK)
        status = cuda_destination_mark(gpu, &gpu->words, &own->released, order);
    context_guard_leave(&guard);
    return status;
}

static gfy_status check(struct destination *base)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    struct context_guard guard;
    gfy_status status = cuda_destination_enter(gpu, &guard);
    CUresult result = status == GFY_OK ? gpu->cuda.cuStreamQuery(gpu->streams[0]) : CUDA_SUCCESS;
    context_guard_leave(&guard);
    if (cuda_is_fault(result))
        return cuda_check(&gpu->cuda, result, "cuStreamQuery");
    /* After any other failure the GPU may still be at work. */
    return status == GFY_ERROR_GPU_FAULT ? status : GFY_OK;
}

static gfy_status mirror(struct destination *base, struct frame_slot *slot, void *order)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    const gfy_frame *frame = slot->frame;
    struct context_guard guard;
    gfy_status status = cuda_destination_enter(gpu, &guard);
    if (status == GFY_OK)
        status = gfy_copy(gpu->engine, mirror_of(gpu, slot), frame->address, frame->bytes, order);
    if (status == GFY_OK)
        status = cuda_destination_mark(gpu, &gpu->words, &gpu->slots[slot->index].mirrored, order);
    context_guard_leave(&guard);
    return status;
}

static const void *mirrored(struct destination *base, const struct frame_slot *slot)
{
    const struct cuda_destination *gpu = (struct cuda_destination *)base;
    return mark_is_passed(&gpu->slots[slot->index].mirrored) ? mirror_of(gpu, slot) : NULL;
}

static void leave_engine(struct cuda_destination *gpu)
{
    if (!gpu->engine)
        return;
    cuda_slots_leave_engine(gpu);
    gfy_free(gpu->engine, gpu->converted);
    for (size_t i = 0; i < UPLOAD_STREAMS; i++)
        if (gpu->streams[i] && gpu_context_is_alive(gpu->context))
            gpu->cuda.cuStreamDestroy(gpu->streams[i]);
    engine_detach(gpu->engine, &gpu->member);
    gpu->engine = NULL;
}

/* The engine is closing first. The capture keeps its host memory, and fails from now on. */
static gfy_status close_member(struct engine_member *member)
{
    size_t offset = offsetof(struct cuda_destination, member);
    leave_engine((struct cuda_destination *)(void *)((char *)member - offset));
    return GFY_OK;
}

static void close_cuda(struct destination *base)
{
    leave_engine((struct cuda_destination *)base);
    free(base);
}

static const struct destination_kind cuda_kind = {.provide = cuda_slots_provide,
                                                  .withdraw = cuda_slots_withdraw,
                                                  .close = close_cuda,
                                                  .deliver = deliver,
                                                  .adopt = cuda_slots_adopt,
                                                  .admit = admit,
                                                  .release = release,
                                                  .check = check,
                                                  .load_converter = cuda_convert_load,
                                                  .provide_converted = cuda_convert_provide,
                                                  .convert = cuda_convert_frame,
                                                  .export_slot = cuda_slots_export,
                                                  .was_written = cuda_slots_were_written,
                                                  .prepare_mirrors = cuda_slots_prepare_mirrors,
                                                  .mirror = mirror,
                                                  .mirrored = mirrored};

struct cuda_destination *cuda_destination_of(struct destination *destination)
{
    return destination->kind == &cuda_kind ? (struct cuda_destination *)destination : NULL;
}

static gfy_status join_engine(struct cuda_destination *gpu, struct context_guard *guard,
                              gfy_engine *engine)
{
    TRY(context_guard_enter(guard, engine));
    TRY(context_guard_use_stream(guard, NULL));
    gpu->engine = engine;
    gpu->context = guard->context;
    gpu->cuda = engine->cuda;
    gpu->member.close = close_member;
    engine_attach(engine, &gpu->member);
    for (size_t i = 0; i < UPLOAD_STREAMS; i++)
        TRY(green_create_lasting_stream(&gpu->cuda, &gpu->streams[i]));
    return GFY_OK;
}

gfy_status destination_open_cuda(gfy_engine *engine, struct destination **destination)
{
    struct cuda_destination *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return error_no_memory("a capture");
    gpu->base.kind = &cuda_kind;
    struct context_guard guard;
    gfy_status status = join_engine(gpu, &guard, engine);
    if (status == GFY_OK)
        *destination = &gpu->base;
    else
        close_cuda(&gpu->base);
    context_guard_leave(&guard);
    return status;
}
