/* The CUDA destination's slot memory: allocating, exporting and freeing it. */
#include "capture/destinations/cuda.h"

#include "base/log.h"
#include "gpuferry/memory.h"
#include "kernels/workloads.h"
#include "memory/rdma.h"
#include "os/clock.h"
#include "os/usage.h"

#include <stdlib.h>

/* Slots on the direct route start out filled with this many random bytes, repeated, so that a
 * card's first write can be detected. */
#define NOISE_BYTES RDMA_ALIGNMENT
#define MAX_STAGED_MIRROR_BYTES (256 * MIB)

static bool is_drained(void *handle, const struct frame_slot *slot)
{
    const struct cuda_slot *own = &((struct cuda_destination *)handle)->slots[slot->index];
    return mark_is_passed(&own->released) && mark_is_passed(&own->mirrored);
}

static gfy_status pin(struct cuda_destination *gpu, size_t bytes, struct pinned_block *block)
{
    return pinned_create(&gpu->cuda, bytes, gpu->context->info.numa_node, block);
}

static gfy_status fill_with_noise(struct cuda_destination *gpu)
{
    CUstream stream = gpu->streams[0];
    CUdeviceptr start = cuda_address(gpu->device);
    size_t bytes = gpu->slot_count * gpu->stride;
    uint64_t seed = os_clock_ns();
    TRY(pin(gpu, NOISE_BYTES + DESTINATION_PROOF_BYTES, &gpu->proof));
    for (size_t i = 0; i < NOISE_BYTES; i++)
        gpu->proof.host[i] = (char)WORKLOAD_BYTE(seed, i);
    TRY(CUDA_CALL(&gpu->cuda, cuMemcpyHtoDAsync, start, gpu->proof.host, NOISE_BYTES, stream));
    for (size_t filled = NOISE_BYTES; filled < bytes; filled *= 2)
        TRY(CUDA_CALL(&gpu->cuda, cuMemcpyAsync, start + filled, start,
                      size_min(filled, bytes - filled), stream));
    return CUDA_CALL(&gpu->cuda, cuStreamSynchronize, stream);
}

static gfy_status allocate(struct cuda_destination *gpu)
{
    size_t bytes = gpu->slot_count * gpu->stride;
    bool direct = gpu->route == GFY_CAPTURE_DIRECT;
    TRY(gfy_alloc(gpu->engine, direct ? GFY_MEMORY_RDMA : GFY_MEMORY_DEVICE, gpu->context->gpu,
                  bytes, &gpu->device));
    TRY(pin(gpu, 2 * gpu->slot_count * sizeof(uint32_t), &gpu->words));
    /* Staging works without these mirrors, only more slowly. */
    if (gpu->route == GFY_CAPTURE_STAGED && gpu->stride >= MIN_OVERLAPPED_BYTES &&
        bytes <= MAX_STAGED_MIRROR_BYTES && pin(gpu, bytes, &gpu->host) != GFY_OK)
        LOG(LOG_WARN, "a capture falls back to the engine's staging slots: %s", gfy_last_error());
    if (!direct)
        return gpu->route == GFY_CAPTURE_PINNED ? pin(gpu, bytes, &gpu->host) : GFY_OK;
    TRY(rdma_needs_flush(&gpu->cuda, &gpu->needs_flush));
    return fill_with_noise(gpu);
}

static gfy_status set_up_slots(struct cuda_destination *gpu, struct ring *ring)
{
    gpu->slots = calloc(gpu->slot_count, sizeof *gpu->slots);
    if (!gpu->slots)
        return error_no_memory("a capture's slots");
    TRY(allocate(gpu));
    _Atomic uint32_t *words = (_Atomic uint32_t *)(void *)gpu->words.host;
    for (size_t i = 0; i < gpu->slot_count; i++) {
        struct cuda_slot *own = &gpu->slots[i];
        own->released.word = &words[2 * i];
        own->mirrored.word = &words[2 * i + 1];
        TRY(CUDA_CALL(&gpu->cuda, cuEventCreate, &own->uploaded, CU_EVENT_DISABLE_TIMING));
        ring->slots[i].device = (uint8_t *)gpu->device + i * gpu->stride;
        if (gpu->route == GFY_CAPTURE_PINNED)
            ring->slots[i].host = (uint8_t *)gpu->host.host + i * gpu->stride;
    }
    ring->drained = is_drained;
    ring->drained_context = gpu;
    return GFY_OK;
}

