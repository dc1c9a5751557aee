/* What an address is. */
#include "emulator/gpu/region.h"
#include "os/pages.h"

#include <string.h>

#define NO_DEVICE (-2)

struct answers {
    CUcontext context;
    unsigned type, synchronous, managed, mapped, access;
    int gpu;
    uint64_t device_address, host_address, id;
    uint64_t range_start, range_bytes, mapping_start, mapping_bytes;
    CUmemoryPool pool;
};

/* clang-format off */
#define ANSWER(name, field) \
    {CU_POINTER_ATTRIBUTE_##name, offsetof(struct answers, field), sizeof((struct answers){0}.field)}
/* clang-format on */

static const struct answer {
    CUpointer_attribute attribute;
    size_t offset, bytes;
} places[] = {
    ANSWER(CONTEXT, context), /* NOLINT(bugprone-sizeof-expression): a handle */
    ANSWER(MEMORY_TYPE, type),
    ANSWER(DEVICE_POINTER, device_address),
    ANSWER(HOST_POINTER, host_address),
    ANSWER(SYNC_MEMOPS, synchronous),
    ANSWER(BUFFER_ID, id),
    ANSWER(IS_MANAGED, managed),
    ANSWER(DEVICE_ORDINAL, gpu),
    ANSWER(RANGE_START_ADDR, range_start),
    ANSWER(RANGE_SIZE, range_bytes),
    ANSWER(MAPPED, mapped),
    ANSWER(ACCESS_FLAGS, access),
    ANSWER(MEMPOOL_HANDLE, pool), /* NOLINT(bugprone-sizeof-expression): a handle */
    ANSWER(MAPPING_SIZE, mapping_bytes),
    ANSWER(MAPPING_BASE_ADDR, mapping_start),
};

/* The driver claims that contexts of one GPU reach each other's memory. */
static CUmemAccess_flags claimed_access(const struct region *region)
{
    const struct context *user = context_current();
    if (!user)
        return CU_MEM_ACCESS_FLAGS_PROT_NONE;
    if (region->kind == REGION_DEVICE && region->gpu == user->gpu)
        return CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    return region_access(region, user);
}

static void describe_region(const struct region *region, uint64_t address, struct answers *answers)
{
    const struct region *seen = region->alias ? region->alias : region;
    CUmemAccess_flags access = claimed_access(seen);
    size_t page_bytes = region->kind >= REGION_MANAGED ? os_page_bytes() : GPU_PAGE_BYTES;
    uint64_t mapping_start = region->start - region->start % page_bytes;
    *answers = (struct answers){
        .context = (CUcontext)region->context,
        .type = region_on_host(region) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .synchronous = region->synchronous || region->kind == REGION_MANAGED,
        .managed = region->kind == REGION_MANAGED,
        .mapped = true,
        .access = access,
        .gpu = region->gpu,
        .device_address = access ? seen->start + (address - region->start) : 0,
        .host_address =
            region->kind >= REGION_MANAGED ? (uintptr_t)region_contents(region, address) : 0,
        .id = region->id,
        .range_start = region->start,
        .range_bytes = region->bytes,
        .mapping_start = mapping_start,
        .mapping_bytes = size_round_up(region->start + region->bytes - mapping_start, page_bytes),
        .pool = region->kind == REGION_POOL ? (CUmemoryPool)region->access : NULL,
    };
}

static CUresult give(const struct answers *answers, CUpointer_attribute attribute, void *value)
{
    REQUIRE_VALID(value);
    for (const struct answer *place = places; place < places + COUNT_OF(places); place++) {
        if (place->attribute == attribute) {
            memcpy(value, (const char *)answers + place->offset, place->bytes);
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult emulated_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes,
                                         void **values, CUdeviceptr address)
{
    REQUIRE_VALID(count && attributes && values);
    struct answers answers = {.gpu = NO_DEVICE, .host_address = address};
    const struct region *region = region_find(address);
    if (region && !region->of_graph) {
        counts.spoiled_lookups += region->changing;
        describe_region(region, region->changing ? region->start : address, &answers);
    }
    const struct region *reservation = region_find_reservation(address);
    if (reservation) {
        answers.range_start = reservation->start;
        answers.range_bytes = reservation->bytes;
    }
    for (unsigned i = 0; i < count; i++)
        PASS(give(&answers, attributes[i], values[i]));
    return CUDA_SUCCESS;
}

CUresult emulated_cuPointerGetAttribute(void *value, CUpointer_attribute attribute,
                                        CUdeviceptr address)
{
    REQUIRE_VALID(region_find(address));
    return emulated_cuPointerGetAttributes(1, &attribute, &value, address);
}

CUresult emulated_cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                                        CUdeviceptr address)
{
    struct region *region = region_find(address);
    REQUIRE_VALID(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && region);
    REQUIRE(!region->access, CUDA_ERROR_NOT_SUPPORTED);
    region->synchronous = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

CUresult emulated_cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr address)
{
    const struct region *region = region_find(address);
    REQUIRE(region, CUDA_ERROR_NOT_FOUND);
    if (start)
        *start = region->start;
    if (bytes)
        *bytes = region->bytes;
    return CUDA_SUCCESS;
}
