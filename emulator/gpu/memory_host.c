/* Pinned and registered host memory. */
#include "emulator/gpu/memory.h"
#include "emulator/gpu/system.h"
#include "os/pages.h"
#include "os/thread.h"

#define ALL_ALLOCATION_FLAGS 7
#define ALL_REGISTRATION_FLAGS 15

CUresult emulated_cuMemHostAlloc(void **address, size_t bytes, unsigned flags)
{
    REQUIRE_VALID(address && flags <= ALL_ALLOCATION_FLAGS);
    *address = NULL;
    if (!bytes)
        return CUDA_SUCCESS;
    struct context *context = context_current();
    struct region *region = region_make(REGION_PINNED, bytes, context, context->gpu);
    if (!region || !region_give_storage(region, 0)) {
        region_release(region);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    region->start = (uintptr_t)region->contents;
    PASS(region_add(region));
    *address = region->contents;
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemAllocHost(void **address, size_t bytes)
{
    return emulated_cuMemHostAlloc(address, bytes, 0);
}

CUresult emulated_cuMemFreeHost(void *address)
{
    if (!address)
        return CUDA_SUCCESS;
    struct region *region = region_find((uintptr_t)address);
    REQUIRE_VALID(region && region->kind == REGION_PINNED && region->contents == address);
    return memory_free(region);
}

static CUresult check_registration(void *address, size_t bytes, unsigned flags)
{
    uintptr_t start = (uintptr_t)address;
    REQUIRE_VALID(address && bytes && bytes <= UINTPTR_MAX - start);
    REQUIRE_VALID(flags <= ALL_REGISTRATION_FLAGS);
    const struct region *clash = region_find_overlap(start, bytes);
    if (clash)
        return clash->kind == REGION_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                                : CUDA_ERROR_INVALID_VALUE;
    REQUIRE(machine.registration != REGISTER_FAILS, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE(machine.registration != REGISTER_FAILS_FOR_IO || !(flags & CU_MEMHOSTREGISTER_IOMEMORY),
            CUDA_ERROR_NOT_PERMITTED);
    REQUIRE_VALID(system_can_access(address, bytes, !(flags & CU_MEMHOSTREGISTER_READ_ONLY)));
    return bytes <= machine.register_limit_bytes ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult add_alias(struct region *region)
{
    struct region *alias = region_make(REGION_ALIAS, region->bytes, region->context, region->gpu);
    if (!alias || !region_give_addresses(alias, region->start % os_page_bytes(), 0)) {
        region_release(alias);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    alias->contents = region->contents;
    alias->read_only = region->read_only;
    PASS(region_add(alias));
    region->alias = alias;
    return CUDA_SUCCESS;
}

/* Lets other threads find a registration that is not finished. */
static void linger(struct region *region)
{
    region_retain(region)->changing = true;
    state_unlock();
    os_thread_yield();
    state_lock();
    region->changing = false;
    region_release(region);
}

CUresult emulated_cuMemHostRegister(void *address, size_t bytes, unsigned flags)
{
    PASS(check_registration(address, bytes, flags));
    struct context *context = context_current();
    struct region *region = region_make(REGION_REGISTERED, bytes, context, context->gpu);
    REQUIRE(region, CUDA_ERROR_OUT_OF_MEMORY);
    region->start = (uintptr_t)address;
    region->contents = address;
    region->read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    region->unmapped = !(flags & CU_MEMHOSTREGISTER_DEVICEMAP);
    PASS(region_add(region));
    CUresult result = machine.host_address_differs ? add_alias(region) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        region_remove(region);
    else
        linger(region);
    return result;
}

CUresult emulated_cuMemHostUnregister(void *address)
{
    REQUIRE_VALID(address);
    struct region *region = region_find((uintptr_t)address);
    REQUIRE(region, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    REQUIRE_VALID(region->kind == REGION_REGISTERED && region->contents == address);
    region_retain(region)->changing = true;
    CUresult result = memory_free(region);
    region->changing = false;
    region_release(region);
    return result;
}

CUresult emulated_cuMemHostGetDevicePointer(CUdeviceptr *device, void *address, unsigned flags)
{
    PASS(context_health(context_current()));
    const struct region *region = region_find((uintptr_t)address);
    REQUIRE_VALID(device && flags == 0 && region && region->kind >= REGION_MANAGED);
    /* cuda.h promises an address only with the flag, though a driver may give one without. */
    REQUIRE_VALID(!region->unmapped);
    *device =
        (region->alias ? region->alias : region)->start + ((uintptr_t)address - region->start);
    return CUDA_SUCCESS;
}
