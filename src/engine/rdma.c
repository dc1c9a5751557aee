/* The public calls on memory for other cards. */
#include "gpuferry/rdma.h"

#include "engine/context_guard.h"
#include "memory/address.h"
#include "memory/rdma.h"
#include "os/pages.h"

/* Makes the context that owns a range of GPU memory current. */
static gfy_status switch_to_owner(struct scope *scope, const void *address, size_t bytes)
{
    struct address_region region = {0};
    TRY(scope_switch_to_stream(scope, NULL));
    TRY(address_check(scope->cuda, "address", address, bytes, &region));
    if (region.kind != ADDRESS_DEVICE)
        return error_set(GFY_ERROR_ARGUMENT,
                         "address (%p) is not GPU memory, such as GFY_MEMORY_RDMA", address);
    return region.context ? scope_switch(scope, region.context) : scope_use_gpu(scope, region.gpu);
}

static gfy_status export_range(struct scope *scope, void *address, size_t bytes, int *descriptor)
{
    size_t page_bytes = os_page_bytes();
    if (!bytes || bytes > PTRDIFF_MAX)
        return error_set(GFY_ERROR_ARGUMENT, "a dma-buf cannot have %zu bytes", bytes);
    bytes = size_round_up(bytes, page_bytes);
    TRY(switch_to_owner(scope, address, bytes));
    if ((uintptr_t)address % page_bytes)
        return error_set(GFY_ERROR_ARGUMENT, "address (%p) is not on a page of %zu bytes", address,
                         page_bytes);
    return rdma_export(scope->cuda, cuda_address(address), bytes, descriptor);
}

gfy_status gfy_rdma_export(gfy_engine *engine, void *address, size_t bytes, int *descriptor)
{
    if (!descriptor)
        return error_set(GFY_ERROR_ARGUMENT, "descriptor is NULL");
    *descriptor = -1;
    struct scope scope;
    gfy_status status = scope_enter(&scope, engine);
    if (status == GFY_OK)
        status = export_range(&scope, address, bytes, descriptor);
    scope_leave(&scope);
    return status;
}

static gfy_status flush_owner(struct scope *scope, const void *address)
{
    bool needed;
    TRY(switch_to_owner(scope, address, 1));
    TRY(rdma_needs_flush(scope->cuda, &needed));
    return needed ? rdma_flush(scope->cuda) : GFY_OK;
}

gfy_status gfy_rdma_flush(gfy_engine *engine, const void *address)
{
    struct scope scope;
    gfy_status status = scope_enter(&scope, engine);
    if (status == GFY_OK)
        status = flush_owner(&scope, address);
    scope_leave(&scope);
    return status;
}
