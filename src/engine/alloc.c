/* Allocates and frees memory for the caller, and offers it to other cards. */
#include "gpuferry/memory.h"

#include "engine/context_guard.h"
#include "gpuferry/rdma.h"
#include "memory/address.h"
#include "memory/rdma.h"
#include "os/pages.h"

#include <stdlib.h>

struct allocation {
    /* First, so that a key is its allocation. It is the first byte alone, since the record of
     * memory that a reset has freed may overlap later ones. */
    struct interval key;
    void *address;
    size_t bytes;
    struct gpu_context *context;
    struct pinned_block pinned;
    CUdeviceptr device;           /* what cuMemAlloc gave */
    unsigned long long buffer_id; /* Differs for a later allocation at this address. */
};

static void remember(gfy_engine *engine, struct allocation *allocation)
{
    uintptr_t start = (uintptr_t)allocation->address;
    allocation->key = (struct interval){.start = start, .end = start + 1};
    os_mutex_lock(&engine->allocations_lock);
    intervals_insert(&engine->allocations, &allocation->key);
    os_mutex_unlock(&engine->allocations_lock);
}

static struct allocation *forget(gfy_engine *engine, const void *address)
{
    os_mutex_lock(&engine->allocations_lock);
    struct interval *key = intervals_from(&engine->allocations, (uintptr_t)address);
    bool found = key && key->start == (uintptr_t)address;
    if (found)
        intervals_remove(&engine->allocations, key);
    os_mutex_unlock(&engine->allocations_lock);
    return found ? (struct allocation *)key : NULL;
}

static CUresult find_buffer_id(const struct cuda_driver *cuda, CUdeviceptr address,
                               unsigned long long *id)
{
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *answer = id;
    *id = 0;
    return cuda->cuPointerGetAttributes(1, &asked, &answer, address);
}

/* A device reset, or the application's own cudaFree, may have freed the memory already. */
static bool is_still_ours(const struct cuda_driver *cuda, const struct allocation *allocation)
{
    unsigned long long id;
    return gpu_context_is_alive(allocation->context) &&
           (!allocation->buffer_id || find_buffer_id(cuda, allocation->device, &id) ||
            id == allocation->buffer_id);
}

static void release(const struct cuda_driver *cuda, struct allocation *allocation)
{
    if (allocation->device && is_still_ours(cuda, allocation)) {
        CUcontext handle = allocation->context->handle;
        bool pushed = cuda->cuCtxPushCurrent(handle) == CUDA_SUCCESS;
        cuda->cuMemFree(allocation->device);
        if (pushed)
            cuda->cuCtxPopCurrent(&handle);
    }
    pinned_destroy(cuda, &allocation->pinned);
    free(allocation);
}

void allocations_destroy(gfy_engine *engine)
{
    for (struct allocation *each; (each = (struct allocation *)engine->allocations.root);) {
        intervals_remove(&engine->allocations, &each->key);
        engine_await_users(engine, each->address, each->bytes, false);
        release(&engine->cuda, each);
    }
}

static gfy_status allocate_device(struct allocation *allocation, size_t bytes)
{
    const struct cuda_driver *cuda = allocation->context->cuda;
    CUresult result = cuda->cuMemAlloc(&allocation->device, bytes);
    size_t free_bytes;
    size_t all_bytes;
    if (result == CUDA_ERROR_OUT_OF_MEMORY && !cuda->cuMemGetInfo(&free_bytes, &all_bytes))
        return error_set(GFY_ERROR_NO_MEMORY,
                         "out of GPU memory: %zu bytes were asked for, and GPU %d has %zu of %zu "
                         "free",
                         bytes, allocation->context->gpu, free_bytes, all_bytes);
    TRY(cuda_check(cuda, result, "cuMemAlloc"));
    allocation->address = cuda_pointer(allocation->device);
    return cuda_check(cuda, find_buffer_id(cuda, allocation->device, &allocation->buffer_id),
                      "cuPointerGetAttributes");
}

static gfy_status allocate_pinned(struct allocation *allocation, size_t bytes)
{
    const struct gpu_context *context = allocation->context;
    TRY(pinned_create(context->cuda, bytes, context->info.numa_node, &allocation->pinned));
    allocation->address = allocation->pinned.host;
    return GFY_OK;
}

/* cuMemAlloc promises only 256 bytes of alignment. */
static gfy_status allocate_rdma(struct allocation *allocation, size_t bytes)
{
    const struct cuda_driver *cuda = allocation->context->cuda;
    bytes = size_round_up(bytes, RDMA_ALIGNMENT);
    TRY(rdma_check_room(cuda, bytes));
    TRY(allocate_device(allocation, bytes + RDMA_ALIGNMENT));
    allocation->address = cuda_pointer(size_round_up(allocation->device, RDMA_ALIGNMENT));
    /* So that synchronous copies finish before a card accesses the memory. */
    const unsigned yes = 1;
    return CUDA_CALL(cuda, cuPointerSetAttribute, &yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
                     allocation->device);
}

