/* The public calls on memory for other cards. */
#include "gpuferry/rdma.h"

#include "engine/context_guard.h"
#include "memory/address.h"
#include "memory/rdma.h"
#include "os/pages.h"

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
