/* Classifies addresses. Nothing is cached between calls, since memory may be freed and remapped. */
#ifndef MEMORY_ADDRESS_H
#define MEMORY_ADDRESS_H

#include "base/number.h"
#include "cuda/driver.h"

/* The size of a pageable region, for which the driver gives no extent. GPU memory is mapped in
 * aligned pages of at least this size, so an aligned block with a pageable byte holds no GPU
 * memory. It may hold pinned memory, which is then staged needlessly but correctly. */
#define ADDRESS_STRETCH_BYTES (64 * KIB)

enum address_kind {
    ADDRESS_PAGEABLE, /* only the CPU reaches it */
    ADDRESS_PINNED,   /* both reach it */
    ADDRESS_MANAGED,  /* every GPU reaches it, and the CPU is kept off it */
    ADDRESS_DEVICE    /* only its own context reaches it for certain */
};

/* A range of addresses of one kind: an allocation, a registration, or some pageable memory. */
struct address_region {
    enum address_kind kind;
    uintptr_t start;
    uintptr_t end;
    CUdeviceptr device_start; /* where the GPU sees `start`; it can differ for pinned memory */
    CUcontext context;        /* NULL for pools and mapped ranges, which belong to a GPU */
    int gpu;
    bool is_mapping; /* GPU memory from cuMemMap */
    bool read_only;
    /* Spans mappings that may differ, so it is valid only for the range that was checked. */
    bool joined;
    bool mapped_here; /* the current context's kernels reach it, even if it is another GPU's */
    bool of_graph;    /* unknown to the driver, and taken for memory that a graph allocates */
};

/* The region that holds `address`, as the current context sees it. */
gfy_status address_find(const struct cuda_driver *cuda, const void *address,
                        struct address_region *region);

/* address_find for a range, which error messages call `name`. Refuses NULL, a range that wraps, and
 * one that leaves its device allocation or enters a mapping that its GPU may not access. `region`
 * is reused if it already describes the address, so zero it at the start of each public call. A
 * pinned region may end before the range does. */
gfy_status address_check(const struct cuda_driver *cuda, const char *name, const void *address,
                         size_t bytes, struct address_region *region);

/* True only for pageable memory, and for most of it. Quicker than address_find. */
bool address_is_unknown(const struct cuda_driver *cuda, uintptr_t address);

/* The region of an address that is pageable. */
static inline struct address_region address_stretch(uintptr_t address)
{
    uintptr_t start = address - address % ADDRESS_STRETCH_BYTES;
    return (struct address_region){
        .start = start, .end = start + ADDRESS_STRETCH_BYTES, .device_start = start};
}

static inline bool address_holds(const struct address_region *region, const void *address,
                                 size_t bytes)
{
    uintptr_t start = (uintptr_t)address;
    return start >= region->start && start < region->end && bytes <= region->end - start;
}

static inline bool address_described(const struct address_region *region, const void *address)
{
    return address_holds(region, address, 1) && !region->joined;
}

static inline bool address_on_host(const struct address_region *region)
{
    return region->kind == ADDRESS_PAGEABLE || region->kind == ADDRESS_PINNED;
}

/* Whether the GPU's copy engine can take the range as one piece. */
static inline bool address_reachable(const struct address_region *region, const void *address,
                                     size_t bytes)
{
    return region->kind != ADDRESS_PAGEABLE && address_holds(region, address, bytes);
}

static inline CUdeviceptr address_on_device(const struct address_region *region,
                                            const void *address)
{
    return region->device_start + ((uintptr_t)address - region->start);
}

#endif
