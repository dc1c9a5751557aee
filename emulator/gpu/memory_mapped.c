/* Virtual memory: reserved addresses, physical memory, and mappings of one onto the other. */
#include "emulator/gpu/handle.h"
#include "emulator/gpu/memory.h"
#include "emulator/gpu/system.h"

#include <stdlib.h>

/* It lives while it has a handle or a mapping. */
struct physical {
    intptr_t shared;
    size_t bytes;
    int gpu;
    unsigned references;
};

static void release_physical(struct physical *physical)
{
    if (--physical->references)
        return;
    region_return_device_bytes(physical->gpu, physical->bytes);
    free(physical);
}

static void close_physical(void *object)
{
    struct physical *physical = object;
    if (physical->shared >= 0)
        system_shared_close(physical->shared);
    release_physical(physical);
}

static const struct handle_type physical_type = {close_physical, NULL};

static bool is_whole_pages(uint64_t address, size_t bytes)
{
    return bytes && address % GPU_PAGE_BYTES == 0 && bytes % GPU_PAGE_BYTES == 0;
}

CUresult emulated_cuMemGetAllocationGranularity(size_t *bytes,
                                                const CUmemAllocationProp *properties,
                                                unsigned option)
{
    REQUIRE_VALID(bytes && properties && option <= 1);
    *bytes = GPU_PAGE_BYTES;
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment,
                                      CUdeviceptr hint, unsigned long long flags)
{
    REQUIRE_VALID(address && is_whole_pages(hint, bytes) && flags == 0);
    REQUIRE_VALID((alignment & (alignment - 1)) == 0);
    struct region *region = region_make(REGION_RESERVATION, bytes, NULL, 0);
    if (!region || !region_give_addresses(region, 0, alignment) ||
        !region_give_storage(region, 0)) {
        region_release(region);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    PASS(region_add(region));
    *address = region->start;
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
    struct region *region = region_find_reservation(address);
    REQUIRE_VALID(region && region->start == address && region->bytes == bytes);
    REQUIRE_VALID(!region_find_overlap(address, bytes));
    region_remove(region);
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                              const CUmemAllocationProp *properties, unsigned long long flags)
{
    REQUIRE_VALID(handle && is_whole_pages(0, bytes) && properties && flags == 0);
    REQUIRE_VALID(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    REQUIRE(memory_location_is_gpu(&properties->location), CUDA_ERROR_INVALID_DEVICE);
    int gpu = properties->location.id;
    PASS(region_claim_device_bytes(gpu, bytes));
    struct physical *physical = malloc(sizeof *physical);
    if (!physical) {
        region_return_device_bytes(gpu, bytes);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *physical = (struct physical){system_shared_create(bytes), bytes, gpu, 1};
    if (physical->shared < 0) {
        close_physical(physical);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *handle = (uintptr_t)handle_open(&physical_type, physical, NULL);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult emulated_cuMemRelease(CUmemGenericAllocationHandle handle)
{
    REQUIRE_VALID(handle_peek(&physical_type, pointer_to(handle)));
    handle_close(pointer_to(handle));
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                           CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    struct physical *physical = handle_peek(&physical_type, pointer_to(handle));
    struct region *reservation = region_find_reservation(address);
    REQUIRE_VALID(physical && is_whole_pages(address, bytes) && flags == 0);
    REQUIRE(offset == 0 && bytes == physical->bytes, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE_VALID(reservation && region_holds(reservation, address, bytes));
    REQUIRE_VALID(!region_find_overlap(address, bytes));
    struct region *region = region_make(REGION_MAPPING, bytes, NULL, physical->gpu);
    REQUIRE(region, CUDA_ERROR_OUT_OF_MEMORY);
    region->start = address;
    region->contents = region_contents(reservation, address);
    region->reservation = region_retain(reservation);
    region->physical = physical;
    region->access = calloc(1, sizeof *region->access);
    if (!region->access || !system_shared_map(physical->shared, region->contents, bytes)) {
        region_release(region);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    PASS(region_add(region));
    physical->references++;
    return CUDA_SUCCESS;
}

static bool is_whole_mappings(uint64_t address, size_t bytes)
{
    const struct region *first = region_find(address);
    const struct region *last = region_find(address + bytes - 1);
    return bytes && first && last && first->kind == REGION_MAPPING && first->start == address &&
           last->start + last->bytes == address + bytes && region_spans(first, address, bytes);
}

CUresult emulated_cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    REQUIRE_VALID(is_whole_mappings(address, bytes));
    for (struct region *region; (region = region_find_overlap(address, bytes));) {
        system_shared_unmap(region->contents, region->bytes);
        release_physical(region->physical);
        region_remove(region);
    }
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemSetAccess(CUdeviceptr address, size_t bytes,
                                 const CUmemAccessDesc *descriptions, size_t count)
{
    REQUIRE_VALID(is_whole_mappings(address, bytes) && count);
    for (uint64_t end = address + bytes; address < end;) {
        struct region *region = region_find(address);
        PASS(memory_set_access(region->access, region->gpu, descriptions, count));
        address += region->bytes;
    }
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                                 CUdeviceptr address)
{
    const struct region *region = region_find(address);
    REQUIRE_VALID(flags && memory_location_is_gpu(location));
    REQUIRE_VALID(region && region->kind == REGION_MAPPING);
    *flags = region->access->of_gpu[location->id];
    return CUDA_SUCCESS;
}
