/* Maps GPU memory through the driver's virtual memory calls. */
#include "peer/mapping.h"

#include "base/number.h"

/* Mapped GPU memory comes in pages of this size, or of a fraction of it. */
#define GPU_PAGE_BYTES (2 * MIB)

static gfy_status map(const struct cuda_driver *cuda, CUmemGenericAllocationHandle memory,
                      struct peer_mapping *mapping)
{
    TRY(CUDA_CALL(cuda, cuMemAddressReserve, &mapping->address, mapping->bytes, 0, 0, 0));
    gfy_status status = CUDA_CALL(cuda, cuMemMap, mapping->address, mapping->bytes, 0, memory, 0);
    if (status != GFY_OK)
        cuda->cuMemAddressFree(mapping->address, mapping->bytes);
    return status;
}

gfy_status peer_mapping_create(const struct cuda_driver *cuda, int gpu, size_t bytes,
                               struct peer_mapping *mapping)
{
    CUmemAllocationProp where = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu}};
    struct peer_mapping made = {.bytes = size_round_up(bytes, GPU_PAGE_BYTES)};
    CUmemGenericAllocationHandle memory;
    *mapping = (struct peer_mapping){0};
    TRY(CUDA_CALL(cuda, cuMemCreate, &memory, made.bytes, &where, 0));
    gfy_status status = map(cuda, memory, &made);
    cuda->cuMemRelease(memory);
    if (status == GFY_OK)
        *mapping = made;
    return status;
}

gfy_status peer_mapping_grant(const struct cuda_driver *cuda, struct peer_mapping mapping, int gpu)
{
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, gpu},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return CUDA_CALL(cuda, cuMemSetAccess, mapping.address, mapping.bytes, &access, 1);
}

void peer_mapping_destroy(const struct cuda_driver *cuda, struct peer_mapping mapping)
{
    if (!mapping.address)
        return;
    cuda->cuMemUnmap(mapping.address, mapping.bytes);
    cuda->cuMemAddressFree(mapping.address, mapping.bytes);
}