static gfy_status (*const allocators[])(struct allocation *,
                                        size_t) = {[GFY_MEMORY_DEVICE] = allocate_device,
                                                   [GFY_MEMORY_PINNED] = allocate_pinned,
                                                   [GFY_MEMORY_RDMA] = allocate_rdma};

static gfy_status allocate(struct context_guard *guard, gfy_memory kind, int gpu, size_t bytes,
                           void **address)
{
    if ((unsigned)kind > GFY_MEMORY_RDMA)
        return error_set(GFY_ERROR_ARGUMENT, "kind is %d, which is no gfy_memory", (int)kind);
    if (bytes > PTRDIFF_MAX)
        return error_set(GFY_ERROR_ARGUMENT, "bytes is %zu. Is the size negative?", bytes);
    TRY(engine_check_gpu(guard->engine, "gpu", gpu));
    if (!bytes)
        return GFY_OK;
    TRY(context_guard_use_gpu(guard, gpu));
    struct allocation *allocation = calloc(1, sizeof *allocation);
    if (!allocation)
        return error_no_memory("an allocation's record");
    allocation->context = guard->context;
    allocation->bytes = bytes;
    gfy_status status = allocators[kind](allocation, bytes);
    if (status != GFY_OK) {
        release(guard->cuda, allocation);
        return status;
    }
    remember(guard->engine, allocation);
    *address = allocation->address;
    return GFY_OK;
}

gfy_status gfy_alloc(gfy_engine *engine, gfy_memory kind, int gpu, size_t bytes, void **address)
{
    if (!address)
        return error_set(GFY_ERROR_ARGUMENT, "address is NULL");
    *address = NULL;
    struct context_guard guard;
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = allocate(&guard, kind, gpu, bytes, address);
    context_guard_leave(&guard);
    return status;
}

static gfy_status free_address(gfy_engine *engine, void *address)
{
    struct allocation *allocation = forget(engine, address);
    if (!allocation)
        return error_set(GFY_ERROR_ARGUMENT,
                         "address (%p) did not come from this engine's gfy_alloc, or is freed "
                         "already",
                         address);
    struct error first = {0};
    /* Transfers note GPU memory only where another context uses it. */
    if (allocation->device)
        error_keep(&first, gpu_contexts_finish_all(&engine->contexts));
    error_keep(&first, engine_await_users(engine, address, allocation->bytes, false));
    release(&engine->cuda, allocation);
    return error_raise(&first);
}

gfy_status gfy_free(gfy_engine *engine, void *address)
{
    struct context_guard guard;
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK && address)
        status = free_address(engine, address);
    context_guard_leave(&guard);
    return status;
}

/* Makes the context that owns a range of GPU memory current. */
static gfy_status switch_to_owner(struct context_guard *guard, const void *address, size_t bytes)
{
    struct address_region region = {0};
    TRY(context_guard_switch_to_stream(guard, NULL));
    TRY(address_check(guard->cuda, "address", address, bytes, &region));
    if (region.kind != ADDRESS_DEVICE)
        return error_set(GFY_ERROR_ARGUMENT,
                         "address (%p) is not GPU memory, such as GFY_MEMORY_RDMA", address);
    return region.context ? context_guard_switch(guard, region.context)
                          : context_guard_use_gpu(guard, region.gpu);
}

static gfy_status export_range(struct context_guard *guard, void *address, size_t bytes,
                               int *descriptor)
{
    size_t page_bytes = os_page_bytes();
    if (!bytes || bytes > PTRDIFF_MAX)
        return error_set(GFY_ERROR_ARGUMENT, "a dma-buf cannot have %zu bytes", bytes);
    bytes = size_round_up(bytes, page_bytes);
    TRY(switch_to_owner(guard, address, bytes));
    if ((uintptr_t)address % page_bytes)
        return error_set(GFY_ERROR_ARGUMENT, "address (%p) is not on a page of %zu bytes", address,
                         page_bytes);
    return rdma_export(guard->cuda, cuda_address(address), bytes, descriptor);
}

gfy_status gfy_rdma_export(gfy_engine *engine, void *address, size_t bytes, int *descriptor)
{
    if (!descriptor)
        return error_set(GFY_ERROR_ARGUMENT, "descriptor is NULL");
    *descriptor = -1;
    struct context_guard guard;
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = export_range(&guard, address, bytes, descriptor);
    context_guard_leave(&guard);
    return status;
}

static gfy_status flush_owner(struct context_guard *guard, const void *address)
{
    bool needed;
    TRY(switch_to_owner(guard, address, 1));
    TRY(rdma_needs_flush(guard->cuda, &needed));
    return needed ? rdma_flush(guard->cuda) : GFY_OK;
}

gfy_status gfy_rdma_flush(gfy_engine *engine, const void *address)
{
    struct context_guard guard;
    gfy_status status = context_guard_enter(&guard, engine);
    if (status == GFY_OK)
        status = flush_owner(&guard, address);
    context_guard_leave(&guard);
    return status;
}
