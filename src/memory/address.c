/* Asks the driver what an address is. */
#include "memory/address.h"

#include "memory/lookup_guard.h"
#include "memory/pin_map.h"

struct attributes {
    unsigned type;
    unsigned managed;
    unsigned access;
    int gpu;
    CUcontext context;
    CUmemoryPool pool;
    CUdeviceptr device_address;
    CUdeviceptr host_address;
    CUdeviceptr range_start;
    size_t range_bytes;
    CUdeviceptr mapping_start;
    size_t mapping_bytes;
};

static gfy_status ask_driver(const struct cuda_driver *cuda, uintptr_t address,
                             struct attributes *found)
{
    *found = (struct attributes){0};
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,       CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_CONTEXT,           CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,  CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,      CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
    void *answers[] = {&found->type,          &found->managed,      &found->access,
                       &found->gpu,           &found->context,      &found->device_address,
                       &found->range_start,   &found->range_bytes,  &found->mapping_start,
                       &found->mapping_bytes, &found->host_address, &found->pool};
    return cuda_check(cuda,
                      lookup_guard_get_attributes(cuda, COUNT_OF(asked), asked, answers, address),
                      "cuPointerGetAttributes");
}

static enum address_kind kind_of(const struct attributes *found, uintptr_t address)
{
    if (found->managed)
        return ADDRESS_MANAGED;
    if (found->type == CU_MEMORYTYPE_DEVICE)
        return ADDRESS_DEVICE;
    /* Memory that is registered only for another context counts as pageable in this one. */
    if (found->type != CU_MEMORYTYPE_HOST || !found->device_address)
        return ADDRESS_PAGEABLE;
    if (found->host_address == address)
        return ADDRESS_PINNED;
    /* Pinned memory may have a second address that only GPUs can use, as from gfy_pinned_address,
     * which is treated as managed. If neither address matches, the query raced with the
     * application's own cuMemHostRegister. */
    return found->device_address == address ? ADDRESS_MANAGED : ADDRESS_PAGEABLE;
}

static bool is_mapping(const struct attributes *found)
{
    return found->type == CU_MEMORYTYPE_DEVICE && !found->context && !found->pool &&
           !found->managed && found->mapping_bytes;
}

/* A range from cuMemAddressReserve may be only partly mapped, so the region is the mapping. */
static void set_extent(struct address_region *region, const struct attributes *found)
{
    region->start = found->range_start;
    region->end = found->range_start + found->range_bytes;
    if (region->kind == ADDRESS_DEVICE && !found->context && found->mapping_bytes) {
        region->start = size_max(region->start, found->mapping_start);
        region->end = size_min(region->end, found->mapping_start + found->mapping_bytes);
    }
}

/* Trims a pinned region so that it excludes lapsed bytes (see pin_map.h). */
static void avoid_lapsed(struct address_region *region, const struct pin_range_state *state)
{
    if (state->lapsed) {
        region->kind = ADDRESS_PAGEABLE;
    } else if (state->beside_lapsed) {
        region->start = size_max(region->start, state->start);
        region->end = size_min(region->end, state->end);
    }
}

gfy_status address_find(const struct cuda_driver *cuda, const void *address,
                        struct address_region *region)
{
    uintptr_t at = (uintptr_t)address;
    /* Reads the pin map before the driver, since the map forgets a registration after the driver
     * does. */
    struct pin_range_state state = {0};
    if (pin_map_has_lapsed())
        pin_map_find(at, &state);
    struct attributes found;
    TRY(ask_driver(cuda, at, &found));
    *region = (struct address_region){
        .kind = kind_of(&found, at),
        .context = found.context,
        .gpu = found.gpu,
        .read_only = found.access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ,
        .mapped_here = found.device_address && found.access,
        .is_mapping = is_mapping(&found),
    };
    set_extent(region, &found);
    region->device_start = region->start;
    if (region->kind == ADDRESS_PINNED) {
        avoid_lapsed(region, &state);
        region->device_start = found.device_address - (at - region->start);
        /* The driver may answer for a neighbour that only shares the page. */
        if (!address_holds(region, address, 1))
            region->kind = ADDRESS_PAGEABLE;
    }
    if (region->kind == ADDRESS_PAGEABLE)
        *region = address_stretch(at);
    return GFY_OK;
}

bool address_is_unknown(const struct cuda_driver *cuda, uintptr_t address)
{
    unsigned type = 0;
    unsigned managed = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *answers[] = {&type, &managed};
    return lookup_guard_get_attributes(cuda, COUNT_OF(asked), asked, answers, address) ==
               CUDA_SUCCESS &&
           !type && !managed;
}

/* Checks that a cuMemMap mapping, which the current context cannot access, is accessible to its own
 * GPU. A kernel that accessed it without permission would fault its context. */
static gfy_status check_access(const struct cuda_driver *cuda, const char *name,
                               struct address_region *region, uintptr_t mapping)
{
    unsigned long long access;
    CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, region->gpu};
    if (!region->is_mapping || cuda->cuMemGetAccess(&access, &gpu, mapping) != CUDA_SUCCESS)
        return GFY_OK;
    region->read_only |= access == CU_MEM_ACCESS_FLAGS_PROT_READ;
    if (access != CU_MEM_ACCESS_FLAGS_PROT_NONE)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "%s has bytes in the mapping at %p, to which GPU %d has no access. Grant it "
                     "with cuMemSetAccess",
                     name, cuda_pointer(mapping), region->gpu);
}

/* Extends a region of a reserved range over the mappings that follow it, up to `end`. */
static gfy_status join_mappings(const struct cuda_driver *cuda, const char *name,
                                struct address_region *region, uintptr_t end)
{
    struct attributes first;
    TRY(ask_driver(cuda, region->start, &first));
    while (region->end < end) {
        struct attributes next;
        TRY(ask_driver(cuda, region->end, &next));
        if (kind_of(&next, region->end) != ADDRESS_DEVICE ||
            next.range_start != first.range_start ||
            next.mapping_start + next.mapping_bytes <= region->end)
            break;
        region->read_only |= next.access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ;
        if (!next.access)
            TRY(check_access(cuda, name, region, region->end));
        region->joined = true;
        region->end =
            size_min(next.mapping_start + next.mapping_bytes, next.range_start + next.range_bytes);
    }
    return GFY_OK;
}

gfy_status address_check(const struct cuda_driver *cuda, const char *name, const void *address,
                         size_t bytes, struct address_region *region)
{
    uintptr_t start = (uintptr_t)address;
    if (!address)
        return error_set(GFY_ERROR_ARGUMENT, "%s is NULL", name);
    if (bytes > UINTPTR_MAX - start || bytes > PTRDIFF_MAX)
        return error_set(GFY_ERROR_ARGUMENT,
                         "%zu bytes from %s (%p) wrap around the address space. Is the size "
                         "negative?",
                         bytes, name, address);
    if (!address_described(region, address)) {
        TRY(address_find(cuda, address, region));
        if (!region->mapped_here)
            TRY(check_access(cuda, name, region, region->start));
    }
    if (address_on_host(region) || address_holds(region, address, bytes))
        return GFY_OK;
    if (!region->context)
        TRY(join_mappings(cuda, name, region, start + bytes));
    if (address_holds(region, address, bytes))
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT,
                     "%zu bytes from %s (%p) run %zu past the end of its allocation of %zu bytes",
                     bytes, name, address, (size_t)(start + bytes - region->end),
                     (size_t)(region->end - region->start));
}