gfy_status cuda_slots_provide(struct destination *base, struct ring *ring, gfy_capture_route route,
                              size_t stride)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    gpu->route = route;
    gpu->slot_count = ring->slot_count;
    gpu->stride = stride;
    struct context_guard guard;
    struct error failure = {0};
    error_keep(&failure, cuda_destination_enter(gpu, &guard));
    if (failure.status == GFY_OK)
        error_keep(&failure, set_up_slots(gpu, ring));
    context_guard_leave(&guard);
    if (failure.status != GFY_OK)
        cuda_slots_withdraw(base);
    return error_raise(&failure);
}

void cuda_slots_leave_engine(struct cuda_destination *gpu)
{
    /* gfy_free also waits for staged copies, or after a fault takes their buffers back. */
    gfy_free(gpu->engine, gpu->device);
    gpu->device = NULL;
    struct context_guard guard;
    bool alive = cuda_destination_enter(gpu, &guard) != GFY_ERROR_GPU_FAULT;
    /* The application may have copied a frame's host memory on, with any engine. */
    if (gpu->host.host)
        engine_await_users(gpu->engine, gpu->host.host, gpu->host.bytes, false);
    for (size_t i = 0; alive && gpu->slots && i < gpu->slot_count; i++) {
        struct cuda_slot *own = &gpu->slots[i];
        if (own->uploaded)
            gpu->cuda.cuEventDestroy(own->uploaded);
        if (own->adopted)
            gpu->cuda.cuMemHostUnregister(own->adopted);
        own->uploaded = NULL;
        own->adopted = NULL;
    }
    context_guard_leave(&guard);
}

void cuda_slots_withdraw(struct destination *base)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    struct context_guard guard = {0};
    if (gpu->engine) {
        cuda_slots_leave_engine(gpu);
        context_guard_enter(&guard, gpu->engine);
    }
    pinned_destroy(&gpu->cuda, &gpu->host);
    pinned_destroy(&gpu->cuda, &gpu->proof);
    pinned_destroy(&gpu->cuda, &gpu->words);
    context_guard_leave(&guard);
    free(gpu->slots);
    gpu->slots = NULL;
}

gfy_status cuda_slots_adopt(struct destination *base, struct frame_slot *slot, size_t bytes)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    TRY_IN_CONTEXT(gpu, CUDA_CALL(&gpu->cuda, cuMemHostRegister, slot->host, bytes, 0));
    gpu->slots[slot->index].adopted = slot->host;
    return GFY_OK;
}

gfy_status cuda_slots_export(struct destination *base, struct frame_slot *slot, size_t offset,
                             size_t bytes, int *descriptor)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    TRY_IN_CONTEXT(gpu,
                   rdma_export(&gpu->cuda, cuda_address(slot->device + offset), bytes, descriptor));
    return GFY_OK;
}

static gfy_status read_back(struct cuda_destination *gpu, void *dst, const void *src, size_t bytes)
{
    if (gpu->needs_flush)
        TRY(rdma_flush(&gpu->cuda));
    TRY(CUDA_CALL(&gpu->cuda, cuMemcpyDtoHAsync, dst, cuda_address(src), bytes, gpu->streams[0]));
    return CUDA_CALL(&gpu->cuda, cuStreamSynchronize, gpu->streams[0]);
}

gfy_status cuda_slots_were_written(struct destination *base, struct frame_slot *slot, size_t offset,
                                   size_t bytes, bool *written)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    char *found = gpu->proof.host + NOISE_BYTES;
    bytes = size_min(bytes, DESTINATION_PROOF_BYTES);
    *written = false;
    TRY_IN_CONTEXT(gpu, read_back(gpu, found, slot->device + offset, bytes));
    for (size_t i = 0; i < bytes; i++)
        *written |= found[i] != gpu->proof.host[(offset + i) % NOISE_BYTES];
    return GFY_OK;
}

gfy_status cuda_slots_prepare_mirrors(struct destination *base)
{
    struct cuda_destination *gpu = (struct cuda_destination *)base;
    size_t bytes = gpu->slot_count * gpu->stride;
    struct context_guard guard;
    os_mutex_lock(&gpu->host_lock);
    gfy_status status = cuda_destination_enter(gpu, &guard);
    if (status == GFY_OK && !gpu->host.host && bytes > os_usage_available_bytes())
        status = error_no_memory("a copy of the ring to record from");
    if (status == GFY_OK && !gpu->host.host)
        status = pin(gpu, bytes, &gpu->host);
    context_guard_leave(&guard);
    os_mutex_unlock(&gpu->host_lock);
    return status;
}
